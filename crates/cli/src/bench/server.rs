//! The demo server as a process of its own, so that its CPU time is never a contender's.

use std::time::{Duration, Instant};

use super::job::Job;
use super::process::Child;
use super::setting::Setting;
use super::trouble::Trouble;
use super::workload::Address;

/// A closed connection keeps its port for a while, and connecting slows as ports run out. A server
/// is replaced, by one on a new port, before it has seen more connections than this.
const CONNECTIONS_PER_SERVER: u64 = 12_000;

/// The lab's end of a demo server.
pub struct DemoServer {
    child: Child,
    pub address: Address,
    latency: Duration,
    pinned: bool,
    connections_seen: u64,
}

impl DemoServer {
    pub fn start(setting: &Setting) -> Result<Self, Trouble> {
        let latency = setting.server_latency();
        let mut child = Child::start(&Job::Serve { latency }, setting.pinned)?;
        Ok(Self {
            address: child.receive()?,
            child,
            latency,
            pinned: setting.pinned,
            connections_seen: 0,
        })
    }

    pub fn suits(&self, setting: &Setting) -> bool {
        let seen = self.connections_seen;
        (self.latency, self.pinned) == (setting.server_latency(), setting.pinned)
            && (seen == 0 || seen + setting.connections as u64 <= CONNECTIONS_PER_SERVER)
    }

    pub fn count_connections(&mut self, setting: &Setting, queries: u64) {
        self.connections_seen += match setting.connection_per_query {
            true => queries,
            false => setting.connections as u64,
        };
    }

    /// The server's CPU time so far, and when it was read.
    pub fn cpu_time(&mut self) -> Option<(Duration, Instant)> {
        self.child.send(&());
        let time: Option<Duration> = self.child.receive().ok()?;
        Some((time?, Instant::now()))
    }
}
