//! What a client can ask once it is logged in (2.2.6.6, 2.2.6.7, 2.2.6.9).

use std::{cell::LazyCell, fmt::Write};

use super::{
    dialect::Dialect,
    encode::{Format, Place},
    outbox::PacketType,
    table,
    transaction::TransactionCommand,
    usage::{self, Lends},
    utf16,
};
use crate::tds::{Argument, Error, ErrorKind, Parameter, SqlType, ToSql, types::Data};

/// The total length, then one header: its length, its type, the transaction (set on sending), and
/// a count of one outstanding request.
const HEADERS: [u8; 22] = [
    22, 0, 0, 0, 18, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0,
];
/// A well-known procedure by its number, and no options.
const SP_EXECUTESQL: [u8; 6] = [0xFF, 0xFF, 10, 0, 0, 0];
const XML_WITHOUT_SCHEMA: [u8; 2] = [0xF1, 0];
const MAX_ARGUMENTS: usize = 2100;

/// An encoded request. It borrows nothing, so that a future need not borrow its parameters.
pub(crate) struct Request {
    pub(super) kind: PacketType,
    body: Vec<u8>,
    /// Whether the server resets the session first.
    pub(super) resets: bool,
    /// Whether the server will expect a bulk load's rows next.
    pub(super) announces_rows: bool,
    /// The names of the decimal outputs that were widened, and the scales that they had.
    pub(super) widened: Vec<(String, u8)>,
}

impl Request {
    fn new(kind: PacketType, capacity: usize) -> Self {
        let mut body = Vec::with_capacity(HEADERS.len() + capacity);
        body.extend(HEADERS);
        Self {
            kind,
            body,
            resets: false,
            announces_rows: false,
            widened: Vec::new(),
        }
    }

    pub fn batch(sql: &str) -> Self {
        let mut request = Self::new(PacketType::Batch, 2 * sql.len());
        utf16::push(&mut request.body, sql);
        request
    }

    /// A batch that runs after a reset of the session.
    pub fn reset(sql: &str) -> Self {
        Self {
            resets: true,
            ..Self::batch(sql)
        }
    }

    /// The batch `INSERT BULK`.
    pub fn announce_rows(sql: &str) -> Self {
        Self {
            announces_rows: true,
            ..Self::batch(sql)
        }
    }

    /// `sp_executesql`, unless there are no parameters: within it, temporary tables and `SET`
    /// options end with the call, and `BEGIN TRAN` is an error.
    pub fn statement(sql: &str, values: &[&dyn ToSql], dialect: Dialect) -> Result<Self, Error> {
        if values.is_empty() {
            return Ok(Self::batch(sql));
        }
        check_count(values.len(), MAX_ARGUMENTS - 2)?;
        let (mut declarations, mut encoded, mut name) = (String::new(), Vec::new(), String::new());
        let lenders = usage::lenders(sql);
        let multiplies = LazyCell::new(|| usage::multiplies_or_divides(sql));
        for (number, value) in (1..).zip(values) {
            name.clear();
            _ = write!(name, "@P{number}");
            let value = value.to_sql().map_err(in_parameter(&name))?;
            let sql_type = match (&value.data, lenders.get(&number)) {
                (_, Some(Lends::Always)) => value.widest_type(),
                // SQL Server drops a product's places to make room for all the digits that its
                // factors declare. An exact result is worth a plan for each size of decimal.
                (Data::Decimal(_), _) if *multiplies => value.own_type(),
                // Widened, a `datetime` would no longer equal the one that it was read from.
                (Data::DateTime(_), _) | (_, None) => value.usual_type(),
                // A value that is not NULL too, for the sake of one plan.
                (_, Some(Lends::IfNull)) => value.widest_type(),
            };
            let table = argument(&mut encoded, &name, &value, sql_type, false, dialect)?;
            declarations.extend([if number == 1 { "" } else { "," }, &name, " "]);
            match table {
                Some(declaration) => declarations.push_str(&declaration),
                None => _ = write!(declarations, "{sql_type}"),
            }
        }
        let capacity = 32 + 2 * (sql.len() + declarations.len()) + encoded.len();
        let mut request = Self::new(PacketType::Rpc, capacity);
        request.body.extend(SP_EXECUTESQL);
        for text in [sql, &declarations].map(Parameter::from) {
            let body = &mut request.body;
            argument(body, "", &text, text.own_type(), false, dialect)?;
        }
        request.body.extend(encoded);
        Ok(request)
    }

