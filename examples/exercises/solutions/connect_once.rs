//! What was true under one guard may be false under the next. Look again.

use async_lock::RwLock;
use unpolled::yield_now;

#[derive(Default)]
pub struct Shared(RwLock<Option<u32>>);

impl Shared {
    /// Gives the connection's number.
    pub async fn get(&self, connect: impl AsyncFn() -> u32) -> u32 {
        if let Some(connection) = *self.0.read().await {
            return connection;
        }
        yield_now().await; // reads the settings
        let mut slot = self.0.write().await;
        if let Some(connection) = *slot {
            return connection;
        }
        *slot.insert(connect().await)
    }
}
