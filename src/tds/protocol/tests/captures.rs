//! Captures of real SQL Servers, and the specification's examples. They are not ours to copy.

use super::*;
use crate::tds::{
    Encrypt, ErrorKind,
    protocol::{
        Column, decode,
        prelogin::{self, Protection},
        reader::Reader,
    },
};

#[test]
#[ignore = "needs UNPOLLED_SHARED"]
fn replies_of_sql_server_decode_wherever_the_bytes_are_split() {
    let mut checked = 0;
    for Conversation {
        name,
        packets,
        expected,
    } in conversations(&shared("tds/public"))
    {
        for message in list(&expected["messages"])
            .iter()
            .filter(|message| message["from"] == "server")
        {
            let indices = list(&message["packets"])
                .iter()
                .map(|index| index.as_u64().unwrap());
            let packets: Vec<&[u8]> = indices
                .map(|index| &packets[index as usize].1[..])
                .collect();
            if message["type"] == "prelogin_response" {
                let agreed = prelogin::agree(&packets[0][8..], Encrypt::Optional, true);
                let has_handshake = name.starts_with("pcap");
                let seen = if has_handshake {
                    Protection::LoginOnly
                } else {
                    Protection::Nothing
                };
                assert_eq!(agreed.unwrap(), seen, "{name}");
            } else if message["tokens"][0] == "FEDAUTHINFO" {
                let error = replay::read(&mut waiting_session(), packets.into_iter()).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Protocol);
                assert!(error.to_string().contains("not asked for"), "{error}");
            } else if message["type"] == "response" {
                at_every_split(&packets, |reply, session| {
                    assert_reply(&name, reply, session, message);
                    assert_eq!(
                        session.take_welcome().is_logged_in,
                        message.get("loginack").is_some(),
                        "{name}"
                    );
                });
                let counts = list(&message["done"])
                    .iter()
                    .map(|done| done["row_count"].clone());
                let counts: Vec<_> = counts.filter(Json::is_number).collect();
                assert_eq!(row_counts(&packets), counts, "{name}");
                checked += 1;
            }
        }
    }
    assert!(checked > 30);
}

#[test]
#[ignore = "needs UNPOLLED_SHARED"]
fn single_values_from_other_drivers_decode() {
    let file = read_json(&shared("tds/public/values.json"));
    assert!(list(&file["values"]).len() > 10);
    for case in list(&file["values"]) {
        let [name, type_info, bytes] =
            ["sql_type", "type_info_hex", "value_hex"].map(|key| case[key].as_str().unwrap());
        let metadata = hex(&format!("00000000 0100 {type_info} 00"));
        let column = Column::parse(&mut Reader::new(&metadata, 0)).unwrap();
        assert_value(
            name,
            &decode::value(column.kind(), &hex(bytes)).unwrap(),
            &case["value"],
            false,
        );
    }
}
