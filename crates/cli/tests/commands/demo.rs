//! The main job.

use crate::{Serve, finish, line, run, unpolled};

#[test]
fn with_no_arguments_it_runs_four_queries_and_a_race() {
    let ran = run(&mut unpolled(&[]));
    assert!(
        ran.err.starts_with("Started the demo server on 127.0.0.1:"),
        "{ran:?}"
    );
    let out = ran.done();
    let mut rest = out.as_str();
    for part in [
        "BusinessEntityID  FirstName",
        "\n              10  ",
        "not Microsoft SQL Server",
        "19972\n",
        "AddressID  AddressLine1",
        "one after another",
        "spawned together",
        "single-threaded",
        "thread-per-query",
    ] {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part:?} in its place:\n{out}"))
            .1;
    }
}

#[test]
fn it_queries_the_given_server_and_ends_quietly_under_head() {
    let server = Serve::start(&["--latency", "100ms"]);
    run(&mut server.query(&["UPDATE Person.Person SET FirstName = 'Changed'"])).done();
    let mut child = unpolled(&["demo", "-c", &server.connection])
        .spawn()
        .unwrap();
    let [.., fifth] = std::array::from_fn::<_, 5, _>(|_| line(&mut child.stdout));
    assert!(fifth.contains("Changed"), "{fifth}");
    drop(child.stdout.take());
    let ran = finish(child);
    assert!(
        ran.status == Some(0) && !ran.err.contains("error"),
        "{ran:?}"
    );
}
