//! Clients that others wrote. `.ci/server` runs the tests that need a program or a data set.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use tiberius::numeric::Numeric;
use tiberius::time::{Date, DateTime, DateTime2, DateTimeOffset, SmallDateTime, Time};
use tiberius::{ColumnData, ToSql, Uuid};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};
use unpolled_demo_server::Server;

use crate::{Session, UNSUPPORTED};

/// Every column of both tables, in types that all clients show alike.
const TABLES: [&str; 2] = [
    "SELECT BusinessEntityID, PersonType, CAST(NameStyle AS int), Title, FirstName, MiddleName, LastName, Suffix, \
     EmailPromotion, CONVERT(varchar(23), ModifiedDate, 121) FROM Person.Person ORDER BY 1",
    "SELECT AddressID, AddressLine1, AddressLine2, City, StateProvinceID, PostalCode, \
     CONVERT(varchar(23), ModifiedDate, 121) FROM Person.Address ORDER BY 1",
];

struct Tiberius {
    client: tiberius::Client<Compat<TcpStream>>,
    runtime: tokio::runtime::Runtime,
}

impl Tiberius {
    fn connect(server: &Server) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let config = tiberius::Config::from_ado_string(&server.connection_string()).unwrap();
        let socket = runtime
            .block_on(TcpStream::connect(config.get_addr()))
            .unwrap();
        let client = runtime.block_on(tiberius::Client::connect(config, socket.compat_write()));
        Self {
            client: client.unwrap(),
            runtime,
        }
    }

    fn rows(
        &mut self,
        sql: &str,
        values: &[&dyn ToSql],
    ) -> tiberius::Result<Vec<Vec<ColumnData<'static>>>> {
        let rows = self.runtime.block_on(async {
            let stream = match values {
                [] => self.client.simple_query(sql).await?,
                _ => self.client.query(sql, values).await?,
            };
            stream.into_first_result().await
        })?;
        Ok(rows.into_iter().map(Vec::from_iter).collect())
    }
}

/// A parameter of any type.
struct Exactly(ColumnData<'static>);

impl ToSql for Exactly {
    fn to_sql(&self) -> ColumnData<'_> {
        self.0.clone()
    }
}

fn read_with_tiberius(server: &Server, sql: &str) -> Vec<String> {
    let show = |cell: ColumnData<'_>| match cell {
        ColumnData::I32(Some(number)) => number.to_string(),
        ColumnData::String(text) => text.unwrap_or("NULL".into()).into_owned(),
        other => panic!("unexpected {other:?}"),
    };
    let rows = Tiberius::connect(server)
        .rows(sql, &[])
        .unwrap()
        .into_iter();
    rows.map(|row| row.into_iter().map(show).collect::<Vec<_>>().join("|"))
        .collect()
}

/// The lines that `command` prints for `script`.
fn lines(command: &mut Command, script: &str) -> Vec<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    writeln!(file, "{script}\ngo").unwrap();
    let output = command.stdin(file.reopen().unwrap()).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout)
        .unwrap()
        .trim_end()
        .lines()
        .map(str::to_owned)
        .collect()
}

fn read_with_tsql(server: &Server, sql: &str) -> Vec<String> {
    let mut tsql = Command::new("tsql");
    tsql.args([
        "-H",
        "127.0.0.1",
        "-p",
        &server.local_addr().port().to_string(),
    ])
    .args([
        "-U",
        "demo",
        "-P",
        "Unpolled-demo-1",
        "-o",
        "fhq",
        "-t",
        "|",
        "-J",
        "UTF-8",
    ]);
    lines(&mut tsql, sql)
}

fn read_with_sqlcmd(server: &Server, sql: &str) -> Vec<String> {
    let mut sqlcmd = Command::new("sqlcmd");
    sqlcmd
        .args(["-S", &format!("127.0.0.1,{}", server.local_addr().port())])
        .args([
            "-U",
            "demo",
            "-P",
            "Unpolled-demo-1",
            "-b",
            "-h",
            "-1",
            "-W",
            "-s",
            "|",
        ]);
    lines(&mut sqlcmd, &format!("SET NOCOUNT ON {sql}"))
}

fn reads_what_our_client_reads(server: &Server, read: fn(&Server, &str) -> Vec<String>) {
    for (sql, count) in TABLES.into_iter().zip([19_972, 19_614]) {
        let (ours, theirs) = (
            Session::open(server).try_rows(sql, &[]).unwrap(),
            read(server, sql),
        );
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs);
        }
        assert_eq!((ours.len(), theirs.len()), (count, count));
    }
}

fn adventure_works() -> Server {
    let shared = std::env::var_os("UNPOLLED_SHARED")
        .expect("UNPOLLED_SHARED names the folder of reference data");
    let folder = Path::new(&shared).join("adventureworks");
    Server::builder()
        .load("Person.Person", folder.join("person.csv"))
        .load("Person.Address", folder.join("address.csv"))
        .start()
        .unwrap()
}

