//! Turns the command line into the list of settings to measure.

use std::time::Duration;

use clap::ValueEnum;

use super::args::Args;
use super::results::distinct;
use super::setting::{Contender, Hog, Scenario, Setting, Worker};
use super::{system, units};
use crate::error::Failure;

/// The most connections that a user's server gets unless they ask for more.
const GENTLE_CONNECTIONS: usize = 8;
/// The most queries a second that a user's server gets unless they ask for more.
const GENTLE_RATE: u32 = 100;
/// Descriptors that a process needs besides its connections.
const SPARE_FILES: u64 = 48;
/// The most settings in a sweep, which would already take hours.
const MOST_SETTINGS: usize = 1000;
const USUAL_LATENCY: Duration = Duration::from_millis(10);
const SHORT_LATENCY: Duration = Duration::from_millis(1);

/// Everything that one `bench` measures.
#[derive(Debug)]
pub struct Plan {
    pub settings: Vec<Setting>,
    /// The bare costs are measured once for each entry, which says whether pinned.
    pub costs: Vec<bool>,
    pub contenders: Vec<Contender>,
    pub repeats: u32,
    pub window: Window,
    /// Where the plan departs from what was asked, and why.
    pub notes: Vec<String>,
}

/// How long each repeat is measured.
#[derive(Clone, Copy, Debug)]
pub enum Window {
    Exactly(Duration),
    /// Longer for a setting whose answers come slowly.
    AtLeast(Duration),
}

impl Window {
    pub fn of(self, setting: &Setting) -> Duration {
        match self {
            Self::Exactly(time) => time,
            Self::AtLeast(time) => {
                // Time for several answers on every connection, at 10 µs a query.
                let round = Duration::from_micros(10 * setting.connections as u64);
                // And, within reason, for the requests that a verdict needs.
                let gap = match setting.rate {
                    Some(rate) => Duration::from_secs(1) / rate,
                    None => setting.server_latency() / setting.lanes() as u32,
                };
                let enough = (40 * gap).min(Duration::from_secs(5));
                time.max(enough)
                    .max(6 * round.max(setting.server_latency()))
            }
        }
    }
}

impl Plan {
    pub fn new(args: &Args) -> Result<Self, Failure> {
        let lists = [&args.latency, &args.work].map(Vec::len);
        let counts = [args.connections.len(), args.rate.len(), args.workers.len()];
        let lengths = lists.iter().chain(&counts);
        let steps = lengths.fold(1, |all, &n| n.max(1).saturating_mul(all));
        if let Some(mistake) = mistake(args, steps) {
            return Err(Failure::usage(mistake));
        }
        let own_workload = args.connection.given().is_some()
            || steps > 1
            || args.fan_out.is_some()
            || args.latency_p99.is_some()
            || !(args.connections.is_empty() && args.rate.is_empty() && args.work.is_empty());
        let (scenarios, full, millis, repeats) = match (args.scenario.is_empty(), own_workload) {
            (false, _) => (distinct(sorted(&args.scenario)), true, 1000, 3),
            (true, true) => (Vec::new(), true, 1000, 5),
            (true, false) => (Scenario::value_variants().to_vec(), false, 300, 3),
        };
        let mut settings: Vec<Setting> = scenarios.iter().flat_map(|&s| sweep(s, full)).collect();
        if scenarios.is_empty() {
            settings.push(lone_setting(args));
        }
        let settings = apply_options(settings, args);
        let tail_is_shorter = |s: &Setting| s.server_latency_p99_us < s.server_latency_us;
        if args.latency_p99.is_some() && settings.iter().any(tail_is_shorter) {
            return Err(Failure::usage("--latency-p99 is below --latency"));
        }

        let mut plan = Self {
            settings,
            costs: Vec::new(),
            contenders: match args.contenders.as_slice() {
                [] => Contender::DEFAULT.to_vec(),
                chosen => sorted(chosen),
            },
            repeats: args.repeats.unwrap_or(repeats),
            window: args.duration.map_or(
                Window::AtLeast(Duration::from_millis(millis)),
                Window::Exactly,
            ),
            notes: Vec::new(),
        };
        if scenarios.contains(&Scenario::Costs) {
            plan.costs.push(args.pin);
            // A switch between threads costs several times more across cores than on one.
            if system::CAN_PIN && !args.pin {
                plan.costs.push(true);
            }
        }
        plan.fit_open_files();
        Ok(plan)
    }

    /// The few seconds that close the demo.
    pub fn race() -> Self {
        let mut plan = Self {
            settings: vec![Setting::new(Scenario::Scale, 1000, USUAL_LATENCY)],
            costs: Vec::new(),
            contenders: Contender::DEFAULT.to_vec(),
            repeats: 4,
            window: Window::Exactly(Duration::from_millis(150)),
            notes: Vec::new(),
        };
        plan.fit_open_files();
        plan
    }

