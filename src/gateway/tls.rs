//! Serves the TLS listener: a connection is forwarded according to the server name in its ClientHello.

use std::time::Duration;

use tokio::io::AsyncWriteExt;

use super::dial::dial_through;
use super::hello::server_name;
use super::passage::Passage;
use super::refusal::Refusal;
use super::relay::relay;
use super::visit::Visit;
use super::wire::Wire;
use crate::fence::Door;

const PORT: u16 = Door::Tls.service_port();

pub async fn serve(visit: &Visit, mut client: Wire) {
    let (name, refusal) = match server_name(&mut client, visit.shared.settings.limits.hello_timeout).await {
        Ok(None) => return,
        Ok(Some(host)) => match Box::pin(dial_through(visit, &host, PORT)).await {
            Ok((server, route)) => return relay(&Passage::begin(visit, route), client, server).await,
            Err(refusal) => (Some(host), refusal),
        },
        Err(refusal) => (None, refusal),
    };
    visit.refuse(name.as_ref(), PORT, &refusal);
    Box::pin(send_alert(client, &refusal)).await;
}

/// Closing with bytes unread would send a reset, which can overtake the alert.
pub async fn send_alert(Wire { mut stream, .. }: Wire, refusal: &Refusal) {
    const LINGER: Duration = Duration::from_secs(1);
    let send = async {
        stream.write_all(&refusal.alert()).await?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, send).await;
}
