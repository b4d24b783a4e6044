//! `unpolled demo`: four queries on one thread, in turn and together, and then a race.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use unpolled::tds::{self, Config, Reply, Value};

pub use crate::bench::QUERIES;
use crate::error::Failure;
use crate::query::table_for;
use crate::target::ConnectionArgs;
use crate::terminal::note;

/// On loopback there would be no waiting for the queries to share.
const LATENCY: Duration = Duration::from_millis(25);

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let target = args.connection.open(LATENCY)?;
    let mut out = io::stdout();
    unpolled::block_on(async {
        // This first round also warms the server up, so that the two timed ones are alike.
        for sql in QUERIES {
            let reply = tds::execute_query(&target.config, sql).await?;
            writeln!(out, "> {sql}\n")?;
            print(&reply, &mut out)?;
        }
        let in_turn = one_after_another(&target.config).await?;
        let together = spawned_together(&target.config).await?;

        write!(
            out,
            "The four queries on one thread, each with its own connection and login"
        )?;
        if args.connection.given().is_none() {
            write!(
                out,
                ",\nagainst a server that waits {LATENCY:?} before each answer"
            )?;
        }
        writeln!(out, ":\n")?;
        writeln!(
            out,
            "  one after another  {:7.1} ms",
            in_turn.as_secs_f64() * 1e3
        )?;
        writeln!(
            out,
            "  spawned together   {:7.1} ms\n",
            together.as_secs_f64() * 1e3
        )?;
        Ok::<(), Failure>(())
    })?;
    drop(target);
    if args.connection.given().is_some() {
        note("The race runs against a demo server, so that it puts no load on yours.");
    }
    crate::bench::race()
}

async fn one_after_another(config: &Config) -> Result<Duration, Failure> {
    let start = Instant::now();
    for sql in QUERIES {
        tds::execute_query(config, sql).await?;
    }
    Ok(start.elapsed())
}

async fn spawned_together(config: &Config) -> Result<Duration, Failure> {
    let start = Instant::now();
    let tasks = QUERIES.map(|sql| unpolled::spawn(tds::execute_query(config, sql)));
    for task in tasks {
        task.await.map_err(Failure::failed)??;
    }
    Ok(start.elapsed())
}

fn print(reply: &Reply, out: &mut impl Write) -> Result<(), Failure> {
    for set in reply.result_sets() {
        let mut table = table_for(set.columns());
        for row in set.rows() {
            let cells: Result<Vec<Value>, _> = (0..row.len()).map(|at| row.get(at)).collect();
            table.push(cells?.iter().map(Value::to_string));
        }
        table.write(out)?;
        writeln!(out)?;
    }
    Ok(())
}
