//! Parameters travel beside the SQL, as the bytes that the specification gives.

use std::sync::mpsc;

use unpolled::tds::{
    Argument, Date, DateTime, DateTimeOffset, Decimal, ErrorKind, Guid, SqlType, Table, Time,
    ToSql, Value,
};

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

/// The request that `send` makes, whose reply is empty.
pub fn request_of(send: impl AsyncFnOnce(&mut Client) -> Result<u64, Error>) -> Vec<u8> {
    let (record, recorded) = mpsc::channel();
    let server = Server::logged_in(move |peer| {
        record.send(peer.expect(RPC)).unwrap();
        peer.reply(&[end()]);
    });
    with_client(&server.config(), send).unwrap();
    recorded.recv().unwrap().body
}

#[track_caller]
fn assert_declared(sql: &str, values: &[&dyn ToSql], declarations: &str) {
    let request = request_of(async |client| client.execute(sql, values).await);
    let wanted = short_text(declarations);
    assert!(
        request.windows(wanted.len()).any(|it| it == wanted),
        "{declarations}"
    );
}

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

#[test]
fn decimals_of_any_usual_size_and_their_null_share_one_plan() {
    for value in [
        None,
        Some("0"),
        Some("-19.49"),
        Some("12345678901234.00000000000001"),
    ] {
        assert_declared("SELECT @P1", &[&value.map(decimal)], "@P1 decimal(28,14)");
    }
    assert_declared("", &[&decimal("0.000000000000001")], "@P1 decimal(15,15)");
    assert_declared("", &[&decimal(&"9".repeat(38))], "@P1 decimal(38,0)");
}

#[test]
fn a_decimal_claims_no_spare_digits_that_would_round_a_product() {
    let rate = decimal("1.5");
    for sql in ["SELECT a * @P1", "SELECT (@P1 + 1)/a", "SELECT @P1*from_a"] {
        assert_declared(sql, &[&rate], "@P1 decimal(2,1)");
    }
    let sql = "SELECT t.*, (SELECT COUNT( * ) FROM u), * from t WHERE a > @P1";
    assert_declared(sql, &[&rate], "@P1 decimal(28,14)");
}

#[test]
fn a_parameter_whose_type_isnull_takes_cuts_and_rounds_nothing() {
    let sql = "SET price = ISNULL(@P1, price), body = isnull ( @p2, body), name = ISNULL(a, @P3), \
               note = 'ISNULL(@P99' + 'é(@' + ISNULL(@";
    let declared = "@P1 decimal(38,18),@P2 nvarchar(max),@P3 nvarchar(4000)";
    assert_declared(
        sql,
        &[&None::<Decimal>, &None::<&str>, &None::<&str>],
        declared,
    );
    assert_declared(sql, &[&decimal("1.5"), &"a", &"b"], declared);
}

#[test]
fn isnull_is_seen_through_the_functions_within_it() {
    let sql = "SET a = ISNULL(NULLIF(TRIM(@P1), ''), a), b = ISNULL( nullif(@P2, 0), b) * 2, \
               c = NULLIF(@P3, '')";
    let declared = "@P1 nvarchar(max),@P2 decimal(38,18),@P3 nvarchar(4000)";
    assert_declared(sql, &[&"", &decimal("0"), &""], declared);
}

#[test]
fn isnull_does_not_widen_a_value_that_widening_would_change() {
    for sql in ["SELECT ISNULL(@P1 * a, 0)", "SELECT ISNULL(@P1, a) * b"] {
        assert_declared(sql, &[&decimal("1.5")], "@P1 decimal(2,1)");
    }
    let read: DateTime = row_with("3d", &hex("feffffff 02000000")).get(1).unwrap();
    assert_declared("WHERE at = ISNULL(@P1, at)", &[&read], "@P1 datetime");
}

#[test]
fn a_decimal_output_is_not_rounded_to_the_scale_of_its_first_value() {
    for (first, shown) in [("0", "19.49"), ("0.0000", "19.4900")] {
        let server = Server::logged_in(|peer| {
            let request = peer.expect(RPC).body;
            let (_, type_info) = request[..request.len() - 18]
                .split_last_chunk::<4>()
                .unwrap();
            let value = 1949 * 10u128.pow(u32::from(type_info[3])) / 100;
            let start = [hex("ac 0000"), name("@total"), hex("01 00000000 0100")].concat();
            let value = [&type_info[..], &[17, 1], &value.to_le_bytes()].concat();
            peer.reply(&[start, value, end()]);
        });
        let reply = with_client(&server.config(), async |client| {
            let first = decimal(first);
            client
                .call("p", &[Argument::output("total", &first)])
                .await?
                .collect()
                .await
        });
        assert_eq!(
            reply
                .unwrap()
                .output::<Decimal>("total")
                .unwrap()
                .to_string(),
            shown
        );
    }
}

fn at(year: u16, month: u8, day: u8, (h, m, s, nano): (u8, u8, u8, u32)) -> DateTime {
    DateTime::new(
        Date::new(year, month, day).unwrap(),
        Time::new(h, m, s, nano).unwrap(),
    )
}

