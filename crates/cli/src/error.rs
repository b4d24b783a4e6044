//! How a command fails: one message on standard error, and an exit status.

use std::fmt::{self, Display};
use std::io;
use std::process::ExitCode;

use crate::terminal;

/// The reason that a command stopped.
#[derive(Debug)]
pub struct Failure {
    /// Empty if there is nothing (more) to say.
    message: String,
    status: u8,
}

impl Failure {
    /// The work failed: status 1.
    pub fn failed(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            status: 1,
        }
    }

    /// The call was wrong: status 2.
    pub fn usage(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            status: 2,
        }
    }

    /// Ends with `status` and no message.
    pub fn silent(status: u8) -> Self {
        Self {
            message: String::new(),
            status,
        }
    }

    /// Prints the message, and gives the status.
    pub fn report(self) -> ExitCode {
        if !self.message.is_empty() {
            terminal::note(format_args!("error: {self}"));
        }
        self.status.into()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        // Whoever read our output has had enough, as `head` does.
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::silent(0)
        } else {
            Self::failed(error)
        }
    }
}

impl From<unpolled::tds::Error> for Failure {
    fn from(error: unpolled::tds::Error) -> Self {
        Self::failed(error)
    }
}
