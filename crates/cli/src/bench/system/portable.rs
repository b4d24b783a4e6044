//! The figures that every platform gives.

use std::io;

use super::figures::{Cores, Demand, Footprint, Switches};

pub const CAN_PIN: bool = false;

pub fn footprint() -> Footprint {
    let memory = memory_stats::memory_stats();
    let resident = memory.map(|memory| memory.physical_mem as u64);
    Footprint {
        resident,
        peak_resident: resident,
        // What Windows calls virtual is the commit charge, which leaves out reserved stacks.
        virtual_size: None,
        threads: None,
    }
}

pub fn switches() -> Option<Switches> {
    None
}

pub fn demand() -> Option<Demand> {
    None
}

pub fn pin(_: Cores) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn remove_timer_slack() {}

pub fn cpu_model() -> Option<String> {
    None
}

pub fn total_memory() -> Option<u64> {
    None
}

pub fn kernel() -> Option<String> {
    None
}
