//! Every borrower gets a clean, live connection, and no slot is ever lost.

use unpolled::{
    tds::{ErrorKind, Pool},
    time::timeout,
};

use crate::{cancelling::drop_after, script::*, tokens::*, transactions::*, *};

const ROLL_BACK: &str = "IF @@TRANCOUNT > 0 ROLLBACK";
const SET_LEVEL: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";

pub fn expect_reset(peer: &mut Peer) {
    let request = peer.expect_batch(&format!("{ROLL_BACK}; {SET_LEVEL}"));
    assert_eq!((request.statuses[0], request.descriptor()), (0x09, 0));
    peer.reply(&[sized(0xE3, &[18, 0, 0]), end()]);
}

#[test]
fn a_borrower_cancelled_in_a_transaction_frees_its_locks_and_leaves_a_clean_session() {
    let (freed, was_freed) = async_channel::bounded(1);
    let server = Server::logged_in(move |peer| {
        peer.manage(BEGIN, 0, began(77));
        peer.expect_batch("slow");
        peer.acknowledge_cancel();
        peer.manage(ROLLBACK, 77, rolled_back());
        freed.send_blocking(()).unwrap();
        expect_reset(peer);
        assert_eq!(peer.answer(1).statuses, [0x01]);
    });
    let pool = Pool::new(&server.config(), 1);
    run(async {
        let mut client = pool.acquire().await.unwrap();
        let mut transaction = client.transaction().await.unwrap();
        timeout(BRIEFLY, transaction.execute("slow", &[]))
            .await
            .unwrap_err();
        drop(transaction);
        drop(client);
        was_freed.recv().await.unwrap();
        assert_eq!(
            number(&mut pool.acquire().await.unwrap(), "SELECT 1")
                .await
                .unwrap(),
            1
        );
    });
}

#[test]
fn a_dead_connection_is_replaced() {
    let server = Server::start(|listener| {
        drop(listener.log_in());
        listener.log_in().answer(1);
    });
    let pool = Pool::new(&server.config(), 1);
    run(async {
        drop(pool.acquire().await.unwrap());
        assert_eq!(
            number(&mut pool.acquire().await.unwrap(), "SELECT 1")
                .await
                .unwrap(),
            1
        );
    });
}

#[test]
fn cancelled_waiters_and_failed_logins_leak_no_slot() {
    let server = Server::start(|listener| {
        drop(listener.accept());
        let mut peer = listener.log_in();
        expect_reset(&mut peer);
        expect_reset(&mut peer);
    });
    let pool = Pool::new(&server.config(), 1);
    run(async {
        pool.acquire().await.unwrap_err();
        let holder = pool.acquire().await.unwrap();
        for _ in 0..3 {
            drop_after(1, pool.acquire()).await;
        }
        drop(holder);
        pool.acquire().await.unwrap();
    });
}

#[test]
fn waiting_behind_a_forgotten_acquire_times_out_with_the_cause() {
    // It never answers, so the first acquire stays half way through its login.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let config = format!("Server=127.0.0.1,{port};User=app;Encrypt=false;Timeout=1")
        .parse()
        .unwrap();
    let pool = Pool::new(&config, 1);
    run(async {
        let mut forgotten = std::pin::pin!(pool.acquire());
        drop_after(1, &mut forgotten).await;
        assert_fails(
            pool.acquire().await,
            ErrorKind::Timeout,
            "all 1 of the pool's connections",
        );
    });
}

fn database(name: &str) -> Vec<u8> {
    sized(0xE3, &[vec![1], tokens::name(name), vec![0]].concat())
}

fn log_in_to(listener: &Listener, name: &str) -> Peer {
    let mut peer = listener.accept();
    peer.prelogin(NO_ENCRYPTION);
    peer.expect(LOGIN);
    peer.reply(&[database(name), login_ack(), end()]);
    peer
}

