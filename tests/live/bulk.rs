//! Bulk load: what it checks, how it fails, and what abandoning it leaves.

use unpolled::tds::{BulkOptions, Client, Error, ErrorKind};

use crate::server::*;

async fn load_ids(
    client: &mut Client,
    table: &str,
    ids: impl IntoIterator<Item = i32>,
) -> Result<u64, Error> {
    let mut load = client.bulk_load(table, &["id"]).await?;
    for id in ids {
        load.send(&[&id]).await?;
    }
    load.finish().await
}

async fn prepare_for_next_load(server: &Server, client: &mut Client) {
    if server.babelfish("takes no load on a connection where one did not finish") {
        *client = server.connect().await;
    }
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn many_rows_or_none_are_loaded() {
    live(async |server, client| {
        let table = server.create_ids(client).await;
        assert_eq!(load_ids(client, &table, []).await.unwrap(), 0);
        assert_eq!(load_ids(client, &table, 1..=50_000).await.unwrap(), 50_000);
        let sql = format!("SELECT SUM(id) FROM {table}");
        assert_eq!(get::<i32>(client, &sql, &[]).await, 1_250_025_000);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn columns_may_be_awkwardly_named_reordered_and_left_out() {
    live(async |server, client| {
        let columns = "(id int IDENTITY, [a b] int NOT NULL, [select] nvarchar(9) NOT NULL)";
        let table = server.create(client, "TABLE", columns).await;
        let mut load = client.bulk_load(&table, &["select", "a b"]).await.unwrap();
        load.send(&[&"pear", &3]).await.unwrap();
        load.finish().await.unwrap();
        let sql = format!("SELECT CONCAT(id, [select], [a b]) FROM {table}");
        assert_eq!(column(client, &sql).await, ["1pear3"]);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn an_identity_is_kept_and_nocount_hides_no_row() {
    live(async |server, client| {
        let table = server.create(client, "TABLE", "(id int IDENTITY)").await;
        client.execute("SET NOCOUNT ON", &[]).await.unwrap();
        assert_eq!(load_ids(client, &table, [7, 9]).await.unwrap(), 2);
        assert_eq!(ids(client, &table).await, ["7", "9"]);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn a_value_that_does_not_fit_names_its_row_and_column() {
    live(async |server, client| {
        let table = server
            .create(client, "TABLE", "(id tinyint, item varchar(4))")
            .await;
        let mut load = client.bulk_load(&table, &["id", "item"]).await.unwrap();
        load.send(&[&1, &"pear"]).await.unwrap();
        let error = load.send(&[&2, &"quince"]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Conversion);
        let text = error.to_string();
        assert!(text.contains("row 2") && text.contains("item"), "{text}");
        load.send(&[&256, &"fig"]).await.unwrap_err();
        load.send(&[&3, &"fig"]).await.unwrap();
        assert_eq!(load.finish().await.unwrap(), 2);
        assert_eq!(ids(client, &table).await, ["1", "3"]);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn a_refused_load_is_an_error_and_keeps_the_connection() {
    live(async |server, client| {
        let table = server
            .create(client, "TABLE", "(id int PRIMARY KEY CHECK (id > 0))")
            .await;
        for (rows, number) in [([1, 1], 2627), ([2, -2], 547)] {
            let error = load_ids(client, &table, rows).await.unwrap_err();
            assert_eq!(error.number(), Some(number), "{error}");
            assert_eq!(get::<i32>(client, "SELECT 2", &[]).await, 2);
            prepare_for_next_load(server, client).await;
        }
        let error = client
            .bulk_load(&table, &["nothing"])
            .await
            .map(drop)
            .unwrap_err();
        assert!(error.to_string().contains("nothing"), "{error}");
        assert_eq!(ids(client, &table).await, [""; 0]);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn nulls_stay_null_unless_the_caller_says_otherwise() {
    live(async |server, client| {
        let table = server
            .create(client, "TABLE", "(id int NULL DEFAULT 7)")
            .await;
        for options in [BulkOptions::new(), BulkOptions::new().keep_nulls(false)] {
            let mut load = client
                .bulk_load_with(&table, &["id"], options)
                .await
                .unwrap();
            load.send(&[&None::<i32>]).await.unwrap();
            load.finish().await.unwrap();
        }
        assert_eq!(ids(client, &table).await, ["NULL", "7"]);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn triggers_fire_unless_the_caller_says_otherwise() {
    live(async |server, client| {
        if server.babelfish("fires no trigger in a bulk load") {
            return;
        }
        let (table, log) = (
            server.create_ids(client).await,
            server.create_ids(client).await,
        );
        let body = format!("ON {table} AFTER INSERT AS INSERT {log} SELECT id FROM inserted");
        server.create(client, "TRIGGER", &body).await;
        let options = BulkOptions::new().fire_triggers(false);
        let mut load = client
            .bulk_load_with(&table, &["id"], options)
            .await
            .unwrap();
        load.send(&[&1]).await.unwrap();
        load.finish().await.unwrap();
        assert_eq!(load_ids(client, &table, [2]).await.unwrap(), 1);
        assert_eq!(ids(client, &log).await, ["2"]);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn a_dropped_load_stores_nothing_and_keeps_the_connection() {
    live(async |server, client| {
        let table = server.create_ids(client).await;
        for count in [0, 1, 20_000] {
            let mut load = client.bulk_load(&table, &["id"]).await.unwrap();
            for id in 0..count {
                load.send(&[&id]).await.unwrap();
            }
            drop(load);
            assert_eq!(ids(client, &table).await.len(), 0, "after {count} rows");
        }
        prepare_for_next_load(server, client).await;
        assert_eq!(load_ids(client, &table, [1]).await.unwrap(), 1);
    });
}

#[test]
#[ignore = "needs a server in UNPOLLED_LIVE"]
fn a_load_belongs_to_its_transaction() {
    live(async |server, client| {
        let table = server.create_ids(client).await;
        let mut transaction = client.transaction().await.unwrap();
        load_ids(&mut transaction, &table, [1]).await.unwrap();
        drop(transaction);
        let mut transaction = client.transaction().await.unwrap();
        load_ids(&mut transaction, &table, [2]).await.unwrap();
        transaction.commit().await.unwrap();
        assert_eq!(ids(&mut server.connect().await, &table).await, ["2"]);
    });
}
