//! `query -i`, and standard input.

use crate::{Serve, file, run};

const SCRIPT: &str = "\
USE [AdventureWorks]
GO
/****** Object: a table ******/
SET ANSI_NULLS ON
go
CREATE TABLE #t (name nvarchar(9))
GO
INSERT #t VALUES (N'Zoë') -- twice
GO 2
SELECT name FROM #t
GO
";

#[test]
fn a_script_gives_the_same_rows_however_it_was_saved() {
    let server = Serve::start(&[]);
    let windows = format!("\u{FEFF}{}", SCRIPT.replace('\n', "\r\n"));
    for bytes in [
        SCRIPT.as_bytes().to_vec(),
        windows.as_bytes().to_vec(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        let path = file(&server.folder, "script.sql", bytes);
        assert_eq!(server.csv(&["-i", &path]).done(), "name\nZoë\nZoë\n");
    }
}

#[test]
fn a_script_can_come_from_standard_input_and_runs_before_the_arguments() {
    let server = Serve::start(&[]);
    let path = file(&server.folder, "script.sql", SCRIPT);
    for (arguments, more) in [
        (&[][..], ""),
        (&["SELECT COUNT(*) n FROM #t", "-i", "-"], "\nn\n2\n"),
    ] {
        let input = std::fs::File::open(&path).unwrap();
        let ran = run(server
            .query(&["--format", "csv"])
            .args(arguments)
            .stdin(input));
        assert_eq!(ran.done(), format!("name\nZoë\nZoë\n{more}"));
    }
}

#[test]
fn an_error_names_its_line_in_the_script() {
    let server = Serve::start(&[]);
    let path = file(
        &server.folder,
        "bad.sql",
        "PRINT 1\r\nGO\r\n\r\nSELECT nothing\r\nGO\r\nSELECT 2 a",
    );
    let ran = server.csv(&["-i", &path]);
    ran.failed(1, "bad.sql:4: Invalid column name 'nothing'");
    assert_eq!(ran.out, "a\n2\n");
}

#[test]
fn a_script_in_another_encoding_is_refused_before_any_of_it_runs() {
    let server = Serve::start(&[]);
    let path = file(&server.folder, "ansi.sql", b"SELECT 1\nGO\nSELECT 'Zo\xEB'");
    let ran = server.csv(&["-i", &path]);
    ran.failed(2, "ansi.sql: line 3 is not UTF-8");
    assert_eq!(ran.out, "");
}
