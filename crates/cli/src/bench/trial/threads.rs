//! The preemptive contenders: std's threads, with their default stacks, on blocking sockets.

use std::sync::{Arc, mpsc};
use std::time::Instant;
use std::{iter, mem, thread};

use unpolled::tds::blocking::Client;
use unpolled::tds::{self, Config};

use super::load::{Lane, Load, Turn};
use super::login_shares;
use crate::bench::process::spawn_thread;
use crate::bench::setting::Hog;
use crate::bench::trouble::Trouble;
use crate::bench::workload::ask_blocking;

/// A lane, and its connection unless each query makes its own.
struct Seat {
    lane: Lane,
    kept: Option<Box<Client>>,
    config: Arc<Config>,
}

impl Seat {
    /// Sleeps until the next query is due.
    fn wait_for_turn(&mut self) -> Option<Turn> {
        let turn = self.lane.next_turn()?;
        if let Some(due) = turn.wait_until {
            thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        Some(turn)
    }

    fn ask(&mut self, turn: Turn) {
        let (sql, work) = (self.lane.sql(turn), self.lane.work());
        let answer = match &mut self.kept {
            Some(client) => ask_blocking(client, sql, work),
            None => Client::connect(&self.config)
                .and_then(|mut client| ask_blocking(&mut client, sql, work)),
        };
        self.lane.finish(turn, answer, Instant::now());
    }

    /// To close the connection now would delay the last answers of other lanes.
    fn retire(self) {
        mem::forget(self.kept);
    }
}

pub fn per_connection(load: Arc<Load>, config: Config) -> Result<(), Trouble> {
    for mut seat in seats(&load, config)? {
        spawn_thread(move || {
            while let Some(turn) = seat.wait_for_turn() {
                seat.ask(turn);
            }
            seat.retire();
            // Unmapping a stack would delay them too.
            loop {
                thread::park();
            }
        })?;
    }
    start(&load)
}

/// Hands each free connection to a new thread, as a classic server does with each request.
pub fn per_query(load: Arc<Load>, config: Config) -> Result<(), Trouble> {
    let (free, freed) = mpsc::channel();
    let seats = seats(&load, config)?;
    start(&load)?;
    for mut seat in seats.into_iter().chain(freed) {
        let Some(turn) = seat.wait_for_turn() else {
            seat.retire();
            continue;
        };
        let free = free.clone();
        spawn_thread(move || {
            seat.ask(turn);
            let _ = free.send(seat);
        })?;
    }
    Ok(())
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

fn seats(load: &Arc<Load>, config: Config) -> Result<Vec<Seat>, Trouble> {
    let setting = load.trial.setting;
    let mut clients = Vec::new();
    if !setting.connection_per_query {
        clients = log_in(&config, setting.connections)?;
    }
    let config = Arc::new(config);
    let seat = |number| Seat {
        lane: Lane::new(load, number),
        kept: clients.pop(),
        config: Arc::clone(&config),
    };
    Ok((0..setting.connections).map(seat).collect())
}

#[allow(
    clippy::vec_box,
    reason = "each box moves on to a thread, as it does to a task"
)]
fn log_in(config: &Config, connections: usize) -> Result<Vec<Box<Client>>, Trouble> {
    let log_in_share = |share| -> Result<Vec<Box<Client>>, tds::Error> {
        let logins = iter::repeat_with(|| Client::connect(config).map(Box::new));
        logins.take(share).collect()
    };
    thread::scope(|scope| {
        let helpers = login_shares(connections)
            .map(|share| thread::Builder::new().spawn_scoped(scope, move || log_in_share(share)))
            .collect::<Result<Vec<_>, _>>()
            .map_err(Trouble::no_thread)?;
        let mut clients = Vec::with_capacity(connections);
        for helper in helpers {
            let share = helper
                .join()
                .map_err(|_| Trouble::error("a login failed"))?;
            clients.extend(share.map_err(|error| Trouble::from_client(&error))?);
        }
        Ok(clients)
    })
}
