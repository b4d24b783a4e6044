//! Finding the server and logging in, with both clients.

use std::{
    net::{TcpListener, UdpSocket},
    task::Poll,
    thread,
    time::Duration,
};

use unpolled::tds::{self, ErrorKind, QueryState, blocking};

use crate::{script::*, tokens::*, *};

/// Connects once with each client.
pub fn connect_both(config: &Config) -> [Result<(), Error>; 2] {
    [
        run(Client::connect(config)).map(drop),
        blocking::Client::connect(config).map(drop),
    ]
}

/// Follows the script once for each client.
pub fn twice(script: impl Fn(&Listener) + Send + 'static) -> Server {
    Server::start(move |listener| (0..2).for_each(|_| script(listener)))
}

#[track_caller]
pub fn assert_both_fail(config: &Config, kind: ErrorKind, text: &str) {
    for outcome in connect_both(config) {
        assert_fails(outcome, kind, text);
    }
}

#[track_caller]
pub fn assert_both_connect(config: &Config) {
    connect_both(config)
        .into_iter()
        .collect::<Result<(), _>>()
        .unwrap();
}

fn redirect(listener: &Listener, server: &str, port: u16) {
    let mut peer = listener.accept();
    peer.prelogin(NO_ENCRYPTION);
    peer.expect(LOGIN);
    peer.reply(&[login_ack(), route(server, port), end()]);
    peer.expect_hang_up();
}

#[test]
fn a_refused_connection_names_the_server() {
    // The port stays ours, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let port = holder.local_addr().unwrap().port();
    let config = format!("Server=127.0.0.1,{port};User=app;Encrypt=false")
        .parse()
        .unwrap();
    for outcome in connect_both(&config) {
        let error = outcome.unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with(&format!("cannot connect to 127.0.0.1,{port}")),
            "{error}"
        );
        assert_eq!(
            error.io_error().unwrap().kind(),
            std::io::ErrorKind::ConnectionRefused
        );
    }
}

#[test]
fn a_refused_login_reports_every_reason() {
    let server = twice(|listener| {
        let mut peer = listener.accept();
        peer.prelogin(NO_ENCRYPTION);
        peer.expect(LOGIN);
        peer.reply(&[
            message(4060, 11, "Cannot open database"),
            message(18456, 14, "Login failed"),
            done(ERROR, 0, 0),
        ]);
    });
    for outcome in connect_both(&server.config()) {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Login);
        assert_eq!(
            error
                .messages()
                .iter()
                .map(|message| message.number)
                .collect::<Vec<_>>(),
            [4060, 18456]
        );
    }
}

#[test]
fn a_silent_server_times_out_with_the_stage() {
    let handshake = cfg!(feature = "tls").then_some((Some(0), "TLS handshake"));
    let stages = [(None, "PRELOGIN"), (Some(NO_ENCRYPTION), "the login")];
    for (answer, stage) in stages.into_iter().chain(handshake) {
        let server = twice(move |listener| {
            let mut peer = listener.accept();
            answer.map(|answer| peer.prelogin(answer));
            peer.request();
            peer.expect_hang_up();
        });
        let mut config = server.config();
        config.set_connect_timeout(Some(Duration::from_secs(1)));
        assert_both_fail(&config, ErrorKind::Timeout, &format!("{stage}: timed out"));
    }
}

#[test]
#[cfg(not(feature = "tls"))]
fn without_tls_built_in_no_login_leaves_if_either_side_wants_encryption() {
    let server = twice(|listener| {
        let mut peer = listener.accept();
        assert_eq!(peer.prelogin(3), NO_ENCRYPTION);
        peer.expect_hang_up();
    });
    for keywords in ["Encrypt=true", "Encrypt=strict", "Encrypt=false"] {
        assert_both_fail(
            &server.config_with(keywords),
            ErrorKind::Tls,
            "without its feature \"tls\"",
        );
    }
}

#[test]
fn another_kind_of_server_is_recognised_at_its_first_byte() {
    let server = twice(|listener| {
        let mut peer = listener.accept();
        peer.expect(PRELOGIN);
        peer.write(b"H");
        peer.expect_hang_up();
    });
    assert_both_fail(
        &server.config(),
        ErrorKind::Protocol,
        "does not start a TDS packet",
    );
}

