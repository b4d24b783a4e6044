//! Why a contender fell short: the system's limits are a result, anything else is an error.

use std::panic::PanicHookInfo;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use unpolled::tds;

/// ENFILE and EMFILE on Unix, WSAEMFILE and WSAENOBUFS on Windows. std gives them no kind.
const OUT_OF_SOCKETS: [i32; 4] = [23, 24, 10024, 10055];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    /// The system had no more threads, memory, descriptors or ports to give.
    pub system_limit: bool,
    pub message: String,
}

impl Trouble {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            system_limit: false,
            message: message.into(),
        }
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self {
            system_limit: true,
            message: message.into(),
        }
    }

    pub fn no_thread(error: io::Error) -> Self {
        Self::limit(format!("cannot start another thread: {error}"))
    }

    /// Starting a process or a thread gives `WouldBlock` when there are too many.
    pub fn from_io(context: &str, error: &io::Error) -> Self {
        Self {
            system_limit: is_exhaustion(error) || error.kind() == io::ErrorKind::WouldBlock,
            message: format!("{context}: {error}"),
        }
    }

    pub fn from_client(error: &tds::Error) -> Self {
        Self {
            system_limit: error.io_error().is_some_and(is_exhaustion),
            message: error.to_string(),
        }
    }

    /// std panics in a new thread when there is no room to map its signal stack.
    pub fn from_panic(panic: &PanicHookInfo<'_>) -> Self {
        let message = panic.to_string().replace('\n', " ");
        Self {
            system_limit: message.contains("alternative stack"),
            message,
        }
    }
}

/// Follows a contender's name.
impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.system_limit {
            "hit a system limit"
        } else {
            "failed"
        };
        write!(f, "{what}: {}", self.message)
    }
}

fn is_exhaustion(error: &io::Error) -> bool {
    use io::ErrorKind::{AddrInUse, AddrNotAvailable, OutOfMemory};
    matches!(error.kind(), AddrInUse | AddrNotAvailable | OutOfMemory)
        || error
            .raw_os_error()
            .is_some_and(|code| OUT_OF_SOCKETS.contains(&code))
}
