//! `serve`, and its tables from files.

use std::path::Path;

use serde_json::json;

use crate::{Serve, file, run, unpolled};

#[test]
fn its_first_line_has_the_keys_that_other_programs_look_for() {
    let server = Serve::start(&["--listen", "127.0.0.1:0"]);
    let rest = server.connection.strip_prefix("Server=127.0.0.1,").unwrap();
    let (port, rest) = rest.split_once(';').unwrap();
    assert_eq!(
        rest,
        "Database=AdventureWorks;User Id=demo;Password=Unpolled-demo-1;Encrypt=false"
    );
    run(&mut unpolled(&[
        "serve",
        "--listen",
        &format!("127.0.0.1:{port}"),
    ]))
    .failed(1, "cannot listen on");
}

#[test]
fn it_loads_what_query_has_exported_and_names_a_bad_line() {
    let first = Serve::start(&[]);
    let exported = first.csv(&["SELECT TOP 500 * FROM Person.Person"]).done();
    let load = |text: &str| format!("Person.Person={}", file(&first.folder, "people.csv", text));
    let second = Serve::start(&["--load", &load(&exported)]);
    assert_eq!(
        second.csv(&["SELECT * FROM Person.Person"]).done(),
        exported
    );

    let ran = run(&mut unpolled(&[
        "serve",
        "--load",
        &load(&exported.replace("\n7,", "\nseven,")),
    ]));
    ran.failed(2, "people.csv: line 8: BusinessEntityID is 'seven'");
    assert_eq!(ran.out, "");
}

#[test]
#[ignore = "needs the AdventureWorks files"]
fn the_real_tables_come_back_exactly() {
    let shared = std::env::var("UNPOLLED_SHARED")
        .expect("UNPOLLED_SHARED names the folder of reference data");
    let tables = [
        ("Person.Person", "person.csv"),
        ("Person.Address", "address.csv"),
    ]
    .map(|(table, name)| (table, Path::new(&shared).join("adventureworks").join(name)));
    let [person, address] = tables
        .each_ref()
        .map(|(table, path)| format!("--load={table}={}", path.display()));
    let server = Serve::start(&[&person, &address]);
    for (table, path) in tables {
        let found = server.csv(&[&format!("SELECT * FROM {table}")]).done();
        let expected = std::fs::read_to_string(path).unwrap();
        assert_eq!(
            found.lines().zip(expected.lines()).find(|(a, b)| a != b),
            None
        );
        assert_eq!(found.len(), expected.len());
    }

    let lines = server
        .json(&[
            "SELECT TOP 10 BusinessEntityID, FirstName, LastName, ModifiedDate FROM Person.Person",
            "SELECT COUNT(*) FROM Person.Person",
            "SELECT TOP 10 AddressID, AddressLine1, PostalCode FROM Person.Address",
        ])
        .json();
    let first_rows: Vec<_> = lines
        .iter()
        .map(|line| &line["result_sets"][0]["rows"][0])
        .collect();
    assert_eq!(
        json!(first_rows),
        json!([
            [1, "Ken", "Sánchez", "2009-01-07 00:00:00.000"],
            [19_972],
            [1, "1970 Napa Ct.", "98011"]
        ])
    );
}
