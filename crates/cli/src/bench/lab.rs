//! Carries out a plan: a fresh process for every trial, with the contenders taking turns.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::job::Job;
use super::plan::Plan;
use super::process::Child;
use super::results::{Costs, Ending, Results, Run, distinct, trouble_of};
use super::server::DemoServer;
use super::setting::{Contender, Setting};
use super::spin::Spinner;
use super::system::{self, Demand, Machine};
use super::trial::{Sample, Trial};
use super::trouble::Trouble;
use super::workload::{self, Address, Query};
use super::{units, verdict};

/// Queries that any SQL Server can answer, at next to no cost.
const HARMLESS: [&str; 2] = ["SELECT 1", "SELECT @@VERSION"];

/// From this share of stolen CPU time on, the reader is warned.
const MUCH_STOLEN: f64 = 0.1;

/// Measures `plan` against `own_server`, or else against demo servers. `sql` may be empty.
pub fn conduct(
    plan: &Plan,
    own_server: Option<Address>,
    sql: &[String],
) -> Result<Results, Trouble> {
    let usual: &[&str] = match own_server {
        Some(_) => &HARMLESS,
        None => &workload::QUERIES,
    };
    let mut lab = Lab {
        plan,
        sql: match sql {
            [] => usual.iter().map(|&sql| sql.to_owned()).collect(),
            given => given.to_vec(),
        },
        answers_may_change: !sql.is_empty(),
        queries: Vec::new(),
        own_server,
        demo_server: None,
        spinner: Spinner::calibrate(),
        demand_before: system::demand(),
        progress: progress_bar(plan.trials()),
    };
    let mut runs = Vec::new();
    for setting in &plan.settings {
        runs.extend(lab.measure_setting(setting)?);
    }
    lab.demo_server = None;
    let costs = plan
        .costs
        .iter()
        .flat_map(|&pinned| lab.measure_costs(pinned));
    let costs: Vec<Costs> = costs.collect();

    let mut results = Results {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        machine: Machine::this(),
        host: match &lab.own_server {
            Some(address) => Some(address.config()?.host().to_owned()),
            None => None,
        },
        warnings: lab.warnings(&runs),
        sql: lab.sql,
        verdicts: Vec::new(),
        runs,
        costs,
    };
    results.verdicts = verdict::judge(&results);
    Ok(results)
}

struct Lab<'a> {
    plan: &'a Plan,
    sql: Vec<String>,
    answers_may_change: bool,
    /// Empty until the first server has given the right answers.
    queries: Vec<Query>,
    own_server: Option<Address>,
    demo_server: Option<DemoServer>,
    spinner: Spinner,
    demand_before: Option<Demand>,
    progress: ProgressBar,
}

