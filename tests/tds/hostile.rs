//! Replies that never end, against the default limits. `.ci/tds` runs these with 1 GiB of address
//! space.

use unpolled::tds::{self, ErrorKind};

use crate::{script::*, tokens::*, *};

#[track_caller]
fn assert_refused(first: Vec<u8>, again: Vec<u8>, remedy: &str) {
    let server = Server::endless(first, again);
    let outcome = run(tds::execute_query(&server.config(), ""));
    assert_fails(outcome.map(drop), ErrorKind::Limit, remedy);
}

#[test]
#[ignore = "takes hundreds of megabytes"]
fn an_endless_value_is_refused() {
    let first = [columns(&[VARBINARY_MAX]), hex("d1 feffffffffffffff")].concat();
    assert_refused(
        first,
        [hex("00100000"), vec![7; 4096]].concat(),
        "set_max_row_size",
    );
}

#[test]
#[ignore = "takes hundreds of megabytes"]
fn endless_errors_are_refused() {
    // Each of these characters grows by half in UTF-8.
    let error = message(50000, 16, &"梅".repeat(2000));
    assert_refused(error.clone(), error, "errors");
}

#[test]
#[ignore = "takes hundreds of megabytes"]
fn endless_outputs_are_refused() {
    let output = [
        hex("ac 0100 00 01 00000000 0100 a5401f 401f"),
        vec![7; 8000],
    ]
    .concat();
    assert_refused(output.clone(), output, "output parameters");
}

#[test]
#[ignore = "takes hundreds of megabytes"]
fn endless_rows_or_messages_are_not_collected_without_end() {
    let remedy = "set_max_reply_size";
    assert_refused(columns(&[INT]), int_row(1), remedy);
    // A NULL is one bit on the wire, and more in memory.
    assert_refused(
        columns(&[INT; 4096]),
        [vec![0xD2], vec![0xFF; 512]].concat(),
        remedy,
    );
    assert_refused(columns(&[INT]), message(0, 0, &"x".repeat(4000)), remedy);
}

#[test]
fn a_reply_too_large_to_collect_is_cancelled_and_the_connection_lives() {
    for tokens in [
        numbers(&[1; 100]),
        numbers(&[]).repeat(100),
        message(0, 0, "x").repeat(100),
    ] {
        let server = Server::logged_in(|peer| {
            peer.expect(BATCH);
            peer.reply_in_part(&[tokens]);
            peer.acknowledge_cancel();
            peer.answer(1);
        });
        let mut config = server.config();
        config.set_max_reply_size(10_000);
        with_client(&config, async |client| {
            assert_fails(
                number(client, "").await,
                ErrorKind::Limit,
                "a row at a time",
            );
            assert_eq!(number(client, "SELECT 1").await.unwrap(), 1);
        });
    }
}

#[test]
fn a_login_that_never_ends_times_out() {
    let server = connecting::twice(|listener| {
        let mut peer = listener.accept();
        peer.prelogin(NO_ENCRYPTION);
        peer.expect(LOGIN);
        let wire = unfinished(&message(0, 0, &"x".repeat(2000)));
        while peer.stream.write_all(&wire).is_ok() {}
    });
    connecting::assert_both_fail(
        &server.config_with("Timeout=1"),
        ErrorKind::Timeout,
        "the login",
    );
}
