//! The demo server as a process of its own, so that its CPU time is never a contender's.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, process};

use serde::{Deserialize, Serialize};
use unpolled::tds::Config;
use unpolled_demo_server::Server;

use super::process::{Child, Job, Reply, reply, spawn_thread};
use super::setting::Setting;
use super::system;
use super::trouble::Trouble;
use crate::target;

/// A closed connection keeps its port for a while, and connecting slows as ports run out. A server
/// is replaced, by one on a new port, before it has seen more connections than this.
const CONNECTIONS_PER_SERVER: u64 = 12_000;

/// A connection string. It may hold a password, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address(pub String);

impl Address {
    pub fn config(&self) -> Result<Config, Trouble> {
        target::parse(&self.0).map_err(|failure| Trouble::error(failure.to_string()))
    }
}

/// The lab's end of a demo server.
pub struct DemoServer {
    child: Child,
    connection: String,
    latency: Duration,
    pinned: bool,
    connections_seen: u64,
}

impl DemoServer {
    pub fn start(setting: &Setting) -> Result<Self, Trouble> {
        let latency = setting.server_latency();
        let mut child = Child::start(&Job::Serve { latency }, setting.pinned)?;
        match child.receive()? {
            Reply::Listening { connection } => Ok(Self {
                child,
                connection,
                latency,
                pinned: setting.pinned,
                connections_seen: 0,
            }),
            _ => Err(Trouble::error("the demo server did not give its address")),
        }
    }

    pub fn address(&self) -> Address {
        Address(self.connection.clone())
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
        match self.child.receive() {
            Ok(Reply::CpuTime(time)) => Some((time?, Instant::now())),
            _ => None,
        }
    }
}

/// The child's side: serves until its input closes.
pub fn serve(latency: Duration) -> Result<Reply, Trouble> {
    let server = Server::builder()
        .latency(latency)
        .start()
        .map_err(|error| Trouble::from_io("cannot start the demo server", &error))?;
    // Every way to stop passes the server's drop, which removes any temporary file.
    let (stop, stopped) = mpsc::channel();
    let interrupt = stop.clone();
    let _ = ctrlc::set_handler(move || _ = interrupt.send(()));
    spawn_thread(move || {
        for _ in io::stdin().lines().map_while(Result::ok) {
            reply(&Reply::CpuTime(system::cpu_time()));
        }
        let _ = stop.send(());
    })?;
    reply(&Reply::Listening {
        connection: server.connection_string(),
    });
    let _ = stopped.recv();
    drop(server);
    process::exit(0)
}
