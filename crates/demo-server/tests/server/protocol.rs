//! Logins, and bytes that no driver would send. The packets are built here from MS-TDS.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use unpolled::tds::blocking::Client;
use unpolled_demo_server::Server;

use crate::{Session, start};

const BATCH: u8 = 0x01;
const RPC: u8 = 0x03;
const ATTENTION: u8 = 0x06;
const TRANSACTION: u8 = 0x0E;
const LOGIN: u8 = 0x10;
/// The start of a DONE token that acknowledges a cancel.
const ACKNOWLEDGED: [u8; 3] = [0xFD, 0x20, 0];

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn packet(kind: u8, status: u8, body: &[u8]) -> Vec<u8> {
    let [high, low] = (8 + body.len() as u16).to_be_bytes();
    [&[kind, status, high, low, 0, 0, 1, 0], body].concat()
}

/// A request's body, behind ALL_HEADERS for no transaction.
fn request(body: &[u8]) -> Vec<u8> {
    [
        &[22, 0, 0, 0, 18, 0, 0, 0, 2, 0][..],
        &[0; 8],
        &[1, 0, 0, 0],
        body,
    ]
    .concat()
}

fn batch(sql: &str) -> Vec<u8> {
    packet(BATCH, 1, &request(&utf16(sql)))
}

fn login() -> Vec<u8> {
    let mut body = vec![0; 94];
    body[4..8].copy_from_slice(&[4, 0, 0, 0x74]);
    body[40..48].copy_from_slice(&[94, 0, 4, 0, 102, 0, 15, 0]);
    body.extend(utf16("demo"));
    body.extend(
        utf16("Unpolled-demo-1")
            .iter()
            .map(|byte| byte.rotate_left(4) ^ 0xA5),
    );
    body[0] = body.len() as u8;
    packet(LOGIN, 1, &body)
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

struct Wire(TcpStream);

impl Wire {
    fn connect(server: &Server) -> Self {
        let socket = TcpStream::connect(server.local_addr()).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(50)))
            .unwrap();
        socket.set_nodelay(true).unwrap();
        Self(socket)
    }

    fn log_in(server: &Server) -> Self {
        let mut wire = Self::connect(server);
        assert!(holds(
            &wire.exchange(&login()),
            &utf16("unpolled demo server")
        ));
        wire
    }

    /// Sends `bytes`, and gives the tokens of the next message.
    fn exchange(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.0.write_all(bytes).unwrap();
        let (mut header, mut tokens) = ([0; 8], Vec::new());
        while header[1] & 1 == 0 {
            self.0.read_exact(&mut header).unwrap();
            let start = tokens.len();
            tokens.resize(
                start + usize::from(u16::from_be_bytes([header[2], header[3]])) - 8,
                0,
            );
            self.0.read_exact(&mut tokens[start..]).unwrap();
        }
        tokens
    }

    /// What the server sends before it hangs up.
    fn last_words(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        }
        bytes
    }
}

#[test]
fn it_listens_on_loopback_and_checks_the_login() {
    let server = Server::start().unwrap();
    assert!(server.local_addr().ip().is_loopback());
    for (wrong, numbers) in [
        ("Password=unpolled-demo-1", &[18456][..]),
        ("User Id=sa", &[18456]),
        ("Database=other", &[4060, 18456]),
    ] {
        let config = format!("{};{wrong}", server.connection_string())
            .parse()
            .unwrap();
        let error = Client::connect(&config).unwrap_err();
        let found: Vec<i32> = error.messages().iter().map(|each| each.number).collect();
        assert_eq!(found, numbers, "{wrong}");
    }
}

#[test]
fn a_taken_address_is_an_error() {
    let first = Server::start().unwrap();
    let error = Server::builder()
        .listen(first.local_addr())
        .start()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
}

