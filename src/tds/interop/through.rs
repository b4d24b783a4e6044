//! Converting another crate's type by way of one of ours.

/// Implements both traits for another crate's type, through `$ours` and a fallible function each
/// way.
macro_rules! convert_through {
    ($theirs:ty, $ours:ty, $from_ours:expr, $to_ours:expr) => {
        impl $crate::tds::FromSql<'_> for $theirs {
            fn from_sql(cell: $crate::tds::Cell<'_>) -> Result<Self, $crate::tds::Error> {
                let ours = <$ours>::from_sql(cell)?;
                $from_ours(ours).ok_or_else(|| {
                    $crate::tds::Error::conversion(format!("{ours} is out of range"))
                })
            }
        }

        impl $crate::tds::ToSql for $theirs {
            fn to_sql(&self) -> Result<$crate::tds::Parameter<'_>, $crate::tds::Error> {
                let ours: Option<$ours> = $to_ours(*self);
                ours.map(Into::into).ok_or_else(|| {
                    $crate::tds::Error::conversion(format!("SQL Server cannot hold {self}"))
                })
            }

            fn null() -> $crate::tds::Parameter<'static> {
                <$ours>::null()
            }
        }
    };
}
pub(super) use convert_through;