impl Lab<'_> {
    fn measure_setting(&mut self, setting: &Setting) -> Result<Vec<Run>, Trouble> {
        let field = self.plan.field(setting);
        let mut outcomes: Vec<Vec<_>> = field.iter().map(|_| Vec::new()).collect();
        for place in turns(field.len(), self.plan.repeats) {
            let contender = field[place];
            self.progress.set_message(format!("{contender}: {setting}"));
            // What failed once is not tried again: it may have taken all our patience.
            if outcomes[place].last().and_then(trouble_of).is_none() {
                outcomes[place].push(self.fair_trial(contender, setting)?);
            }
            self.progress.inc(1);
        }
        let runs = field.into_iter().zip(outcomes);
        Ok(runs.map(|(c, all)| Run::new(c, *setting, &all)).collect())
    }

    /// A trial, run again if the right answers changed under it. That ends, since each change
    /// leaves less to check. The outer error is the server's, and the inner one the contender's.
    fn fair_trial(&mut self, contender: Contender, setting: &Setting) -> Result<Ending, Trouble> {
        loop {
            let address = self.server_for(setting)?;
            let config = address.config()?;
            let outcome = self.load_trial(contender, setting, address);
            if trouble_of(&outcome).is_none() {
                return Ok(outcome);
            }
            let excused = self.answers_may_change
                && workload::excuse_changes(&config, &mut self.queries).unwrap_or(false);
            if !excused {
                // It may still be busy with what the contender left behind.
                self.demo_server = None;
                return Ok(outcome);
            }
        }
    }

    /// A server that is ready for `setting`, and whose answers are known.
    fn server_for(&mut self, setting: &Setting) -> Result<Address, Trouble> {
        self.demo_server.take_if(|server| !server.suits(setting));
        let (address, cold) = match (&self.own_server, &self.demo_server) {
            (Some(address), _) => (address.clone(), false),
            (None, Some(server)) => (server.address.clone(), false),
            (None, None) => {
                let server = self.demo_server.insert(DemoServer::start(setting)?);
                (server.address.clone(), true)
            }
        };
        if self.queries.is_empty() {
            self.queries = workload::learn(&address.config()?, &self.sql, self.answers_may_change)?;
        } else if cold {
            workload::ask_each(&address.config()?, &self.sql)?;
        }
        Ok(address)
    }

    fn load_trial(&mut self, contender: Contender, setting: &Setting, address: Address) -> Ending {
        let job = Job::Load(Box::new(Trial {
            contender,
            setting: *setting,
            address,
            queries: self.queries.clone(),
            window: self.plan.window.of(setting),
            spinner: self.spinner,
        }));
        let mut child = Child::start(&job, setting.pinned)?;
        let mut readings = Vec::new();
        for _edge in 0..2 {
            child.receive::<()>()?;
            readings.extend(self.demo_server.as_mut().and_then(DemoServer::cpu_time));
        }
        let mut sample: Sample = child.receive()?;
        if let Some(server) = &mut self.demo_server {
            server.count_connections(setting, sample.queries);
        }
        if let [(cpu_before, opened), (cpu_after, closed)] = readings[..] {
            let cpu = cpu_after.saturating_sub(cpu_before);
            sample.server_cpu_cores = Some(cpu.div_duration_f64(closed - opened));
        }
        Ok(sample)
    }

    fn measure_costs(&self, pinned: bool) -> Vec<Costs> {
        let workers = self.plan.workers();
        let mut outcomes = vec![Vec::new(); workers.len()];
        self.progress.set_message("the bare costs");
        for place in turns(workers.len(), self.plan.repeats) {
            let child = Child::start(&Job::Costs(workers[place]), pinned);
            outcomes[place].push(child.and_then(|mut child| child.receive()));
            self.progress.inc(1);
        }
        let costs = workers.into_iter().zip(outcomes);
        costs.map(|(w, all)| Costs::new(w, pinned, &all)).collect()
    }

    fn warnings(&self, runs: &[Run]) -> Vec<String> {
        let mut warnings = self.plan.notes.clone();
        for (number, query) in (1..).zip(&self.queries) {
            warnings.extend(query.caveat().map(|it| format!("Query {number} {it}.")));
        }
        if runs.iter().any(|run| run.server_was_bottleneck) {
            warnings.push(
                "The demo server was the bottleneck in the runs whose server CPU is marked *. \
                 There it limits throughput and latency, so compare CPU per query."
                    .to_owned(),
            );
        }
        let behind = runs.iter().filter(|run| run.fell_behind());
        let names = units::list(distinct(behind.map(|run| run.contender.name())).into_iter());
        if !names.is_empty() {
            warnings.push(format!(
                "At a fixed rate, {names} could not keep up. Latency then grows with --duration. \
                 The limit may be the CPU, the server or too few --connections."
            ));
        }
        let demand = system::demand().zip(self.demand_before);
        let stolen = demand.and_then(|(now, before)| now.stolen_since(before));
        warnings.extend(stolen.filter(|&share| share >= MUCH_STOLEN).map(|share| {
            format!(
                "This virtual machine's host withheld {} of the CPU time that it asked for, which \
                 blurs throughput and the slowest latencies.",
                units::percent(share)
            )
        }));
        let unoptimised = "This is a debug build, whose figures mislead. Build with --release.";
        warnings.extend(cfg!(debug_assertions).then(|| unoptimised.to_owned()));
        warnings
    }
}

/// Who runs next. Each round starts one place later, so that neither a drift in the machine's speed
/// nor going first always favours the same contender.
fn turns(contenders: usize, repeats: u32) -> impl Iterator<Item = usize> {
    (0..repeats as usize)
        .flat_map(move |round| (round..round + contenders).map(move |n| n % contenders))
}

/// Drawn only on a terminal, and only between trials.
fn progress_bar(trials: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {elapsed:>3} {wide_msg}");
    ProgressBar::new(trials)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_interleaved_and_rotated() {
        let order: Vec<usize> = turns(3, 3).collect();
        assert_eq!(order, [0, 1, 2, 1, 2, 0, 2, 0, 1]);
    }
}
