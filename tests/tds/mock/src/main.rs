//! `with-microsoft-mock CERTIFICATES COMMAND..` runs the command while Microsoft's mock server
//! listens in each of its modes, on loopback ports that the variables `MOCK_*` name. It
//! fails if a login by access token brought any other than `MOCK_ACCESS_TOKEN`.

use std::{env, error::Error, fs, process::ExitCode, time::Duration};

use mssql_mock_tds::{
    ColumnDefinition, ColumnValue, InfoMessage, MockTdsServer, QueryRegistry, QueryResponse, Row,
    TerminalError, create_test_identity,
};

const ANY_PORT: &str = "127.0.0.1:0";
const FEDAUTH: u8 = 0x02;

fn register_replies(registry: &mut QueryRegistry) {
    let text: Vec<u16> = "a🦀é".encode_utf16().collect();
    let values = vec![
        ColumnValue::TinyInt(255),
        ColumnValue::BigInt(i64::MIN),
        ColumnValue::Null,
        ColumnValue::NVarChar("Sánchez".to_owned()),
        ColumnValue::NVarCharMax(text.chunks(2).map(Vec::from).collect()),
        ColumnValue::VarCharMax(vec![vec![0x80], vec![0xE9]]),
        ColumnValue::VarBinaryMax(vec![vec![0x0A], vec![0xFF]]),
    ];
    let column = |value: &ColumnValue| ColumnDefinition::new("value", value.data_type());
    let columns = values.iter().map(column).collect();
    let values = QueryResponse::new(columns, vec![Row::new(values)]);
    let hello = InfoMessage::new(0, 0, "hello");
    registry.register("VALUES", values.with_info_tokens(vec![hello]));

    let error = TerminalError::new(208, 16, "Invalid object name");
    registry.register("FAIL", QueryResponse::error_only(error));
    let slow = QueryResponse::select_multiple_types().with_delay(Duration::from_secs(600));
    registry.register("SLOW", slow);
}

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = env::args().collect();
    let [_, certificates, program, arguments @ ..] = &arguments[..] else {
        return Err("usage: with-microsoft-mock CERTIFICATES COMMAND..".into());
    };
    let identity = |name: &str| {
        let read = |extension: &str| fs::read(format!("{certificates}/{name}.{extension}"));
        create_test_identity(&read("pem")?, &read("key")?)
    };
    let tls = MockTdsServer::new_with_tls(ANY_PORT, Some(identity("localhost")?)).await?;
    let self_signed = MockTdsServer::new_with_tls(ANY_PORT, Some(identity("fallback")?)).await?;
    let strict = MockTdsServer::new_with_strict_tls(ANY_PORT, identity("localhost")?).await?;
    let clear = MockTdsServer::new(ANY_PORT).await?;
    let port = clear.local_addr().port();
    let gateway = MockTdsServer::new_with_redirection(ANY_PORT, "127.0.0.1", port).await?;

    let mut command = tokio::process::Command::new(program);
    command.args(arguments);
    command.env("SSL_CERT_FILE", format!("{certificates}/root.pem"));
    // The mock reads only the first packet of a login, so the token must fit in that.
    let token = "eyJ0eXAi.".repeat(150);
    command.env("MOCK_ACCESS_TOKEN", &token);
    let mut stores = Vec::new();
    for (variable, server) in [
        ("MOCK_TLS", tls),
        ("MOCK_SELF_SIGNED", self_signed),
        ("MOCK_STRICT", strict),
        ("MOCK_CLEAR", clear),
        ("MOCK_GATEWAY", gateway),
    ] {
        register_replies(&mut *server.query_registry().lock().await);
        command.env(variable, server.local_addr().port().to_string());
        stores.push(server.connection_store());
        tokio::spawn(server.run());
    }
    let passed = command.status().await?.success();
    for store in stores {
        for login in store.lock().await.all().values() {
            let expected = login.requested_feature_ids.contains(&FEDAUTH);
            if login.received_token_as_string().as_ref() != expected.then_some(&token) {
                return Err("the mock read another access token than was given".into());
            }
        }
    }
    Ok(ExitCode::from(u8::from(!passed)))
}
