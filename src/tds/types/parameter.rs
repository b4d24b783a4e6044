//! A value on its way to the server, and the type that it goes as.

use std::borrow::Cow;

use super::{Date, DateTime, DateTimeOffset, Decimal, Guid, SqlType, Time};

/// Longer values need a `(max)` type. Shorter ones all declare this size, so that one query plan
/// serves them all.
const MAX_SHORT_BYTES: usize = 8000;
/// How a statement declares every decimal that fits. It is not the widest, since a sum or a
/// `COALESCE` that could pass 38 digits drops places of its other operand.
const USUAL_DECIMAL: (u8, u8) = (28, 14);
/// The places of a decimal that must hold values which we have not seen.
const WIDE_SCALE: u8 = 18;

/// A value and its SQL type, ready to be sent: what [`ToSql`](super::ToSql) gives.
#[derive(Clone, Debug)]
pub struct Parameter<'a> {
    pub(crate) data: Data<'a>,
    /// What its Rust type stands for. Even a NULL has one, since SQL Server converts only some
    /// types into others.
    pub(crate) natural: SqlType,
    /// What the caller asked for instead.
    pub(crate) named: Option<SqlType>,
}

#[derive(Clone, Debug)]
pub(crate) enum Data<'a> {
    Null,
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    Text(Cow<'a, str>),
    Binary(Cow<'a, [u8]>),
    Guid(Guid),
    Date(Date),
    Time(Time),
    DateTime(DateTime),
    DateTimeOffset(DateTimeOffset),
    Table(&'a TableData),
}

/// The content of a [`Table`](super::Table).
#[derive(Clone, Debug)]
pub(crate) struct TableData {
    pub type_name: String,
    pub columns: Vec<SqlType>,
    /// Row after row.
    pub cells: Vec<Parameter<'static>>,
}

impl<'a> Parameter<'a> {
    #[inline]
    pub(crate) fn new(data: Data<'a>, natural: SqlType) -> Self {
        Self {
            data,
            natural,
            named: None,
        }
    }

    /// The type that holds just this value, for where no query plan depends on it.
    pub(crate) fn own_type(&self) -> SqlType {
        self.named.unwrap_or_else(|| self.guess())
    }

    /// The same, leaving aside what the caller named.
    pub(crate) fn guess(&self) -> SqlType {
        let is_long = |text: &str| {
            2 * text.len() > MAX_SHORT_BYTES && 2 * text.encode_utf16().count() > MAX_SHORT_BYTES
        };
        match &self.data {
            Data::Decimal(value) => SqlType::Decimal(value.precision(), value.scale()),
            Data::Text(text) if is_long(text) => SqlType::NVarCharMax,
            Data::Binary(bytes) if bytes.len() > MAX_SHORT_BYTES => SqlType::VarBinaryMax,
            // As a `datetime2` it would not equal the value that it was read from.
            Data::DateTime(value) if value.is_datetime() => SqlType::DateTime,
            _ => self.natural,
        }
    }

    /// The type to declare in a statement, which gets a query plan for each list of types.
    pub(crate) fn usual_type(&self) -> SqlType {
        let (digits, scale) = USUAL_DECIMAL;
        match (self.named, self.own_type(), &self.data) {
            (None, own, Data::Decimal(value)) if value.at(digits, scale).is_none() => own,
            (None, SqlType::Decimal(..), _) => SqlType::Decimal(digits, scale),
            (_, own, _) => own,
        }
    }

    /// The type to declare where the server converts another value to it, which must not be cut or
    /// rounded to suit the value that we send.
    pub(crate) fn widest_type(&self) -> SqlType {
        self.named.unwrap_or(match (self.natural, &self.data) {
            (_, Data::Decimal(value)) => {
                let room = 38 - (value.precision() - value.scale());
                SqlType::Decimal(38, value.scale().max(WIDE_SCALE.min(room)))
            }
            (SqlType::Decimal(..), _) => SqlType::Decimal(38, WIDE_SCALE),
            (SqlType::NVarChar(_), _) => SqlType::NVarCharMax,
            (SqlType::VarBinary(_), _) => SqlType::VarBinaryMax,
            (natural, _) => natural,
        })
    }

    /// A copy that borrows nothing, unless it is a table.
    pub(crate) fn into_owned(self) -> Option<Parameter<'static>> {
        let data = match self.data {
            Data::Text(text) => Data::Text(text.into_owned().into()),
            Data::Binary(bytes) => Data::Binary(bytes.into_owned().into()),
            Data::Null => Data::Null,
            Data::Int(value) => Data::Int(value),
            Data::Float(value) => Data::Float(value),
            Data::Decimal(value) => Data::Decimal(value),
            Data::Guid(value) => Data::Guid(value),
            Data::Date(value) => Data::Date(value),
            Data::Time(value) => Data::Time(value),
            Data::DateTime(value) => Data::DateTime(value),
            Data::DateTimeOffset(value) => Data::DateTimeOffset(value),
            Data::Table(_) => return None,
        };
        let (natural, named) = (self.natural, self.named);
        Some(Parameter {
            data,
            natural,
            named,
        })
    }
}
