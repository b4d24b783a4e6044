//! The exercises as they are given, for you to edit.

#[allow(clippy::await_holding_lock)]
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

pub mod checks;
pub mod solutions;
