//! Ctrl-C, and what reaches a terminal.

use std::fs::File;
use std::io::Read;
use std::process::Child;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{SLOW, Serve, finish, line, run};

/// Clears the screen, in both of its spellings, and turns the writing around.
const COMMANDS: &str = "\u{1b}[2J\u{9b}2J\u{202e}";

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

#[test]
fn ctrl_c_cancels_on_the_server_and_runs_nothing_more() {
    let server = Serve::start(&[]);
    let slow = format!("{SLOW} DELETE Person.Person");
    let mut child = server
        .query(&[&slow, "DELETE Person.Person"])
        .spawn()
        .unwrap();
    assert_eq!(line(&mut child.stderr), "started");
    signal(&child, Signal::SIGINT);
    let ran = finish(child);
    ran.failed(130, "the server was told to cancel");
    assert!(ran.err.ends_with("1 batch was not run.\n"), "{ran:?}");
    assert_eq!(
        server.csv(&["SELECT COUNT(*) n FROM Person.Person"]).done(),
        "n\n19972\n"
    );
}

#[test]
fn a_second_ctrl_c_does_not_wait_for_a_silent_server() {
    let server = Serve::start(&[]);
    let mut child = server.query(&[SLOW]).spawn().unwrap();
    assert_eq!(line(&mut child.stderr), "started");
    signal(&server.child, Signal::SIGSTOP);
    // Two signals that come together can count as one.
    while child.try_wait().unwrap().is_none() {
        signal(&child, Signal::SIGINT);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_eq!(finish(child).status, Some(130));
}

#[test]
fn ctrl_c_stops_serve_and_removes_its_files() {
    let mut server = Serve::start(&[]);
    server.csv(&["DELETE Person.Address"]).done();
    assert_eq!(server.folder.path().read_dir().unwrap().count(), 1);
    signal(&server.child, Signal::SIGINT);
    assert!(server.child.wait().unwrap().success());
    assert_eq!(server.folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let server = Serve::start(&[]);
    let sql = format!(
        "SELECT N'{COMMANDS}' [{COMMANDS}] PRINT N'{COMMANDS}' RAISERROR(N'{COMMANDS}', 16, 1)"
    );
    for format in ["table", "csv", "json"] {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut command = server.query(&["--format", format, &sql]);
        let child = command
            .stdout(terminal.slave.try_clone().unwrap())
            .stderr(terminal.slave)
            .spawn();
        drop(command);
        let mut bytes = Vec::new();
        // On Linux, reading fails once the other side has closed.
        let _ = File::from(terminal.master).read_to_end(&mut bytes);
        assert_eq!(finish(child.unwrap()).status, Some(1));
        let shown = String::from_utf8(bytes).unwrap();
        assert!(
            !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{shown:?}"
        );
        assert!(shown.matches("[2J").count() >= 4, "{shown:?}");
    }
}

#[test]
fn a_pipe_gets_control_characters_exactly() {
    let server = Serve::start(&[]);
    let arguments = ["--param", COMMANDS, "SELECT @P1 a"];
    assert_eq!(server.csv(&arguments).done(), format!("a\n{COMMANDS}\n"));
    assert_eq!(
        server.json(&arguments).json()[0]["result_sets"][0]["rows"][0][0],
        COMMANDS
    );
    assert!(
        run(&mut server.query(&arguments))
            .done()
            .ends_with("\\u{1b}[2J\\u{9b}2J\\u{202e}\n")
    );
}
