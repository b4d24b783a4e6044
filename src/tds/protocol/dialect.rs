//! What a request must know of the server that it goes to.

use super::collation::Collation;

#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect {
    /// The database's, which text parameters carry.
    pub collation: Collation,
    /// Babelfish, which is PostgreSQL speaking TDS, signs its messages with that name. It needs
    /// another form for an empty table, and keeps the rows of a bulk load that fails.
    pub is_babelfish: bool,
}
