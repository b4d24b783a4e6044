//! All tasks should share one connection, which the first to need it opens. On some schedules two
//! are opened.

use super::checks::RwLock;

#[derive(Default)]
pub struct Shared(RwLock<Option<u32>>);

impl Shared {
    /// Gives the connection's number.
    pub async fn get(&self, connect: impl AsyncFn() -> u32) -> u32 {
        if let Some(connection) = *self.0.read().await {
            return connection;
        }
        let mut slot = self.0.write().await;
        *slot.insert(connect().await)
    }
}
