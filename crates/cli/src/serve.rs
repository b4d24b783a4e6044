//! `unpolled serve`: the demo server on its own.

use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use unpolled_demo_server::Server;

use crate::error::Failure;
use crate::terminal::note;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0", value_parser = address)]
    listen: SocketAddr,

    /// Delay the reply to every query by this long, such as 10ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    latency: Option<Duration>,

    /// Fill Person.Person or Person.Address from a CSV file with a header
    #[arg(long, value_name = "TABLE=FILE.csv", value_parser = table_and_file)]
    load: Vec<(String, PathBuf)>,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found: Vec<SocketAddr> = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; expected an address such as 127.0.0.1:1433"))?
        .collect();
    found
        .into_iter()
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| "the host has no address".to_owned())
}

fn table_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (table, file) = text
        .split_once('=')
        .ok_or("expected a table and a file, such as Person.Person=people.csv")?;
    Ok((table.to_owned(), file.into()))
}

pub fn run(args: Args) -> Result<(), Failure> {
    // Each client takes a file descriptor. Beyond a limit that cannot be raised, clients wait.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let builder = Server::builder()
        .listen(args.listen)
        .latency(args.latency.unwrap_or_default());
    let builder = args
        .load
        .into_iter()
        .fold(builder, |builder, (table, file)| builder.load(table, file));
    let server = builder.start().map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => Failure::usage(error),
        _ => Failure::failed(error),
    })?;

    // Stopping by a return lets the server remove its temporary file.
    let (interrupt, interrupted) = mpsc::channel();
    ctrlc::set_handler(move || _ = interrupt.send(())).map_err(Failure::failed)?;
    writeln!(io::stdout(), "{}", server.connection_string())?;
    if !args.listen.ip().is_loopback() {
        note(
            "warning: the login is public and nothing is encrypted, so anyone who can reach this address can use the server",
        );
    }
    note(format_args!(
        "The demo server is listening on {}. Ctrl-C stops it.",
        server.local_addr()
    ));
    interrupted.recv().map_err(Failure::failed)
}
