//! Every type is read exactly, and a bad cell spoils only itself.

use unpolled::tds::{Cell, Date, Decimal, ErrorKind, OwnedRow, Value};

use crate::{script::*, tokens::*, *};

pub fn rows_of(tokens: &[Vec<u8>]) -> Vec<OwnedRow> {
    let server = Server::replying(vec![[tokens.concat(), end()].concat()]);
    let reply = with_client(&server.config(), async |client| {
        client.query("", &[]).await?.collect().await
    });
    reply.unwrap().rows().cloned().collect()
}

/// A row with the value in column 1, between two `int`s that are checked here.
pub fn row_with(type_info: &str, value: &[u8]) -> OwnedRow {
    let row = rows_of(&[
        columns(&[INT, type_info, INT]),
        int_row(1),
        value.to_vec(),
        hex("04 02000000"),
    ])
    .remove(0);
    assert_eq!(
        (row.get::<i32>(0).unwrap(), row.get::<i32>("C2").unwrap()),
        (1, 2)
    );
    row
}

#[track_caller]
fn assert_shows(cases: &[(&str, &str, &str)]) {
    for (type_info, value, text) in cases {
        assert_eq!(
            row_with(type_info, &hex(value))
                .get::<Value>(1)
                .unwrap()
                .to_string(),
            *text,
            "{type_info}"
        );
    }
}

#[test]
fn decimals_keep_all_38_digits_their_sign_and_their_scale() {
    let nines = "11 01 ffffffff3f228a097ac4865aa84c3b4b";
    assert_shows(&[
        ("6a 11 26 00", nines, &"9".repeat(38)),
        ("6c 11 26 26", nines, &format!("0.{}", "9".repeat(38))),
        ("6a 05 02 01", "05 00 05000000", "-0.5"),
        ("6a 11 26 03", "05 01 dc050000", "1.500"),
    ]);
    assert_fails(
        row_with("6a 11 26 00", &hex(nines)).get::<i64>(1),
        ErrorKind::Conversion,
        "does not fit i64",
    );
    assert_eq!(
        row_with("6c 11 26 00", &hex("05 01 2a000000"))
            .get::<i32>(1)
            .unwrap(),
        42
    );
}

#[test]
fn decimals_parse_and_compare_by_value() {
    let parse = |text: &str| text.parse::<Decimal>();
    assert_eq!(parse("1.50").unwrap(), parse("+1.5").unwrap());
    assert!(
        parse("-1.5").unwrap() < parse("-1.25").unwrap()
            && parse("-.1").unwrap() < parse("0").unwrap()
    );
    for bad in ["", ".", "-", ".-5", "1.2.3", "1e3", &"1".repeat(39)] {
        assert_fails(parse(bad), ErrorKind::Conversion, "38 digits");
    }
}

#[test]
fn money_is_exact_whether_nullable_or_not() {
    assert_shows(&[
        ("3c", "ffffff7f ffffffff", "922337203685477.5807"),
        ("6e 08", "08 ffffff7f ffffffff", "922337203685477.5807"),
        ("3c", "ffffffff ffffffff", "-0.0001"),
        ("6e 04", "04 ffffffff", "-0.0001"),
        ("7a", "10270000", "1.0000"),
    ]);
}

#[test]
fn datetimes_before_1900_and_at_the_limits_are_right() {
    assert_shows(&[
        ("3d", "462effff 00000000", "1753-01-01 00:00:00.000"),
        ("6f 08", "08 feffffff 01000000", "1899-12-30 00:00:00.003"),
        ("3d", "7f242d00 ff818b01", "9999-12-31 23:59:59.997"),
        ("3a", "ffff 9f05", "2079-06-06 23:59:00"),
    ]);
}

#[test]
fn floats_show_their_shortest_exact_form() {
    assert_shows(&[
        ("3b", "cdcccc3d", "0.1"),
        ("3e", "ffffffffffffef7f", "1.7976931348623157E308"),
    ]);
}