#[test]
fn a_named_type_is_the_one_that_is_declared_and_sent() {
    use SqlType::*;
    let varchar = hex(&format!("a7 1400 {LATIN1} 0200 e980"));
    assert_sent(&VarChar(20).of("é€"), "varchar(20)", &varchar);
    assert_sent(
        &VarBinaryMax.null(),
        "varbinary(max)",
        &hex("a5 ffff ffffffffffffffff"),
    );
    assert_sent(
        &Money.of(-0.0001),
        "money",
        &hex("6e 08 08 ffffffff ffffffff"),
    );
    assert_sent(&TinyInt.of(decimal("7.00")), "tinyint", &hex("26 01 01 07"));
    let cents = hex(&format!("6a 11 05 02 11 01 2c01{}", "00".repeat(14)));
    assert_sent(&Decimal(5, 2).of(3), "decimal(5,2)", &cents);
    assert_sent(
        &Variant.of(7),
        "sql_variant",
        &hex("62 491f0000 06000000 38 00 07000000"),
    );
}

#[test]
fn an_xml_output_goes_as_xml_since_that_does_not_convert_to_text() {
    let server = Server::logged_in(|peer| {
        let argument = [name("@page"), hex("01 f1 00 ffffffffffffffff")].concat();
        assert!(peer.expect(RPC).body.ends_with(&argument));
        let start = [hex("ac 0000"), name("@page"), hex("01 00000000 0100 f1 00")].concat();
        peer.reply(&[start, chunked(&utf16("<a/>"), 8, false), end()]);
    });
    let reply = with_client(&server.config(), async |client| {
        let first = SqlType::Xml.null();
        let arguments = [Argument::output("page", &first)];
        client.call("p", &arguments).await?.collect().await
    });
    assert_eq!(reply.unwrap().output::<String>("page").unwrap(), "<a/>");
}

#[test]
fn times_are_rounded_as_sql_server_rounds_them() {
    use SqlType::*;
    let datetime =
        |time, bytes| assert_sent(&DateTime.of(at(1900, 1, 1, time)), "datetime", &hex(bytes));
    datetime((0, 0, 0, 3_000_000), "6f 08 08 00000000 01000000");
    datetime((23, 59, 59, 998_000_000), "6f 08 08 00000000 ff818b01");
    datetime((23, 59, 59, 999_000_000), "6f 08 08 01000000 00000000");
    let late = at(1, 1, 1, (23, 59, 59, 500_000_000));
    assert_sent(
        &DateTime2(0).of(late),
        "datetime2(0)",
        &hex("2a 00 06 000000 010000"),
    );
    assert_sent(&Time(0).of(late.time()), "time(0)", &hex("29 00 03 7f5101"));
}

#[test]
fn a_value_that_its_named_type_would_change_is_not_sent() {
    use SqlType::*;
    let last = at(9999, 12, 31, (23, 59, 59, 999_000_000));
    let cases: [(&dyn ToSql, &str); 13] = [
        (
            &Decimal(5, 2).of(decimal("1.005")),
            "1.005 does not fit decimal(5,2)",
        ),
        (&Decimal(5, 2).of(1000), "1000 does not fit"),
        (&Decimal(39, 0).null(), "there is no type decimal(39,0)"),
        (&SmallMoney.of(214_749), "does not fit smallmoney"),
        (&Bit.of(2), "2 does not fit bit"),
        (&Float.of(i64::MAX), "does not fit float"),
        (&Real.of(1e39), "does not fit real"),
        (&Int.of("7"), "text does not fit int"),
        (
            &VarChar(9).of("жук"),
            "a character that code page 1252 lacks",
        ),
        (
            &NVarChar(1).of("🦀"),
            "2 UTF-16 units does not fit nvarchar(1)",
        ),
        (&DateTime.of(last), "does not fit datetime"),
        (
            &DateTime.of(at(1752, 12, 31, (0, 0, 0, 0))),
            "does not fit datetime",
        ),
        (&Date.of(last), "does not fit date"),
    ];
    let server = Server::replying(Vec::new());
    with_client(&server.config(), async |client| {
        for (value, text) in cases {
            assert_fails(
                client.execute("", &[value]).await,
                ErrorKind::Conversion,
                text,
            );
        }
    });
}

#[test]
fn each_column_of_a_table_gets_a_type_that_holds_all_its_values() {
    let mut table = Table::new("[my]]schema] . Lines");
    table.push(&[&Value::Null, &1u8, &100]).unwrap();
    table.push(&[b"\x07", &70_000, &decimal("0.5")]).unwrap();
    assert_fails(
        table.push(&[b"", &i64::MAX, &"a"]),
        ErrorKind::Conversion,
        "row 3, column 2",
    );
    assert_fails(
        table.push(&[&1]),
        ErrorKind::Conversion,
        "row 3 has 1 values, not 3",
    );
    let column = |type_info| format!("00000000 0100 {type_info} 00");
    let columns = ["a5 401f", "26 04", "6a 11 0b 01"].map(column).concat();
    let zeros = "00".repeat(14);
    let rows =
        format!("01 ffff 04 01000000 11 01 e803{zeros} 01 0100 07 04 70110100 11 01 0500{zeros}");
    let bytes = [
        hex("f3 00"),
        name("my]schema"),
        name("Lines"),
        hex(&format!("0300 {columns} 00 {rows} 00")),
    ];
    assert_sent(&table, "[my]]schema].[Lines] READONLY", &bytes.concat());
}

#[test]
fn an_empty_table_is_sent_as_the_default() {
    let request = request_of(async |client| client.execute("", &[&Table::new("Lines")]).await);
    assert!(request.ends_with(&[hex("02 f3 00 00"), name("Lines"), hex("ffff 00 00")].concat()));
}
