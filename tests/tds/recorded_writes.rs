//! Given the values that tedious and python-tds were given, we send what they sent to Babelfish.

use std::{fs, sync::mpsc};

use serde_json::Value as Json;
use unpolled::tds::{
    Cell, Column, Date, DateTime, DateTimeOffset, Guid, Isolation, SqlType, Table, Time, ToSql,
    Value,
};

use crate::{script::*, tokens::*, *};

fn read(file: &str) -> String {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tds/recordings-writing");
    fs::read_to_string(format!("{directory}/{file}")).unwrap()
}

/// The bodies of the recorded client's messages of one kind.
fn recorded(name: &str, kind: u8) -> Vec<Vec<u8>> {
    let text = read(&format!("{name}.tds.txt"));
    let packets = text.lines().filter_map(|line| line.strip_prefix("C "));
    let packets: Vec<_> = packets.map(hex).filter(|it| it[0] == kind).collect();
    let body = |message: &[Vec<u8>]| message.iter().flat_map(|it| it[8..].to_vec()).collect();
    packets
        .split_inclusive(|it| it[1] & 1 == 1)
        .map(body)
        .collect()
}

/// Reads `2024-02-29 13:45:30.123-14:00`, or any part of it, with or without `T` and `Z`.
fn moment(text: &str) -> (DateTime, i16) {
    let text = match text.as_bytes()[2] {
        b':' => format!("1970-01-01 {text}"),
        _ => format!("{text:<11}"),
    };
    let (time, offset) =
        text[11..].split_at(text[11..].find(['+', '-', 'Z']).unwrap_or(text.len() - 11));
    let time = format!("{time}{}", &"00:00:00.000000000"[time.len()..]);
    let part = |text: &str| text.parse::<u8>().unwrap();
    let date = Date::new(
        text[..4].parse().unwrap(),
        part(&text[5..7]),
        part(&text[8..10]),
    );
    let time = Time::new(
        part(&time[..2]),
        part(&time[3..5]),
        part(&time[6..8]),
        time[9..].parse().unwrap(),
    );
    let hours = offset.get(..3).map_or(0, |hours| hours.parse().unwrap());
    (DateTime::new(date.unwrap(), time.unwrap()), 60 * hours)
}

fn value(given: &Json, column: &Column) -> Value {
    let Some(text) = given.as_str() else {
        return Value::Null;
    };
    match column.type_name() {
        "bit" | "tinyint" | "smallint" | "int" | "bigint" => Value::Int(text.parse().unwrap()),
        "real" | "float" => Value::Float(text.parse().unwrap()),
        "decimal" if text.contains('E') => Value::Float(text.parse().unwrap()),
        "decimal" | "money" | "smallmoney" => Value::Decimal(text.parse().unwrap()),
        "uniqueidentifier" => Value::Guid(Guid::from_bytes(hex(text).try_into().unwrap())),
        "varbinary" => Value::Binary(hex(&text[2..])),
        "time" => Value::Time(moment(text).0.time()),
        "date" | "datetime" | "smalldatetime" | "datetime2" => Value::DateTime(moment(text).0),
        "datetimeoffset" => {
            let (local, offset) = moment(text);
            Value::DateTimeOffset(DateTimeOffset::new(local, offset).unwrap())
        }
        _ => Value::Text(text.to_owned()),
    }
}

type Cells = Vec<Option<Vec<u8>>>;

/// A load's message is laid out as a reply is. This gives its columns, and each cell's bytes.
fn decode(message: &[u8]) -> (Vec<Column>, Vec<Cells>) {
    let server = Server::replying(vec![message.to_vec()]);
    let reply = run(unpolled::tds::execute_query(&server.config(), "")).unwrap();
    let cells = |row: &unpolled::tds::OwnedRow| {
        let bytes = |index| row.get::<Cell>(index).unwrap().bytes().map(Vec::from);
        (0..row.len()).map(bytes).collect()
    };
    (
        reply.result_sets()[0].columns().to_vec(),
        reply.rows().map(cells).collect(),
    )
}

