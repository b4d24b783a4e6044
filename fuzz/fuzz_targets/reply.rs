//! Any bytes from a server: as packets, as tokens, and as a reply that is being cancelled.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unpolled::tds::fuzz(bytes));
