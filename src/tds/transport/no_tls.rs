//! What stands in for TLS in a build without it: a session that cannot exist.

use super::Polled;
use crate::tds::{Config, Encrypt, Error, ErrorKind};

pub(crate) const AVAILABLE: bool = false;

#[derive(Clone, Default)]
pub(crate) struct Cache(());

pub(crate) fn check_available(encrypt: Encrypt) -> Result<(), Error> {
    if encrypt == Encrypt::Optional {
        Ok(())
    } else {
        Err(unavailable())
    }
}

fn unavailable() -> Error {
    Error::new(
        ErrorKind::Tls,
        "encryption is on by default, but unpolled was built without its feature \"tls\"; \
         enable that, or add Encrypt=false to send everything in clear",
    )
}

pub(crate) enum Tls {}

impl Tls {
    pub fn new(config: &Config, _host: &str) -> Result<Self, Error> {
        let Cache(()) = config.settings().tls;
        Err(unavailable())
    }

    pub fn is_handshaking(&self) -> bool {
        match *self {}
    }

    pub fn absorb(&mut self, _: &[u8]) -> Result<(), Error> {
        match *self {}
    }

    pub fn take_flight(&mut self) -> Vec<u8> {
        match *self {}
    }

    pub fn committed(&self) -> usize {
        match *self {}
    }

    pub fn poll_read(
        &mut self,
        _: &mut [u8],
        _: impl FnMut(&mut [u8]) -> Polled<usize>,
    ) -> Polled<usize> {
        match *self {}
    }

    pub fn poll_write(&mut self, _: &[u8], _: impl FnMut(&[u8]) -> Polled<usize>) -> Polled<usize> {
        match *self {}
    }
}