#[test]
fn small_integers_read_as_one_type_in_plain_and_null_bitmap_rows() {
    let rows = rows_of(&[
        columns(&["26 01", "26 02"]),
        hex("d1 01ff 00"),
        hex("d2 01 02 0080"),
        hex("d2 03"),
    ]);
    let read = |row: &OwnedRow| {
        (
            row.get::<Option<u8>>(0).unwrap(),
            row.get::<Option<i16>>(1).unwrap(),
        )
    };
    assert_eq!(
        rows.iter().map(read).collect::<Vec<_>>(),
        [(Some(255), None), (None, Some(-32768)), (None, None)]
    );
    assert_eq!(rows[0].get::<i64>(0).unwrap(), 255);
    assert_fails(
        rows[0].get::<i8>(0),
        ErrorKind::Conversion,
        "255 does not fit i8",
    );
    assert_fails(
        rows[0].get::<i16>(1),
        ErrorKind::Conversion,
        "column \"c1\": the value is NULL",
    );
    assert_fails(
        rows[0].get::<String>(0),
        ErrorKind::Conversion,
        "tinyint cannot be read as",
    );
    assert_fails(rows[0].get::<u8>(2), ErrorKind::Conversion, "no column 2");
    assert_fails(
        rows[0].get::<u8>("id"),
        ErrorKind::Conversion,
        "no column \"id\" among [\"c0\", \"c1\"]",
    );
}

#[test]
fn text_is_read_in_the_code_page_of_its_collation() {
    assert_shows(&[
        ("a7 0a00 0904d00034", "0100 e9", "é"),
        ("a7 0a00 0904d0002a", "0200 829b", "éø"),
        ("a7 0a00 0904d00020", "0200 829b", "é¢"),
        ("a7 0a00 0904d02400", "0200 c3a9", "é"),
        ("a7 0a00 1104d00000", "0200 93fa", "日"),
        ("a7 0a00 0408d00000", "0200 d6d0", "中"),
        ("a7 0a00 0404d00000", "0200 a4a4", "中"),
        ("a7 0a00 1204d00000", "0200 c7d1", "한"),
        ("a7 0a00 1a0cd00000", "0100 c6", "Ж"),
        ("a7 0a00 1a08d00000", "0100 c6", "Ć"),
        // What looks like a byte-order mark is data.
        ("a7 0a00 0904d00034", "0200 fffe", "ÿþ"),
        ("e7 0a00 0904d00034", "0400 fffe 4100", "\u{FEFF}A"),
    ]);
}

#[test]
fn text_that_cannot_be_decoded_is_an_error_with_its_bytes_at_hand() {
    for (type_info, cause) in [
        ("a7 0a00 0904d000fe", "unknown"),
        ("a7 0a00 0904d02400", "65001"),
        ("e7 0a00 0904d00034", "UTF-16"),
    ] {
        let row = row_with(type_info, &hex("0200 00d8"));
        assert_fails(row.get::<String>(1), ErrorKind::Conversion, cause);
        assert_eq!(row.get::<&[u8]>(1).unwrap(), [0, 0xD8]);
    }
}

#[test]
fn an_impossible_value_spoils_only_its_cell() {
    for (type_info, value) in [
        ("28", "03 ffffff"),
        ("29 07", "05 ffffffffff"),
        ("3d", "00000080 00000000"),
        ("2b 00", "08 000000 000000 ffff"),
        ("26 04", "03 010203"),
        ("6a 11 26 00", "11 01 ffffffffffffffffffffffffffffffff"),
    ] {
        let row = row_with(type_info, &hex(value));
        assert_fails(
            row.get::<Value>(1),
            ErrorKind::Conversion,
            "no value of this type",
        );
        assert!(hex(value).ends_with(row.get::<Cell>(1).unwrap().bytes().unwrap()));
    }
}

