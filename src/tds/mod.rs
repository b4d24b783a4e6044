//! A SQL Server client.
