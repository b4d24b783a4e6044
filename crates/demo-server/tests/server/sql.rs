//! Ordinary T-SQL gives SQL Server's answers.

use std::time::{Duration, Instant};

use crate::{Server, Session, start};

/// Two small tables whose answers can be worked out by hand.
fn shop() -> (Server, Session) {
    let (server, mut session) = start();
    session.ask(
        "CREATE TABLE customer (id int IDENTITY PRIMARY KEY, name nvarchar(10) NOT NULL, city varchar(10))
         CREATE TABLE sale (customer int NOT NULL, amount decimal(9,2) NOT NULL DEFAULT 1)
         INSERT customer VALUES (N'Zoë', 'Oslo'), (N'adam', 'OSLO'), (N'Émile', NULL), (N'Frank', 'Rome')
         INSERT INTO sale (customer, amount) VALUES (1, 0.10), (1, 0.20), (2, 5), (9, DEFAULT)",
    );
    (server, session)
}

#[test]
fn the_sample_tables_have_their_rows_columns_and_types() {
    let (_server, mut session) = start();
    for (table, rows, columns) in [
        (
            "Person.Person",
            19_972,
            "BusinessEntityID int, PersonType nchar, NameStyle bit, Title nvarchar, FirstName nvarchar, \
             MiddleName nvarchar, LastName nvarchar, Suffix nvarchar, EmailPromotion int, ModifiedDate datetime",
        ),
        (
            "[AdventureWorks].[person].[ADDRESS]",
            19_614,
            "AddressID int, AddressLine1 nvarchar, AddressLine2 nvarchar, City nvarchar, \
             StateProvinceID int, PostalCode nvarchar, ModifiedDate datetime",
        ),
    ] {
        let sql = format!("SELECT * FROM {table}");
        let reply = session.0.query(&sql, &[]).unwrap().collect().unwrap();
        let found = reply.result_sets()[0].columns().iter();
        let found = found.map(|column| format!("{} {}", column.name(), column.type_name()));
        assert_eq!(found.collect::<Vec<_>>().join(", "), columns);
        assert_eq!(reply.rows().count(), rows);
    }
}

#[test]
fn the_version_says_what_the_server_is() {
    let (_server, mut session) = start();
    let version = session.ask("SELECT @@VERSION");
    assert!(version.starts_with("unpolled demo server"), "{version}");
    assert!(version.contains("not Microsoft SQL Server"), "{version}");
}

