//! What the transaction manager can be asked (2.2.6.9).

use super::utf16;

/// How much a transaction sees of others, for
/// [`Client::transaction_with`](crate::tds::Client::transaction_with).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isolation {
    /// It may read what another has not committed.
    ReadUncommitted = 1,
    /// It reads only what has been committed. This is SQL Server's default.
    ReadCommitted,
    /// What it has read cannot change.
    RepeatableRead,
    /// Nor can rows appear in a range that it has read.
    Serializable,
    /// It sees the data as they were at its first read. The database must allow this.
    Snapshot,
}

impl Isolation {
    /// From the number by which the protocol and `sys.dm_exec_sessions` know it.
    pub(crate) fn from_number(number: u8) -> Option<Self> {
        use Isolation::*;
        let all = [
            ReadUncommitted,
            ReadCommitted,
            RepeatableRead,
            Serializable,
            Snapshot,
        ];
        all.into_iter().find(|&level| level as u8 == number)
    }

    pub(crate) fn statement(self) -> &'static str {
        match self {
            Self::ReadUncommitted => "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
            Self::ReadCommitted => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
            Self::RepeatableRead => "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            Self::Serializable => "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
            Self::Snapshot => "SET TRANSACTION ISOLATION LEVEL SNAPSHOT",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum TransactionCommand {
    /// `None` leaves the level as it is.
    Begin(Option<Isolation>),
    Commit,
    Rollback,
    /// Our savepoints are named by a number.
    Save(u64),
    RollbackTo(u64),
}

impl TransactionCommand {
    /// A zero is an empty name, or the flag that begins no new transaction.
    pub(super) fn write(self, out: &mut Vec<u8>) {
        let mut savepoint = |kind: u8, number: u64| {
            let name = format!("unpolled{number}");
            // Unlike other names, this is counted in bytes.
            out.extend([kind, 0, 2 * name.len() as u8]);
            utf16::push(out, &name);
        };
        match self {
            Self::Begin(level) => out.extend([5, 0, level.map_or(0, |level| level as u8), 0]),
            Self::Commit => out.extend([7, 0, 0, 0]),
            Self::Rollback => out.extend([8, 0, 0, 0]),
            Self::Save(number) => savepoint(9, number),
            Self::RollbackTo(number) => {
                savepoint(8, number);
                out.push(0);
            }
        }
    }
}
