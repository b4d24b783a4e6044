//! Other people's async crates, unchanged, on both executors.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, TryStreamExt, future};
use futures_rustls::rustls::pki_types::PrivateKeyDer;
use futures_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use futures_rustls::{TlsAcceptor, TlsConnector};
use unpolled::net::{TcpListener, TcpStream};
use unpolled::time::{sleep, timeout};
use unpolled::{Runtime, spawn, yield_now};

fn on_both<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    for runtime in [Runtime::single_threaded(), Runtime::multi_threaded(2)] {
        let runtime = runtime.unwrap();
        let limited = timeout(Duration::from_secs(60), runtime.spawn(test()));
        runtime.block_on(limited).unwrap().unwrap();
    }
}

async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connect = TcpStream::connect(listener.local_addr().unwrap());
    let (client, (server, _)) = future::try_join(connect, listener.accept()).await.unwrap();
    (client, server)
}

#[test]
fn the_combinators_of_futures() {
    on_both(|| async {
        let after = |n: u64| async move {
            sleep(Duration::from_micros(n % 500)).await;
            n
        };
        assert_eq!(future::join_all([3, 1, 2].map(after)).await, [3, 1, 2]);

        let unordered = FuturesUnordered::from_iter((0..1000).map(after));
        assert_eq!(
            unordered.fold(0, |sum, n| future::ready(sum + n)).await,
            499_500
        );

        let race = future::select(sleep(Duration::MAX), spawn(after(7))).await;
        assert!(matches!(race, future::Either::Right((Ok(7), _))));
    });
}

#[test]
fn async_channel_and_async_lock() {
    on_both(|| async {
        let (sender, receiver) = async_channel::bounded(1);
        let total = Arc::new(async_lock::Mutex::new(0));
        let consumers = [0; 4].map(|_| {
            let (receiver, total) = (receiver.clone(), Arc::clone(&total));
            spawn(async move {
                while let Ok(n) = receiver.recv().await {
                    let mut total = total.lock().await;
                    yield_now().await;
                    *total += n;
                }
            })
        });
        for n in 0..1000 {
            sender.send(n).await.unwrap();
        }
        sender.close();
        future::try_join_all(consumers).await.unwrap();
        assert_eq!(*total.lock().await, 499_500);
    });
}

#[test]
#[allow(deprecated, reason = "the defaults of rustls will do for a test")]
fn futures_rustls() {
    on_both(|| async {
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let certificate = identity.cert.der().clone();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();
        let client = ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let server = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key);

        let (near, far) = tcp_pair().await;
        let accept = TlsAcceptor::from(Arc::new(server.unwrap())).accept(far);
        spawn(async {
            let mut stream = accept.await.unwrap();
            stream.write_all(&[7; 1_000_000]).await.unwrap();
            stream.close().await.unwrap();
        });
        let connect =
            TlsConnector::from(Arc::new(client)).connect("localhost".try_into().unwrap(), near);
        let mut heard = Vec::new();
        connect
            .await
            .unwrap()
            .read_to_end(&mut heard)
            .await
            .unwrap();
        assert!(heard == [7; 1_000_000]);
    });
}

#[test]
fn a_hyper_server() {
    on_both(|| async {
        let (mut client, stream) = tcp_pair().await;
        let greet = hyper::service::service_fn(|request| {
            let body = format!("hello, {}", request.uri());
            future::ok::<_, Infallible>(hyper::Response::new(body))
        });
        // The wrapper only turns the traits of `futures-io` into hyper's.
        let stream = smol_hyper::rt::FuturesIo::new(stream);
        let server =
            spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, greet));

        let requests = "GET /one HTTP/1.1\r\n\r\nGET /two HTTP/1.1\r\nConnection: close\r\n\r\n";
        client.write_all(requests.as_bytes()).await.unwrap();
        let mut replies = String::new();
        client.read_to_string(&mut replies).await.unwrap();
        assert!(replies.starts_with("HTTP/1.1 200 OK"));
        assert!(replies.contains("hello, /one") && replies.ends_with("hello, /two"));
        server.await.unwrap().unwrap();
    });
}

#[test]
fn tiberius() {
    on_both(|| async {
        let server = unpolled_demo_server::Server::start().unwrap();
        let mut config = tiberius::Config::from_ado_string(&server.connection_string()).unwrap();
        config.encryption(tiberius::EncryptionLevel::NotSupported);
        let stream = TcpStream::connect(server.local_addr()).await.unwrap();
        let mut client = tiberius::Client::connect(config, stream).await.unwrap();
        let rows = client
            .simple_query("SELECT LastName FROM Person.Person")
            .await
            .unwrap();
        let count = rows
            .into_row_stream()
            .try_fold(0, |count, _| future::ok(count + 1));
        assert_eq!(count.await.unwrap(), 19_972);
    });
}
