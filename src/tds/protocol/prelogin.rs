//! PRELOGIN: the opening exchange, which settles how much is encrypted (2.2.6.5).

use crate::tds::{Encrypt, Error, ErrorKind};

const VERSION: u8 = 0x00;
const ENCRYPTION: u8 = 0x01;
const INSTANCE: u8 = 0x02;
const THREAD_ID: u8 = 0x03;
const MARS: u8 = 0x04;
const ACCESS_TOKEN: u8 = 0x06;
const TERMINATOR: u8 = 0xFF;

const OFF: u8 = 0;
const ON: u8 = 1;
const NOT_SUPPORTED: u8 = 2;
const REQUIRED: u8 = 3;

/// What TLS covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protection {
    Nothing,
    LoginOnly,
    Everything,
}

/// A table of options, each a tag, offset and length, and then their values.
pub(crate) fn request(encrypt: Encrypt, can_encrypt: bool, has_token: bool) -> Vec<u8> {
    let encryption = match encrypt {
        Encrypt::Optional if can_encrypt => OFF,
        Encrypt::Mandatory => ON,
        // A strict connection is encrypted already, and wants no second layer.
        Encrypt::Optional | Encrypt::Strict | Encrypt::Disabled => NOT_SUPPORTED,
    };
    let options: [(u8, &[u8]); 6] = [
        (VERSION, &[0, 1, 0, 0, 0, 0]),
        (ENCRYPTION, &[encryption]),
        (INSTANCE, &[0]),
        (THREAD_ID, &[0; 4]),
        (MARS, &[0]),
        (ACCESS_TOKEN, &[1]),
    ];
    let options = &options[..5 + usize::from(has_token)];
    let mut bytes = Vec::new();
    let mut offset = 5 * options.len() as u16 + 1;
    for &(tag, value) in options {
        bytes.push(tag);
        bytes.extend(offset.to_be_bytes());
        bytes.extend((value.len() as u16).to_be_bytes());
        offset += value.len() as u16;
    }
    bytes.push(TERMINATOR);
    bytes.extend(options.iter().flat_map(|(_, value)| *value));
    bytes
}

/// Reads the server's answer. It is an error, never a downgrade, if that is less than we asked for.
pub(crate) fn agree(
    reply: &[u8],
    encrypt: Encrypt,
    can_encrypt: bool,
) -> Result<Protection, Error> {
    let answer = option(reply, ENCRYPTION)
        .ok_or_else(|| Error::protocol("PRELOGIN says nothing of encryption"))?;
    let refusal = match (encrypt, answer) {
        (Encrypt::Strict, _) => return Ok(Protection::Everything),
        (_, ON | REQUIRED) if can_encrypt => return Ok(Protection::Everything),
        (Encrypt::Optional, OFF) if can_encrypt => return Ok(Protection::LoginOnly),
        (Encrypt::Optional | Encrypt::Disabled, NOT_SUPPORTED) => return Ok(Protection::Nothing),
        (Encrypt::Mandatory, OFF | NOT_SUPPORTED) => {
            "the server does not offer encryption, so the login was not sent; \
             to connect without encryption, add Encrypt=false"
        }
        (Encrypt::Disabled, OFF | ON | REQUIRED) => {
            "the server requires encryption, which Encrypt=disable rules out"
        }
        (_, OFF | ON | REQUIRED) => {
            "the server requires encryption, and unpolled was built without its feature \"tls\""
        }
        (_, other) => {
            return Err(Error::protocol(format_args!(
                "unknown encryption mode {other}"
            )));
        }
    };
    Err(Error::new(ErrorKind::Tls, refusal))
}

/// Whether the server says that it wants an access token.
pub(super) fn wants_token(reply: &[u8]) -> bool {
    option(reply, ACCESS_TOKEN) == Some(1)
}

/// The first byte of an option's value.
fn option(reply: &[u8], tag: u8) -> Option<u8> {
    let mut table = reply
        .chunks_exact(5)
        .take_while(|entry| entry[0] != TERMINATOR);
    let entry = table.find(|entry| entry[0] == tag && entry[3..] != [0, 0])?;
    reply
        .get(usize::from(u16::from_be_bytes([entry[1], entry[2]])))
        .copied()
}
