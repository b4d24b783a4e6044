//! What the server cannot do gets an error, and nothing of the host is in reach.

use crate::{UNSUPPORTED, start};

#[test]
fn missing_features_are_refused_by_name() {
    let (_server, mut session) = start();
    for (sql, feature) in [
        ("EXEC sp_who", "EXEC"),
        ("ALTER TABLE Person.Person ADD x int", "ALTER"),
        ("CREATE VIEW v AS SELECT 1 a", "CREATE VIEW"),
        ("CREATE INDEX i ON Person.Person (LastName)", "INDEX"),
        ("CREATE TABLE t (a int CHECK (a > 0))", "CHECK"),
        ("CREATE TABLE t (a int REFERENCES u (a))", "REFERENCES"),
        ("DECLARE @t TABLE (a int)", "table variables"),
        ("BEGIN TRY SELECT 1 END TRY BEGIN CATCH END CATCH", "TRY"),
        ("SAVE TRAN here", "SAVE"),
        ("SET DATEFORMAT dmy", "DATEFORMAT"),
        ("SET ROWCOUNT 1", "ROWCOUNT"),
        ("SET ANSI_NULLS OFF", "ANSI_NULLS"),
        ("SELECT * FROM sys.tables", "system views"),
        ("SELECT @@LANGUAGE", "@@LANGUAGE"),
        ("SELECT SYSTEM_USER", "SYSTEM_USER"),
        ("SELECT COUNT()", "COUNT"),
        ("SELECT SOUNDEX('a')", "SOUNDEX"),
        ("SELECT TRY_CAST('a' AS int)", "TRY_CAST"),
        ("SELECT CAST('<a/>' AS xml)", "xml"),
        ("SELECT 6 & 3", "bitwise"),
        ("SELECT GETDATE() + 1", "datetime + int"),
        ("SELECT 'a' COLLATE Latin1_General_BIN", "COLLATE"),
        ("SELECT 1 a FOR JSON PATH", "FOR"),
        ("SELECT 1 OPTION (RECOMPILE)", "OPTION"),
        ("SELECT 1 a INTO #t", "SELECT INTO"),
        ("SELECT TOP 1 PERCENT * FROM Person.Person", "PERCENT"),
        ("SELECT * FROM Person.Person WITH (UPDLOCK)", "hints"),
        (
            "SELECT COUNT(*) OVER (ORDER BY Title ROWS 1 PRECEDING) FROM Person.Person",
            "ROWS",
        ),
        (
            "SELECT STRING_AGG(Title, ',') FROM Person.Person",
            "STRING_AGG",
        ),
        (
            "SELECT Title FROM Person.Person GROUP BY ROLLUP (Title)",
            "ROLLUP",
        ),
        (
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n",
            "recursive",
        ),
        (
            "INSERT Person.Address (City) OUTPUT inserted.AddressID VALUES ('x')",
            "OUTPUT",
        ),
        ("DELETE Person.Address OUTPUT deleted.City", "OUTPUT"),
        ("RAISERROR('%d', 16, 1, 5)", "RAISERROR"),
    ] {
        let error = session.error(sql);
        assert_eq!(error.number, UNSUPPORTED, "{sql}: {error}");
        assert!(error.message.contains(feature), "{sql}: {error}");
    }
    assert_eq!(session.ask("SELECT COUNT(*) FROM Person.Address"), "19614");
}

#[test]
fn sql_reaches_neither_files_nor_sqlite_itself() {
    let (_server, mut session) = start();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.db");
    for sql in [
        "ATTACH DATABASE 'FILE' AS other",
        "SELECT 1; ATTACH 'FILE' AS other",
        "VACUUM INTO 'FILE'",
        "BACKUP DATABASE AdventureWorks TO DISK = 'FILE'",
        "BULK INSERT Person.Person FROM 'FILE'",
        "SELECT * FROM OPENROWSET(BULK 'FILE', SINGLE_CLOB) f",
        "SELECT load_extension('FILE')",
        "SELECT writefile('FILE', 'x')",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "SELECT * FROM sqlite_schema",
        "SELECT * FROM main.sqlite_master",
        "SELECT sqlite_version()",
    ] {
        session.error(&sql.replace("FILE", file.to_str().unwrap()));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn quotes_in_names_and_values_stay_text() {
    let (_server, mut session) = start();
    let sql = r#"CREATE TABLE [a"; --'] ([b"'); --] nvarchar(20) UNIQUE DEFAULT '''"); --', n int IDENTITY)
                 INSERT [a"; --'] VALUES (DEFAULT)
                 SELECT [b"'); --], n FROM [a"; --']"#;
    assert_eq!(session.ask(sql), r#"'"); --|1"#);
}

#[test]
fn absurd_statements_are_errors_that_leave_the_session_usable() {
    let (_server, mut session) = start();
    let nested =
        |open: &str, times: usize| format!("SELECT {}1{}", open.repeat(times), ")".repeat(times));
    for sql in [
        nested("(", 10_000),
        nested("(SELECT ", 10_000),
        format!("SELECT 1{}", " + 1".repeat(50_000)),
        format!("SELECT 1{}", " + 1".repeat(1_900)),
        format!("SELECT 1{}", " UNION SELECT 1".repeat(10_000)),
        format!("SELECT {}1", "- ".repeat(1_000)),
        "BEGIN ".repeat(10_000),
        "SELECT REPLICATE(CAST('x' AS varchar(max)), 2000000000)".to_owned(),
    ] {
        session.error(&sql);
    }
    assert_eq!(session.ask("SELECT 1"), "1");
}