    /// The contenders that run in `setting`.
    pub fn field(&self, setting: &Setting) -> Vec<Contender> {
        let contenders = self.contenders.iter().copied();
        contenders.filter(|&c| setting.admits(c)).collect()
    }

    pub fn workers(&self) -> Vec<Worker> {
        distinct(self.contenders.iter().filter_map(|it| it.worker()))
    }

    pub fn most_connections(&self) -> Option<usize> {
        self.settings.iter().map(|s| s.connections).max()
    }

    /// The number of processes that will be measured.
    pub fn trials(&self) -> u64 {
        let loads: usize = self.settings.iter().map(|s| self.field(s).len()).sum();
        (loads + self.costs.len() * self.workers().len()) as u64 * u64::from(self.repeats)
    }

    /// Raises the limit on open files, which children inherit, and keeps the plan within it.
    fn fit_open_files(&mut self) {
        let wanted = self.most_connections().unwrap_or(0) as u64;
        // The server may still hold one contender's connections as the next one logs in.
        if let Ok(limit) = rlimit::increase_nofile_limit(2 * wanted + SPARE_FILES) {
            // At a fixed rate, each of tokio's lanes has a timer besides its connections.
            let timed = self.settings.iter().all(|setting| setting.rate.is_some());
            let each = 1 + u64::from(timed && self.contenders.contains(&Contender::Tokio));
            let room = (limit.saturating_sub(SPARE_FILES) / each).max(1);
            if room < wanted {
                self.notes.push(format!(
                    "The system allows {} open files, so {} connections were cut to {}.",
                    units::grouped(limit),
                    units::grouped(wanted),
                    units::grouped(room),
                ));
                for setting in &mut self.settings {
                    setting.connections = setting.connections.min(room as usize);
                }
            }
        }
        for setting in &mut self.settings {
            setting.connections = setting.lanes() * setting.fan_out;
        }
        // Limits and options can make the steps of a sweep equal.
        let settings = self.settings.iter().copied();
        self.settings = distinct(settings.filter(|setting| !self.field(setting).is_empty()));
    }
}

/// What is wrong with options that are each right alone. They make a sweep of `steps` settings.
fn mistake(args: &Args, steps: usize) -> Option<&'static str> {
    let sets_latency = !args.latency.is_empty() || args.latency_p99.is_some();
    let fan_out = args.fan_out.unwrap_or(1);
    Some(if sets_latency && args.connection.given().is_some() {
        "--latency is for the demo server, but -c or UNPOLLED_CONNECTION names another"
    } else if (args.pin || args.scenario.contains(&Scenario::Pinned)) && !system::CAN_PIN {
        "pinning to a core needs Linux"
    } else if args.contenders.contains(&Contender::Tokio) && !cfg!(feature = "tokio") {
        "this build has no tokio: add `--features tokio` to `cargo install` or `cargo run`"
    } else if args.contenders == [Contender::Tokio] && args.scenario.contains(&Scenario::Costs) {
        "the scenario costs does not measure tokio: `cargo bench` does"
    } else if args.connections.iter().any(|&count| count < fan_out) {
        "--fan-out needs a connection for each query of a request: give more --connections"
    } else if steps > 1 && !args.scenario.is_empty() {
        "a list makes a sweep of its own: give one value, or leave out --scenario"
    } else if steps > MOST_SETTINGS {
        "the lists make more than 1,000 settings"
    } else {
        return None;
    })
}

fn sorted<T: Copy + Ord>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort();
    items
}

/// What runs when no scenario is named, before the options are applied.
fn lone_setting(args: &Args) -> Setting {
    let fan_out = args.fan_out.unwrap_or(1);
    let gentle = args.connection.given().is_some() && args.connections.is_empty();
    let Some(&rate) = args.rate.iter().max().or(gentle.then_some(&GENTLE_RATE)) else {
        return Setting::new(Scenario::Scale, 100 * fan_out, USUAL_LATENCY);
    };
    // Twice the requests that the rate keeps in flight, so that few wait for a connection.
    let longest = |micros: &[u64]| micros.iter().max().copied().map(Duration::from_micros);
    let latency = longest(&args.latency).unwrap_or(USUAL_LATENCY);
    // A tail adds about a thirtieth of its p99 to the average query.
    let tail = Duration::from_micros(args.latency_p99.unwrap_or(0) * fan_out as u64 / 30);
    let time = latency + tail + longest(&args.work).unwrap_or_default();
    let lanes = (2.0 * f64::from(rate) * time.as_secs_f64()) as usize;
    Setting {
        rate: Some(rate),
        ..Setting::new(
            Scenario::Rate,
            (lanes.max(32) * fan_out).min(10_000),
            USUAL_LATENCY,
        )
    }
}

