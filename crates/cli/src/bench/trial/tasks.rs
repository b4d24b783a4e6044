//! The cooperative contenders: a task for each connection, on one thread or on several.

use std::future;
use std::sync::Arc;
use std::time::Instant;

use unpolled::tds::{self, Client, Config};
use unpolled::{Runtime, spawn, spawn_blocking, time, yield_now};

use super::load::{Lane, Load};
use super::login_shares;
use crate::bench::setting::{Contender, Hog};
use crate::bench::spin::Spinner;
use crate::bench::system;
use crate::bench::trouble::Trouble;
use crate::bench::workload::{Answer, Work, ask};

pub fn runtime_for(contender: Contender) -> Result<Runtime, Trouble> {
    let runtime = match contender {
        Contender::MultiThreaded => Runtime::multi_threaded(system::cores()),
        _ => Runtime::single_threaded(),
    };
    runtime.map_err(|error| Trouble::from_io("cannot start the runtime", &error))
}

/// Runs until the process ends, unless the load cannot be started.
pub fn run(load: Arc<Load>, config: Config) -> Result<(), Trouble> {
    runtime_for(load.trial.contender)?.block_on(async {
        let setting = load.trial.setting;
        let mut clients = Vec::new();
        if !setting.connection_per_query {
            clients = log_in(&config, setting.connections).await?;
        }
        load.start();
        // Every lane is a spawned task. The future of `block_on` runs outside the workers.
        let config = Arc::new(config);
        for number in 0..setting.connections {
            let lane = Lane::new(&load, number);
            spawn(drive(lane, clients.pop(), Arc::clone(&config)));
        }
        drop(clients);
        if let Some(hog) = setting.hog {
            spawn(compute(hog, load.trial.spinner));
        }
        future::pending().await
    })
}

async fn log_in(config: &Config, connections: usize) -> Result<Vec<Box<Client>>, Trouble> {
    let log_in_share = |share| {
        let config = config.clone();
        spawn(async move {
            let mut clients = Vec::with_capacity(share);
            for _ in 0..share {
                clients.push(Box::new(Client::connect(&config).await?));
            }
            Ok::<_, tds::Error>(clients)
        })
    };
    let helpers: Vec<_> = login_shares(connections).map(log_in_share).collect();
    let mut clients = Vec::with_capacity(connections);
    for helper in helpers {
        let share = helper.await.map_err(|_| Trouble::error("a login failed"))?;
        clients.extend(share.map_err(|error| Trouble::from_client(&error))?);
    }
    Ok(clients)
}

async fn drive(mut lane: Lane, mut kept: Option<Box<Client>>, config: Arc<Config>) {
    while let Some(turn) = lane.next_turn() {
        if let Some(due) = turn.wait_until {
            time::sleep_until(due).await;
        }
        let (sql, work) = (lane.sql(turn), lane.work());
        let answer = match &mut kept {
            Some(client) => ask(client, sql, work).await,
            // Boxed, so that the tasks with a kept connection hold no room for a login.
            None => Box::pin(connect_and_ask(&config, sql, work)).await,
        };
        lane.finish(turn, answer, Instant::now());
    }
    drop(lane);
    // To close the connection now would delay the last answers of other lanes.
    future::pending().await
}

async fn connect_and_ask(config: &Config, sql: &str, work: Work) -> Result<Answer, tds::Error> {
    ask(&mut Client::connect(config).await?, sql, work).await
}

async fn compute(hog: Hog, spinner: Spinner) {
    loop {
        match hog {
            Hog::Yields => {
                for _ in 0..Hog::BURST.as_micros() / Hog::QUANTUM.as_micros() {
                    spinner.spin(Hog::QUANTUM);
                    yield_now().await;
                }
            }
            Hog::SpawnBlocking => {
                let _ = spawn_blocking(move || spinner.spin(Hog::BURST)).await;
            }
            Hog::NeverYields | Hog::Preempted => spinner.spin(Hog::BURST),
        }
        time::sleep(Hog::BURST).await;
    }
}