#[test]
fn bulk_loads_hold_the_same_columns_and_the_same_bytes_for_each_value() {
    let mut checked = 0;
    for name in [
        "bulk_types_tedious",
        "bulk_exact_pytds",
        "bulk_max_tedious",
        "bulk_error_in_transaction_tedious",
    ] {
        let file: Json = serde_json::from_str(&read(&format!("{name}.expected.json"))).unwrap();
        let exchanges = file["exchanges"].as_array().unwrap().iter();
        let given = exchanges.filter_map(|exchange| exchange["rows_sent"].as_array());
        for (rows, theirs) in given.zip(recorded(name, ROWS)) {
            let expected = decode(&theirs);
            let (record, ours) = mpsc::channel();
            let server = Server::logged_in(move |peer| {
                for reply in [theirs, end()] {
                    peer.expect(BATCH);
                    peer.reply(&[reply]);
                }
                record.send(peer.expect(ROWS).body).unwrap();
                peer.reply(&[end()]);
            });
            with_client(&server.config(), async |client| {
                let names: Vec<_> = expected.0.iter().map(Column::name).collect();
                let mut load = client.bulk_load("t", &names).await?;
                for row in rows {
                    let cells = row.as_array().unwrap().iter().zip(&expected.0);
                    let values: Vec<_> =
                        cells.map(|(given, column)| value(given, column)).collect();
                    load.send(&Vec::from_iter(values.iter().map(|it| it as &dyn ToSql)))
                        .await?;
                    checked += values.len();
                }
                load.finish().await
            })
            .unwrap();
            assert_eq!(decode(&ours.recv().unwrap()), expected, "{name}");
        }
    }
    assert_eq!(checked, 129);
}

/// Compares the table that ends each request, after these changes to theirs, in hex.
fn assert_same_table(table: &Table, recording: &str, changes: &[(&str, &str)]) {
    let from_table = |body: &[u8]| -> String {
        let start = body.iter().position(|&byte| byte == 0xF3).unwrap();
        body[start..]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    };
    let ours = parameters::request_of(async |client| client.execute("", &[table]).await);
    let mut theirs = from_table(&recorded(recording, RPC)[0]);
    for (old, new) in changes {
        theirs = theirs.replace(&old.replace(' ', ""), &new.replace(' ', ""));
    }
    assert_eq!(from_table(&ours), theirs);
}

#[test]
fn a_table_differs_from_that_of_python_tds_only_in_naming_the_collation() {
    let mut table = Table::new("dbo.id_list");
    for (id, name) in [(1, Some("Zoë")), (2, None), (3, Some(""))] {
        table.push(&[&id, &SqlType::NVarCharMax.of(name)]).unwrap();
    }
    let changes = [("e7ffff 0000000000", "e7ffff 0904d00034")];
    assert_same_table(&table, "tvp_pytds", &changes);
}

#[test]
fn a_table_differs_from_that_of_tedious_only_in_its_flags_collations_and_width_of_decimals() {
    let mut table = Table::new("dbo.line_list");
    let (price, at) = (
        SqlType::Decimal(10, 2).of(19.99),
        moment("2024-02-29T13:45:30.123Z").0,
    );
    let (sku, name) = (
        SqlType::VarChar(20).of("café"),
        SqlType::NVarChar(20).of("Zoë 😀"),
    );
    table
        .push(&[&1, &sku, &name, &price, &SqlType::DateTime2(3).of(at)])
        .unwrap();
    table
        .push(&[&2, &Value::Null, &Value::Null, &Value::Null, &Value::Null])
        .unwrap();
    let changes = [
        ("0000 2604", "0100 2604"),
        ("0000 a71400 0000000000", "0100 a71400 0904d00034"),
        ("0000 e72800 0000000000", "0100 e72800 0904d00034"),
        ("0000 6a090a02", "0100 6a110a02"),
        ("0000 2a03", "0100 2a03"),
        ("09 01 cf07", "11 01 cf07 0000000000000000"),
    ];
    assert_same_table(&table, "tvp_tedious", &changes);
}

#[test]
fn a_level_and_a_savepoint_are_asked_for_as_tedious_asks_but_for_the_name() {
    let theirs = recorded("tm_savepoint_isolation_tedious", TRANSACTION);
    let renamed = |index: usize| {
        let (kind, flags) = (&theirs[index][22..24], &theirs[index][31..]);
        assert_eq!(theirs[index][24..31], [&[6][..], &utf16("sp1")].concat());
        [kind, &[18], &utf16("unpolled1"), flags].concat()
    };
    let expected = [
        theirs[4][22..].to_vec(),
        renamed(1),
        renamed(2),
        theirs[3][22..].to_vec(),
    ];
    let server = Server::logged_in(move |peer| {
        peer.expect(BATCH);
        peer.reply(&[numbers(&[2]), end()]);
        for (request, change) in expected.iter().zip([began(1), vec![], vec![], committed()]) {
            assert_eq!(peer.expect(TRANSACTION).after_headers(), request);
            peer.reply(&[change, end()]);
        }
    });
    with_client(&server.config(), async |client| {
        let mut transaction = client.transaction_with(Isolation::ReadUncommitted).await?;
        transaction.savepoint().await?.rollback().await?;
        transaction.commit().await
    })
    .unwrap();
}
