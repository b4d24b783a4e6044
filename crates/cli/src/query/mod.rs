//! `unpolled query`: runs batches on one connection, and streams their results.

mod csv;
mod json;
mod script;
mod table;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use futures_lite::{FutureExt, future};
use unpolled::tds::{self, Client, Column, ErrorKind, Item, Message, ToSql, Value};

use crate::error::Failure;
use crate::target::ConnectionArgs;
use crate::terminal::note;
use script::Batch;
pub use table::table_for;

/// What shells expect of a program that Ctrl-C has stopped.
const INTERRUPTED: u8 = 130;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    connection: ConnectionArgs,

    /// How to print the results
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    format: FormatName,

    /// Cancel a batch that takes longer than this, such as 5s; 0 for no limit
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    /// A value for @P1, then @P2 and so on, sent as text apart from the SQL
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    parameters: Vec<String>,

    /// A script whose batches end at GO lines; - for standard input. It runs before any SQL arguments
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// Batches to run in order, such as "SELECT TOP 5 * FROM Person.Person"
    sql: Vec<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FormatName {
    Table,
    Csv,
    Json,
}

type Out = BufWriter<io::StdoutLock<'static>>;

/// A way to print results. Messages and errors go to standard error whatever it is.
trait Format {
    fn begin_set(&mut self, out: &mut Out, columns: &[Column]) -> io::Result<()>;

    fn row(&mut self, out: &mut Out, cells: &[Value]) -> io::Result<()>;

    /// A statement has ended, and with it any result set.
    fn end_statement(&mut self, _out: &mut Out, _rows_affected: Option<u64>) -> io::Result<()> {
        Ok(())
    }

    /// Comes before the message or error is shown.
    fn message(&mut self, _out: &mut Out, _message: json::Message) -> io::Result<()> {
        Ok(())
    }

    fn end_batch(&mut self, out: &mut Out) -> io::Result<()> {
        self.end_statement(out, None)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut batches = match &args.input {
        Some(path) => script::read(path)?,
        None if !args.sql.is_empty() => Vec::new(),
        None if !io::stdin().is_terminal() => script::read("-".as_ref())?,
        None => Vec::new(),
    };
    batches.extend(args.sql.iter().map(|sql| Batch {
        sql: sql.clone(),
        times: 1,
        origin: None,
    }));
    if batches.is_empty() && args.input.is_none() {
        return Err(Failure::usage(
            "there is no SQL to run; give some as an argument, or a script with -i",
        ));
    }
    if !args.parameters.is_empty() && !batches.iter().any(Batch::uses_parameters) {
        return Err(Failure::usage(
            "--param is given, but no SQL uses it; write @P1 for the first, @P2 for the second",
        ));
    }
    let target = args.connection.open(Duration::ZERO)?;

    let (interrupt, interrupted) = async_channel::bounded::<()>(1);
    // The first Ctrl-C cancels on the server. A second does not wait for that.
    let on_interrupt = move || {
        if !interrupt.close() {
            std::process::exit(INTERRUPTED.into());
        }
    };
    ctrlc::set_handler(on_interrupt).map_err(Failure::failed)?;

    let format: Box<dyn Format> = match args.format {
        FormatName::Table => Box::<table::Tables>::default(),
        FormatName::Csv => Box::new(csv::Csv::new(io::stdout().is_terminal())),
        FormatName::Json => Box::<json::Json>::default(),
    };
    let mut printer = Printer {
        out: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
        format,
        failed: false,
    };
    let parameters: Vec<&dyn ToSql> = args
        .parameters
        .iter()
        .map(|value| value as &dyn ToSql)
        .collect();
    let timeout = args
        .timeout
        .filter(|timeout| !timeout.is_zero())
        .unwrap_or(Duration::MAX);

    unpolled::block_on(async {
        let interruption = async {
            let _ = interrupted.recv().await;
            Err(Failure::silent(INTERRUPTED))
        };
        let mut client = interruption
            .or(async { Ok(Client::connect(&target.config).await?) })
            .await?;
        for batch in batches
            .iter()
            .flat_map(|batch| std::iter::repeat_n(batch, batch.times))
        {
            // With parameters a batch runs inside sp_executesql, which its transactions and #tables do not outlive.
            let parameters = if batch.uses_parameters() {
                &parameters[..]
            } else {
                &[]
            };
            let interruption = async {
                let _ = interrupted.recv().await;
                Err(Stop::Interrupted)
            };
            let running = interruption.or(printer.run(&mut client, batch, parameters));
            let outcome = unpolled::time::timeout(timeout, running)
                .await
                .unwrap_or(Err(Stop::TimedOut(timeout)));
            printer.conclude(&mut client, batch, outcome).await?;
        }
        if printer.failed {
            Err(Failure::silent(1))
        } else {
            Ok(())
        }
    })
}

/// Why a batch did not run to its end.
enum Stop {
    Interrupted,
    TimedOut(Duration),
    Client(tds::Error),
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

struct Printer {
    out: Out,
    format: Box<dyn Format>,
    failed: bool,
}

impl Printer {
    /// Dropping this future cancels the batch on the server.
    async fn run(
        &mut self,
        client: &mut Client,
        batch: &Batch,
        parameters: &[&dyn ToSql],
    ) -> Result<(), Stop> {
        let mut rows = match client.query(&batch.sql, parameters).await {
            Ok(rows) => rows,
            Err(error) if error.kind() == ErrorKind::Server => {
                return Ok(error
                    .messages()
                    .iter()
                    .try_for_each(|message| self.server_message(batch, message))?);
            }
            Err(error) => return Err(Stop::Client(error)),
        };
        let mut cells = Vec::new();
        loop {
            let mut next = rows.next_item();
            let item = match future::poll_once(&mut next).await {
                Some(item) => item,
                None => {
                    self.out.flush()?;
                    next.await
                }
            };
            match item {
                Ok(Some(Item::Metadata(columns))) => {
                    self.format.begin_set(&mut self.out, columns)?
                }
                Ok(Some(Item::Row(row))) => {
                    cells.clear();
                    let mut spoiled = Vec::new();
                    for at in 0..row.len() {
                        cells.push(
                            row.get(at)
                                .map_err(|error| spoiled.push(error))
                                .unwrap_or(Value::Null),
                        );
                    }
                    self.format.row(&mut self.out, &cells)?;
                    for error in spoiled {
                        self.error(
                            batch,
                            json::Message::of_client(0, format!("{error}; it is shown as NULL")),
                        )?;
                    }
                }
                Ok(Some(Item::Message(message) | Item::Error(message))) => {
                    self.server_message(batch, &message)?
                }
                Ok(Some(Item::Done(done))) => self
                    .format
                    .end_statement(&mut self.out, done.rows_affected())?,
                Ok(Some(_)) => {}
                Ok(None) => return Ok(()),
                // It only repeats the errors that have been shown.
                Err(error) if error.kind() == ErrorKind::Server && !error.messages().is_empty() => {
                    return Ok(());
                }
                Err(error) => return Err(Stop::Client(error)),
            }
        }
    }

