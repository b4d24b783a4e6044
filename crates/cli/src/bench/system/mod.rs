//! What the operating system tells about this process and this machine.
//!
//! A figure that the platform cannot give is `None`, never zero.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

use std::time::Duration;
use std::{env, thread};

use serde::{Deserialize, Serialize};

pub use self::platform::{CAN_PIN, demand, footprint, pin, remove_timer_slack, switches};

/// The memory and threads of this process.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Footprint {
    pub resident: Option<u64>,
    /// The most that was ever resident, or what is now where no peak is kept.
    pub peak_resident: Option<u64>,
    pub virtual_size: Option<u64>,
    pub threads: Option<u64>,
}

/// Context switches of all this process's threads, ended ones included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Switches {
    /// The thread had to wait.
    pub voluntary: u64,
    /// The kernel took the core away.
    pub forced: u64,
}

impl Switches {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            voluntary: self.voluntary.saturating_sub(earlier.voluntary),
            forced: self.forced.saturating_sub(earlier.forced),
        }
    }
}

/// The CPU time that the whole machine has asked for, in the kernel's ticks.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    granted: u64,
    /// The host of this virtual machine ran something else.
    stolen: u64,
}

impl Demand {
    /// The share that was stolen, once there are enough ticks to tell.
    pub fn stolen_since(self, earlier: Self) -> Option<f64> {
        let stolen = self.stolen.checked_sub(earlier.stolen)?;
        let asked = self.granted.checked_sub(earlier.granted)? + stolen;
        (asked >= 100).then(|| stolen as f64 / asked as f64)
    }
}

/// A share of the cores on which this process may run.
#[derive(Clone, Copy, Debug)]
pub enum Cores {
    Last,
    /// All but the last, unless that is the only one.
    Others,
}

/// User and kernel time of all this process's threads, ended ones included.
pub fn cpu_time() -> Option<Duration> {
    let time = cpu_time::ProcessTime::try_now().ok()?;
    Some(time.as_duration())
}

/// The cores that this process may use, which pinning lowers.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Where the figures were taken.
#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    pub cpu: Option<String>,
    pub cores: usize,
    pub memory_bytes: Option<u64>,
    pub os: String,
    pub kernel: Option<String>,
    pub arch: String,
}

impl Machine {
    pub fn this() -> Self {
        Self {
            cpu: platform::cpu_model(),
            cores: cores(),
            memory_bytes: platform::total_memory(),
            os: env::consts::OS.to_owned(),
            kernel: platform::kernel(),
            arch: env::consts::ARCH.to_owned(),
        }
    }
}
