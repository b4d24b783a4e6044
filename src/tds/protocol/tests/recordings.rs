//! Whole conversations between python-tds and Babelfish.

use super::*;
use crate::tds::protocol::TransactionCommand;

/// A request, and all that the server sent before the next.
#[derive(Default)]
pub(super) struct Exchange<'a> {
    request: Vec<&'a [u8]>,
    pub reply: Vec<&'a [u8]>,
}

/// Leaves out PRELOGIN, and takes ATTENTION for part of the request before it.
pub(super) fn exchanges(conversation: &Conversation) -> Vec<Exchange<'_>> {
    let mut exchanges: Vec<Exchange<'_>> = Vec::new();
    for (from_client, packet) in &conversation.packets[2..] {
        let is_request = *from_client && packet[0] != 0x06;
        if is_request && exchanges.last().is_none_or(|last| !last.reply.is_empty()) {
            exchanges.push(Exchange::default());
        }
        let last = exchanges.last_mut().unwrap();
        if is_request {
            last.request.push(packet);
        } else if !from_client {
            last.reply.push(packet);
        }
    }
    exchanges
}

fn check_replies(directory: &Path) {
    for conversation in conversations(directory) {
        let (name, expected) = (
            &conversation.name,
            list(&conversation.expected["exchanges"]),
        );
        let exchanges = exchanges(&conversation);
        assert_eq!(exchanges.len(), expected.len(), "{name}");
        for (exchange, expected) in exchanges.iter().zip(expected) {
            let first_message = exchange
                .reply
                .split_inclusive(|packet| packet[1] & 1 == 1)
                .next();
            assert_eq!(
                row_counts(first_message.unwrap()),
                list(&expected["row_counts"]),
                "{name}"
            );
            at_every_split(first_message.unwrap(), |reply, session| {
                assert_reply(name, reply, session, expected);
                assert_eq!(
                    session.take_welcome().is_logged_in,
                    expected["kind"] == "login" && expected["ok"] == true
                );
            });
        }
    }
}

#[test]
fn replies_decode_wherever_the_bytes_are_split() {
    check_replies(&own_recordings());
}

#[test]
#[ignore = "needs UNPOLLED_SHARED"]
fn large_replies_decode_wherever_the_bytes_are_split() {
    check_replies(&shared("tds/recordings"));
}

#[test]
fn a_cancel_reads_past_a_complete_reply_to_the_acknowledgement() {
    let recordings = conversations(&own_recordings());
    let recording = recordings
        .iter()
        .find(|each| each.name == "attention")
        .unwrap();
    let [_, cancelled, next] = &exchanges(recording)[..] else {
        panic!("three exchanges")
    };
    let wire = cancelled.reply.concat();
    for cut in 0..wire.len() {
        assert!(replay::cancel(&mut waiting_session(), [&wire[..cut]].into_iter()).is_err());
        let mut session = waiting_session();
        replay::cancel(&mut session, [&wire[..cut], &wire[cut..]].into_iter()).unwrap();
        replay::send(&mut session, Request::batch(""));
        let reply = replay::read(&mut session, next.reply.iter().copied()).unwrap();
        assert_eq!(
            reply
                .rows()
                .next()
                .unwrap()
                .get::<i32>("still_alive")
                .unwrap(),
            1
        );
    }
}

#[test]
fn batches_and_transactions_are_sent_as_another_driver_sends_them() {
    let recordings = conversations(&own_recordings());
    let recording = recordings
        .iter()
        .find(|each| each.name == "transaction_manager")
        .unwrap();
    let mut session = Session::new(MAX_ROW_SIZE);
    for (exchange, expected) in exchanges(recording)
        .iter()
        .zip(list(&recording.expected["exchanges"]))
        .skip(1)
    {
        let request = match expected["request"].as_str() {
            Some("begin") => Request::transaction(TransactionCommand::Begin(None)),
            Some("commit") => Request::transaction(TransactionCommand::Commit),
            Some(_) => Request::transaction(TransactionCommand::Rollback),
            None => Request::batch(expected["sql"].as_str().unwrap()),
        };
        let mut sent = replay::send(&mut session, request);
        sent[6] = exchange.request[0][6]; // The packet's number, which servers ignore.
        assert_eq!(sent, exchange.request.concat());
        replay::read(&mut session, exchange.reply.iter().copied()).unwrap();
    }
}
