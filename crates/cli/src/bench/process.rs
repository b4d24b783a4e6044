//! Child processes, and the lines of JSON that pass between them and the lab.
//!
//! A child reads its job from standard input, so that no password shows in its arguments. It
//! exits when that pipe closes, which the kernel sees to however the parent ends.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, ChildStdout, Command, Stdio};
use std::{env, thread};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::trouble::Trouble;

/// The lab's end of a child. Dropping it ends the process.
pub struct Child {
    process: process::Child,
    output: BufReader<ChildStdout>,
}

impl Child {
    pub fn start(job: &impl Serialize, pinned: bool) -> Result<Self, Trouble> {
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

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Trouble> {
        let mut line = String::new();
        let _ = self.output.read_line(&mut line);
        serde_json::from_str(&line).unwrap_or_else(|_| Err(self.cause_of_death()))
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

/// Starts a thread that nobody joins. Only a limit of the system can prevent that.
pub fn spawn_thread(body: impl FnOnce() + Send + 'static) -> Result<(), Trouble> {
    let thread = thread::Builder::new().spawn(body);
    thread.map(drop).map_err(Trouble::no_thread)
}

/// Tells the lab. If the lab is gone, the closed input ends this process anyway.
pub fn reply(message: impl Serialize) {
    let _ = write_line(&mut io::stdout(), &Ok::<_, Trouble>(message));
}

/// Ends this child, from any of its threads.
pub fn fail(trouble: Trouble) -> ! {
    let _ = write_line(&mut io::stdout(), &Err::<(), _>(trouble));
    process::exit(0)
}

fn write_line(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)?;
    pipe.flush()
}
