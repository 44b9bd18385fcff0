//! The company's proxy, where the gateway must go through one.

use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Request};
use http_body_util::Empty;
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;

use super::refusal::Refusal;
use super::wire::Wire;
use crate::fence::Host;

/// It has no `Debug`, so that its login cannot reach a log.
#[derive(Clone)]
pub struct CompanyProxy {
    pub host: url::Host,
    pub port: u16,
    pub authorization: Option<HeaderValue>,
}

impl CompanyProxy {
    /// Asks the proxy at the other end of `wire` for a tunnel to a port of `host`.
    pub(super) async fn tunnel(&self, wire: Wire, host: &Host, port: u16) -> Result<Wire, Refusal> {
        let broken = || Refusal::Unreachable("the connection to the company's proxy failed".into());
        let authority = format!("{host}:{port}");
        let mut request =
            Request::connect(&authority).header(HOST, &authority).body(Empty::<Bytes>::new()).map_err(|_| broken())?;
        request.headers_mut().extend(self.authorization.clone().map(|login| (PROXY_AUTHORIZATION, login)));
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(wire)).await.map_err(|_| broken())?;
        let exchange = async move {
            let response = sender.send_request(request).await.map_err(|_| broken())?;
            match response.status() {
                status if status.is_success() => {
                    Wire::after_upgrade(hyper::upgrade::on(response)).await.ok_or_else(broken)
                }
                status => Err(Refusal::Unreachable(format!("the company's proxy answered {status}"))),
            }
        };
        // If the connection fails, so does the exchange.
        let drive = async {
            let _ = connection.with_upgrades().await;
            std::future::pending().await
        };
        tokio::select! {
            wire = exchange => wire,
            never = drive => never,
        }
    }
}
