//! LOGIN7 (2.2.6.4).

use super::utf16;
use crate::tds::{Encrypt, Error, ErrorKind, config::Settings};

const TDS_7_4: u32 = 0x7400_0004;
const TDS_8_0: u32 = 0x0800_0000;
/// The fixed part, which the variable-length fields follow.
const FIXED_SIZE: usize = 94;
const MAX_FIELD_UNITS: usize = 128;

/// Report changes of database and language, and fail if the database cannot be opened.
const OPTIONS_1: u8 = 0xE0;
/// Fail if the language cannot be set. Behave as for ODBC: ANSI defaults, and no TEXTSIZE limit.
const OPTIONS_2: u8 = 0x03;
const READ_ONLY_INTENT: u8 = 0x20;
/// We can take any collation, and have feature extensions.
const OPTIONS_3: u8 = 0x18;
/// The extension that we always ask for: UTF-8 collations, with no data. 0xFF ends the list.
const FEATURES: [u8; 6] = [0x0A, 0, 0, 0, 0, 0xFF];
/// FEDAUTH
pub(super) const ACCESS_TOKEN_FEATURE: u8 = 0x02;
/// Says that the client brings the token, rather than ask the server where to get one.
const SECURITY_TOKEN: u8 = 0x02;
/// LOGIN7 has at most 128 KiB, and a real token a few thousand characters.
const MAX_TOKEN_SIZE: usize = 60_000;

pub(super) struct AccessToken {
    pub text: String,
    /// What the server's PRELOGIN said of such logins, which it wants repeated.
    pub echo: bool,
}

impl AccessToken {
    fn write(&self, out: &mut Vec<u8>) -> Result<(), Error> {
        // One that was read from a file or a command ends in a newline.
        let text = self.text.trim();
        if !(1..=MAX_TOKEN_SIZE).contains(&text.len()) {
            let problem = format!(
                "the access token has {} bytes, not 1 to {MAX_TOKEN_SIZE}",
                text.len()
            );
            return Err(Error::new(ErrorKind::Login, problem));
        }
        let size = 2 * text.encode_utf16().count() as u32;
        out.push(ACCESS_TOKEN_FEATURE);
        out.extend((size + 5).to_le_bytes());
        out.push(SECURITY_TOKEN | u8::from(self.echo));
        out.extend(size.to_le_bytes());
        utf16::push(out, text);
        Ok(())
    }
}

/// The login for `server`, which differs from the configured one after a redirection.
pub(super) fn request(
    settings: &Settings,
    server: &str,
    token: Option<&AccessToken>,
) -> Result<Vec<u8>, Error> {
    let mut login = Login {
        fixed: Vec::with_capacity(FIXED_SIZE),
        variable: Vec::new(),
    };
    let intent = if settings.read_only {
        READ_ONLY_INTENT
    } else {
        0
    };
    let version = match settings.encrypt {
        Encrypt::Strict => TDS_8_0,
        _ => TDS_7_4,
    };
    let [user, password] = [&settings.user, &settings.password].map(|text| {
        text.as_deref()
            .filter(|_| token.is_none())
            .unwrap_or_default()
    });
    // The length (set below), version, packet size, client version, process and connection.
    for number in [
        0,
        version,
        settings.packet_size.into(),
        0,
        std::process::id(),
        0,
    ] {
        login.fixed.extend(number.to_le_bytes());
    }
    login
        .fixed
        .extend([OPTIONS_1, OPTIONS_2, intent, OPTIONS_3]);
    login.fixed.extend([0; 8]); // The time zone and locale, which servers ignore.

    login.text("Workstation ID", &settings.workstation)?;
    login.text("User Id", user)?;
    for byte in login.text("Password", password)? {
        *byte = byte.rotate_left(4) ^ 0xA5;
    }
    login.text("Application Name", &settings.application)?;
    login.text("Server", server)?;
    // The extension field points at four bytes, which point at the features.
    let pointer = login.variable.len();
    login.point(4);
    login.variable.extend([0; 4]);
    login.text("the library's name", "unpolled")?;
    login.text("Language", &settings.language)?;
    login.text("Database", settings.database.as_deref().unwrap_or_default())?;
    login.fixed.extend([0; 6]); // The client's MAC address.
    for _sspi_then_database_file_then_new_password in 0..3 {
        login.point(0);
    }
    login.fixed.extend([0; 4]); // The length of a long SSPI field.

    let Login {
        fixed: mut bytes,
        mut variable,
    } = login;
    let features = (FIXED_SIZE + variable.len()) as u32;
    variable[pointer..pointer + 4].copy_from_slice(&features.to_le_bytes());
    bytes.extend(variable);
    if let Some(token) = token {
        token.write(&mut bytes)?;
    }
    bytes.extend(FEATURES);
    let length = bytes.len() as u32;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    Ok(bytes)
}

struct Login {
    fixed: Vec<u8>,
    variable: Vec<u8>,
}

impl Login {
    /// Adds the offset and length of the field that comes next.
    fn point(&mut self, length: usize) {
        self.fixed
            .extend(((FIXED_SIZE + self.variable.len()) as u16).to_le_bytes());
        self.fixed.extend((length as u16).to_le_bytes());
    }

    /// Adds a field, and returns its bytes.
    fn text(&mut self, keyword: &str, text: &str) -> Result<&mut [u8], Error> {
        let units = text.encode_utf16().count();
        if units > MAX_FIELD_UNITS {
            return Err(Error::config(format_args!(
                "{keyword} is longer than 128 characters"
            )));
        }
        self.point(units);
        let start = self.variable.len();
        utf16::push(&mut self.variable, text);
        Ok(&mut self.variable[start..])
    }
}
