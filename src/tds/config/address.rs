//! The value of `Server`: `[tcp:]host[\instance][,port]`.

use std::{fmt, net::Ipv6Addr};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Address {
    pub host: String,
    pub port: Option<u16>,
    /// Never set together with `port`, which makes SQL Browser needless.
    pub instance: Option<String>,
}

impl Address {
    /// The error says what is wrong without quoting `text`, which a lost `;` may have joined to
    /// a password.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let lower = text.to_ascii_lowercase();
        if lower.starts_with("(localdb)") {
            return Err("LocalDB has no TCP listener, and only TCP is supported");
        }
        if ["np:", "lpc:", "admin:", r"\\"]
            .iter()
            .any(|prefix| lower.starts_with(prefix))
        {
            return Err("named pipes, shared memory and admin: are not supported, only TCP");
        }
        let text = if lower.starts_with("tcp:") {
            &text[4..]
        } else {
            text
        };

        let (host, mut rest) = split_part(text);
        let mut address = Self {
            host: parse_host(host)?,
            ..Self::default()
        };
        while let Some(separator) = rest.chars().next() {
            let part;
            (part, rest) = split_part(&rest[1..]);
            match separator {
                ',' if address.port.is_none() => address.port = Some(parse_port(part)?),
                '\\' if address.instance.is_none() => {
                    address.instance = Some(parse_instance(part)?)
                }
                _ => return Err(r"write it as host, host,port or host\instance"),
            }
        }
        // The default instance has a name, but Browser need not be asked where it listens.
        let is_default = |name: &str| name.eq_ignore_ascii_case("MSSQLSERVER");
        address
            .instance
            .take_if(|name| address.port.is_some() || is_default(name));
        Ok(address)
    }

    pub fn set_port(&mut self, port: u16) {
        self.port = Some(port);
        self.instance = None;
    }
}

fn split_part(text: &str) -> (&str, &str) {
    let (part, rest) = text.split_at(text.find([',', '\\']).unwrap_or(text.len()));
    (part.trim(), rest)
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    if text == "." || text.eq_ignore_ascii_case("(local)") {
        return Ok("localhost".to_owned());
    }
    let host = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .unwrap_or(text);
    let without_zone = host.split('%').next().unwrap_or(host);
    if host.is_empty() {
        Err("the host is missing")
    } else if host.contains(|c: char| c.is_whitespace() || c.is_control() || c == '=') {
        Err("the host holds a space or an =; is a ; missing after it?")
    } else if host.contains(':') && without_zone.parse::<Ipv6Addr>().is_err() {
        Err("a comma, not a colon, goes before the port, as in db1,1433")
    } else if host.len() > 255 {
        Err("the host is longer than 255 bytes")
    } else {
        Ok(host.to_owned())
    }
}

pub(super) fn parse_port(text: &str) -> Result<u16, &'static str> {
    let port = text.parse().ok().filter(|&port| port != 0);
    port.ok_or("the port must be a number from 1 to 65535")
}

pub(super) fn parse_instance(text: &str) -> Result<String, &'static str> {
    match text.len() {
        0 => Err(r"the instance name is empty; write one backslash, as in db1\SQLEXPRESS"),
        1..=32 if !text.contains(['=', '\0']) => Ok(text.to_owned()),
        _ => Err("the instance name is longer than 32 bytes or holds an =; is a ; missing?"),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.instance, self.port) {
            (Some(instance), _) => write!(f, r"{}\{instance}", self.host),
            (None, Some(port)) => write!(f, "{},{port}", self.host),
            (None, None) => f.write_str(&self.host),
        }
    }
}