#[test]
fn a_redirection_is_followed_under_the_new_name() {
    let database = twice(|listener| {
        let mut peer = listener.accept();
        peer.prelogin(NO_ENCRYPTION);
        assert_eq!(
            peer.accept_login().login_field(52),
            utf16(r"127.0.0.1\a1b2")
        );
    });
    let port = database.port;
    let gateway = twice(move |listener| redirect(listener, r"127.0.0.1\a1b2", port));
    assert_both_connect(&gateway.config());
}

#[test]
fn a_circle_of_redirections_ends() {
    let server =
        twice(|listener| (0..11).for_each(|_| redirect(listener, "127.0.0.1", listener.port())));
    assert_both_fail(&server.config(), ErrorKind::Protocol, "more than 10 times");
}

/// Where `localhost` is `::1` first, that address fails, as the server listens only on IPv4.
#[test]
fn a_name_is_looked_up_and_its_addresses_are_tried() {
    let server = twice(|listener| drop(listener.log_in()));
    assert_both_connect(&server.config_with(&format!("Server=(local),{}", server.port)));
}

#[test]
#[ignore = "needs UDP port 1434, which a real SQL Browser may hold"]
fn a_named_instance_is_found_through_sql_browser_though_a_datagram_is_lost() {
    let browser = UdpSocket::bind("127.0.0.1:1434").unwrap();
    browser.set_read_timeout(Some(PATIENCE)).unwrap();
    let server = twice(|listener| drop(listener.log_in()));
    let config = server.config_with(r"Server=127.0.0.1\DEV");
    let answer = |protocols: String| {
        for _client in 0..2 {
            let mut question = [0; 64];
            let _lost = browser.recv(&mut question).unwrap();
            let (length, client) = browser.recv_from(&mut question).unwrap();
            assert_eq!(&question[..length], b"\x04DEV\0");
            let text = format!(
                "ServerName;tcp;InstanceName;DEV;IsClustered;No;Version;16.0.1000.6;{protocols};;"
            );
            browser.send_to(&sized(5, text.as_bytes()), client).unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            answer(format!(r"np;\\DB1\pipe\sql\query;tcp;{}", server.port));
            answer(r"np;\\DB1\pipe\sql\query".to_owned());
        });
        assert_both_connect(&config);
        assert_both_fail(&config, ErrorKind::Io, "does not listen on TCP");
        assert_both_fail(&config, ErrorKind::Timeout, "SQL Browser");
    });
}

#[test]
fn execute_query_waits_in_each_state_and_ignores_spurious_polls() {
    let (go_on, may_go_on) = std::sync::mpsc::channel();
    let server = Server::start(move |listener| {
        let wait_for = |state| while may_go_on.recv_timeout(PATIENCE).unwrap() != state {};
        wait_for(QueryState::LoggingIn);
        let mut peer = listener.log_in();
        peer.expect_batch("SELECT 1");
        wait_for(QueryState::Querying);
        peer.reply_in_part(&[numbers(&[1])]);
        wait_for(QueryState::Fetching);
        peer.reply(&[end()]);
        peer.expect_hang_up();
    });
    let mut query = tds::execute_query(&server.config(), "SELECT 1");
    assert_eq!(query.state(), QueryState::Unpolled);
    let reply = run(pestered(std::future::poll_fn(|cx| {
        let polled = std::pin::Pin::new(&mut query).poll(cx);
        _ = go_on.send(query.state());
        polled
    })));
    assert_eq!(query.state(), QueryState::Resolved);
    assert_eq!(
        reply.unwrap().rows().next().unwrap().get::<i32>(0).unwrap(),
        1
    );
}

