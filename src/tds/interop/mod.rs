//! `FromSql` and `ToSql` for other crates' types, each behind the feature of its name.

#[cfg(feature = "chrono")]
mod chrono;
#[cfg(feature = "rust_decimal")]
mod rust_decimal;
#[cfg(any(feature = "chrono", feature = "time"))]
mod through;
#[cfg(feature = "time")]
mod time;
#[cfg(feature = "uuid")]
mod uuid;
