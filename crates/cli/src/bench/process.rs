//! Child processes, and the lines of JSON that pass between them and the lab.
//!
//! A child reads its job from standard input, so that no password shows in its arguments. It
//! exits when that pipe closes, which the kernel sees to however the parent ends.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, panic, thread};

use serde::{Deserialize, Serialize};

use super::setting::Worker;
use super::system::{self, Cores};
use super::trial::{self, Sample, Trial};
use super::trouble::Trouble;
use super::{costs, server};

/// Threads of a measured child that are ours and not the contender's: the one that takes the
/// figures and the one that watches the pipe.
pub const OWN_THREADS: u64 = 2;

/// What a child is started for.
#[derive(Serialize, Deserialize)]
pub enum Job {
    Serve { latency: Duration },
    Load(Box<Trial>),
    Costs(Worker),
}

/// What a child tells the lab.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Listening {
        connection: String,
    },
    /// The server's answer to each line that it is sent.
    CpuTime(Option<Duration>),
    /// The measured time has just begun, or just ended.
    WindowEdge,
    Load(Box<Sample>),
    Costs(costs::Sample),
    Failed(Trouble),
}

/// The lab's end of a child. Dropping it ends the process.
pub struct Child {
    process: process::Child,
    output: BufReader<ChildStdout>,
}

impl Child {
    pub fn start(job: &Job, pinned: bool) -> Result<Self, Trouble> {
        let cannot_start = |error| Trouble::from_io("cannot start a process", &error);
        let mut process = Command::new(env::current_exe().map_err(cannot_start)?)
            .args(["bench", "--child"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_start)?;
        let mut child = Self {
            output: BufReader::new(process.stdout.take().expect("stdout is piped")),
            process,
        };
        child.send(&(job, pinned));
        Ok(child)
    }

    /// A child that has died cannot be written to. `receive` then tells why it died.
    pub fn send(&mut self, message: &impl Serialize) {
        if let Some(input) = &mut self.process.stdin {
            let _ = write_line(input, message);
        }
    }

    pub fn receive(&mut self) -> Result<Reply, Trouble> {
        let mut line = String::new();
        let _ = self.output.read_line(&mut line);
        match serde_json::from_str(&line) {
            Ok(Reply::Failed(trouble)) => Err(trouble),
            Ok(reply) => Ok(reply),
            Err(_) => Err(self.cause_of_death()),
        }
    }

    /// A child reports its own errors and panics. One that goes without a word was aborted or
    /// killed, which is how running out of memory ends.
    fn cause_of_death(&mut self) -> Trouble {
        let _ = self.process.kill();
        let mut last_words = String::new();
        if let Some(mut stderr) = self.process.stderr.take() {
            let _ = stderr.read_to_string(&mut last_words);
        }
        let status = self.process.wait();
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        Trouble::limit(match last_words.lines().find(|line| !line.is_empty()) {
            Some(line) => format!("its process ended ({status}): {line}"),
            None => format!("its process ended ({status})"),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.process.wait();
    }
}

/// The whole life of a child. It exits without unwinding, since threads may still be in a query.
pub fn child_main() -> ! {
    panic::set_hook(Box::new(|panic| fail(Trouble::from_panic(panic))));
    finish(&do_job().unwrap_or_else(Reply::Failed))
}

fn do_job() -> Result<Reply, Trouble> {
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
    match job {
        Job::Serve { latency } => server::serve(latency),
        Job::Load(trial) => {
            exit_with_parent()?;
            trial::run(*trial).map(|sample| Reply::Load(Box::new(sample)))
        }
        Job::Costs(worker) => {
            exit_with_parent()?;
            costs::measure(worker).map(Reply::Costs)
        }
    }
}

fn exit_with_parent() -> Result<(), Trouble> {
    let watch = || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0)
    };
    spawn_thread(watch)
}

/// Starts a thread that nobody joins. Only a limit of the system can prevent that.
pub fn spawn_thread(body: impl FnOnce() + Send + 'static) -> Result<(), Trouble> {
    let thread = thread::Builder::new().spawn(body);
    thread.map(drop).map_err(Trouble::no_thread)
}

/// Tells the lab. If the lab is gone, the closed input ends this process anyway.
pub fn reply(reply: &Reply) {
    let _ = write_line(&mut io::stdout(), reply);
}

/// Ends this child, from any of its threads.
pub fn fail(trouble: Trouble) -> ! {
    finish(&Reply::Failed(trouble))
}

fn finish(last: &Reply) -> ! {
    reply(last);
    process::exit(0)
}

fn write_line(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)?;
    pipe.flush()
}
