//! A demo server behind a relay that can hold up, alter or cut off its replies.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use unpolled_demo_server::Server;

pub enum Relay {
    Pass,
    HangUp,
}

/// Returns a connection string. `meddle` sees each piece of each reply, and the number of its
/// connection. The relay lasts as long as the test's process.
pub fn start(meddle: impl Fn(usize, &mut [u8]) -> Relay + Send + Sync + 'static) -> String {
    let server = Server::start().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let [theirs, ours] = [server.local_addr(), listener.local_addr().unwrap()]
        .map(|address| format!(",{}", address.port()));
    let connection = server.connection_string().replace(&theirs, &ours);
    let meddle = Arc::new(meddle);
    thread::spawn(move || {
        for (number, client) in listener.incoming().map_while(Result::ok).enumerate() {
            let upstream = TcpStream::connect(server.local_addr()).unwrap();
            let meddle = Arc::clone(&meddle);
            thread::spawn(move || relay(&client, &upstream, |bytes| meddle(number, bytes)));
        }
    });
    connection
}

fn relay(mut client: &TcpStream, mut server: &TcpStream, meddle: impl Fn(&mut [u8]) -> Relay) {
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    thread::scope(|scope| {
        scope.spawn(move || {
            let _ = io::copy(&mut { client }, &mut { server });
            let _ = server.shutdown(Shutdown::Both);
        });
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            let piece = &mut buffer[..length];
            if matches!(meddle(piece), Relay::HangUp) || client.write_all(piece).is_err() {
                break;
            }
        }
        let _ = client.shutdown(Shutdown::Both);
    });
}

/// Where `text` stands in `bytes`, as TDS writes it.
pub fn find(bytes: &[u8], text: &str) -> Option<usize> {
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    bytes.windows(wide.len()).position(|window| window == wide)
}
