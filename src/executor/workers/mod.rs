//! The work-stealing executor: each worker runs its own queue, and searches when that is empty.
//!
//! ```text
//!                queue empty                 nothing found
//!   Running ───────────────────▶ Searching ────────────────▶ Parked, or Monitoring
//!      ▲                          │     ▲                        │
//!      └──────── found work ──────┘     └── woken, or an event ──┘
//! ```
//!
//! `worker.rs` is one thread's loop. `idle.rs` keeps these states, and decides who is woken.
//! `sharing.rs` decides whether short polls are worth stealing.

mod idle;
pub(crate) mod queue;
mod shared;
mod sharing;
mod worker;

pub(crate) use shared::Workers;
