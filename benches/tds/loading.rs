//! A bulk load in each driver, into a stream in memory that answers like a server and drops the
//! rows. So it measures encoding and packets, and no socket.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_lite::future::block_on;
use futures_lite::{AsyncRead, AsyncWrite};
use tiberius::{ColumnData, TokenRow};
use unpolled::tds;

use crate::drivers::Driver;
use crate::tokens::*;

pub const ROWS: u32 = 1_000_000;
const CONFIG: &str = "Server=db;User Id=app;Password=secret;Encrypt=false";
const NAMES: [&str; 8] = [
    "Ken",
    "Terri",
    "Roberto",
    "Gail",
    "Sánchez",
    "Duffy",
    "Tamburello",
    "Erickson",
];
const COLUMNS: [&str; 6] = ["c0", "c1", "c2", "c3", "c4", "c5"];

#[derive(Clone, Copy)]
pub enum Shape {
    /// An `int` and two `nvarchar`s, as the reading cases have.
    People,
    /// Those, but with a `varchar` for one, and a `decimal`, a `datetime2` and a `float`.
    Mixed,
}

impl Shape {
    fn types(self) -> Vec<String> {
        let [wide, narrow] = ["e7", "a7"].map(|code| format!("{code} 6400 {LATIN1}"));
        let types: &[&str] = match self {
            Self::People => &[INT, &wide, &wide],
            Self::Mixed => &[INT, &wide, &narrow, "6a 11 26 02", "2a 07", "6d 08"],
        };
        types.iter().map(|&text| text.to_owned()).collect()
    }
}

struct Sink {
    shape: Shape,
    /// The header of the packet that is arriving, and how much of its payload is still to come.
    header: Vec<u8>,
    left: usize,
    batches: u32,
    reply: VecDeque<u8>,
    /// The bytes of all loads, without packet headers.
    loaded: Arc<AtomicU64>,
}

impl Sink {
    fn new(shape: Shape) -> (Self, Arc<AtomicU64>) {
        let sink = Self {
            shape,
            header: Vec::new(),
            left: 0,
            batches: 0,
            reply: VecDeque::new(),
            loaded: Arc::default(),
        };
        let loaded = Arc::clone(&sink.loaded);
        (sink, loaded)
    }

    fn answer(&mut self, kind: u8) {
        self.batches += u32::from(kind == 0x01);
        let tokens = match kind {
            0x12 => hex("00 000b 0006 01 0011 0001 ff 100000000000 02"),
            0x10 => [
                login_ack(),
                sized(0xE3, &[vec![4], name("8000"), name("4096")].concat()),
                end(),
            ]
            .concat(),
            // Each driver asks for the columns, and then announces its rows.
            0x01 if self.batches % 2 == 1 => {
                let types = self.shape.types();
                let column = |(info, id): (&String, _)| {
                    [hex(&format!("00000000 0d00 {info}")), name(id)].concat()
                };
                let columns = types.iter().zip(COLUMNS).flat_map(column).collect();
                [vec![0x81, types.len() as u8, 0], columns, end()].concat()
            }
            _ => end(),
        };
        self.reply.extend(packets(4, &tokens, 4088));
    }
}

impl AsyncWrite for Sink {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        all: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut bytes = all;
        while !bytes.is_empty() {
            if self.header.len() < 8 {
                self.header.push(bytes[0]);
                bytes = &bytes[1..];
                let [_, _, high, low, _, _, _, _] = self.header[..] else {
                    continue;
                };
                self.left = usize::from(u16::from_be_bytes([high, low])) - 8;
            }
            let (kind, count) = (self.header[0], self.left.min(bytes.len()));
            (bytes, self.left) = (&bytes[count..], self.left - count);
            self.loaded
                .fetch_add(if kind == 0x07 { count as u64 } else { 0 }, Relaxed);
            if self.left == 0 {
                if self.header[1] & 1 == 1 {
                    self.answer(kind);
                }
                self.header.clear();
            }
        }
        Poll::Ready(Ok(all.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Sink {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(io::Read::read(&mut self.reply, buffer))
    }
}

fn names(id: u32) -> (&'static str, &'static str) {
    std::hint::black_box((NAMES[id as usize % 4], NAMES[4 + id as usize / 4 % 4]))
}

/// Ours, and tiberius. A run gives the number of bytes that it sent.
pub fn drivers(shape: Shape) -> [Box<dyn Driver>; 2] {
    [Box::new(ours(shape)), Box::new(tiberius(shape))]
}

fn ours(shape: Shape) -> impl Driver {
    let ((sink, loaded), runtime) = (
        Sink::new(shape),
        unpolled::Runtime::single_threaded().unwrap(),
    );
    let connecting = tds::Client::connect_with(&CONFIG.parse().unwrap(), sink);
    let mut client = runtime.block_on(connecting).unwrap();
    let date = tds::Date::new(2024, 2, 29).unwrap();
    move || {
        let loading = async {
            let mut load = client
                .bulk_load("t", &COLUMNS[..shape.types().len()])
                .await?;
            for id in 0..ROWS {
                let ((first, last), key) = (names(id), id as i32);
                if let Shape::People = shape {
                    load.send(&[&key, &first, &last]).await?;
                    continue;
                }
                let price = tds::Decimal::new(id.into(), 2).unwrap();
                let at = tds::DateTime::new(date, tds::Time::new(0, 0, 0, 100 * id).unwrap());
                load.send(&[&key, &first, &last, &price, &at, &f64::from(id)])
                    .await?;
            }
            load.finish().await
        };
        runtime.block_on(loading).unwrap();
        // We send a decimal in 17 bytes, where tiberius takes 5 for these.
        let padding = 12 * u64::from(matches!(shape, Shape::Mixed));
        loaded.swap(0, Relaxed) - padding * u64::from(ROWS)
    }
}

fn tiberius(shape: Shape) -> impl Driver {
    use tiberius::time::{Date, DateTime2, Time};
    let (sink, loaded) = Sink::new(shape);
    let mut config = tiberius::Config::from_ado_string(CONFIG).unwrap();
    config.encryption(tiberius::EncryptionLevel::NotSupported);
    config.packet_size(8000);
    config.command_timeout(None);
    let mut client = block_on(tiberius::Client::connect(config, sink)).unwrap();
    let width = shape.types().len();
    move || {
        let loading = async {
            let mut load = client.bulk_insert_columns("t", &COLUMNS[..width]).await?;
            for id in 0..ROWS {
                // Its row borrows the strings, and is allocated at its final size.
                let ((first, last), mut row) = (names(id), TokenRow::with_capacity(width));
                row.push(ColumnData::I32(Some(id as i32)));
                row.push(ColumnData::String(Some(first.into())));
                row.push(ColumnData::String(Some(last.into())));
                if let Shape::Mixed = shape {
                    let price = tiberius::numeric::Numeric::new_with_scale(id.into(), 2);
                    let at = DateTime2::new(Date::new(738_944), Time::new(id.into(), 7));
                    row.push(ColumnData::Numeric(Some(price)));
                    row.push(ColumnData::DateTime2(Some(at)));
                    row.push(ColumnData::F64(Some(id.into())));
                }
                load.send(row).await?;
            }
            load.finalize().await
        };
        block_on(loading).unwrap();
        loaded.swap(0, Relaxed)
    }
}