/// Polls `future` three times for each time that it is woken.
async fn pestered<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    std::future::poll_fn(|cx| {
        let mut polls = (0..3).map(|_| future.as_mut().poll(cx));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

#[test]
fn no_future_finishes_early_or_sends_twice_when_polled_without_cause() {
    let server = Server::logged_in(|peer| {
        for _request in 0..2 {
            peer.expect_batch("slow");
            for tokens in [
                numbers(&[1]),
                numbers(&[2]),
                numbers(&[3]),
                done(MORE | COUNT, INSERT, 4),
            ] {
                thread::sleep(BRIEFLY / 10);
                peer.reply_in_part(&[tokens]);
            }
            peer.reply(&[end()]);
        }
        peer.expect_batch("dropped");
        peer.acknowledge_cancel();
        peer.answer(5);
    });
    run(pestered(async {
        let mut client = Client::connect(&server.config()).await?;
        let mut rows = client.query("slow", &[]).await?;
        assert!(matches!(
            rows.next_item().await?,
            Some(tds::Item::Metadata(_))
        ));
        for expected in [1, 2] {
            assert_eq!(rows.next_row().await?.unwrap().get::<i32>(0)?, expected);
        }
        assert_eq!(rows.collect().await?.rows().count(), 1);
        assert_eq!(client.execute("slow", &[]).await?, 4);
        cancelling::drop_after(1, client.execute("dropped", &[])).await;
        client.cancel().await?;
        number(&mut client, "SELECT 5").await
    }))
    .unwrap();
}

#[test]
fn the_blocking_client_works_in_plain_code_and_inside_any_runtime() {
    let server = Server::start(|listener| {
        for _place in 0..3 {
            let mut peer = listener.log_in();
            peer.expect(BATCH);
            peer.reply(&[numbers(&[1; 1000]), end()]);
        }
    });
    let config = server.config();
    let count = move || {
        blocking::Client::connect(&config)
            .unwrap()
            .query("", &[])
            .unwrap()
            .collect()
            .unwrap()
            .rows()
            .count()
    };
    assert_eq!(count(), 1000);
    let (in_tokio, in_ours) = (count.clone(), count);
    let tokio = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert_eq!(
        tokio
            .block_on(tokio.spawn(async move { in_tokio() }))
            .unwrap(),
        1000
    );
    assert_eq!(
        run(async { unpolled::spawn(async move { in_ours() }).await }).unwrap(),
        1000
    );
}

/// It is enough that this compiles.
#[allow(dead_code)]
fn futures_can_move_between_threads(
    config: Config,
    pool: tds::Pool,
    client: blocking::Client,
) -> impl Send {
    let task = async move {
        tds::execute_query(&config, "").await?;
        let mut client = pool.acquire().await?;
        let mut transaction = client.transaction().await?;
        let mut rows = transaction.query("", &[&1, &"text"]).await?;
        while let Some(row) = rows.next_row().await? {
            unpolled::yield_now().await;
            row.get::<i32>(0)?;
        }
        drop(rows);
        transaction.commit().await
    };
    (task, client)
}

fn refuse(listener: &Listener, number: i32) {
    let mut peer = listener.accept();
    peer.prelogin(NO_ENCRYPTION);
    peer.expect(LOGIN);
    peer.reply(&[message(number, 17, "not now"), done(ERROR, 0, 0)]);
}

#[test]
fn a_transient_refusal_is_retried_as_often_as_the_string_says() {
    let server = twice(|listener| {
        refuse(listener, 40613);
        listener.log_in();
    });
    assert_both_connect(&server.config_with("ConnectRetryCount=3;ConnectRetryInterval=1"));

    for (tries, number, keywords) in [
        (2, 40613, "ConnectRetryInterval=1"),
        (1, 40613, "ConnectRetryCount=0"),
        (1, 40613, "ConnectRetryCount=3;ConnectRetryInterval=40"),
        (1, 18456, "ConnectRetryCount=3"),
    ] {
        let server =
            Server::start(move |listener| (0..tries).for_each(|_| refuse(listener, number)));
        let error = run(Client::connect(&server.config_with(keywords))).unwrap_err();
        assert_eq!(
            (error.number(), error.is_transient()),
            (Some(number), number == 40613)
        );
    }
}

#[test]
#[cfg(feature = "tls")]
fn an_access_token_is_not_even_fetched_unless_the_certificate_will_be_verified() {
    for keywords in [
        "Encrypt=false",
        "Encrypt=disable",
        "TrustServerCertificate=true",
    ] {
        let mut config: Config = format!("Server=127.0.0.1,1;{keywords}").parse().unwrap();
        config.set_access_token(|| -> std::future::Ready<std::io::Result<_>> { unreachable!() });
        assert_both_fail(&config, ErrorKind::Config, "only over verified TLS");
    }
}

#[test]
#[cfg(feature = "tls")]
fn an_access_token_that_fails_or_never_comes_is_the_error() {
    let server = Server::start(|listener| (0..4).for_each(|_| listener.accept().expect_hang_up()));
    let mut config = server.config_with("Encrypt=true;Timeout=1");
    config.set_access_token(|| async { Err("not signed in") });
    assert_both_fail(&config, ErrorKind::Login, "access token: not signed in");
    config.set_access_token(std::future::pending::<std::io::Result<String>>);
    assert_both_fail(&config, ErrorKind::Timeout, "access token: timed out");
}
