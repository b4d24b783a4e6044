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
                time.max(6 * round.max(setting.server_latency()))
            }
        }
    }
}

impl Plan {
    pub fn new(args: &Args) -> Result<Self, Failure> {
        let own_server = args.connection.given().is_some();
        if own_server && args.latency.is_some() {
            return Err(Failure::usage(
                "--latency is for the demo server, but -c or UNPOLLED_CONNECTION names another",
            ));
        }
        let asks_to_pin = args.pin || args.scenario.contains(&Scenario::Pinned);
        if asks_to_pin && !system::CAN_PIN {
            return Err(Failure::usage("pinning to a core needs Linux"));
        }

        let one_setting = own_server || args.connections.is_some() || args.rate.is_some();
        let (scenarios, full, millis, repeats) = match (args.scenario.is_empty(), one_setting) {
            (false, _) => (sorted(&args.scenario), true, 1000, 3),
            (true, true) => (Vec::new(), true, 2000, 3),
            (true, false) => (Scenario::value_variants().to_vec(), false, 300, 2),
        };
        let mut settings: Vec<Setting> = scenarios.iter().flat_map(|&s| sweep(s, full)).collect();
        if scenarios.is_empty() {
            settings.push(lone_setting(args));
        }
        for setting in &mut settings {
            adjust(setting, args);
        }

        let mut plan = Self {
            settings,
            costs: Vec::new(),
            contenders: match args.contenders.as_slice() {
                [] => Contender::ALL.to_vec(),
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
            contenders: Contender::ALL.to_vec(),
            repeats: 1,
            window: Window::Exactly(Duration::from_millis(700)),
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
        distinct(self.contenders.iter().map(|contender| contender.worker()))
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
            let room = limit.saturating_sub(SPARE_FILES).max(1);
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
        // Limits and options can make the steps of a sweep equal.
        let settings = self.settings.iter().copied();
        self.settings = distinct(settings.filter(|setting| !self.field(setting).is_empty()));
    }
}

/// In order, and each once.
fn sorted<T: Copy + Ord>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort();
    items.dedup();
    items
}

/// What runs when no scenario is named, before `adjust` applies the options.
fn lone_setting(args: &Args) -> Setting {
    if args.connections.is_some() && args.rate.is_none() {
        return Setting::new(Scenario::Scale, 1, USUAL_LATENCY);
    }
    let rate = args.rate.unwrap_or(GENTLE_RATE);
    // Twice the queries that the rate keeps in flight, so that few wait for a connection.
    let in_flight = f64::from(rate) * args.latency.unwrap_or(USUAL_LATENCY).as_secs_f64();
    let connections = ((2.0 * in_flight) as usize).clamp(32, 10_000);
    Setting {
        rate: Some(rate),
        ..Setting::new(Scenario::Rate, connections, USUAL_LATENCY)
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
        // The selection already has the unpinned twin, among its steps of scale.
        Scenario::Pinned if system::CAN_PIN => pick(&[0, 1], &[1])
            .map(|&pinned| Setting {
                pinned: pinned == 1,
                ..crowd(1000, USUAL_LATENCY)
            })
            .collect(),
        Scenario::Pinned | Scenario::Costs => Vec::new(),
    }
}

/// Goes easy on a user's server, then lets every option overrule the scenario.
fn adjust(setting: &mut Setting, args: &Args) {
    if args.connection.given().is_some() {
        setting.server_latency_us = None;
        setting.connections = setting.connections.min(GENTLE_CONNECTIONS);
        setting.rate = setting.rate.map(|rate| rate.min(GENTLE_RATE));
    }
    if let Some(connections) = args.connections {
        setting.connections = connections as usize;
    }
    if let Some(latency) = args.latency {
        setting.server_latency_us = Some(units::whole_micros(latency));
    }
    setting.rate = args.rate.or(setting.rate);
    setting.pinned |= args.pin;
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
