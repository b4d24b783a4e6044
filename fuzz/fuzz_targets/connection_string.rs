//! Any text as a connection string, and as a quoted password within one.

#![no_main]

use unpolled::tds::Config;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(config) = Config::from_ado_string(text) {
        assert!(!config.host().is_empty());
        assert!(config.port().is_none() || config.instance().is_none());
    }
    let quoted = text.replace('\'', "''");
    let config =
        Config::from_ado_string(&format!("Server=db;Pwd='{quoted}';Database='{quoted}'")).unwrap();
    assert_eq!(
        (config.host(), config.database().unwrap_or("")),
        ("db", text)
    );
});