#[rustfmt::skip]
#[test]
fn queries_filter_join_group_and_sort() {
    let (_server, mut session) = shop();
    session.answers(&[
        ("SELECT name FROM customer ORDER BY name", "adam; Émile; Frank; Zoë"),
        ("SELECT TOP 2 id FROM customer ORDER BY id DESC", "4; 3"),
        ("SELECT id FROM customer ORDER BY 1 OFFSET 1 ROWS FETCH NEXT 2 ROWS ONLY", "2; 3"),
        ("SELECT id FROM customer WHERE city = 'oslo  ' ORDER BY id", "1; 2"),
        ("SELECT id FROM customer WHERE name = N'ZOË' OR name = N'Emile'", "1"),
        ("SELECT id FROM customer WHERE name LIKE '[a-e]%m' OR name LIKE 'f_ank' ORDER BY id", "2; 4"),
        ("SELECT id FROM customer WHERE city NOT IN ('oslo')", "4"),
        ("SELECT id FROM customer WHERE city IS NULL AND id BETWEEN '2' AND 3", "3"),
        ("SELECT COUNT(*), COUNT(city), COUNT(DISTINCT city) FROM customer", "4|3|2"),
        ("SELECT UPPER(city), COUNT(*) FROM customer GROUP BY city HAVING COUNT(*) > 1", "OSLO|2"),
        ("SELECT c.name, SUM(s.amount) AS total FROM customer c JOIN sale s ON s.customer = c.id
          GROUP BY c.name ORDER BY total", "Zoë|0.30; adam|5.00"),
        ("SELECT id FROM customer LEFT JOIN sale ON customer = id WHERE amount IS NULL ORDER BY id", "3; 4"),
        ("SELECT id, customer FROM customer RIGHT JOIN sale ON customer = id WHERE amount = 1", "NULL|9"),
        ("SELECT AVG(id), MIN(name), MAX(name) FROM customer", "2|adam|Zoë"),
        ("SELECT AVG(amount) FROM sale", "1.575000"),
        ("SELECT id FROM customer c WHERE EXISTS (SELECT 1 FROM sale WHERE customer = c.id) ORDER BY id", "1; 2"),
        ("SELECT (SELECT name FROM customer WHERE id = 2), (SELECT name FROM customer WHERE id = 7)", "adam|NULL"),
        ("WITH big(id) AS (SELECT customer FROM sale WHERE amount >= 1)
          SELECT id FROM big UNION SELECT 2 UNION ALL SELECT 9 ORDER BY id", "2; 9; 9"),
        ("SELECT id FROM customer EXCEPT SELECT customer FROM sale ORDER BY 1", "3; 4"),
        ("SELECT ROW_NUMBER() OVER (ORDER BY name DESC) n, id FROM customer ORDER BY n", "1|1; 2|4; 3|3; 4|2"),
        ("SELECT SUM(value) FROM GENERATE_SERIES(1, 100)", "5050"),
        ("SELECT x FROM (VALUES (1), (2.5)) v(x)", "1.0; 2.5"),
        ("SELECT COUNT(*) FROM customer WITH (NOLOCK)", "4"),
    ]);
}

#[rustfmt::skip]
#[test]
fn expressions_follow_sql_server_where_sqlite_differs() {
    let (_server, mut session) = start();
    session.answers(&[
        ("SELECT 7 / 2, -7 % 3, 7 / 2.0, 0.1 + 0.2, 1 + '2', 'a' + 'b', 'a' + NULL", "3|-1|3.500000|0.3|3|ab|NULL"),
        ("SELECT CAST(2.9 AS int), CAST(2.675 AS decimal(5,2)), ROUND(2.45, 1), CEILING(-1.5), ABS(-3)", "2|2.68|2.50|-1|3"),
        ("SELECT '日本', N'日本', CAST('abcdef' AS varchar(3)), CAST('a' AS char(3)) + '.'", "??|日本|abc|a  ."),
        ("SELECT LEN('ab  '), LEN(N'😀'), DATALENGTH(N'ab'), UPPER(N'é'), LTRIM('  a')", "2|2|4|É|a"),
        ("SELECT SUBSTRING('hello', 0, 3), LEFT('hello', 1), RIGHT('hello', 2), CHARINDEX('L', 'hello')", "he|h|lo|3"),
        ("SELECT REPLACE('aAb', 'a', '-'), CONCAT('a', NULL, 1), LEN(REPLICATE('x', 9000))", "--b|a1|8000"),
        ("SELECT ISNULL(NULL, 1), COALESCE(NULL, 1, 2.5), NULLIF('a', 'A'), IIF(1 < 2, 'y', 'n')", "1|1.0|NULL|y"),
        ("SELECT CASE 2 WHEN 1 THEN 'one' ELSE 'more' END, CASE WHEN NULL = NULL THEN 1 END", "more|NULL"),
        ("SELECT DATEADD(month, 1, '2024-01-31'), DATEDIFF(year, '20231231', '20240101'), DAY('2024-02-29')",
         "2024-02-29 00:00:00.000|1|29"),
        ("SELECT CAST('2024-02-29 23:59:59.999' AS datetime), CONVERT(varchar(10), CAST('20240229' AS date), 120)",
         "2024-03-01 00:00:00.000|2024-02-29"),
    ]);
}

#[test]
fn writes_change_rows_and_count_them() {
    let (_server, mut session) = shop();
    for (sql, count) in [
        ("UPDATE customer SET city = 'Bergen' WHERE city = 'oslo'", 2),
        (
            "UPDATE s SET amount *= 2 FROM sale s JOIN customer c ON c.id = s.customer",
            3,
        ),
        (
            "DELETE FROM sale WHERE customer NOT IN (SELECT id FROM customer)",
            1,
        ),
        (
            "INSERT customer (name) SELECT TOP 1 name + '2' FROM customer ORDER BY id",
            1,
        ),
        ("SET NOCOUNT ON DELETE TOP (1) customer WHERE id = 4", 0),
    ] {
        assert_eq!(session.0.execute(sql, &[]).unwrap(), count, "{sql}");
    }
    session.answers(&[
        ("SELECT @@ROWCOUNT, SCOPE_IDENTITY()", "1|5"),
        (
            "SELECT * FROM customer ORDER BY id",
            "1|Zoë|Bergen; 2|adam|Bergen; 3|Émile|NULL; 5|Zoë2|NULL",
        ),
        (
            "SELECT amount FROM sale ORDER BY amount",
            "0.20; 0.40; 10.00",
        ),
        ("TRUNCATE TABLE sale SELECT COUNT(*) FROM sale", "0"),
        (
            "IF OBJECT_ID('dbo.sale') IS NOT NULL DROP TABLE sale SELECT OBJECT_ID('sale')",
            "NULL",
        ),
    ]);
}

#[test]
fn batches_have_variables_branches_and_loops() {
    let (_server, mut session) = start();
    let sql = "DECLARE @i int = 0, @text varchar(9) = ''
               WHILE 1 = 1 BEGIN
                   SET @i += 1
                   IF @i = 2 CONTINUE ELSE IF @i>4 BREAK
                   SELECT @text = @text + CAST(@i AS varchar)
               END
               SELECT @text RETURN SELECT 'not reached'";
    assert_eq!(session.ask(sql), "134");
}

#[test]
fn print_gives_messages_and_waitfor_waits() {
    let (_server, mut session) = start();
    let sql = "PRINT 'one' WAITFOR DELAY '00:00:00.2' RAISERROR('100%%', 0, 1) WITH NOWAIT";
    let before = Instant::now();
    let reply = session.0.query(sql, &[]).unwrap().collect().unwrap();
    assert!(before.elapsed() >= Duration::from_millis(200));
    let texts: Vec<&str> = reply.messages().iter().map(|each| &*each.message).collect();
    assert_eq!(texts, ["one", "100%"]);
}

#[test]
fn mistakes_get_the_errors_of_sql_server() {
    let (_server, mut session) = shop();
    for (sql, number) in [
        ("SELEC 1", 102),
        ("SELECT * FROM customer c LIMIT 1", 102),
        ("SELECT 'open", 105),
        ("SELECT @nothing", 137),
        ("SELECT nothing FROM customer", 207),
        ("SELECT \"nothing\" FROM customer", 207),
        ("SELECT * FROM nothing", 208),
        ("SELECT id FROM customer a, customer b", 209),
        ("INSERT sale VALUES (1)", 213),
        ("SELECT CAST('2023-02-29' AS date)", 241),
        ("SELECT 1 + 'a'", 245),
        ("SELECT (SELECT id FROM customer)", 512),
        ("INSERT customer (city) VALUES ('Oslo')", 515),
        ("INSERT customer (id, name) VALUES (9, 'x')", 544),
        ("USE nowhere", 911),
        ("UPDATE Person.Person SET BusinessEntityID = 1", 2627),
        ("UPDATE customer SET name = 'far too long a name'", 2628),
        ("CREATE TABLE SALE (a int)", 2714),
        ("COMMIT", 3902),
        ("SELECT 2147483647 + 1", 8115),
        ("SELECT name, COUNT(*) FROM customer", 8120),
        ("SELECT 1 / 0", 8134),
        ("RAISERROR('mine', 16, 1)", 50_000),
        ("THROW 50001, 'mine', 1", 50_001),
    ] {
        assert_eq!(session.error(sql).number, number, "{sql}");
    }
    assert_eq!(session.error("SELECT 1\r\n\r\nSELECT nothing").line, 3);
}

#[test]
fn an_arithmetic_error_ends_its_statement_and_a_syntax_error_its_whole_batch() {
    let (_server, mut session) = shop();
    session.error("SELECT 1 / 0 DELETE sale WHERE customer = 9");
    session.error("DELETE sale SELECT FROM");
    assert_eq!(session.ask("SELECT COUNT(*) FROM sale"), "3");
}
