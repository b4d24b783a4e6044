//! The statements and rows of a bulk load (2.2.6.1).

use super::{
    collation::Collation,
    column::{Column, Framing, Kind},
    encode::{Format, Place, not_null},
    name,
    row::same_name,
    utf16,
};
use crate::tds::{Error, ErrorKind, SqlType, ToSql, types::Data};

const COLUMN_METADATA: u8 = 0x81;
const ROW: u8 = 0xD1;
/// It ends the rows, and has the server keep them.
pub(crate) const DONE: [u8; 13] = [0xFD, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
const WRITABLE: u8 = 0x04;

/// The table and columns that are to be loaded, before the server has described them.
pub(crate) struct Destination {
    parts: Vec<String>,
    /// The table's name as it is put into SQL.
    pub table: String,
}

impl Destination {
    pub fn new(table: &str) -> Result<Self, Error> {
        let parts = name::split(table, 3)?;
        let table = name::join(&parts);
        Ok(Self { parts, table })
    }

    /// A query whose result has these columns, and no rows.
    pub fn describe(&self, columns: &[&str]) -> String {
        let columns: Vec<_> = columns.iter().map(|column| name::quote(column)).collect();
        format!("SELECT TOP 0 {} FROM {}", columns.join(", "), self.table)
    }

    /// A query for the name and collation of each column, and its parameter.
    pub fn collations(&self) -> (String, String) {
        let (database, table) = match &self.parts[..] {
            [.., last] if last.starts_with('#') => {
                ("tempdb.".into(), format!("tempdb..{}", name::quote(last)))
            }
            [database, _, _] => (name::quote(database) + ".", self.table.clone()),
            _ => (String::new(), self.table.clone()),
        };
        let sql = format!(
            "SELECT name, collation_name FROM {database}sys.columns WHERE object_id = OBJECT_ID(@P1)"
        );
        (sql, table)
    }
}

/// How each column's values are written: as the server itself described the column, since it
/// converts nothing here.
pub(crate) struct Layout(Vec<(Format, Column)>);

impl Layout {
    pub fn new(columns: &[Column], database: Collation) -> Result<Self, Error> {
        let describe = |column: &Column| {
            let sql_type = column.writable_type().ok_or_else(|| {
                let text = format!("a bulk load cannot write the {column:?}; use a (max) type");
                Error::new(ErrorKind::Usage, text)
            })?;
            let format = Format {
                sql_type: sql_type.check()?,
                collation: match column.kind() {
                    Kind::Text(collation) => collation,
                    _ => database,
                },
                place: match column.framing {
                    Framing::Fixed(_) => Place::FixedColumn,
                    _ => Place::Column,
                },
            };
            Ok((format, column.clone()))
        };
        columns
            .iter()
            .map(describe)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Whether a column is in another code page than the database, which `statement` must say.
    pub fn needs_collations(&self, database: Collation) -> bool {
        let page = database.code_page();
        self.0
            .iter()
            .any(|(it, _)| it.collation.code_page() != page)
    }

    /// `INSERT BULK`. `collations` has the names of columns and of their collations.
    pub fn statement(
        &self,
        destination: &Destination,
        collations: &[(String, String)],
        hints: &[&str],
    ) -> String {
        use SqlType::{Char, VarChar, VarCharMax};
        let declare = |(format, column): &(Format, Column)| {
            let declaration = format!("{} {}", name::quote(column.name()), format.sql_type);
            let is_word = |name: &str| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
            let collation = collations
                .iter()
                .find(|(name, _)| same_name(name, column.name()));
            match (format.sql_type, collation) {
                (Char(_) | VarChar(_) | VarCharMax, Some((_, name))) if is_word(name) => {
                    format!("{declaration} COLLATE {name}")
                }
                _ => declaration,
            }
        };
        let columns: Vec<_> = self.0.iter().map(declare).collect();
        let statement = format!("INSERT BULK {} ({})", destination.table, columns.join(", "));
        match hints {
            [] => statement,
            _ => format!("{statement} WITH ({})", hints.join(", ")),
        }
    }

    /// COLMETADATA, which opens the rows.
    pub fn write_columns(&self, out: &mut Vec<u8>) {
        out.push(COLUMN_METADATA);
        out.extend((self.0.len() as u16).to_le_bytes());
        for (format, column) in &self.0 {
            out.extend([0, 0, 0, 0, WRITABLE | column.flags, 0]);
            format.write_type(out);
            utf16::push_name(out, column.name());
        }
    }

    /// Writes all of the row, or nothing. `number` is for the error.
    #[inline]
    pub fn write_row(
        &self,
        out: &mut Vec<u8>,
        row: &[&dyn ToSql],
        number: u64,
    ) -> Result<(), Error> {
        if row.len() != self.0.len() {
            let text = format!(
                "row {number} has {} values, not {}",
                row.len(),
                self.0.len()
            );
            return Err(Error::conversion(text));
        }
        let start = out.len();
        out.push(ROW);
        for ((format, column), value) in self.0.iter().zip(row) {
            let written = match value.to_sql() {
                Ok(ref value) if matches!(value.data, Data::Null) && !column.is_nullable() => {
                    Err(not_null())
                }
                Ok(ref value) => format.write_value(out, value),
                Err(error) => Err(error),
            };
            if let Err(error) = written {
                out.truncate(start);
                return Err(error.context(format_args!("row {number}, column {:?}", column.name())));
            }
        }
        Ok(())
    }
}