/// A scenario's settings: all of them, or the few that make its point.
fn sweep(scenario: Scenario, full: bool) -> Vec<Setting> {
    let pick = |all: &'static [u32], few: &'static [u32]| if full { all } else { few }.iter();
    let crowd = |connections: u32, latency| Setting::new(scenario, connections as usize, latency);
    let light = Setting {
        rate: Some(1000),
        ..crowd(32, SHORT_LATENCY)
    };
    match scenario {
        Scenario::Scale => pick(&[1, 10, 100], &[10])
            .map(|&millis| Duration::from_millis(millis.into()))
            .flat_map(|latency| {
                pick(&[1, 10, 100, 1000, 10_000], &[1, 100, 1000, 10_000])
                    .map(move |&connections| crowd(connections, latency))
            })
            .collect(),
        Scenario::Rate => pick(&[1000, 10_000, 30_000], &[10_000])
            .map(|&rate| Setting {
                rate: Some(rate),
                ..crowd(500, USUAL_LATENCY)
            })
            .collect(),
        Scenario::Connect => [false, true]
            .map(|connection_per_query| Setting {
                connection_per_query,
                ..light
            })
            .to_vec(),
        Scenario::Work => pick(&[0, 1, 3, 10, 30, 100, 300], &[0, 10, 100])
            .map(|&micros| Setting {
                work_us_per_row: micros.into(),
                ..crowd(100, SHORT_LATENCY)
            })
            .collect(),
        Scenario::Hog => Hog::ALL
            .map(|hog| Setting {
                hog: Some(hog),
                ..light
            })
            .to_vec(),
        Scenario::Pinned if system::CAN_PIN => [false, true]
            .map(|pinned| Setting {
                pinned,
                ..crowd(1000, USUAL_LATENCY)
            })
            .to_vec(),
        Scenario::Pinned | Scenario::Costs => Vec::new(),
    }
}

/// Goes easy on a user's server, then lets every option overrule the scenario.
fn apply_options(mut settings: Vec<Setting>, args: &Args) -> Vec<Setting> {
    for setting in &mut settings {
        if args.connection.given().is_some() {
            setting.server_latency_us = None;
            setting.connections = setting.connections.min(GENTLE_CONNECTIONS);
            setting.rate = setting.rate.map(|rate| rate.min(GENTLE_RATE));
        }
        setting.server_latency_p99_us = args.latency_p99;
        setting.fan_out = args.fan_out.unwrap_or(1);
        setting.pool_size = args.pool_size;
        setting.pinned |= args.pin;
    }
    // The last list varies fastest, and so becomes the axis of the charts.
    vary(&mut settings, &args.workers, |s, n| s.workers = Some(n));
    vary(&mut settings, &args.latency, |s, us| {
        s.server_latency_us = Some(us)
    });
    vary(&mut settings, &args.work, |s, us| {
        s.work_us_per_request = us
    });
    vary(&mut settings, &args.rate, |s, n| s.rate = Some(n));
    vary(&mut settings, &args.connections, |s, n| s.connections = n);
    settings
}

/// Replaces each setting by one for each of `values`, if there are any.
fn vary<T: Copy + Ord>(settings: &mut Vec<Setting>, values: &[T], set: fn(&mut Setting, T)) {
    if values.is_empty() {
        return;
    }
    for mut setting in std::mem::take(settings) {
        for value in sorted(values) {
            set(&mut setting, value);
            settings.push(setting);
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: Args,
    }

    fn plan(line: &str) -> Plan {
        let words = ["bench"].into_iter().chain(line.split_whitespace());
        Plan::new(&Line::parse_from(words).args).unwrap()
    }

    #[test]
    fn the_selection_visits_every_scenario() {
        let plan = plan("");
        for &scenario in Scenario::value_variants() {
            let planned = plan.settings.iter().any(|s| s.scenario == scenario);
            match scenario {
                Scenario::Costs => assert!(!plan.costs.is_empty()),
                Scenario::Pinned => assert_eq!(planned, system::CAN_PIN),
                _ => assert!(planned, "{scenario:?}"),
            }
        }
    }

    #[test]
    fn connections_alone_mean_one_setting() {
        let latency = Duration::from_millis(3);
        assert_eq!(
            plan("--connections 7 --latency 3ms").settings,
            [Setting::new(Scenario::Scale, 7, latency)]
        );
    }

    #[test]
    fn a_users_server_gets_a_gentle_load_unless_they_ask() {
        let gentle = plan("-c Server=db").settings;
        assert_eq!(gentle.len(), 1);
        assert_eq!((gentle[0].connections, gentle[0].rate), (8, Some(100)));

        let swept = plan("-c Server=db --scenario scale").settings;
        let steps: Vec<usize> = swept.iter().map(|s| s.connections).collect();
        assert_eq!(steps, [1, 8]);

        let asked = plan("-c Server=db --connections 50 --rate 900").settings;
        assert_eq!((asked[0].connections, asked[0].rate), (50, Some(900)));
    }

    #[test]
    fn threads_meet_only_the_preempted_hog() {
        let settings = plan("--scenario hog --contenders thread-per-query").settings;
        let hogs: Vec<Option<Hog>> = settings.iter().map(|s| s.hog).collect();
        assert_eq!(hogs, [Some(Hog::Preempted)]);
    }
}
