//! Small parts that every layer uses, and that teach nothing about futures.

mod panic;
pub(crate) mod signal;
pub(crate) mod slab;
#[cfg_attr(unpolled_loom, path = "../../models/sync.rs")]
pub(crate) mod sync;
pub(crate) mod threads;

pub(crate) use panic::contain_panic;
