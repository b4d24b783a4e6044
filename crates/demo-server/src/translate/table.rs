//! CREATE TABLE.

use super::write::{Plan, assign, positions};
use super::{Table, Translator, join, quote_name, quote_text};
use crate::message::{Message, Result};
use crate::parse::{ColumnDefinition, TableDefinition, TableName};
use crate::value::Column;

impl Translator<'_> {
    /// The name under which a table's identity values are counted.
    pub(super) fn counter(&self, table: &TableName) -> String {
        let name = table.stored.to_lowercase();
        if table.is_temporary() {
            format!("{}{name}", self.environment.session_id())
        } else {
            name
        }
    }

    /// SQLite's schema is the only catalogue: it keeps each column's T-SQL type as its declared type.
    pub(super) fn create_table(&mut self, definition: &TableDefinition) -> Result<Plan> {
        let name = &definition.name;
        if self.environment.table(name)?.is_some() {
            return Err(Message::error(
                2714,
                format!(
                    "There is already an object named '{}' in the database.",
                    name.bare
                ),
            ));
        }
        let table = Table {
            id: 0,
            columns: definition
                .columns
                .iter()
                .map(|each| each.column.clone())
                .collect(),
            defaults: Vec::new(),
        };
        positions(
            &table,
            table.columns.iter().map(|column| column.name.as_str()),
        )?;
        let mut elements = Vec::new();
        for ColumnDefinition {
            column,
            default,
            identity,
        } in &definition.columns
        {
            let default = match (identity, default) {
                (Some(_), _) if !column.ty.is_integer() => {
                    return Err(Message::unsupported(
                        "an identity column that is not an integer",
                    ));
                }
                (Some((seed, step)), _) => format!(
                    "t_identity({}, {seed}, {step}, '{}')",
                    quote_text(&self.counter(name)),
                    column.ty
                ),
                (None, Some(default)) => assign(&self.value(default)?, column),
                (None, None) => "NULL".to_owned(),
            };
            let null = if column.nullable { "" } else { " NOT NULL" };
            elements.push(format!(
                "{} \"{}\"{}{null} DEFAULT ({default})",
                quote_name(&column.name),
                column.ty,
                column.ty.collate()
            ));
        }
        let kind = if name.is_temporary() {
            "TEMP TABLE"
        } else {
            "TABLE"
        };
        let mut setup = vec![format!(
            "CREATE {kind} {} ({})",
            quote_name(&name.stored),
            join(elements)
        )];
        for key in &definition.keys {
            setup.push(unique_index(name, &table, key)?);
        }
        Ok(Plan {
            setup,
            restarts: Some(self.counter(name)),
            creates_temporary: name.is_temporary(),
            ..Plan::default()
        })
    }
}

fn unique_index(name: &TableName, table: &Table, key: &[String]) -> Result<String> {
    let places = positions(table, key.iter().map(String::as_str))?;
    let terms = places.into_iter().map(|at| {
        let Column { name, ty, nullable } = &table.columns[at];
        let name = quote_name(name);
        // In SQLite no NULL is a duplicate of another. In SQL Server it is.
        if *nullable {
            format!("{name} IS NULL, ifnull({name}, 0){}", ty.collate())
        } else {
            name
        }
    });
    let label = quote_name(&format!("{}({})", name.stored, key.join(", ")));
    let table = quote_name(&name.stored);
    Ok(format!(
        "CREATE UNIQUE INDEX IF NOT EXISTS {label} ON {table} ({})",
        join(terms)
    ))
}
