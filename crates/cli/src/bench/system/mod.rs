//! What the operating system tells about this process and this machine.
//!
//! A figure that the platform cannot give is `None`, never zero.

mod figures;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

use std::time::Duration;
use std::{env, fmt, thread};

use serde::{Deserialize, Serialize};

pub use self::figures::{Cores, Demand, Footprint, Switches};
pub use self::platform::{CAN_PIN, demand, footprint, pin, remove_timer_slack, switches};
use super::units;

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

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cpu = self.cpu.as_ref().unwrap_or(&self.arch);
        write!(f, "{cpu}, {}, ", units::counted(self.cores as u64, "core"))?;
        if let Some(size) = self.memory_bytes {
            write!(f, "{}, ", units::bytes(size as f64))?;
        }
        f.write_str(&self.os)?;
        self.kernel
            .iter()
            .try_for_each(|kernel| write!(f, " {kernel}"))
    }
}