#[test]
fn a_geography_is_bytes_with_the_name_of_its_type() {
    let names = [
        name("db"),
        name("sys"),
        name("geography"),
        long_name("Microsoft.SqlServer.Types"),
    ]
    .concat();
    let type_info: String = names.iter().fold("f0 ffff".to_owned(), |text, byte| {
        text + &format!("{byte:02x}")
    });
    let row = row_with(&type_info, &chunked(&[0xE6, 0x10, 0], 2, true));
    assert_eq!(row.columns()[1].type_name(), "geography");
    assert_eq!(row.get::<Value>(1).unwrap().to_string(), "0xE61000");
}

#[test]
fn a_variant_reads_as_the_type_that_it_holds() {
    let variant = |value: &str| row_with("62 491f0000", &hex(value));
    assert_eq!(
        variant("06000000 38 00 2a000000").get::<i32>(1).unwrap(),
        42
    );
    assert_eq!(
        variant("0a000000 a7 07 0904d00034 0a00 e9")
            .get::<String>(1)
            .unwrap(),
        "é"
    );
    assert_eq!(
        variant("05000000 28 00 000000").get::<Date>(1).ok(),
        Date::new(1, 1, 1)
    );
    assert_eq!(variant("00000000").get::<Value>(1).unwrap(), Value::Null);
    assert_fails(
        variant("03000000 62 00 00").get::<Value>(1),
        ErrorKind::Conversion,
        "",
    );
}

#[test]
fn text_ntext_image_and_xml_are_read() {
    let (table, pointer) = ("02 0100 6400 0100 7400", format!("10 {}", "ab".repeat(24)));
    assert_shows(&[
        (
            &format!("23 ffffff7f {LATIN1} {table}"),
            &format!("{pointer} 01000000 e9"),
            "é",
        ),
        (
            &format!("63 feffff7f {LATIN1} {table}"),
            &format!("{pointer} 02000000 e900"),
            "é",
        ),
        (
            &format!("63 feffff7f {LATIN1} {table}"),
            &format!("{pointer} 00000000"),
            "",
        ),
        (
            &format!("22 ffffff7f {table}"),
            &format!("{pointer} 02000000 0aff"),
            "0x0AFF",
        ),
        (&format!("22 ffffff7f {table}"), "00", "NULL"),
        (
            "f1 01 01 6400 01 6f00 0100 6300",
            "feffffffffffffff 02000000 7800 00000000",
            "x",
        ),
    ]);
}

#[test]
fn max_values_are_joined_from_their_chunks() {
    for length in [0, 8000, 8001, 1 << 20] {
        let bytes: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
        for known_length in [true, false] {
            let row = row_with(VARBINARY_MAX, &chunked(&bytes, 4001, known_length));
            assert!(row.get::<&[u8]>(1).unwrap() == bytes);
        }
    }
    assert_shows(&[(VARBINARY_MAX, "ffffffffffffffff", "NULL")]);
    let split_characters = row_with(
        &format!("e7 ffff {LATIN1}"),
        &chunked(&utf16("a🦀é"), 3, true),
    );
    assert_eq!(split_characters.get::<String>(1).unwrap(), "a🦀é");
}

/// A parser that started again at each read would take minutes here.
#[test]
fn a_huge_value_in_tiny_chunks_is_not_parsed_over_and_over() {
    let server = Server::logged_in(|peer| {
        peer.expect(BATCH);
        peer.reply(&[
            columns(&[VARBINARY_MAX]),
            vec![0xD1],
            chunked(&vec![7; 40 << 20], 32, false),
            end(),
        ]);
    });
    with_client(&server.config(), async |client| {
        let mut rows = client.query("", &[]).await.unwrap();
        assert!(
            rows.next_row()
                .await
                .unwrap()
                .unwrap()
                .get::<&[u8]>(0)
                .unwrap()
                == vec![7; 40 << 20]
        );
    });
}
