//! What was true under one guard may be false under the next. Look again.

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
        if let Some(connection) = *slot {
            return connection;
        }
        *slot.insert(connect().await)
    }
}
