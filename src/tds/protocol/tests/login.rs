//! The handshake, stepped with no socket and no TLS.

use super::*;
use crate::tds::{
    Error,
    protocol::handshake::{Handshake, Stage, Verdict},
};

const LOGIN_ACK: &str = "ad 0a00 01 74000004 00 10000000";
const TOKEN_ACK: &str = "ae 02 00000000 ff";
const DONE: &str = "fd 0000 0000 0000000000000000";

/// A strict login with the token `ab`. Gives the PRELOGIN and LOGIN7 that were sent.
fn log_in(wants_token: u8, answer: &[&str]) -> ([Vec<u8>; 2], Result<Verdict, Error>) {
    let config = "Server=db;User=app;Pwd=Plum-42;Encrypt=strict"
        .parse()
        .unwrap();
    let (mut handshake, session) = (
        Handshake::new(&config, "db"),
        &mut Session::new(MAX_ROW_SIZE),
    );
    assert_eq!(handshake.start(session, Some("ab".to_owned())), Stage::Tls);
    assert_eq!(handshake.secured(session).unwrap(), Stage::Prelogin);
    let prelogin = replay::flush(session);

    let options = hex(&format!("01 000b 0001 06 000c 0001 ff 02 0{wants_token}"));
    let wire = replay::packets(&options, 5);
    let stage = replay::feed(session, wire.chunks(1), |it| handshake.read_prelogin(it));
    assert_eq!(stage.unwrap(), Stage::Login);
    let login = replay::flush(session);

    let wire = replay::packets(&hex(&answer.concat()), 5);
    let ended = replay::read(session, wire.chunks(1)).map(drop);
    ([prelogin, login], handshake.verdict(session, ended))
}

#[test]
fn an_access_token_takes_the_place_of_the_password_and_echoes_the_server() {
    for (wants_token, options) in [(0, "02"), (1, "03")] {
        let ([prelogin, login], verdict) = log_in(wants_token, &[LOGIN_ACK, TOKEN_ACK, DONE]);
        assert!(matches!(verdict, Ok(Verdict::Accepted)));
        assert_eq!((prelogin[8 + 25], prelogin.last()), (0x06, Some(&1)));
        let features = format!("02 09000000 {options} 04000000 6100 6200 0a 00000000 ff");
        assert!(login.ends_with(&hex(&features)));
        let lengths_of_user_and_password = [42, 43, 46, 47].map(|at| login[8 + at]);
        assert_eq!(lengths_of_user_and_password, [0; 4]);
    }
}

#[test]
fn only_the_last_server_must_acknowledge_the_token() {
    let error = log_in(1, &[LOGIN_ACK, DONE]).1.err().unwrap();
    assert!(error.to_string().contains("did not acknowledge"), "{error}");
    let route = "e3 0c00 14 0700 00 f82a 0100 6200 0000";
    let (_, verdict) = log_in(1, &[LOGIN_ACK, route, DONE]);
    assert!(matches!(verdict, Ok(Verdict::Redirected(to)) if to.port == 11000));
}

#[test]
fn a_strict_login_asks_for_tds_8() {
    let ([_, login], _) = log_in(0, &[DONE]);
    assert_eq!(login[12..16], [0, 0, 0, 8]);
}