#[test]
fn tiberius_reads_the_generated_rows() {
    reads_what_our_client_reads(&Server::start().unwrap(), read_with_tiberius);
}

#[test]
#[ignore = "needs tsql and the AdventureWorks files"]
fn tiberius_and_tsql_read_the_real_rows() {
    let server = adventure_works();
    reads_what_our_client_reads(&server, read_with_tiberius);
    reads_what_our_client_reads(&server, read_with_tsql);
    let sql = "SELECT TOP 1 FirstName, LastName, NameStyle, ModifiedDate FROM Person.Person";
    let row = &read_with_tsql(&server, sql)[0];
    assert!(
        row.starts_with("Ken|Sánchez|0|") && row.contains("2009"),
        "{row}"
    );
}

#[test]
#[ignore = "needs sqlcmd and the AdventureWorks files"]
fn sqlcmd_reads_the_real_rows() {
    reads_what_our_client_reads(&adventure_works(), read_with_sqlcmd);
}

/// A literal pins down what the bytes mean, so a mistake made in both directions cannot cancel out.
#[rustfmt::skip]
#[test]
fn tiberius_sends_and_receives_every_type() {
    use ColumnData as Is;
    let (leap_day, long) = (Date::new(738_944), "é😀".repeat(5000));
    let guid = "01234567-89ab-cdef-0123-456789abcdef";
    let server = Server::start().unwrap();
    let mut tiberius = Tiberius::connect(&server);
    for (literal, ty, value) in [
        ("1", "bit", Is::Bit(Some(true))),
        ("255", "tinyint", Is::U8(Some(255))),
        ("-32768", "smallint", Is::I16(Some(i16::MIN))),
        ("-7", "int", Is::I32(Some(-7))),
        ("9223372036854775807", "bigint", Is::I64(Some(i64::MAX))),
        ("0.25", "real", Is::F32(Some(0.25))),
        ("-1e300", "float", Is::F64(Some(-1e300))),
        ("-500000.25", "money", Is::F64(Some(-500_000.25))),
        ("-12345678901234567890.12", "decimal(22,2)",
         Is::Numeric(Some(Numeric::new_with_scale(-1_234_567_890_123_456_789_012, 2)))),
        ("'5 €'", "varchar(9)", Is::String(Some("5 €".into()))),
        (&format!("N'{long}'"), "nvarchar(max)", Is::String(Some(long.clone().into()))),
        ("0x0AFF", "varbinary(2)", Is::Binary(Some(vec![0x0A, 0xFF].into()))),
        (&format!("'{guid}'"), "uniqueidentifier", Is::Guid(Some(Uuid::parse_str(guid).unwrap()))),
        ("'1899-12-31 00:00:01.003'", "datetime", Is::DateTime(Some(DateTime::new(-1, 301)))),
        ("'1900-01-03 01:01'", "smalldatetime", Is::SmallDateTime(Some(SmallDateTime::new(2, 61)))),
        ("'2024-02-29'", "date", Is::Date(Some(leap_day))),
        ("'00:00:01.5'", "time(7)", Is::Time(Some(Time::new(15_000_000, 7)))),
        ("'2024-02-29 00:01'", "datetime2(7)", Is::DateTime2(Some(DateTime2::new(leap_day, Time::new(600_000_000, 7))))),
        ("'2024-03-01 00:30 +05:30'", "datetimeoffset(0)",
         Is::DateTimeOffset(Some(DateTimeOffset::new(DateTime2::new(leap_day, Time::new(19 * 3600, 0)), 330)))),
    ] {
        let sql = format!("SELECT CAST({literal} AS {ty}) WHERE CAST({literal} AS {ty}) = @P1");
        assert_eq!(tiberius.rows(&sql, &[&Exactly(value.clone())]).unwrap(), [[value]], "{ty}");
    }
    assert_eq!(tiberius.rows("SELECT @P1", &[&None::<i32>]).unwrap(), [[Is::I32(None)]]);
}

#[test]
fn tiberius_follows_a_transaction_and_an_error() {
    let server = Server::start().unwrap();
    let mut tiberius = Tiberius::connect(&server);
    for (end, count) in [("ROLLBACK", 19_972), ("COMMIT", 5)] {
        tiberius.rows("BEGIN TRAN", &[]).unwrap();
        tiberius
            .rows("DELETE Person.Person WHERE BusinessEntityID > @P1", &[&5])
            .unwrap();
        tiberius.rows(end, &[]).unwrap();
        let rows = tiberius.rows("SELECT COUNT(*) FROM Person.Person", &[]);
        assert_eq!(rows.unwrap(), [[ColumnData::I32(Some(count))]]);
    }
    let error = tiberius.rows("EXEC sp_who", &[]).unwrap_err();
    assert_eq!(error.code(), Some(UNSUPPORTED as u32));
}
