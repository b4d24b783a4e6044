//! The preemptive contenders: std's threads, with their default stacks, on blocking sockets.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Instant;
use std::{mem, thread};

use unpolled::tds::{self, blocking::Client};

use super::lane::{Lane, Request};
use super::load::{Grade, Load};
use crate::bench::process::spawn_thread;
use crate::bench::setting::Hog;
use crate::bench::trouble::Trouble;
use crate::bench::workload::ask_blocking;

/// The most threads of a pool whose size is not given.
const USUAL_POOL: usize = 200;

/// `None` if each query makes its own.
type Connection = Option<Box<Client>>;
/// One query, for any thread to run.
type Job = Box<dyn FnOnce() + Send>;

/// A lane's first connection has the thread that leads it. The others' threads are told what to ask.
pub fn per_connection(load: &Arc<Load>) -> Result<(), Trouble> {
    for (mut lane, mut connections) in lanes(load)? {
        let mut own = connections.swap_remove(0);
        let mut helpers = Vec::new();
        for mut connection in connections {
            let ((order, orders), (report, reports)) = (mpsc::channel(), mpsc::channel());
            let load = Arc::clone(load);
            let mut run = move |number| _ = report.send(ask(&load, &mut connection, number));
            spawn_thread(move || orders.iter().for_each(&mut run))?;
            helpers.push((order, reports));
        }
        spawn_thread(move || {
            while let Some(request) = wait_for_request(&mut lane) {
                for ((order, _), number) in helpers.iter().zip(request.first_query + 1..) {
                    let _ = order.send(number);
                }
                let grade = ask(&lane.load, &mut own, request.first_query);
                let others = helpers.iter().flat_map(|(_, reports)| reports.recv());
                lane.finish(request, others.fold(grade, Grade::max));
            }
            drop(lane);
            // To close a connection or unmap a stack would delay the last answers of other lanes.
            loop {
                thread::park();
            }
        })?;
    }
    start(load)
}

/// A new thread for each query, as a classic server has for each request.
pub fn per_query(load: &Arc<Load>) -> Result<(), Trouble> {
    dispatch(load, spawn_thread)
}

pub fn pool(load: &Arc<Load>) -> Result<(), Trouble> {
    let setting = &load.trial.setting;
    let (queue, jobs) = crossbeam_channel::unbounded::<Job>();
    for _ in 0..setting
        .pool_size
        .unwrap_or(setting.connections.min(USUAL_POOL))
    {
        let jobs = jobs.clone();
        spawn_thread(move || jobs.iter().for_each(|job| job()))?;
    }
    dispatch(load, |job| {
        queue
            .send(job)
            .map_err(|_| Trouble::error("the pool has ended"))
    })
}

/// Waits for a free lane and for its request to fall due, and gives each of its queries to `run`.
fn dispatch(load: &Arc<Load>, run: impl Fn(Job) -> Result<(), Trouble>) -> Result<(), Trouble> {
    let (free, freed) = mpsc::channel();
    let lanes = lanes(load)?;
    start(load)?;
    for (mut lane, connections) in lanes.into_iter().chain(freed) {
        let Some(request) = wait_for_request(&mut lane) else {
            // To close them now would delay the last answers of other lanes.
            mem::forget(connections);
            continue;
        };
        // Each query leaves its connection and grade here. The last to end finishes the request.
        let shared = Arc::new(Mutex::new((lane, Vec::new(), Grade::Right)));
        let shares = std::iter::repeat_n(shared, connections.len()).zip(request.first_query..);
        for (mut connection, (shared, number)) in connections.into_iter().zip(shares) {
            let (load, free) = (Arc::clone(load), free.clone());
            run(Box::new(move || {
                let grade = ask(&load, &mut connection, number);
                if let Ok((_, connections, worst)) = shared.lock().as_deref_mut() {
                    connections.push(connection);
                    *worst = grade.max(*worst);
                }
                let last = Arc::into_inner(shared).map(Mutex::into_inner);
                if let Some(Ok((mut lane, connections, worst))) = last {
                    lane.finish(request, worst);
                    let _ = free.send((lane, connections));
                }
            }))?;
        }
    }
    Ok(())
}

fn wait_for_request(lane: &mut Lane) -> Option<Request> {
    let request = lane.next_request()?;
    if let Some(due) = request.wait_until {
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
    Some(request)
}

fn ask(load: &Load, connection: &mut Connection, number: usize) -> Grade {
    let (sql, work) = (&*load.sql(number), || load.work_on_row());
    let answer = match connection {
        Some(client) => ask_blocking(client, sql, work),
        None => Client::connect(&load.config).and_then(|mut new| ask_blocking(&mut new, sql, work)),
    };
    load.grade(number, answer)
}

fn start(load: &Load) -> Result<(), Trouble> {
    let spinner = load.trial.spinner;
    if load.trial.setting.hog.is_some() {
        spawn_thread(move || {
            loop {
                spinner.spin(Hog::BURST);
                thread::sleep(Hog::BURST);
            }
        })?;
    }
    load.start();
    Ok(())
}

fn lanes(load: &Arc<Load>) -> Result<Vec<(Lane, Vec<Connection>)>, Trouble> {
    thread::scope(|scope| {
        let spawn = |share| thread::Builder::new().spawn_scoped(scope, move || log_in(load, share));
        let helpers: Result<Vec<_>, _> = load.login_shares().map(spawn).collect();
        let mut connections = Vec::new();
        for helper in helpers.map_err(Trouble::no_thread)? {
            let share = helper
                .join()
                .map_err(|_| Trouble::error("a login failed"))?;
            connections.extend(share.map_err(|error| Trouble::from_client(&error))?);
        }
        Ok(Lane::all(load, connections))
    })
}

fn log_in(load: &Load, count: usize) -> Result<Vec<Connection>, tds::Error> {
    let mut connections = Vec::from_iter((0..count).map(|_| None));
    if !load.trial.setting.connection_per_query {
        for connection in &mut connections {
            *connection = Some(Box::new(Client::connect(&load.config)?));
            for number in load.priming() {
                ask(load, connection, number);
            }
        }
    }
    Ok(connections)
}
