//! A server that follows a test's script, on a thread and a loopback port of its own.

use std::{
    io::{ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use unpolled::tds::Config;

use crate::{PATIENCE, tokens::*};

pub const BATCH: u8 = 0x01;
pub const RPC: u8 = 0x03;
pub const CANCEL: u8 = 0x06;
pub const ROWS: u8 = 0x07;
pub const TRANSACTION: u8 = 0x0E;
pub const LOGIN: u8 = 0x10;
pub const PRELOGIN: u8 = 0x12;
pub const NO_ENCRYPTION: u8 = 2;

/// Dropping it waits for the script to end, and fails the test if that failed.
pub struct Server {
    pub port: u16,
    script: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(script: impl FnOnce(&Listener) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        Self {
            port,
            script: Some(thread::spawn(move || script(&Listener(listener)))),
        }
    }

    /// The script starts after one client has logged in.
    pub fn logged_in(script: impl FnOnce(&mut Peer) + Send + 'static) -> Self {
        Self::start(|listener| script(&mut listener.log_in()))
    }

    /// Answers each request with the next of `replies`, and expects nothing after them.
    pub fn replying(replies: Vec<Vec<u8>>) -> Self {
        Self::logged_in(move |peer| {
            for reply in replies {
                assert_ne!(peer.request().kind, CANCEL);
                peer.reply(&[reply]);
            }
            peer.expect_hang_up();
        })
    }

    /// Answers with `first`, and then with `again` until the client hangs up.
    pub fn endless(first: Vec<u8>, again: Vec<u8>) -> Self {
        Self::logged_in(move |peer| {
            peer.expect(BATCH);
            peer.reply_in_part(&[first]);
            let wire = unfinished(&again.repeat((64 << 10) / again.len() + 1));
            while peer.stream.write_all(&wire).is_ok() {}
        })
    }

    pub fn config(&self) -> Config {
        self.config_with("")
    }

    pub fn config_with(&self, more: &str) -> Config {
        let port = self.port;
        let text = format!(
            "Server=127.0.0.1,{port};User Id=app;Password=Plum-42;Encrypt=false;Connect Timeout=30;{more}"
        );
        let mut config: Config = text.parse().unwrap();
        config.set_cancel_timeout(PATIENCE);
        config
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.script
                .take()
                .unwrap()
                .join()
                .expect("the server's script failed");
        }
    }
}

pub struct Listener(TcpListener);

impl Listener {
    pub fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    pub fn accept(&self) -> Peer {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Ok((socket, _)) = self.0.accept() {
                socket.set_nonblocking(false).unwrap();
                socket.set_nodelay(true).unwrap();
                socket.set_read_timeout(Some(PATIENCE)).unwrap();
                return Peer {
                    stream: Box::new(socket.try_clone().unwrap()),
                    socket,
                    packets: Vec::new(),
                };
            }
            assert!(Instant::now() < deadline, "no client came");
            thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn log_in(&self) -> Peer {
        let mut peer = self.accept();
        peer.prelogin(NO_ENCRYPTION);
        peer.accept_login();
        peer
    }
}

pub trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub struct Peer {
    #[allow(dead_code, reason = "only the tests of TLS and of memory read it")]
    pub socket: TcpStream,
    /// The socket, or TLS over it.
    pub stream: Box<dyn Stream>,
    /// All that the client has sent.
    pub packets: Vec<Vec<u8>>,
}

pub struct Request {
    pub kind: u8,
    /// Of each packet.
    pub statuses: Vec<u8>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn descriptor(&self) -> u64 {
        u64::from_le_bytes(self.body[10..18].try_into().unwrap())
    }

    pub fn after_headers(&self) -> &[u8] {
        &self.body[22..]
    }

    /// The text of LOGIN7 whose offset and length are at `at`.
    pub fn login_field(&self, at: usize) -> Vec<u8> {
        let [start, units] =
            [at, at + 2].map(|at| usize::from(self.body[at]) | usize::from(self.body[at + 1]) << 8);
        self.body[start..][..2 * units].to_vec()
    }
}

impl Peer {
    pub fn request(&mut self) -> Request {
        let mut request = Request {
            kind: 0,
            statuses: Vec::new(),
            body: Vec::new(),
        };
        loop {
            let mut header = [0; 8];
            self.stream.read_exact(&mut header).unwrap();
            assert!(
                request.kind == 0 || request.kind == header[0],
                "one message overtook another"
            );
            let mut payload = vec![0; usize::from(u16::from_be_bytes([header[2], header[3]])) - 8];
            self.stream.read_exact(&mut payload).unwrap();
            self.packets.push([&header[..], &payload].concat());
            request.kind = header[0];
            request.statuses.push(header[1]);
            request.body.extend_from_slice(&payload);
            if header[1] & 1 == 1 {
                return request;
            }
            assert_eq!(payload.len(), 4088, "only the last packet may be short");
        }
    }

    #[track_caller]
    pub fn expect(&mut self, kind: u8) -> Request {
        let request = self.request();
        assert_eq!(request.kind, kind);
        request
    }

    #[track_caller]
    pub fn expect_batch(&mut self, sql: &str) -> Request {
        let request = self.expect(BATCH);
        assert_eq!(request.after_headers(), utf16(sql));
        request
    }

    /// Expects a request to the transaction manager: 5 begins, 7 commits and 8 rolls back.
    #[track_caller]
    pub fn manage(&mut self, command: u8, descriptor: u64, change: Vec<u8>) {
        let request = self.expect(TRANSACTION);
        assert_eq!(
            (request.after_headers()[0], request.descriptor()),
            (command, descriptor)
        );
        self.reply(&[change, end()]);
    }

    #[track_caller]
    pub fn expect_hang_up(&mut self) {
        match self.stream.read(&mut [0]) {
            Ok(count) => assert_eq!(count, 0, "the client sent more"),
            Err(error) => assert!(!matches!(
                error.kind(),
                ErrorKind::WouldBlock | ErrorKind::TimedOut
            )),
        }
    }

    /// Answers the batch `SELECT <value>`.
    #[track_caller]
    pub fn answer(&mut self, value: i32) -> Request {
        let request = self.expect_batch(&format!("SELECT {value}"));
        self.reply(&[numbers(&[value]), end()]);
        request
    }

    #[track_caller]
    pub fn acknowledge_cancel(&mut self) {
        self.expect(CANCEL);
        self.reply(&[done(ATTENTION, 0, 0)]);
    }

    /// Returns the encryption that the client asked for.
    pub fn prelogin(&mut self, encryption: u8) -> u8 {
        let body = self.expect(PRELOGIN).body;
        assert_eq!((body[0], body[5]), (0, 1), "the version must come first");
        self.reply(&[
            hex("00 000b 0006 01 0011 0001 ff 100000000000"),
            vec![encryption],
        ]);
        body[usize::from(body[7])]
    }

    pub fn accept_login(&mut self) -> Request {
        let login = self.expect(LOGIN);
        self.reply(&[login_ack(), end()]);
        login
    }

    pub fn reply(&mut self, tokens: &[Vec<u8>]) {
        self.write(&packets(4, &tokens.concat(), 4088));
    }

    /// Sends the start of a reply that goes on.
    pub fn reply_in_part(&mut self, tokens: &[Vec<u8>]) {
        self.write(&unfinished(&tokens.concat()));
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.stream.write_all(bytes).unwrap();
        self.stream.flush().unwrap();
    }
}
