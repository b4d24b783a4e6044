//! From a Rust value to a parameter.

use std::{borrow::Cow, fmt};

use super::{Date, DateTime, DateTimeOffset, Decimal, Guid, Time, Value};
use crate::tds::Error;

/// A value and its SQL type, ready to be sent: what [`ToSql`] gives.
#[derive(Clone, Debug)]
pub struct Parameter<'a>(pub(crate) Data<'a>);

/// Even a NULL has a type, since SQL Server converts only some types into others.
#[derive(Clone, Debug)]
pub(crate) enum Data<'a> {
    Bit(Option<bool>),
    TinyInt(Option<u8>),
    SmallInt(Option<i16>),
    Int(Option<i32>),
    BigInt(Option<i64>),
    Real(Option<f32>),
    Float(Option<f64>),
    Decimal(Option<Decimal>),
    Text(Option<Cow<'a, str>>),
    Binary(Option<Cow<'a, [u8]>>),
    Guid(Option<Guid>),
    Date(Option<Date>),
    Time(Option<Time>),
    DateTime(Option<DateTime>),
    DateTimeOffset(Option<DateTimeOffset>),
}

/// A type that can be a parameter. Parameters travel apart from the SQL, and are never pasted
/// into it.
///
/// Strings go as `nvarchar`, bytes as `varbinary`, and `None` as a NULL of its type. Build your
/// own on a type that converts into a [`Parameter`]:
///
/// ```
/// use unpolled::tds::{Error, Parameter, ToSql};
///
/// struct PersonId(i32);
///
/// impl ToSql for PersonId {
///     fn to_sql(&self) -> Result<Parameter<'_>, Error> {
///         Ok(self.0.into())
///     }
/// }
/// ```
pub trait ToSql: Sync {
    /// The value to send.
    fn to_sql(&self) -> Result<Parameter<'_>, Error>;

    /// What `None` sends. The default is an `nvarchar` NULL, which SQL Server converts to any
    /// type but the binary ones.
    fn null() -> Parameter<'static>
    where
        Self: Sized,
    {
        Parameter(Data::Text(None))
    }
}

macro_rules! parameters {
    ($($type:ty => $variant:ident($convert:expr);)*) => {$(
        impl From<$type> for Parameter<'_> {
            fn from(value: $type) -> Self {
                Self(Data::$variant(Some(value.into())))
            }
        }

        impl ToSql for $type {
            fn to_sql(&self) -> Result<Parameter<'_>, Error> {
                Ok(Parameter(Data::$variant(Some($convert(self)))))
            }

            fn null() -> Parameter<'static> {
                Parameter(Data::$variant(None))
            }
        }
    )*};
}

parameters! {
    bool => Bit(Clone::clone);
    u8 => TinyInt(Clone::clone);
    i8 => SmallInt(|&value| i16::from(value));
    i16 => SmallInt(Clone::clone);
    u16 => Int(|&value| i32::from(value));
    i32 => Int(Clone::clone);
    u32 => BigInt(|&value| i64::from(value));
    i64 => BigInt(Clone::clone);
    f32 => Real(Clone::clone);
    f64 => Float(Clone::clone);
    Decimal => Decimal(Clone::clone);
    String => Text(Cow::from);
    Vec<u8> => Binary(Cow::from);
    Guid => Guid(Clone::clone);
    Date => Date(Clone::clone);
    Time => Time(Clone::clone);
    DateTime => DateTime(Clone::clone);
    DateTimeOffset => DateTimeOffset(Clone::clone);
}

impl<'a> From<&'a str> for Parameter<'a> {
    fn from(text: &'a str) -> Self {
        Self(Data::Text(Some(text.into())))
    }
}

impl<'a> From<&'a [u8]> for Parameter<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(Data::Binary(Some(bytes.into())))
    }
}

impl ToSql for &str {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        Ok((*self).into())
    }
}

impl ToSql for &[u8] {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        Ok((*self).into())
    }

    fn null() -> Parameter<'static> {
        Vec::<u8>::null()
    }
}

impl<const N: usize> ToSql for [u8; N] {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        Ok(self.as_slice().into())
    }

    fn null() -> Parameter<'static> {
        Vec::<u8>::null()
    }
}

impl<T: ToSql> ToSql for &T {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        T::to_sql(self)
    }

    fn null() -> Parameter<'static> {
        T::null()
    }
}

impl<T: ToSql> ToSql for Option<T> {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        self.as_ref().map_or_else(|| Ok(T::null()), T::to_sql)
    }

    fn null() -> Parameter<'static> {
        T::null()
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> Result<Parameter<'_>, Error> {
        match self {
            Self::Null => Ok(Self::null()),
            Self::Bool(value) => value.to_sql(),
            Self::Int(value) => value.to_sql(),
            Self::Real(value) => value.to_sql(),
            Self::Float(value) => value.to_sql(),
            Self::Decimal(value) => value.to_sql(),
            Self::Text(value) => value.to_sql(),
            Self::Binary(value) => value.to_sql(),
            Self::Guid(value) => value.to_sql(),
            Self::Date(value) => value.to_sql(),
            Self::Time(value) => value.to_sql(),
            Self::DateTime(value) => value.to_sql(),
            Self::DateTimeOffset(value) => value.to_sql(),
        }
    }
}

/// A named argument of a stored procedure, for [`Client::call`](crate::tds::Client::call). The
/// `@` of its name may be left out.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: &'a dyn ToSql,
    pub(crate) is_output: bool,
}

impl<'a> Argument<'a> {
    /// An ordinary argument.
    pub fn input(name: &'a str, value: &'a dyn ToSql) -> Self {
        Self {
            name,
            value,
            is_output: false,
        }
    }

    /// An `OUTPUT` argument. `initial` goes in, and its type is the type that comes back: pass
    /// `&None::<i32>` for a plain `int` result. A [`Decimal`] comes back at the scale of
    /// `initial`, or at 18 for `None`.
    pub fn output(name: &'a str, initial: &'a dyn ToSql) -> Self {
        Self {
            name,
            value: initial,
            is_output: true,
        }
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Argument")
            .field("name", &self.name)
            .field("is_output", &self.is_output)
            .finish_non_exhaustive()
    }
}