#[test]
fn a_transaction_that_the_server_never_reported_ends_as_the_connection_comes_back() {
    let (reset, was_reset) = std::sync::mpsc::channel();
    let server = Server::logged_in(move |peer| {
        peer.expect_batch("BEGIN TRAN; THROW");
        peer.reply(&[message(50000, 16, "no"), done(ERROR, 0, 0)]);
        expect_reset(peer);
        reset.send(()).unwrap();
    });
    let pool = Pool::new(&server.config(), 1);
    run(async {
        let mut client = pool.acquire().await.unwrap();
        client.execute("BEGIN TRAN; THROW", &[]).await.unwrap_err();
        drop(client);
        // No task can run meanwhile, and nobody borrows again.
        was_reset.recv_timeout(PATIENCE).unwrap();
    });
}

#[test]
fn a_borrower_gets_the_database_of_the_login_or_another_connection() {
    let server = Server::start(|listener| {
        let mut peer = log_in_to(listener, "sh]op");
        for after_reset in ["sh]op", "master"] {
            peer.expect_batch("USE master");
            peer.reply(&[database("master"), end()]);
            peer.expect_batch(&format!("{ROLL_BACK}; USE [sh]]op]; {SET_LEVEL}"));
            peer.reply(&[database(after_reset), end()]);
        }
        peer.expect_hang_up();
        log_in_to(listener, "sh]op").answer(1);
    });
    let pool = Pool::new(&server.config(), 1);
    run(async {
        for _borrower in 0..2 {
            pool.acquire().await?.execute("USE master", &[]).await?;
        }
        number(&mut *pool.acquire().await?, "SELECT 1").await
    })
    .unwrap();
}

#[test]
fn a_server_that_refuses_the_isolation_level_still_has_its_connections_reused() {
    let server = Server::logged_in(|peer| {
        let refusal = [message(104409, 16, "not supported"), done(ERROR, 0, 0)];
        peer.expect_batch(&format!("{ROLL_BACK}; {SET_LEVEL}"));
        peer.reply(&refusal);
        assert_eq!(peer.expect_batch(ROLL_BACK).statuses, [0x09]);
        peer.reply(&[end()]);
        peer.expect_batch(SET_LEVEL);
        peer.reply(&refusal);
        peer.answer(1);
        assert_eq!(peer.expect_batch(ROLL_BACK).statuses, [0x09]);
    });
    let pool = Pool::new(&server.config(), 1);
    run(async {
        drop(pool.acquire().await?);
        number(&mut *pool.acquire().await?, "SELECT 1").await
    })
    .unwrap();
}

#[test]
fn a_connection_that_dies_after_its_reset_is_replaced_however_long_it_was_idle() {
    for idle_for in [Duration::ZERO, Duration::from_millis(1100)] {
        let (died, has_died) = std::sync::mpsc::channel();
        let server = Server::start(move |listener| {
            let mut peer = listener.log_in();
            expect_reset(&mut peer);
            if !idle_for.is_zero() {
                died.send(()).unwrap();
                peer.expect(BATCH);
            }
            drop(peer);
            _ = died.send(());
            listener.log_in().answer(1);
        });
        let pool = Pool::new(&server.config(), 1);
        run(async {
            drop(pool.acquire().await?);
            has_died.recv_timeout(PATIENCE).unwrap();
            std::thread::sleep(idle_for);
            number(&mut *pool.acquire().await?, "SELECT 1").await
        })
        .unwrap();
    }
}

#[test]
fn an_idle_or_old_connection_is_closed_though_nobody_borrows() {
    for limit in [Pool::set_idle_timeout, Pool::set_max_lifetime] {
        let (closed, was_closed) = async_channel::bounded(1);
        let server = Server::start(move |listener| {
            let mut peer = listener.log_in();
            peer.expect(BATCH);
            peer.expect_hang_up();
            closed.send_blocking(()).unwrap();
            listener.log_in().answer(1);
        });
        let pool = Pool::new(&server.config(), 1);
        limit(&pool, Some(BRIEFLY));
        run(async {
            drop(pool.acquire().await?);
            was_closed.recv().await.unwrap();
            number(&mut *pool.acquire().await?, "SELECT 1").await
        })
        .unwrap();
    }
}
