//! The cooperative contenders: a task for each lane, on one thread or on several.

use std::future;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::{join_all, try_join_all};
use unpolled::Runtime;
use unpolled::tds::{self, Client};

use super::lane::Lane;
use super::load::{Grade, Load};
use crate::bench::setting::{Contender, Hog};
use crate::bench::spin::Spinner;
use crate::bench::trouble::Trouble;
use crate::bench::{process, system, workload};

/// What the tasks need of a runtime. Each task has a value of its own, which may hold a timer.
pub trait Executor: Default + Send + 'static {
    fn spawn(task: impl Future<Output = ()> + Send + 'static);
    fn spawn_blocking(job: impl FnOnce() + Send + 'static) -> impl Future<Output: Send> + Send;
    fn yield_now() -> impl Future<Output = ()> + Send;
    /// Unless `exactly`, a millisecond late will do.
    fn sleep_until(&mut self, due: Instant, exactly: bool) -> impl Future<Output = ()> + Send;
}

#[derive(Default)]
struct Unpolled;

impl Executor for Unpolled {
    fn spawn(task: impl Future<Output = ()> + Send + 'static) {
        unpolled::spawn(task);
    }

    fn spawn_blocking(job: impl FnOnce() + Send + 'static) -> impl Future<Output: Send> + Send {
        unpolled::spawn_blocking(job)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        unpolled::yield_now()
    }

    fn sleep_until(&mut self, due: Instant, _: bool) -> impl Future<Output = ()> + Send {
        unpolled::time::sleep_until(due)
    }
}

pub fn runtime_for(contender: Contender, workers: usize) -> Result<Runtime, Trouble> {
    let runtime = match contender {
        Contender::MultiThreaded => Runtime::multi_threaded(workers),
        _ => Runtime::single_threaded(),
    };
    runtime.map_err(|error| Trouble::from_io("cannot start the runtime", &error))
}

pub fn run(load: Arc<Load>) -> Result<(), Trouble> {
    let workers = load.trial.setting.workers.unwrap_or_else(system::cores);
    runtime_for(load.trial.contender, workers)?.block_on(contend::<Unpolled>(load))
}

/// Runs until the process ends. All is done in tasks, as this future runs outside the workers.
pub async fn contend<E: Executor>(load: Arc<Load>) -> Result<(), Trouble> {
    E::spawn(async move {
        let shares = try_join_all(load.login_shares().map(|share| log_in(&load, share))).await;
        let shares = shares.unwrap_or_else(|error| process::fail(Trouble::from_client(&error)));
        let lanes = Lane::all(&load, shares.into_iter().flatten().collect());
        load.start();
        for (lane, connections) in lanes {
            E::spawn(drive::<E>(lane, connections));
        }
        if let Some(hog) = load.trial.setting.hog {
            E::spawn(compute::<E>(hog, load.trial.spinner));
        }
    });
    future::pending().await
}

/// `None` if each query makes its own.
type Connection = Option<Box<Client>>;

async fn log_in(load: &Load, count: usize) -> Result<Vec<Connection>, tds::Error> {
    let mut connections = Vec::from_iter((0..count).map(|_| None));
    if !load.trial.setting.connection_per_query {
        for connection in &mut connections {
            *connection = Some(Box::new(Client::connect(&load.config).await?));
            for number in load.priming() {
                ask(load, connection, number).await;
            }
        }
    }
    Ok(connections)
}

async fn drive<E: Executor>(mut lane: Lane, mut connections: Vec<Connection>) {
    let mut executor = E::default();
    while let Some(request) = lane.next_request() {
        if let Some(due) = request.wait_until {
            let timed = lane.load.trial.setting.rate.is_some();
            executor.sleep_until(due, timed).await;
        }
        let grade = match &mut connections[..] {
            [only] => ask(&lane.load, only, request.first_query).await,
            several => {
                let mut queries = Vec::with_capacity(several.len());
                for (connection, number) in several.iter_mut().zip(request.first_query..) {
                    queries.push(ask(&lane.load, connection, number));
                }
                join_all(queries)
                    .await
                    .into_iter()
                    .fold(Grade::Right, Grade::max)
            }
        };
        lane.finish(request, grade);
    }
    drop(lane);
    // To close the connections now would delay the last answers of other lanes.
    future::pending().await
}

async fn ask(load: &Load, connection: &mut Connection, number: usize) -> Grade {
    let (sql, work) = (&*load.sql(number), || load.work_on_row());
    let answer = match connection {
        Some(client) => workload::ask(client, sql, work).await,
        // Boxed, so that the tasks with a kept connection hold no room for a login.
        None => {
            let connect = || Client::connect(&load.config);
            Box::pin(async move { workload::ask(&mut connect().await?, sql, work).await }).await
        }
    };
    load.grade(number, answer)
}

async fn compute<E: Executor>(hog: Hog, spinner: Spinner) {
    let mut executor = E::default();
    loop {
        match hog {
            Hog::Yields => {
                for _ in 0..Hog::BURST.as_micros() / Hog::QUANTUM.as_micros() {
                    spinner.spin(Hog::QUANTUM);
                    E::yield_now().await;
                }
            }
            Hog::SpawnBlocking => drop(E::spawn_blocking(move || spinner.spin(Hog::BURST)).await),
            Hog::NeverYields | Hog::Preempted => spinner.spin(Hog::BURST),
        }
        let rested = Instant::now() + Hog::BURST;
        executor.sleep_until(rested, true).await;
    }
}
