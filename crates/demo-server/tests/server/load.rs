//! Tables from CSV files.

use std::io::{self, ErrorKind};

use unpolled_demo_server::Server;

use crate::Session;

const CLEAN: &str = "\
AddressID,AddressLine1,AddressLine2,City,StateProvinceID,PostalCode,ModifiedDate
1,\"5, rue \"\"Haute\"\"\",,Orléans,127,04500,2009-01-07 13:45:00.997
7,\"Two
lines\",Unit 2,Oslo,3,0150,2024-02-29
";

fn load(table: &str, bytes: impl AsRef<[u8]>) -> io::Result<Server> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("rows.csv");
    std::fs::write(&file, bytes)?;
    Server::builder().load(table, file).start()
}

#[test]
fn a_file_replaces_its_table_however_it_was_saved() {
    let utf16 = format!("\u{FEFF}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        CLEAN.to_owned(),
        format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")),
        format!("Addresses\n\n{CLEAN}\n,,,,,,\n"),
        CLEAN.replace(',', ";").replace("5; ", "5, "),
        CLEAN
            .replace(",,", ",NULL,")
            .replace("AddressID", "addressid"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let server = load("Person.Address", bytes).unwrap();
        assert_eq!(
            Session::open(&server).ask("SELECT * FROM Person.Address"),
            "1|5, rue \"Haute\"|NULL|Orléans|127|04500|2009-01-07 13:45:00.997; \
             7|Two\nlines|Unit 2|Oslo|3|0150|2024-02-29 00:00:00.000"
        );
    }
}

#[test]
fn other_columns_and_spaces_after_separators_are_passed_over() {
    let text = "rowguid, City, AddressID, AddressLine1, AddressLine2, StateProvinceID, PostalCode, ModifiedDate
                x, Oslo, 1, a b, , 3, 0150, 2024-02-29";
    let server = load("Person.Address", text).unwrap();
    assert_eq!(
        Session::open(&server).ask("SELECT * FROM Person.Address"),
        "1|a b|NULL|Oslo|3|0150|2024-02-29 00:00:00.000"
    );
    let error = load("Person.Address", text.replace("Oslo", "\"Oslo\"")).unwrap_err();
    assert!(error.to_string().contains("line 2: a space stands before"));
}

#[test]
fn new_rows_are_numbered_after_the_loaded_ones() {
    let server = load("[person].[address]", CLEAN).unwrap();
    let sql = "INSERT Person.Address (AddressLine1, City, StateProvinceID, PostalCode) VALUES ('a', 'b', 1, 'c')
               SELECT SCOPE_IDENTITY(), COUNT(*) FROM Person.Person";
    assert_eq!(Session::open(&server).ask(sql), "8|19972");
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let long = format!("8,a,,{},1,c,2024-01-01", "x".repeat(31));
    for (line, cause) in [
        (&b"x,a,,b,1,c,2024-01-01"[..], "AddressID is 'x'"),
        (b"3000000000,a,,b,1,c,2024-01-01", "fits an int"),
        (b"7,a,,b,1,c,2024-01-01", "AddressID 7 is there twice"),
        (b"8,a,,,1,c,2024-01-01", "City is empty"),
        (b"8,a,,b,1,c,01/02/2024", "the year first"),
        (b"8,a,,b,1,c,2023-02-29", "ModifiedDate is '2023-02-29'"),
        (b"8,a,,b,1,c", "7 fields, and this line 6"),
        (b"8,a,,b,1,c,2024-01-01,more", "7 fields, and this line 8"),
        (
            b"8,\"open,,b,1,c,2024-01-01\n9,a,,b,1,c,2024-01-01",
            "7 fields, and this line 2",
        ),
        (b"8,a,,Orl\xE9ans,1,c,2024-01-01", "not UTF-8"),
        (long.as_bytes(), "nvarchar(30), and this has 31"),
    ] {
        let error = load("Person.Address", [CLEAN.as_bytes(), b"\n", line].concat()).unwrap_err();
        let text = error.to_string();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(
            text.contains("rows.csv: line 6") && text.contains(cause),
            "{text}"
        );
    }
}

#[test]
fn a_wrong_table_or_header_is_named() {
    for (table, text, cause) in [
        ("Sales.Store", CLEAN, "the tables are Person.Person and"),
        ("Person.Person", CLEAN, "such as BusinessEntityID"),
        ("Person.Address", "", "no line is a header"),
        (
            "Person.Address",
            &CLEAN.replace("City", "Town"),
            "lacks the column City",
        ),
        (
            "Person.Address",
            &CLEAN.replace("Date\n", "Date,city\n"),
            "has City twice",
        ),
    ] {
        let error = load(table, text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
