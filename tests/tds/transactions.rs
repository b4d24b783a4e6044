//! A transaction is committed on request, and rolled back otherwise.

use std::sync::mpsc;

use unpolled::tds::{ErrorKind, blocking};

use crate::{cancelling::drop_after, script::*, tokens::*, *};

pub const BEGIN: u8 = 5;
const COMMIT: u8 = 7;
pub const ROLLBACK: u8 = 8;

#[test]
fn statements_carry_the_descriptor_until_the_commit() {
    let server = Server::logged_in(|peer| {
        peer.manage(BEGIN, 0, began(77));
        assert_eq!(peer.expect(RPC).descriptor(), 77);
        peer.reply(&[done(COUNT, INSERT, 1)]);
        peer.manage(COMMIT, 77, committed());
        assert_eq!(peer.answer(1).descriptor(), 0);
    });
    with_client(&server.config(), async |client| {
        let mut transaction = client.transaction().await.unwrap();
        assert_eq!(
            transaction
                .execute("INSERT t VALUES (@P1)", &[&1])
                .await
                .unwrap(),
            1
        );
        assert_fails(
            transaction.transaction().await,
            ErrorKind::Usage,
            "open already",
        );
        transaction.commit().await.unwrap();
        number(client, "SELECT 1").await.unwrap();
    });
}

#[test]
fn a_dropped_transaction_rolls_back_before_the_client_is_used_again() {
    let (heard, has_heard) = mpsc::channel();
    let server = Server::logged_in(move |peer| {
        peer.manage(BEGIN, 0, began(77));
        peer.manage(ROLLBACK, 77, rolled_back());
        heard.send(()).unwrap();
        assert_eq!(peer.answer(1).descriptor(), 0);
    });
    with_client(&server.config(), async |client| {
        drop(client.transaction().await.unwrap());
        has_heard.recv_timeout(PATIENCE).unwrap();
        number(client, "SELECT 1").await.unwrap();
    });
}

#[test]
fn a_begin_that_is_dropped_half_way_is_rolled_back() {
    let server = Server::logged_in(|peer| {
        peer.expect(TRANSACTION);
        peer.expect(CANCEL);
        peer.reply(&[began(77), end()]);
        peer.reply(&[done(ATTENTION, 0, 0)]);
        peer.manage(ROLLBACK, 77, rolled_back());
        assert_eq!(peer.answer(1).descriptor(), 0);
    });
    with_client(&server.config(), async |client| {
        drop_after(1, client.transaction()).await;
        number(client, "SELECT 1").await.unwrap();
    });
}

#[test]
fn nothing_runs_in_a_transaction_that_the_server_has_ended() {
    let server = Server::logged_in(|peer| {
        peer.manage(BEGIN, 0, began(77));
        peer.expect(BATCH);
        peer.reply(&[
            message(1205, 13, "deadlock victim"),
            rolled_back(),
            done(ERROR, 0, 0),
        ]);
        peer.answer(1);
    });
    with_client(&server.config(), async |client| {
        let mut transaction = client.transaction().await.unwrap();
        assert_fails(
            transaction.execute("UPDATE a", &[]).await,
            ErrorKind::Server,
            "deadlock",
        );
        assert_fails(
            transaction.execute("UPDATE b", &[]).await,
            ErrorKind::Usage,
            "already ended",
        );
        assert_fails(
            transaction.commit().await,
            ErrorKind::Usage,
            "already ended",
        );
        number(client, "SELECT 1").await.unwrap();
    });
}

#[test]
fn a_commit_that_only_closes_an_inner_begin_is_not_success() {
    let server = Server::logged_in(|peer| {
        peer.manage(BEGIN, 0, began(77));
        peer.manage(COMMIT, 77, Vec::new());
        peer.manage(ROLLBACK, 77, rolled_back());
    });
    with_client(&server.config(), async |client| {
        assert_fails(
            client.transaction().await.unwrap().commit().await,
            ErrorKind::Usage,
            "nothing was committed",
        );
        client.cancel().await.unwrap();
    });
}

#[test]
fn a_rollback_that_fails_closes_the_connection() {
    let server = Server::logged_in(|peer| {
        peer.manage(BEGIN, 0, began(77));
        peer.manage(ROLLBACK, 77, message(50000, 16, "no"));
        peer.expect_hang_up();
    });
    with_client(&server.config(), async |client| {
        drop(client.transaction().await.unwrap());
        assert_fails(
            number(client, "SELECT 1").await,
            ErrorKind::Protocol,
            "not rolled back",
        );
    });
}

#[test]
fn a_blocking_transaction_commits_or_cancels_and_rolls_back() {
    let server = Server::logged_in(|peer| {
        peer.manage(BEGIN, 0, began(1));
        peer.manage(COMMIT, 1, committed());
        peer.manage(BEGIN, 0, began(2));
        peer.expect(BATCH);
        peer.reply_in_part(&[numbers(&[1])]);
        peer.acknowledge_cancel();
        peer.manage(ROLLBACK, 2, rolled_back());
    });
    let mut client = blocking::Client::connect(&server.config()).unwrap();
    client.transaction().unwrap().commit().unwrap();
    client
        .transaction()
        .unwrap()
        .query("unfinished", &[])
        .unwrap()
        .next_row()
        .unwrap();
    assert!(!client.is_closed());
}
