//! `demo`, `query` and `serve`, run as a user runs them.

mod demo;
mod failures;
mod formats;
mod replies;
mod scripts;
mod serve;
mod stopping;
#[cfg(unix)]
mod terminal;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// Says `started` on standard error, and then runs for a day.
const SLOW: &str = "PRINT 'started' WAITFOR DELAY '23:00'";

fn unpolled(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unpolled"));
    command
        .args(arguments)
        .env_remove("UNPOLLED_CONNECTION")
        .env_remove("UNPOLLED_PASSWORD")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// How a command ended.
#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

fn run(command: &mut Command) -> Ran {
    finish(command.spawn().unwrap())
}

fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    Ran {
        status: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Ran {
    /// The output of a command that succeeded.
    #[track_caller]
    fn done(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.out
    }

    /// Checks for this status, and for one message that holds `cause`.
    #[track_caller]
    fn failed(&self, status: i32, cause: &str) {
        assert_eq!(self.status, Some(status), "{self:?}");
        assert_eq!(self.err.matches("error: ").count(), 1, "{self:?}");
        assert!(self.err.contains(cause), "{self:?}");
    }

    fn json(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

/// Reads one line, and no byte beyond it.
fn line(pipe: &mut Option<impl Read>) -> String {
    let mut line = String::new();
    BufReader::with_capacity(1, pipe.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    line.trim_end().to_owned()
}

/// `unpolled serve`, killed when this is dropped.
struct Serve {
    child: Child,
    connection: String,
    /// Its temporary folder.
    folder: tempfile::TempDir,
}

impl Serve {
    fn start(options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut child = unpolled(&["serve"])
            .args(options)
            .env("TMPDIR", folder.path())
            .spawn()
            .unwrap();
        let connection = line(&mut child.stdout);
        assert!(
            connection.starts_with("Server="),
            "{}",
            line(&mut child.stderr)
        );
        Self {
            child,
            connection,
            folder,
        }
    }

    fn query(&self, arguments: &[&str]) -> Command {
        let mut command = unpolled(&["query", "-c", &self.connection]);
        command.args(arguments);
        command
    }

    fn csv(&self, arguments: &[&str]) -> Ran {
        run(self.query(&["--format", "csv"]).args(arguments))
    }

    fn json(&self, arguments: &[&str]) -> Ran {
        run(self.query(&["--format", "json"]).args(arguments))
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Writes a file into `folder`, and gives its path.
fn file(folder: &tempfile::TempDir, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    path.to_str().unwrap().to_owned()
}
