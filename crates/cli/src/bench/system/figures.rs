//! What every platform is asked for.

use serde::{Deserialize, Serialize};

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
    pub granted: u64,
    /// The host of this virtual machine ran something else.
    pub stolen: u64,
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