    pub fn call(name: &str, arguments: &[Argument<'_>], dialect: Dialect) -> Result<Self, Error> {
        check_count(arguments.len(), MAX_ARGUMENTS)?;
        let units = name.encode_utf16().count();
        if !(1..=523).contains(&units) {
            return Err(Error::new(
                ErrorKind::Limit,
                "a procedure's name has 1 to 523 characters",
            ));
        }
        let mut request = Self::new(PacketType::Rpc, 128);
        request.body.extend((units as u16).to_le_bytes());
        utf16::push(&mut request.body, name);
        request.body.extend([0, 0]); // No options.
        for &Argument {
            name,
            value,
            is_output,
        } in arguments
        {
            let value = value.to_sql().map_err(in_parameter(name))?;
            let sql_type = if is_output {
                value.widest_type()
            } else {
                value.own_type()
            };
            if let (true, None, Data::Decimal(first)) = (is_output, value.named, &value.data) {
                request.widened.push((name.to_owned(), first.scale()));
            }
            let body = &mut request.body;
            argument(body, name, &value, sql_type, is_output, dialect)?;
        }
        Ok(request)
    }

    pub fn transaction(command: TransactionCommand) -> Self {
        let mut request = Self::new(PacketType::Transaction, 4);
        command.write(&mut request.body);
        request
    }

    /// The message, as part of the transaction that `descriptor` names.
    pub(super) fn body(&mut self, descriptor: u64) -> &[u8] {
        self.body[10..18].copy_from_slice(&descriptor.to_le_bytes());
        &self.body
    }
}

fn check_count(count: usize, limit: usize) -> Result<(), Error> {
    if count > limit {
        let text = format!("{count} parameters are more than the {limit} that SQL Server takes");
        return Err(Error::new(ErrorKind::Limit, text));
    }
    Ok(())
}

/// The `@` that `name` lacks, if it does.
fn missing_at(name: &str) -> &'static str {
    if name.is_empty() || name.starts_with('@') {
        ""
    } else {
        "@"
    }
}

fn in_parameter(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format_args!("parameter {}{name}", missing_at(name)))
}

/// Writes an argument. If it is a table, `sql_type` is not its type, and this returns its
/// declaration.
fn argument(
    out: &mut Vec<u8>,
    name: &str,
    value: &Parameter<'_>,
    sql_type: SqlType,
    is_output: bool,
    dialect: Dialect,
) -> Result<Option<String>, Error> {
    let units = missing_at(name).len() + name.encode_utf16().count();
    if units > 128 {
        let text = "a parameter's name is over 128 characters";
        return Err(Error::new(ErrorKind::Limit, text));
    }
    out.push(units as u8);
    utf16::push(out, missing_at(name));
    utf16::push(out, name);
    let written = match value.data {
        Data::Table(_) if is_output => Err(Error::conversion("a table cannot be an OUTPUT")),
        Data::Table(rows) if value.named.is_none() => table::write(out, rows, dialect).map(Some),
        _ => {
            let format = Format {
                sql_type,
                collation: dialect.collation,
                place: Place::Parameter,
            };
            out.push(is_output.into());
            // Text converts to `xml`, but not back. Babelfish cannot describe an `xml` OUTPUT.
            if is_output && sql_type == SqlType::Xml && !dialect.is_babelfish {
                out.extend(XML_WITHOUT_SCHEMA);
            } else {
                format.write_type(out);
            }
            format.write_value(out, value).map(|()| None)
        }
    };
    written.map_err(in_parameter(name))
}
