//! What the client allocates. It is a program of its own, because it counts for the whole process.

#[allow(dead_code, reason = "shared with the other tests")]
mod script;
#[allow(dead_code, reason = "shared with the other tests")]
mod tokens;

use std::{
    alloc::System,
    sync::{Mutex, mpsc},
    time::Duration,
};

use script::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, Stats, StatsAlloc};
use tokens::*;
use unpolled::tds::Client;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
const PATIENCE: Duration = Duration::from_secs(30);

fn people(count: usize) -> Vec<u8> {
    let text = format!("e7 6400 {LATIN1}");
    let row = [
        int_row(1),
        hex("0600"),
        utf16("Ken"),
        hex("0e00"),
        utf16("Sánchez"),
    ]
    .concat();
    packets(
        4,
        &[columns(&[INT, &text, &text]), row.repeat(count), end()].concat(),
        4088,
    )
}

fn held(change: Stats) -> usize {
    change
        .bytes_allocated
        .saturating_sub(change.bytes_deallocated)
}

#[test]
fn a_streamed_row_allocates_only_the_strings_that_are_asked_for() {
    const ROWS: usize = 200_000;
    let _alone = ONE_AT_A_TIME.lock();
    let reply = people(ROWS);
    let server = Server::logged_in(move |peer| {
        peer.expect(BATCH);
        peer.write(&reply);
        peer.expect_hang_up();
    });
    unpolled::block_on(async {
        let mut client = Client::connect(&server.config()).await.unwrap();
        let (region, mut count) = (Region::new(ALLOCATOR), 0);
        let mut rows = client.query("", &[]).await.unwrap();
        while let Some(row) = rows.next_row().await.unwrap() {
            count += row.get::<usize>(0).unwrap();
            assert_eq!(row.get::<String>(1).unwrap(), "Ken");
            assert_eq!(row.get::<String>("c2").unwrap(), "Sánchez");
            assert!(held(region.change()) < 256 << 10);
        }
        let change = region.change();
        assert_eq!(count, ROWS);
        assert!(
            change.allocations + change.reallocations < 2 * ROWS + 500,
            "{change:?}"
        );
    });
}

#[test]
fn an_idle_connection_holds_little_whatever_it_has_read() {
    const CONNECTIONS: usize = 50;
    let _alone = ONE_AT_A_TIME.lock();
    for (rows, limit) in [(10, 3 << 10), (20_000, 11 << 10)] {
        let reply = people(rows);
        let (measuring, measured) = mpsc::channel::<()>();
        let server = Server::start(move |listener| {
            let serve = |_| {
                let mut peer = listener.log_in();
                peer.expect(BATCH);
                peer.write(&reply);
                peer.socket
            };
            let _sockets: Vec<_> = (0..CONNECTIONS).map(serve).collect();
            _ = measured.recv();
        });
        let config = server.config();
        unpolled::block_on(async move {
            let (region, mut clients) = (Region::new(ALLOCATOR), Vec::new());
            for _ in 0..CONNECTIONS {
                let mut client = Client::connect(&config).await.unwrap();
                client.execute("", &[]).await.unwrap();
                clients.push(client);
            }
            let each = held(region.change()) / CONNECTIONS;
            drop(measuring);
            println!("{each} bytes after {rows} rows");
            assert!(each < limit, "{each} bytes after {rows} rows");
        });
    }
}

#[test]
fn a_bulk_load_holds_the_same_however_many_rows_it_sends() {
    let _alone = ONE_AT_A_TIME.lock();
    let server = Server::logged_in(|peer| {
        for reply in [columns(&[INT, &format!("e7 6400 {LATIN1}")]), Vec::new()] {
            peer.expect(BATCH);
            peer.reply(&[reply, end()]);
        }
        _ = std::io::copy(&mut peer.stream, &mut std::io::sink());
    });
    unpolled::block_on(async {
        let mut client = Client::connect(&server.config()).await.unwrap();
        let region = Region::new(ALLOCATOR);
        let mut load = client.bulk_load("t", &["c0", "c1"]).await.unwrap();
        for id in 0..200_000 {
            load.send(&[&id, &"Sánchez"]).await.unwrap();
            assert!(held(region.change()) < 256 << 10);
        }
        assert!(region.change().allocations < 500, "{:?}", region.change());
    });
}
