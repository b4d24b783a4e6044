//! The parts of a reply.

use crate::tds::{Column, Done, Message, Row};

/// One part of a reply, from [`Rows::next_item`](crate::tds::Rows::next_item).
#[derive(Debug)]
#[non_exhaustive]
pub enum Item<'a> {
    /// A result set starts. It may have no rows.
    Metadata(&'a [Column]),
    /// A row of the current result set.
    Row(Row<'a>),
    /// The output of `PRINT`, or a warning.
    Message(Message),
    /// A statement failed. Later ones may still run.
    Error(Message),
    /// A statement ended.
    Done(Done),
}
