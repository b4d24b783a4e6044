//! Conversions for the `uuid` crate.

use ::uuid::Uuid;

use crate::tds::{Cell, Error, FromSql, Guid, Parameter, ToSql};

impl FromSql<'_> for Uuid {
    fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
        Guid::from_sql(cell).map(|guid| Self::from_bytes(guid.to_bytes()))
    }
}

impl ToSql for Uuid {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        Ok(Guid::from_bytes(self.into_bytes()).into())
    }

    fn null() -> Parameter<'static> {
        Guid::null()
    }
}
