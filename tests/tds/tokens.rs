//! The bytes of replies, written from the specification and with none of the client's code.

pub const INT: &str = "26 04";
pub const VARBINARY_MAX: &str = "a5 ffff";
/// SQL_Latin1_General_CP1_CI_AS
pub const LATIN1: &str = "0904d00034";

pub const MORE: u16 = 0x01;
pub const ERROR: u16 = 0x02;
pub const COUNT: u16 = 0x10;
pub const ATTENTION: u16 = 0x20;
pub const SELECT: u16 = 0xC1;
pub const INSERT: u16 = 0xC3;

pub fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text
        .chars()
        .filter_map(|c| Some(c.to_digit(16)? as u8))
        .collect();
    digits
        .chunks(2)
        .map(|pair| pair[0] << 4 | pair[1])
        .collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn name(text: &str) -> Vec<u8> {
    [vec![text.encode_utf16().count() as u8], utf16(text)].concat()
}

pub fn long_name(text: &str) -> Vec<u8> {
    [
        &(text.encode_utf16().count() as u16).to_le_bytes()[..],
        &utf16(text),
    ]
    .concat()
}

pub fn sized(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag][..], &(content.len() as u16).to_le_bytes(), content].concat()
}

/// Nullable columns of these types, named `c0`, `c1` and so on.
pub fn columns(types: &[&str]) -> Vec<u8> {
    let mut token = [&[0x81][..], &(types.len() as u16).to_le_bytes()].concat();
    for (index, type_info) in types.iter().enumerate() {
        token.extend(
            [
                hex("00000000 0100"),
                hex(type_info),
                name(&format!("c{index}")),
            ]
            .concat(),
        );
    }
    token
}

pub fn int_row(value: i32) -> Vec<u8> {
    [&[0xD1, 4][..], &value.to_le_bytes()].concat()
}

/// A value of a `(max)` type.
pub fn chunked(bytes: &[u8], chunk_size: usize, known_length: bool) -> Vec<u8> {
    let total = if known_length {
        bytes.len() as u64
    } else {
        u64::MAX - 1
    };
    let mut value = total.to_le_bytes().to_vec();
    for chunk in bytes.chunks(chunk_size) {
        value.extend((chunk.len() as u32).to_le_bytes());
        value.extend_from_slice(chunk);
    }
    value.extend([0; 4]);
    value
}

pub fn done(status: u16, command: u16, count: u64) -> Vec<u8> {
    [
        &[0xFD][..],
        &status.to_le_bytes(),
        &command.to_le_bytes(),
        &count.to_le_bytes(),
    ]
    .concat()
}

pub fn end() -> Vec<u8> {
    done(0, 0, 0)
}

/// A result set of one `int` column, with more to follow.
pub fn numbers(values: &[i32]) -> Vec<u8> {
    let rows = values.iter().flat_map(|&value| int_row(value)).collect();
    [
        columns(&[INT]),
        rows,
        done(MORE | COUNT, SELECT, values.len() as u64),
    ]
    .concat()
}

/// An ERROR or, up to class 10, an INFO: state 3, in procedure `proc` at line 7.
pub fn message(number: i32, class: u8, text: &str) -> Vec<u8> {
    let content = [
        &number.to_le_bytes()[..],
        &[3, class],
        &long_name(text),
        &name("db1"),
        &name("proc"),
        &[7, 0, 0, 0],
    ];
    sized(if class > 10 { 0xAA } else { 0xAB }, &content.concat())
}

pub fn login_ack() -> Vec<u8> {
    let ack = sized(
        0xAD,
        &[hex("01 74000004"), name("Scripted"), hex("10000000")].concat(),
    );
    let packet_size = sized(0xE3, &[vec![4], name("4096"), name("4096")].concat());
    [
        sized(0xE3, &hex(&format!("07 05 {LATIN1} 00"))),
        ack,
        packet_size,
    ]
    .concat()
}

pub fn route(server: &str, port: u16) -> Vec<u8> {
    let value = [&[0][..], &port.to_le_bytes(), &long_name(server)].concat();
    sized(0xE3, &[sized(20, &value), vec![0, 0]].concat())
}

pub fn began(descriptor: u64) -> Vec<u8> {
    sized(
        0xE3,
        &[&[8, 8][..], &descriptor.to_le_bytes(), &[0]].concat(),
    )
}

pub fn committed() -> Vec<u8> {
    sized(0xE3, &hex("09 00 08 0100000000000000"))
}

pub fn rolled_back() -> Vec<u8> {
    sized(0xE3, &hex("0a 00 08 0100000000000000"))
}

/// A message in packets that hold up to `size` bytes each.
pub fn packets(kind: u8, payload: &[u8], size: usize) -> Vec<u8> {
    let mut wire = Vec::new();
    for (index, chunk) in payload.chunks(size).enumerate() {
        let is_last = (index + 1) * size >= payload.len();
        let [high, low] = (chunk.len() as u16 + 8).to_be_bytes();
        wire.extend([kind, is_last.into(), high, low, 0, 0, 0, 0]);
        wire.extend_from_slice(chunk);
    }
    wire
}

/// Packets of a reply, none of which is its last.
pub fn unfinished(payload: &[u8]) -> Vec<u8> {
    let mut wire = packets(4, payload, 4088);
    wire.chunks_mut(4096).for_each(|packet| packet[1] = 0);
    wire
}
