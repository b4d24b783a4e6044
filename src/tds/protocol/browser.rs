//! SQL Browser, which knows the port of a named instance (MC-SQLR).

use std::io;

pub(crate) const PORT: u16 = 1434;

pub(crate) fn question(instance: &str) -> Vec<u8> {
    [&[0x04], instance.as_bytes(), &[0]].concat()
}

/// Finds the port in `ServerName;DB1;InstanceName;DEV;…;tcp;50123;;`.
pub(crate) fn port_in(answer: &[u8]) -> io::Result<u16> {
    let [0x05, _, _, text @ ..] = answer else {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "its answer is malformed",
        ));
    };
    let text = String::from_utf8_lossy(text);
    let fields: Vec<&str> = text.split(';').collect();
    fields
        .windows(2)
        .filter(|pair| pair[0].eq_ignore_ascii_case("tcp"))
        .find_map(|pair| pair[1].parse().ok())
        .ok_or_else(|| io::Error::other("the instance does not listen on TCP"))
}
