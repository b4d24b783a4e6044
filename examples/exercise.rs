//! Checks one of the programs in `exercises`, or gives its hint or its solution.
//!
//! ```text
//! cargo run --example exercise pause
//! cargo run --example exercise pause hint
//! cargo run --example exercise pause solution
//! ```

mod exercises;

use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use exercises::checks::{ALL, Exercise};
use exercises::solutions;
use unpolled::Runtime;
use unpolled::trace::{Options, Warning};

/// For a hang that the runtime cannot see, such as one in an executor of your own.
const LIMIT: Duration = Duration::from_secs(10);

/// Runs a check on another thread, which is abandoned if it hangs. An error is the diagnosis,
/// unless a panic has printed it.
fn check((name, check): Exercise) -> Result<(), String> {
    let (verdicts, verdict) = mpsc::channel();
    let warnings = verdicts.clone();
    let options = Options::new()
        .await_stacks(true)
        .hang_after(Duration::from_secs(1))
        .on_warning(move |warning| match warning {
            // A busy machine can cause this one, so it fails nothing by itself.
            Warning::LongPoll { .. } => eprintln!("warning: {warning}"),
            _ => _ = warnings.send(Err(warning.to_string())),
        });
    let runtime = Runtime::builder().paused_clock(true).trace(options).build();
    let runtime = runtime.map_err(|error| error.to_string())?;
    let run = move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&runtime)));
        _ = verdicts.send(outcome.map_err(|_| String::new()));
    };
    let named = thread::Builder::new().name(name.to_owned());
    named.spawn(run).map_err(|error| error.to_string())?;
    let hung = format!("It has not ended after {LIMIT:?}. Is a wake lost, or a loop endless?");
    verdict.recv_timeout(LIMIT).unwrap_or(Err(hung))
}

fn report(folder: &str, exercise: Exercise) -> bool {
    let outcome = check(exercise);
    let file = format!("examples/{folder}/{}.rs", exercise.0);
    match &outcome {
        Ok(()) => println!("{file} passes."),
        Err(diagnosis) => eprintln!("{diagnosis}\n{file} does not pass yet."),
    }
    outcome.is_ok()
}

fn hint(name: &str) -> Option<&'static str> {
    let (_, rest) = include_str!("exercises/hints.md").split_once(&format!("## {name}"))?;
    rest.split("## ").next().map(str::trim)
}

fn main() -> ExitCode {
    panic::set_hook(Box::new(|panic| eprintln!("{panic}"))); // with no backtrace to bury it
    let arguments = env::args_os().skip(1);
    let arguments: Vec<_> = arguments.map(|it| it.display().to_string()).collect();
    let mut words = arguments.iter().map(String::as_str);
    let name = words.next().unwrap_or_default();
    let index = ALL.iter().position(|exercise| exercise.0 == name);

    let passed = match (index, &words.collect::<Vec<_>>()[..]) {
        (Some(index), []) => {
            let passed = report("exercises", ALL[index]);
            if !passed {
                eprintln!("For a hint: cargo run --example exercise {name} hint");
            }
            passed
        }
        (Some(index), ["solution"]) => report("exercises/solutions", solutions::checks::ALL[index]),
        (Some(_), ["hint"]) => hint(name).inspect(|hint| println!("{hint}")).is_some(),
        _ => {
            eprintln!("usage: cargo run --example exercise NAME [hint | solution]");
            eprintln!("names: {}", ALL.map(|exercise| exercise.0).join(" "));
            return ExitCode::from(2);
        }
    };
    ExitCode::from(u8::from(!passed))
}
