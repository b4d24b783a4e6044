//! Computing that stands in for a program's own work.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// Burns CPU by counting steps. Watching a clock instead would credit a preempted thread with
/// work that it never did.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spinner {
    steps_per_second: f64,
}

impl Spinner {
    /// Times this machine once, so that every contender is given the same number of steps.
    pub fn calibrate() -> Self {
        const STEPS: u64 = 200_000;
        let timings = (0..20).map(|_| {
            let start = Instant::now();
            step(STEPS);
            start.elapsed().as_secs_f64()
        });
        // Noise only ever adds time.
        let best = timings.fold(f64::MAX, f64::min).max(1e-6);
        Self {
            steps_per_second: STEPS as f64 / best,
        }
    }

    /// Computes for as long as `time` on a core of its own.
    pub fn spin(self, time: Duration) {
        if !time.is_zero() {
            step((time.as_secs_f64() * self.steps_per_second) as u64);
        }
    }
}

/// Each step needs the one before, so neither the compiler nor the CPU can skip ahead.
#[inline(never)]
fn step(steps: u64) {
    let mut state = black_box(1_u64);
    for _ in 0..steps {
        state = (state ^ (state >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    black_box(state);
}
