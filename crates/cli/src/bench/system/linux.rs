//! Figures from `/proc` and `getrusage`, and pinning.

use std::{fs, io};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::prctl;
use nix::sys::resource::{UsageWho, getrusage};
use nix::unistd::Pid;

use super::figures::{Cores, Demand, Footprint, Switches};

pub const CAN_PIN: bool = true;

pub fn footprint() -> Footprint {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    Footprint {
        resident: size(&status, "VmRSS"),
        // Not getrusage's maximum, which a child inherits from its parent.
        peak_resident: size(&status, "VmHWM"),
        virtual_size: size(&status, "VmSize"),
        threads: field(&status, "Threads").and_then(|count| count.parse().ok()),
    }
}

pub fn switches() -> Option<Switches> {
    let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
    Some(Switches {
        voluntary: usage.voluntary_context_switches().try_into().ok()?,
        forced: usage.involuntary_context_switches().try_into().ok()?,
    })
}

pub fn demand() -> Option<Demand> {
    let stat = fs::read_to_string("/proc/stat").ok()?;
    let words = stat.strip_prefix("cpu ")?.split_whitespace();
    let ticks: Vec<u64> = words.map_while(|word| word.parse().ok()).collect();
    let &[user, nice, system, _idle, _io, irq, soft_irq, stolen] = ticks.first_chunk()?;
    Some(Demand {
        granted: user + nice + system + irq + soft_irq,
        stolen,
    })
}

/// Confines the calling thread, and every thread that it starts from now on.
pub fn pin(cores: Cores) -> io::Result<()> {
    let this_thread = Pid::from_raw(0);
    let mut set = sched_getaffinity(this_thread)?;
    let allowed: Vec<usize> = (0..CpuSet::count())
        .filter(|&core| set.is_set(core) == Ok(true))
        .collect();
    match (cores, allowed.split_last()) {
        (_, None | Some((_, []))) => {}
        (Cores::Others, Some((&last, _))) => set.unset(last)?,
        (Cores::Last, Some((_, others))) => others.iter().try_for_each(|&core| set.unset(core))?,
    }
    Ok(sched_setaffinity(this_thread, &set)?)
}

/// Linux lets a sleeping thread wake 50 µs late. The runtime's timers have no such slack, so at a
/// fixed rate it would count against threads alone. Threads started from now on inherit this.
pub fn remove_timer_slack() {
    let _ = prctl::set_timerslack(1);
}

pub fn cpu_model() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    field(&info, "model name").map(str::to_owned)
}

pub fn total_memory() -> Option<u64> {
    size(&fs::read_to_string("/proc/meminfo").ok()?, "MemTotal")
}

pub fn kernel() -> Option<String> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    Some(release.trim().to_owned())
}

/// The value on the first line of the form `name: value`.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find_map(|(key, value)| (key.trim() == name).then(|| value.trim()))
}

fn size(text: &str, name: &str) -> Option<u64> {
    let kib: u64 = field(text, name)?.strip_suffix(" kB")?.parse().ok()?;
    Some(kib * 1024)
}
