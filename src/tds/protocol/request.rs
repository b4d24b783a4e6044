//! What a client can ask once it is logged in (2.2.6.6, 2.2.6.7, 2.2.6.9).

use std::{borrow::Cow, fmt::Write};

use super::{
    PacketType,
    collation::Collation,
    encode::{self, push_utf16},
};
use crate::tds::{Argument, Error, ErrorKind, ToSql};

/// The total length, then one header: its length, its type, the transaction (set on sending), and
/// a count of one outstanding request.
const HEADERS: [u8; 22] = [
    22, 0, 0, 0, 18, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0,
];
/// A well-known procedure by its number, and no options.
const SP_EXECUTESQL: [u8; 6] = [0xFF, 0xFF, 10, 0, 0, 0];
const MAX_ARGUMENTS: usize = 2100;

#[derive(Clone, Copy)]
pub(crate) enum TransactionCommand {
    Begin = 5,
    Commit = 7,
    Rollback = 8,
}

/// An encoded request. It borrows nothing, so that a future need not borrow its parameters.
pub(crate) struct Request {
    pub(super) kind: PacketType,
    body: Vec<u8>,
}

impl Request {
    fn new(kind: PacketType, capacity: usize) -> Self {
        let mut body = Vec::with_capacity(HEADERS.len() + capacity);
        body.extend(HEADERS);
        Self { kind, body }
    }

    pub fn batch(sql: &str) -> Self {
        let mut request = Self::new(PacketType::Batch, 2 * sql.len());
        push_utf16(&mut request.body, sql);
        request
    }

    /// `sp_executesql`, unless there are no parameters: within it, temporary tables and `SET`
    /// options end with the call, and `BEGIN TRAN` is an error.
    pub fn statement(
        sql: &str,
        values: &[&dyn ToSql],
        collation: Collation,
    ) -> Result<Self, Error> {
        if values.is_empty() {
            return Ok(Self::batch(sql));
        }
        check_count(values.len(), MAX_ARGUMENTS - 2)?;
        let (mut declarations, mut encoded, mut name) = (String::new(), Vec::new(), String::new());
        for (index, &value) in values.iter().enumerate() {
            name.clear();
            _ = write!(name, "@P{}", index + 1);
            let sql_type = argument(&mut encoded, Argument::input(&name, value), collation)?;
            declarations.extend([if index == 0 { "" } else { "," }, &name, " ", &sql_type]);
        }
        let capacity = 32 + 2 * (sql.len() + declarations.len()) + encoded.len();
        let mut request = Self::new(PacketType::Rpc, capacity);
        request.body.extend(SP_EXECUTESQL);
        argument(&mut request.body, Argument::input("", &sql), collation)?;
        argument(
            &mut request.body,
            Argument::input("", &declarations),
            collation,
        )?;
        request.body.extend(encoded);
        Ok(request)
    }

    pub fn call(
        name: &str,
        arguments: &[Argument<'_>],
        collation: Collation,
    ) -> Result<Self, Error> {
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
        push_utf16(&mut request.body, name);
        request.body.extend([0, 0]); // No options.
        for &each in arguments {
            argument(&mut request.body, each, collation)?;
        }
        Ok(request)
    }

    pub fn transaction(command: TransactionCommand) -> Self {
        let mut request = Self::new(PacketType::Transaction, 4);
        // The zeros leave the transaction unnamed, and the isolation level as it is.
        request.body.extend([command as u8, 0, 0, 0]);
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

/// Writes an argument, and returns the declaration of its type.
fn argument(
    out: &mut Vec<u8>,
    Argument {
        name,
        value,
        is_output,
    }: Argument<'_>,
    collation: Collation,
) -> Result<Cow<'static, str>, Error> {
    let at = if name.is_empty() || name.starts_with('@') {
        ""
    } else {
        "@"
    };
    let units = at.len() + name.encode_utf16().count();
    if units > 128 {
        return Err(Error::new(
            ErrorKind::Limit,
            "a parameter's name is over 128 characters",
        ));
    }
    out.push(units as u8);
    push_utf16(out, at);
    push_utf16(out, name);
    out.push(is_output.into());
    value
        .to_sql()
        .and_then(|parameter| encode::parameter(out, &parameter.0, collation, is_output))
        .map_err(|error| error.context(format_args!("parameter {at}{name}")))
}
