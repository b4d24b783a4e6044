//! The protocol against bytes that other implementations wrote, with no socket.

mod captures;
mod login;
mod properties;
mod recordings;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value as Json;

use super::{
    Event, Request, Session,
    replay::{self, MAX_ROW_SIZE},
};
use crate::tds::{Decimal, Message, Reply, Value};

/// A `.tds.txt` file, and what independent decoders read in it.
struct Conversation {
    name: String,
    /// Each with whether the client sent it.
    packets: Vec<(bool, Vec<u8>)>,
    expected: Json,
}

fn own_recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tds/recordings")
}

fn shared(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("UNPOLLED_SHARED").expect("UNPOLLED_SHARED is set")).join(path)
}

fn read_json(path: &Path) -> Json {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn conversations(directory: &Path) -> Vec<Conversation> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let Some(name) = path
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .strip_suffix(".tds.txt")
        else {
            continue;
        };
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().filter(|line| line.starts_with(['C', 'S']));
        found.push(Conversation {
            name: name.to_owned(),
            packets: lines
                .map(|line| (line.starts_with('C'), hex(&line[2..])))
                .collect(),
            expected: read_json(&directory.join(format!("{name}.expected.json"))),
        });
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    assert!(
        found.len() > 20,
        "{} lacks its conversations",
        directory.display()
    );
    found
}

fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text
        .chars()
        .filter_map(|c| Some(c.to_digit(16)? as u8))
        .collect();
    digits
        .chunks(2)
        .map(|pair| pair[0] << 4 | pair[1])
        .collect()
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn waiting_session() -> Session {
    let mut session = Session::new(MAX_ROW_SIZE);
    replay::send(&mut session, Request::batch(""));
    session
}

/// Reads a reply whole, cut in two at every byte, a byte at a time, and in tiny packets, and checks
/// each reading. A reply of many kilobytes is cut in two at a sample of places.
fn at_every_split(packets: &[&[u8]], check: impl Fn(&Reply, &mut Session)) {
    let run = |pieces: &mut dyn Iterator<Item = &[u8]>| {
        let mut session = waiting_session();
        check(&replay::read(&mut session, pieces).unwrap(), &mut session);
    };
    let wire = packets.concat();
    let stride = if wire.len() < 4096 {
        1
    } else {
        wire.len() / 40
    };
    for cut in (0..wire.len()).step_by(stride) {
        run(&mut [&wire[..cut], &wire[cut..]].into_iter());
    }
    run(&mut wire.chunks(1));
    let payload: Vec<u8> = packets
        .iter()
        .flat_map(|packet| &packet[8..])
        .copied()
        .collect();
    for size in [1, 2, 3, 7, 504] {
        run(&mut replay::packets(&payload, size).chunks(11));
    }
}

/// The count of each DONE token that has one.
fn row_counts(packets: &[&[u8]]) -> Vec<Json> {
    let mut counts = Vec::new();
    let collect = |session: &mut Session| loop {
        match session.next_event()? {
            Some(Event::Done(done)) => counts.extend(done.count().map(Json::from)),
            Some(Event::End) => return Ok(Some(())),
            Some(_) => {}
            None => return Ok(None),
        }
    };
    replay::feed(&mut waiting_session(), packets.iter().copied(), collect).unwrap();
    counts
}

fn assert_result_sets(name: &str, reply: &Reply, expected: &Json) {
    assert_eq!(reply.result_sets().len(), list(expected).len(), "{name}");
    for (set, expected) in reply.result_sets().iter().zip(list(expected)) {
        assert_eq!(
            set.columns().len(),
            list(&expected["columns"]).len(),
            "{name}"
        );
        for (column, expected) in set.columns().iter().zip(list(&expected["columns"])) {
            assert_eq!(expected["name"], column.name(), "{name}");
            assert_eq!(
                *expected.get("type").unwrap_or(&expected["sql_type"]),
                column.sql_type(),
                "{name}"
            );
            assert_eq!(expected["nullable"], column.is_nullable(), "{name}");
        }
        assert_eq!(set.rows().len(), list(&expected["rows"]).len(), "{name}");
        for (row, expected) in set.rows().iter().zip(list(&expected["rows"])) {
            for (index, expected) in list(expected).iter().enumerate() {
                let is_variant = row.columns()[index].type_name() == "sql_variant";
                assert_value(
                    name,
                    &row.get(index).unwrap(),
                    expected,
                    !is_variant && !name.contains('-'),
                );
            }
        }
    }
}

/// Where the other decoders do not keep a value's scale, `exact_scale` is false.
fn assert_value(name: &str, value: &Value, expected: &Json, exact_scale: bool) {
    let Some(text) = expected.as_str() else {
        return assert_eq!(*value, Value::Null, "{name}");
    };
    match value {
        Value::Null => panic!("{name}: NULL in place of {text}"),
        Value::Real(real) => assert_eq!(*real, text.parse::<f32>().unwrap(), "{name}"),
        Value::Float(float) => assert_eq!(*float, text.parse::<f64>().unwrap(), "{name}"),
        Value::Decimal(decimal) if !exact_scale => {
            assert_eq!(*decimal, text.parse::<Decimal>().unwrap(), "{name}")
        }
        Value::Time(_) | Value::DateTime(_) | Value::DateTimeOffset(_) if !exact_scale => {
            assert_eq!(
                without_padding(&value.to_string()),
                without_padding(text),
                "{name}"
            );
        }
        _ => assert_eq!(value.to_string(), text, "{name}"),
    }
}

/// Drops the zeros that end a time's fraction, and the space before its offset.
fn without_padding(time: &str) -> String {
    let Some((seconds, rest)) = time.split_once('.') else {
        return time.to_owned();
    };
    let (fraction, offset) = rest.split_at(rest.find([' ', '+', '-']).unwrap_or(rest.len()));
    let fraction = fraction.trim_end_matches('0');
    format!(
        "{seconds}{}{fraction}{}",
        if fraction.is_empty() { "" } else { "." },
        offset.trim()
    )
}

fn assert_messages(name: &str, messages: &[Message], expected: &Json) {
    let as_json = |message: &Message| {
        serde_json::json!({
            "number": message.number, "class": message.class, "state": message.state,
            "message": message.message, "server": message.server,
            "procedure": message.procedure, "line": message.line,
        })
    };
    assert_eq!(
        messages.iter().map(as_json).collect::<Vec<_>>(),
        list(expected),
        "{name}"
    );
}

/// What both kinds of file record in the same form.
fn assert_reply(name: &str, reply: &Reply, session: &Session, expected: &Json) {
    assert_result_sets(name, reply, &expected["result_sets"]);
    assert_messages(name, reply.messages(), &expected["infos"]);
    assert_messages(name, &session.summary().errors, &expected["errors"]);
    let outputs = list(
        expected
            .get("output_params")
            .unwrap_or(&expected["return_values"]),
    );
    assert_eq!(session.summary().outputs.len(), outputs.len(), "{name}");
    for (output, expected) in session.summary().outputs.iter().zip(outputs) {
        assert_eq!(expected["name"], output.columns()[0].name(), "{name}");
        assert_value(name, &output.get(0).unwrap(), &expected["value"], false);
    }
    let statuses = list(
        expected
            .get("return_statuses")
            .unwrap_or(&expected["return_status"]),
    );
    assert_eq!(
        session.summary().return_status.map(i64::from),
        statuses.last().and_then(Json::as_i64),
        "{name}"
    );
}