#[test]
fn anything_but_a_login_closes_a_new_connection_unanswered() {
    let (server, mut session) = start();
    for bytes in [
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        batch("DELETE Person.Person"),
        packet(LOGIN, 1, &[0xFF; 94]),
        vec![0x12, 1, 0, 3, 0, 0, 0, 0],
        packet(LOGIN, 0, &[0; 4000]).repeat(40),
    ] {
        let mut wire = Wire::connect(&server);
        // The server may hang up before all is written.
        let _ = wire.0.write_all(&bytes);
        assert_eq!(wire.last_words(), [0_u8; 0]);
    }
    assert_eq!(session.ask("SELECT COUNT(*) FROM Person.Person"), "19972");
}

#[test]
fn a_malformed_request_gets_an_error_and_ends_its_connection() {
    let server = Server::start().unwrap();
    for bytes in [
        packet(BATCH, 1, &utf16("SELECT 'no headers'")),
        packet(RPC, 1, &request(&[0xFF, 0xFF, 10, 0, 0, 0, 0, 0, 0x99, 0])),
        packet(TRANSACTION, 1, &request(&[5, 0])),
    ] {
        let mut wire = Wire::log_in(&server);
        wire.0.write_all(&bytes).unwrap();
        assert!(holds(
            &wire.last_words(),
            &utf16("protocol stream is incorrect")
        ));
    }
}

#[test]
fn garbled_conversations_end_and_spare_other_clients() {
    let (server, mut session) = start();
    let conversation = [login(), batch("SELECT TOP 1 Title FROM Person.Person")].concat();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut bytes = conversation.clone();
        bytes[random.usize(..conversation.len())] = random.u8(..);
        let mut wire = Wire::connect(&server);
        wire.0.write_all(&bytes).unwrap();
        let _ = wire.0.shutdown(Shutdown::Write);
        wire.last_words();
    }
    assert_eq!(session.ask("SELECT 1"), "1");
}

#[test]
fn half_a_request_stalls_nobody_and_is_answered_once_whole() {
    let server = Server::start().unwrap();
    let (mut wire, bytes) = (Wire::log_in(&server), batch("SELECT N'whole'"));
    wire.0.write_all(&bytes[..5]).unwrap();
    assert_eq!(Session::open(&server).ask("SELECT 1"), "1");
    assert!(holds(&wire.exchange(&bytes[5..]), &utf16("whole")));
}

#[test]
fn attention_is_acknowledged_once_whether_or_not_a_request_runs() {
    let server = Server::start().unwrap();
    let (mut wire, attention) = (Wire::log_in(&server), packet(ATTENTION, 1, &[]));
    for before in [batch("WAITFOR DELAY '23:00'"), Vec::new()] {
        let reply = wire.exchange(&[before, attention.clone()].concat());
        assert!(reply[reply.len() - 13..].starts_with(&ACKNOWLEDGED));
        assert!(holds(
            &wire.exchange(&batch("SELECT N'next'")),
            &utf16("next")
        ));
    }
}

#[test]
fn an_abandoned_request_never_runs() {
    let (server, mut session) = start();
    let half = packet(BATCH, 0, &request(&utf16("DELETE Person.Person")));
    let reply = Wire::log_in(&server).exchange(&[half, packet(BATCH, 3, &[])].concat());
    assert_eq!(reply[..3], [0xFD, 0x02, 0]);
    assert_eq!(session.ask("SELECT COUNT(*) FROM Person.Person"), "19972");
}

#[test]
fn a_transaction_needs_its_descriptor_and_ends_with_a_reset() {
    let server = Server::start().unwrap();
    let mut wire = Wire::log_in(&server);
    wire.exchange(&batch("BEGIN TRAN"));
    assert!(holds(
        &wire.exchange(&batch("SELECT 1")),
        &3989_i32.to_le_bytes()
    ));
    let reply = wire.exchange(&packet(
        BATCH,
        0x09,
        &request(&utf16("IF @@TRANCOUNT = 0 PRINT 'clean'")),
    ));
    assert!(holds(&reply, &[0xE3, 3, 0, 18, 0, 0]) && holds(&reply, &utf16("clean")));
}
