//! Every borrower gets a clean, live connection, and no slot is ever lost.

use unpolled::{
    tds::{ErrorKind, Pool},
    time::timeout,
};

use crate::{cancelling::drop_after, script::*, tokens::*, transactions::*, *};

const ROLL_BACK: &str = "IF @@TRANCOUNT > 0 ROLLBACK";
const SET_LEVEL: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";

fn expect_reset(peer: &mut Peer) {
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
