//! The same job in each driver: a spawned task for each connection reads every row as an `i32` and
//! two `String`s.

use std::hint::black_box;
use std::mem;
use std::sync::Arc;

use futures_lite::StreamExt;
use tiberius::FromSqlOwned;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};
use unpolled::tds;

#[derive(Clone)]
pub struct Job {
    pub sql: String,
    pub parameter: Option<i32>,
    pub connections: u32,
    /// Queries on each connection.
    pub repeats: u32,
    /// In each reply.
    pub rows: u32,
}

pub trait Driver {
    /// Does the job once, and returns a checksum of what it read.
    fn run(&mut self) -> u64;
}

impl<F: FnMut() -> u64> Driver for F {
    fn run(&mut self) -> u64 {
        self()
    }
}

fn checksum(id: i32, first: String, last: String) -> u64 {
    id as u64 + (black_box(first).len() + black_box(last).len()) as u64
}

/// `run` is the same text for both runtimes, whose types differ.
macro_rules! driver {
    ($driver:ty, $spawn:path) => {
        impl Driver for $driver {
            fn run(&mut self) -> u64 {
                self.runtime.block_on(async {
                    let start = |mut client| {
                        let job = Arc::clone(&self.job);
                        $spawn(async move {
                            let mut sum = 0;
                            for _ in 0..job.repeats {
                                sum += Self::query(&mut client, &job).await.unwrap();
                            }
                            (client, sum)
                        })
                    };
                    let tasks: Vec<_> = mem::take(&mut self.clients)
                        .into_iter()
                        .map(start)
                        .collect();
                    let mut total = 0;
                    for task in tasks {
                        let (client, sum) = task.await.unwrap();
                        self.clients.push(client);
                        total += sum;
                    }
                    total
                })
            }
        }
    };
}

driver!(Ours, unpolled::spawn);
driver!(OursOnTokio, tokio::spawn);
driver!(Tiberius, tokio::spawn);

pub struct Ours {
    clients: Vec<tds::Client>,
    runtime: unpolled::Runtime,
    job: Arc<Job>,
}

impl Ours {
    pub fn connect(server: &str, job: &Job) -> Self {
        let runtime = unpolled::Runtime::single_threaded().unwrap();
        let config = server.parse().unwrap();
        let connect = |_| runtime.block_on(tds::Client::connect(&config)).unwrap();
        Self {
            clients: (0..job.connections).map(connect).collect(),
            runtime,
            job: Arc::new(job.clone()),
        }
    }

    async fn query(client: &mut tds::Client, job: &Job) -> Result<u64, tds::Error> {
        let query = match &job.parameter {
            Some(parameter) => client.query(&job.sql, &[parameter]),
            None => client.query(&job.sql, &[]),
        };
        let (mut rows, mut count, mut sum) = (query.await?, 0, 0);
        while let Some(row) = rows.next_row().await? {
            sum += checksum(row.get(0)?, row.get(1)?, row.get(2)?);
            count += 1;
        }
        assert_eq!(count, job.rows);
        Ok(sum)
    }
}

pub struct OursOnTokio {
    clients: Vec<tds::Client>,
    runtime: tokio::runtime::Runtime,
    job: Arc<Job>,
}

impl OursOnTokio {
    pub fn connect(server: &str, job: &Job) -> Self {
        let (runtime, config) = (tokio_runtime(), server.parse().unwrap());
        let connect = |_| runtime.block_on(tds::Client::connect(&config)).unwrap();
        Self {
            clients: (0..job.connections).map(connect).collect(),
            runtime,
            job: Arc::new(job.clone()),
        }
    }

    fn query(client: &mut tds::Client, job: &Job) -> impl Future<Output = Result<u64, tds::Error>> {
        Ours::query(client, job)
    }
}

fn tokio_runtime() -> tokio::runtime::Runtime {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().unwrap()
}

type TiberiusClient = tiberius::Client<Compat<tokio::net::TcpStream>>;

pub struct Tiberius {
    clients: Vec<TiberiusClient>,
    runtime: tokio::runtime::Runtime,
    job: Arc<Job>,
}

impl Tiberius {
    pub fn connect(server: &str, job: &Job) -> Self {
        let runtime = tokio_runtime();
        let mut config = tiberius::Config::from_ado_string(server).unwrap();
        config.encryption(tiberius::EncryptionLevel::NotSupported);
        // As ours: packets of the same size, and no timer for each query.
        config.packet_size(8000);
        config.command_timeout(None);
        let connect = async || {
            let socket = tokio::net::TcpStream::connect(config.get_addr()).await?;
            socket.set_nodelay(true)?;
            tiberius::Client::connect(config.clone(), socket.compat_write()).await
        };
        let clients = (0..job.connections)
            .map(|_| runtime.block_on(connect()).unwrap())
            .collect();
        Self {
            clients,
            runtime,
            job: Arc::new(job.clone()),
        }
    }

    async fn query(client: &mut TiberiusClient, job: &Job) -> tiberius::Result<u64> {
        let mut items = match &job.parameter {
            Some(parameter) => client.query(&job.sql, &[parameter]).await?,
            None => client.simple_query(&job.sql).await?,
        };
        let (mut count, mut sum) = (0, 0);
        while let Some(item) = items.try_next().await? {
            let Some(row) = item.into_row() else { continue };
            // Its row owns the strings, so they are moved out and not copied.
            let mut cells = row.into_iter();
            let id = i32::from_sql_owned(cells.next().unwrap())?.unwrap();
            let mut text = || String::from_sql_owned(cells.next().unwrap()).map(Option::unwrap);
            sum += checksum(id, text()?, text()?);
            count += 1;
        }
        assert_eq!(count, job.rows);
        Ok(sum)
    }
}
