//! The two tables that every server starts with.

mod csv_file;
mod generated;

use std::io;

use rusqlite::{Connection, Statement};

use crate::message::Result;
use crate::translate::quote_name;
use crate::value::text::same_name;
use crate::value::{Column, Value};
pub(crate) use csv_file::load;

/// A table of AdventureWorks. Its first column is its primary key.
pub(crate) struct Sample {
    pub name: &'static str,
    /// Name, type, and whether it allows NULL.
    columns: &'static [(&'static str, &'static str, bool)],
    has_identity: bool,
    rows: i64,
    make_row: fn(i64, &mut fastrand::Rng) -> Vec<Value>,
}

pub(crate) static TABLES: [Sample; 2] = [
    Sample {
        name: "Person.Person",
        columns: &[
            ("BusinessEntityID", "int", false),
            ("PersonType", "nchar(2)", false),
            ("NameStyle", "bit", false),
            ("Title", "nvarchar(8)", true),
            ("FirstName", "nvarchar(50)", false),
            ("MiddleName", "nvarchar(50)", true),
            ("LastName", "nvarchar(50)", false),
            ("Suffix", "nvarchar(10)", true),
            ("EmailPromotion", "int", false),
            ("ModifiedDate", "datetime", false),
        ],
        has_identity: false,
        rows: 19_972,
        make_row: generated::person,
    },
    Sample {
        name: "Person.Address",
        columns: &[
            ("AddressID", "int", false),
            ("AddressLine1", "nvarchar(60)", false),
            ("AddressLine2", "nvarchar(60)", true),
            ("City", "nvarchar(30)", false),
            ("StateProvinceID", "int", false),
            ("PostalCode", "nvarchar(15)", false),
            ("ModifiedDate", "datetime", false),
        ],
        has_identity: true,
        rows: 19_614,
        make_row: generated::address,
    },
];

impl Sample {
    fn columns(&self) -> Result<Vec<Column>> {
        self.columns
            .iter()
            .map(|&(name, ty, nullable)| {
                Ok(Column {
                    name: name.to_owned(),
                    ty: ty.parse()?,
                    nullable,
                })
            })
            .collect()
    }

    fn inserter<'a>(&self, sqlite: &'a Connection) -> Result<Statement<'a>> {
        Ok(sqlite.prepare(&format!(
            "INSERT INTO {} VALUES ({})",
            quote_name(self.name),
            vec!["?"; self.columns.len()].join(", ")
        ))?)
    }
}

/// The table to load, unless it is unknown or `loaded` already.
pub(crate) fn named(name: &str, loaded: &[&str]) -> io::Result<&'static Sample> {
    let problem = match TABLES
        .iter()
        .find(|table| same_name(table.name, &name.trim().replace(['[', ']'], "")))
    {
        Some(table) if !loaded.contains(&table.name) => return Ok(table),
        Some(_) => "two files are given for it",
        None => "the tables are Person.Person and Person.Address",
    };
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("cannot load '{name}': {problem}"),
    ))
}

/// Creates the tables in the form that CREATE TABLE is translated to.
pub(crate) fn create_tables(sqlite: &Connection) -> Result<()> {
    for table in &TABLES {
        let columns =
            table
                .columns()?
                .into_iter()
                .enumerate()
                .map(|(at, Column { name, ty, nullable })| {
                    let constraints = match at {
                        0 if table.has_identity => format!(
                            "NOT NULL UNIQUE DEFAULT (t_identity('{}', 1, 1, 'int'))",
                            table.name.to_lowercase()
                        ),
                        0 => "NOT NULL UNIQUE".to_owned(),
                        _ if nullable => String::new(),
                        _ if name == "ModifiedDate" => {
                            "NOT NULL DEFAULT (t_now('datetime'))".to_owned()
                        }
                        _ if name == "NameStyle" || name == "EmailPromotion" => {
                            "NOT NULL DEFAULT 0".to_owned()
                        }
                        _ => "NOT NULL".to_owned(),
                    };
                    format!("{name} \"{ty}\"{} {constraints}", ty.collate())
                });
        sqlite.execute_batch(&format!(
            "CREATE TABLE main.{} ({})",
            quote_name(table.name),
            columns.collect::<Vec<_>>().join(", ")
        ))?;
    }
    Ok(())
}

/// Fills a table with made-up rows, the same ones every time.
pub(crate) fn generate(sqlite: &Connection, table: &Sample) -> Result<()> {
    let transaction = sqlite.unchecked_transaction()?;
    let (mut insert, mut random) = (
        table.inserter(sqlite)?,
        fastrand::Rng::with_seed(table.rows as u64),
    );
    for id in 1..=table.rows {
        insert.execute(rusqlite::params_from_iter((table.make_row)(
            id,
            &mut random,
        )))?;
    }
    Ok(transaction.commit()?)
}

/// The name of each identity counter, and the value that it has reached.
pub(crate) fn last_identities(sqlite: &Connection) -> Result<Vec<(String, i64)>> {
    let counters = TABLES
        .iter()
        .filter(|table| table.has_identity)
        .map(|table| {
            let sql = format!(
                "SELECT ifnull(max({}), 0) FROM {}",
                table.columns[0].0,
                quote_name(table.name)
            );
            Ok((
                table.name.to_lowercase(),
                sqlite.query_row(&sql, [], |row| row.get(0))?,
            ))
        });
    counters.collect()
}
