//! The errors and notices that a client receives, under SQL Server's numbers.

use std::fmt::{self, Display};

pub(crate) type Result<T, E = Message> = std::result::Result<T, E>;

/// The content of an ERROR or INFO token.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Message {
    pub number: i32,
    /// Above 10 for an error.
    pub class: u8,
    pub state: u8,
    pub line: u32,
    pub text: String,
}

/// Azure SQL's number for "this edition does not have that feature".
const UNSUPPORTED: i32 = 40510;

impl Message {
    pub fn error(number: i32, text: impl Into<String>) -> Self {
        Self {
            number,
            class: 16,
            state: 1,
            line: 1,
            text: text.into(),
        }
    }

    pub fn info(number: i32, text: impl Into<String>) -> Self {
        Self::error(number, text).class(0)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::error(
            UNSUPPORTED,
            format!("The demo server does not support {what}."),
        )
    }

    pub fn syntax(near: impl Display) -> Self {
        Self::error(
            102,
            format!("Incorrect syntax near '{}'.", excerpt(&near.to_string())),
        )
        .class(15)
    }

    pub fn overflow(target: impl Display) -> Self {
        Self::error(
            8115,
            format!("Arithmetic overflow error converting expression to data type {target}."),
        )
    }

    pub fn divide_by_zero() -> Self {
        Self::error(8134, "Divide by zero error encountered.")
    }

    pub fn class(self, class: u8) -> Self {
        Self { class, ..self }
    }

    pub fn at(self, line: u32) -> Self {
        Self { line, ..self }
    }

    /// Whether the batch goes on with its next statement, as after a constraint or arithmetic error.
    pub fn ends_only_its_statement(&self) -> bool {
        [
            242, 512, 515, 517, 535, 537, 544, 2627, 2628, 3701, 3902, 3903, 6401, 8115, 8134,
        ]
        .contains(&self.number)
    }

    /// Whether an open transaction is lost, as it is after a failed conversion.
    pub fn rolls_back(&self) -> bool {
        matches!(self.number, 241 | 245 | 8114 | 8169)
    }
}

/// The start of a value, for quoting in a message.
pub(crate) fn excerpt(text: &str) -> &str {
    text.char_indices()
        .nth(100)
        .map_or(text, |(end, _)| &text[..end])
}

/// SQLite carries only text out of a function, so the number travels in front of it.
impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Msg {}: {}", self.number, self.text.replace('\0', " "))
    }
}

impl std::error::Error for Message {}

impl From<Message> for rusqlite::Error {
    fn from(message: Message) -> Self {
        Self::UserFunctionError(Box::new(message))
    }
}

impl From<rusqlite::Error> for Message {
    fn from(error: rusqlite::Error) -> Self {
        let text = match error {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            other => other.to_string(),
        };
        let ours = text
            .strip_prefix("Msg ")
            .and_then(|rest| rest.split_once(": "));
        if let Some((Ok(number), text)) = ours.map(|(number, text)| (number.parse(), text)) {
            Self::error(number, text)
        } else if let Some(key) = text.strip_prefix("UNIQUE constraint failed: ") {
            let text = format!(
                "Violation of PRIMARY KEY or UNIQUE constraint. Cannot insert duplicate key in {key}."
            );
            Self::error(2627, text).class(14)
        } else if let Some(path) = text.strip_prefix("NOT NULL constraint failed: ") {
            let (table, column) = path.rsplit_once('.').unwrap_or(("", path));
            Self::error(
                515,
                format!(
                    "Cannot insert the value NULL into column '{column}', table '{table}'; column does not allow nulls."
                ),
            )
        } else if text == "integer overflow" {
            Self::overflow("bigint")
        } else {
            Self::unsupported(format_args!("this statement (SQLite: {text})"))
        }
    }
}
