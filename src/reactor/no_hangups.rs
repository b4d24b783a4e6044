//! `hangups.rs` for the other systems, where a reader goes on until it gets `WouldBlock`.

use std::io;

use polling::Event;

use super::AsSource;
use crate::util::sync::Poller;

pub(super) struct Hangups;

impl Hangups {
    pub(super) fn new(_poller: &Poller) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn watch(&self, _socket: impl AsSource, _key: usize) -> bool {
        false
    }

    pub(super) fn report(&self, _event: Event, _hung_up: impl FnMut(usize)) {}
}
