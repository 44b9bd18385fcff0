//! What TLS, HTTP and CONNECT ask of whoever passes them on.

use serde_json::json;
use testbed::dns::Answer;
use testbed::eventually;
use testbed::gateway::{client_hello, in_records};
use tokio::io::AsyncWriteExt;

use super::{AGENT, BANNER, ECHO, Lab, UPSTREAM_DNS, read, read_head, still_echoes};

const ECHO_NAME: &str = "echo.cdn.example.com";

#[tokio::test]
async fn the_very_bytes_pass_each_door_and_each_request_is_judged() {
    let Some(lab) = Lab::new(json!({"ports": "443, 80, 22"}), json!({"hosts": ["*.cdn.example.com"]})).await else {
        return;
    };
    let gateway = lab.gateway(&[]).await;

    // A hello in many records and segments, then more than all buffers hold, then a half-close.
    let hello = in_records(&client_hello(ECHO_NAME, 3000), 500);
    let mut random = fastrand::Rng::with_seed(1);
    let sent: Vec<_> = hello
        .iter()
        .copied()
        .chain(std::iter::repeat_with(|| random.u8(..)).take(1 << 16).collect::<Vec<_>>().repeat(200))
        .collect();
    let (mut from, mut to) = lab.send(AGENT, 443, "").await.into_split();
    let write = async {
        for piece in sent[..hello.len()].chunks(700).chain([&sent[hello.len()..]]) {
            to.write_all(piece).await.unwrap();
            tokio::task::yield_now().await;
        }
        to.shutdown().await.unwrap();
    };
    let mut received = Vec::new();
    tokio::join!(write, tokio::io::copy(&mut from, &mut received)).1.unwrap();
    assert!(received == sent, "{} of {} bytes", received.len(), sent.len());
    gateway.logged(json!({"name": ECHO_NAME, "address": ECHO, "bytesSent": sent.len(), "bytesReceived": sent.len(), "ended": "closed"})).await;

    // As Python sends it, with bytes that come before the answer.
    let mut ssh = lab.send(AGENT, 3128, format!("CONNECT {ECHO_NAME}:22 HTTP/1.0\r\n\r\nearly")).await;
    let head = read_head(&mut ssh).await.to_lowercase();
    assert!(
        head.contains(" 200 ") && !head.contains("content-length") && !head.contains("transfer-encoding"),
        "{head}"
    );
    assert_eq!(read(&mut ssh, BANNER.len() + 5).await, [BANNER, b"early"].concat());
    let mut silent =
        lab.send(AGENT, 3128, format!("CONNECT {ECHO_NAME}:22 HTTP/1.1\r\nHost: {ECHO_NAME}:22\r\n\r\n")).await;
    read_head(&mut silent).await;
    assert!(read(&mut silent, BANNER.len()).await == BANNER && still_echoes(&mut silent).await);
    let refused = lab.http(3128, &format!("CONNECT {ECHO_NAME}:5432 HTTP/1.0\r\n\r\n")).await;
    assert!(
        refused.starts_with(&format!(
            "HTTP/1.0 403 paddock refuses {ECHO_NAME}:5432: it is open only on 22/tcp,80/tcp,443/tcp\r\n"
        )),
        "{refused}"
    );

    let get = |host: &str| format!("GET /hello HTTP/1.1\r\nHost: {host}\r\n\r\n");
    let three = ["files.cdn.example.com", "other.cdn.example.com", "closed.example.org"].map(get).concat();
    let tunnelled = format!("CONNECT files.cdn.example.com:80 HTTP/1.1\r\n\r\n{three}");
    for (port, requests) in [(80, &three), (3128, &tunnelled)] {
        let replies = lab.http(port, requests).await;
        assert_eq!(replies.matches("hello from the web").count(), 2, "{replies}");
        assert!(replies.contains("HTTP/1.1 403 paddock refuses closed.example.org:80"), "{replies}");
    }
    let headers =
        "Host: closed.example.org\r\nProxy-Connection: keep-alive\r\nUpgrade: h2c\r\nConnection: Upgrade\r\nX-Kept: 1";
    lab.http(3128, &format!("GET http://Files.cdn.example.com/hello?a=b HTTP/1.1\r\n{headers}\r\n\r\n")).await;
    assert_eq!(lab.web.requests().last().unwrap(), "GET /hello?a=b host=files.cdn.example.com x-kept=1");
    assert!(lab.web.requests().iter().all(|request| !request.contains("closed")));

    let listener = lab.network.listen((ECHO, 80));
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
    let mut client = lab.send(AGENT, 80, format!("GET / HTTP/1.1\r\nHost: {ECHO_NAME}\r\n{upgrade}")).await;
    let mut server = listener.accept().await.unwrap().0;
    assert!(read_head(&mut server).await.contains("Upgrade: websocket"));
    server.write_all(format!("HTTP/1.1 101 Switching Protocols\r\n{upgrade}first").as_bytes()).await.unwrap();
    assert!(read_head(&mut client).await.starts_with("HTTP/1.1 101") && read(&mut client, 5).await == b"first");
    client.write_all(b"reply").await.unwrap();
    assert_eq!(read(&mut server, 5).await, b"reply");

    // The server has sent everything and closed, while a slow client still acknowledges what it gets.
    let listener = lab.network.listen((UPSTREAM_DNS, 443));
    lab.dns.set("brief.cdn.example.com", Answer::Addresses("10.96.0.10"));
    let hello = client_hello("brief.cdn.example.com", 0);
    let mut slow = lab.send(AGENT, 443, &hello).await;
    let mut server = listener.accept().await.unwrap().0;
    read(&mut server, hello.len()).await;
    server.write_all(&sent[..400_000]).await.unwrap();
    drop(server);
    eventually("the server's end to reach the gateway", async || {
        let sockets = lab.network.command("cat").arg("/proc/net/tcp").output().unwrap().stdout;
        // In hexadecimal: the server's address and port, and the state FIN_WAIT2.
        let has_closed = |line: &str| line.contains(": 0A00600A:01BB ") && line.contains(" 05 ");
        String::from_utf8_lossy(&sockets).lines().any(has_closed).then_some(()).ok_or_else(String::new)
    })
    .await;
    for piece in sent[..400_000].chunks(4000) {
        slow.write_all(b"ack").await.unwrap();
        assert!(read(&mut slow, piece.len()).await == piece);
    }

    // What is allowed and cannot be reached is no refusal.
    lab.dns.set("down.cdn.example.com", Answer::Addresses("10.244.0.2"));
    for (name, cause) in [("absent.cdn.example.com", "NXDOMAIN"), ("down.cdn.example.com", "connection refused")] {
        let reply = lab.http(80, &get(name)).await;
        assert!(reply.starts_with("HTTP/1.1 502 paddock cannot reach") && reply.contains(cause), "{reply}");
        assert_eq!(lab.tls(AGENT, name).await.unwrap_err().last(), Some(&80));
        gateway.logged(json!({"name": name, "door": "tls", "verdict": "failed"})).await;
    }
}
