//! A solution to each exercise, under the same checks.

mod cache;
mod checksums;
mod connect_once;
mod executor;
mod frames;
mod gate;
mod oneshot;
mod pause;
mod pipeline;
mod timeout;
mod try_join;

#[allow(clippy::duplicate_mod)]
#[path = "../checks.rs"]
pub mod checks;
