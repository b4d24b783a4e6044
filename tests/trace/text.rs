//! Users' text stays text, and saving says what is wrong.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use unpolled::trace::{self, Trace};

use crate::{patient, recording};

/// Markup, and what a terminal obeys.
const UNRULY: &str = "</script><img src=x>\u{1b}[2J\u{9b}\u{202e}\r\n\0|é|";

/// A trace and a dump with that text wherever a user can put any.
pub fn unruly() -> (Trace, String) {
    let runtime = recording(0, patient());
    runtime.spawn(async {
        trace::name(UNRULY);
        trace::note(UNRULY);
        trace::state(UNRULY, &[UNRULY, "Resolved"], 0);
        std::future::pending::<()>().await;
    });
    let named = thread::Builder::new().name(UNRULY.replace('\0', ""));
    let run = move || {
        runtime.tick(Duration::MAX);
        (
            runtime.trace().unwrap(),
            runtime.dump().unwrap().to_string(),
        )
    };
    named.spawn(run).unwrap().join().unwrap()
}

#[test]
fn nothing_that_a_terminal_obeys_reaches_the_story_or_a_dump() {
    let (trace, dump) = unruly();
    let story = trace.to_string();
    assert_eq!(story.lines().count(), 1 + trace.event_count());
    for text in [story, dump] {
        assert!(text.contains("</script><img src=x>\u{fffd}[2J"), "{text}");
        let is_obeyed = |c: char| c.is_control() && c != '\n' || c == '\u{202e}';
        assert!(!text.contains(is_obeyed), "{text:?}");
    }
}

#[test]
fn no_text_can_open_or_close_an_element_of_the_page() {
    let mut page = Vec::new();
    unruly().0.write_html(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert!(page.contains(r"\u003c/script>\u003cimg src=x>") && !page.contains("<img"));
    assert_eq!(page.matches("</script>").count(), 2);
}

#[test]
fn long_text_is_cut_and_the_first_name_stays() {
    let ((), trace) = trace::record(async {
        trace::name(" ");
        trace::name("é".repeat(1000));
        trace::name("second");
        trace::note("日".repeat(100_000));
    });
    let line = format!("  {}…    // {}…\n", "é".repeat(39), "日".repeat(199));
    assert!(trace.to_string().contains(&line), "{trace}");
}

#[test]
fn the_extension_picks_the_format() {
    let ((), trace) = trace::record(async {});
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for (name, start) in [
        ("saved.HTML", "<!doctype"),
        ("saved.json", "{"),
        ("saved.txt", "ms"),
    ] {
        trace.save(folder.join(name)).unwrap();
        let saved = fs::read_to_string(folder.join(name)).unwrap();
        assert!(saved.trim_start().starts_with(start), "{name}");
    }
    let refused = trace.save(folder.join("saved.png")).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::InvalidInput);
    assert!(!folder.join("saved.png").exists());
}

#[test]
fn a_writer_that_fails_is_reported() {
    let ((), trace) = trace::record(async {});
    let full = || io::Cursor::new([0; 10]);
    assert!(trace.write_html(full()).is_err() && trace.write_json(full()).is_err());
}
