//! Parameters travel beside the SQL, as the bytes that the specification gives.

use std::sync::mpsc;

use unpolled::tds::{Date, DateTime, DateTimeOffset, Decimal, ErrorKind, Guid, Time, ToSql};

use crate::{script::*, tokens::*, values::row_with, *};

fn short_text(text: &str) -> Vec<u8> {
    let bytes = utf16(text);
    [
        &hex(&format!("e7 401f {LATIN1}")),
        &(bytes.len() as u16).to_le_bytes()[..],
        &bytes,
    ]
    .concat()
}

#[track_caller]
pub fn assert_sent(value: &dyn ToSql, declaration: &str, bytes: &[u8]) {
    let (record, recorded) = mpsc::channel();
    let server = Server::logged_in(move |peer| {
        record.send(peer.expect(RPC)).unwrap();
        peer.reply(&[end()]);
    });
    with_client(&server.config(), async |client| {
        client.execute("SELECT @P1", &[value]).await
    })
    .unwrap();
    let expected = [
        hex("ffff 0a00 0000"),
        [vec![0, 0], short_text("SELECT @P1")].concat(),
        [vec![0, 0], short_text(&format!("@P1 {declaration}"))].concat(),
        [&name("@P1"), &[0][..], bytes].concat(),
    ];
    assert!(
        recorded.recv().unwrap().after_headers() == expected.concat(),
        "{declaration}"
    );
}

#[test]
fn text_that_looks_like_sql_stays_a_value() {
    assert_sent(
        &"'; DROP TABLE x --",
        "nvarchar(4000)",
        &short_text("'; DROP TABLE x --"),
    );
}

#[test]
fn scalars_and_their_nulls_keep_their_types() {
    assert_sent(&true, "bit", &hex("68 01 01 01"));
    assert_sent(&255u8, "tinyint", &hex("26 01 01 ff"));
    assert_sent(&-2i16, "smallint", &hex("26 02 02 feff"));
    assert_sent(&u32::MAX, "bigint", &hex("26 08 08 ffffffff00000000"));
    assert_sent(&1.5f32, "real", &hex("6d 04 04 0000c03f"));
    assert_sent(&None::<f64>, "float", &hex("6d 08 00"));
    assert_sent(&None::<&[u8]>, "varbinary(8000)", &hex("a5 401f ffff"));
    assert_sent(
        &"-0.05".parse::<Decimal>().unwrap(),
        "decimal(28,14)",
        &hex(&format!(
            "6a 11 1c 0e 11 00 005039278c04{}",
            "00".repeat(10)
        )),
    );
    let guid = Guid::from_bytes(0x6F9619FF_8B86_D011_B42D_00C04FC964FF_u128.to_be_bytes());
    assert_sent(
        &guid,
        "uniqueidentifier",
        &hex("24 10 10 ff19966f868b11d0b42d00c04fc964ff"),
    );
}

/// 2024-03-01 00:30 at +05:30, which is 19:00 UTC on the day before.
pub const HALF_PAST_MIDNIGHT: &str = "0a 00b893419f 80460b 4a01";

#[test]
fn a_datetimeoffset_travels_as_utc() {
    let local = DateTime::new(
        Date::new(2024, 3, 1).unwrap(),
        Time::new(0, 30, 0, 0).unwrap(),
    );
    let value = DateTimeOffset::new(local, 330).unwrap();
    assert_sent(
        &value,
        "datetimeoffset(7)",
        &hex(&format!("2b 07 {HALF_PAST_MIDNIGHT}")),
    );
    let read: DateTimeOffset = row_with("2b 07", &hex(HALF_PAST_MIDNIGHT)).get(1).unwrap();
    assert_eq!(read.to_string(), "2024-03-01 00:30:00.0000000 +05:30");
}

#[test]
fn a_datetime_goes_back_exactly_as_it_came() {
    let read: DateTime = row_with("3d", &hex("feffffff 02000000")).get(1).unwrap();
    assert_sent(&read, "datetime", &hex("6f 08 08 feffffff 02000000"));
}

#[test]
fn long_values_switch_to_the_max_types() {
    assert_sent(b"", "varbinary(8000)", &hex("a5 401f 0000"));
    assert_sent(
        &[7; 8000],
        "varbinary(8000)",
        &[hex("a5 401f 401f"), vec![7; 8000]].concat(),
    );
    for bytes in [vec![7; 8001], vec![7; 1 << 20]] {
        assert_sent(
            &bytes,
            "varbinary(max)",
            &[hex(VARBINARY_MAX), chunked(&bytes, bytes.len(), true)].concat(),
        );
    }
    let text = "🦀".repeat(2000);
    assert_sent(&text, "nvarchar(4000)", &short_text(&text));
    let text = text + "!";
    assert_sent(
        &text,
        "nvarchar(max)",
        &[
            hex(&format!("e7 ffff {LATIN1}")),
            chunked(&utf16(&text), 8002, true),
        ]
        .concat(),
    );
}

#[test]
fn a_request_that_the_server_must_refuse_is_not_sent() {
    let server = Server::replying(vec![end()]);
    with_client(&server.config(), async |client| {
        assert_fails(
            client.execute("", &[&1, &f64::NAN]).await,
            ErrorKind::Conversion,
            "parameter @P2",
        );
        assert_fails(
            client.execute("", &[&1 as &dyn ToSql; 2099]).await,
            ErrorKind::Limit,
            "2098",
        );
        client.execute("", &[&1 as &dyn ToSql; 2098]).await.unwrap();
    });
}