    /// Ends a batch's output. It fails if no more batches should run.
    async fn conclude(
        &mut self,
        client: &mut Client,
        batch: &Batch,
        outcome: Result<(), Stop>,
    ) -> Result<(), Failure> {
        let interrupted = matches!(outcome, Err(Stop::Interrupted));
        let problem = match outcome {
            Ok(()) => None,
            Err(Stop::Output(error)) => return Err(error.into()),
            Err(Stop::Client(error)) => Some((0, error.to_string())),
            Err(stop) => {
                let (number, why) = match stop {
                    // SqlClient's number for a timeout.
                    Stop::TimedOut(limit) => (
                        -2,
                        format!("timed out after {}", humantime::format_duration(limit)),
                    ),
                    _ => (0, "interrupted".to_owned()),
                };
                Some(match client.cancel().await {
                    Ok(()) => (
                        number,
                        format!("{why}; the batch was cancelled on the server"),
                    ),
                    Err(error) => (number, format!("{why}; {error}")),
                })
            }
        };
        if let Some((number, text)) = problem {
            self.error(batch, json::Message::of_client(number, text))?;
        }
        self.format.end_batch(&mut self.out)?;
        self.out.flush()?;
        match (interrupted, client.is_closed()) {
            (true, _) => Err(Failure::silent(INTERRUPTED)),
            (_, true) => Err(Failure::silent(1)),
            _ => Ok(()),
        }
    }

    fn server_message(&mut self, batch: &Batch, message: &Message) -> io::Result<()> {
        if message.class <= 10 {
            return self.show(message.into(), message.to_string());
        }
        self.failed = true;
        // A procedure's errors count lines from the start of the procedure.
        let line = if message.procedure.is_empty() {
            message.line
        } else {
            1
        };
        self.show(
            message.into(),
            format!("error: {}{message}", batch.place(line)),
        )
    }

    fn error(&mut self, batch: &Batch, error: json::Message) -> io::Result<()> {
        self.failed = true;
        let text = format!("error: {}{}", batch.place(1), error.message);
        self.show(error, text)
    }

    fn show(&mut self, message: json::Message, text: String) -> io::Result<()> {
        self.format.message(&mut self.out, message)?;
        self.out.flush()?;
        note(text);
        Ok(())
    }
}
