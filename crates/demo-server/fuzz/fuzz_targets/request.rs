//! Packets, logins, calls and batches, through to their translation. Nothing may panic or hang.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unpolled_demo_server::fuzz::requests(bytes));
