//! What a child process is started for, and its whole life.

use std::sync::mpsc;
use std::time::Duration;
use std::{io, panic, process};

use serde::{Deserialize, Serialize};
use unpolled_demo_server::Server;

use super::costs;
use super::process::{fail, reply, spawn_thread};
use super::setting::Worker;
use super::system::{self, Cores};
use super::trial::{self, Trial};
use super::trouble::Trouble;

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Replies with a connection string, and then to each line with its CPU time.
    Serve { latency: Duration },
    /// Replies with `()` as the measured time begins and as it ends, and then with its sample.
    Load(Box<Trial>),
    /// Replies with its sample.
    Costs(Worker),
}

/// Exits without unwinding, since threads may still be in a query.
pub fn main() -> ! {
    panic::set_hook(Box::new(|panic| fail(Trouble::from_panic(panic))));
    run().unwrap_or_else(|trouble| fail(trouble));
    process::exit(0)
}

fn run() -> Result<(), Trouble> {
    let mut line = String::new();
    let _ = io::stdin().read_line(&mut line);
    let (job, pinned): (Job, bool) = serde_json::from_str(&line)
        .map_err(|_| Trouble::error("--child is only for `unpolled bench` itself to use"))?;
    if pinned {
        let cores = match job {
            Job::Serve { .. } => Cores::Others,
            _ => Cores::Last,
        };
        system::pin(cores).map_err(|error| Trouble::from_io("cannot pin to a core", &error))?;
    }
    let exit_with_parent = || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0)
    };
    match job {
        Job::Serve { latency } => serve(latency),
        Job::Load(trial) => {
            spawn_thread(exit_with_parent).and_then(|()| trial::run(*trial).map(reply))
        }
        Job::Costs(worker) => {
            spawn_thread(exit_with_parent).and_then(|()| costs::measure(worker).map(reply))
        }
    }
}

/// Serves until the input closes.
fn serve(latency: Duration) -> Result<(), Trouble> {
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
            reply(system::cpu_time());
        }
        let _ = stop.send(());
    })?;
    reply(server.connection_string());
    let _ = stopped.recv();
    Ok(())
}
