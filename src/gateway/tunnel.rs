//! A tunnel that CONNECT has opened.
//!
//! One address may serve many hosts, so a TLS hello inside must name the host that was asked for.

use tokio::io::AsyncReadExt;

use super::dial::Route;
use super::hello::{HANDSHAKE_RECORD, server_name};
use super::passage::Passage;
use super::refusal::Refusal;
use super::relay::relay;
use super::tls::send_alert;
use super::visit::Visit;
use super::wire::Wire;
use crate::fence::Door;

pub async fn serve(visit: &Visit, mut client: Wire, mut server: Wire, route: Route) {
    match Box::pin(check_inside(visit, &mut client, &mut server, &route)).await {
        Ok(()) => relay(&Passage::begin(visit, route), client, server).await,
        Err(refusal) => {
            visit.refuse(Some(&route.host), route.port, &refusal);
            Box::pin(send_alert(client, &refusal)).await;
        }
    }
}

/// Port 443 must carry TLS. On any other port, either side may speak first, and in any protocol.
async fn check_inside(visit: &Visit, client: &mut Wire, server: &mut Wire, route: &Route) -> Result<(), Refusal> {
    let patience = visit.shared.settings.limits.hello_timeout;
    if route.port != Door::Tls.service_port() {
        let is_silent = client.early.is_empty() && server.early.is_empty();
        let first_bytes = async {
            tokio::select! {
                _ = client.stream.read_buf(&mut client.early) => {}
                _ = server.stream.read_buf(&mut server.early) => {}
            }
        };
        if is_silent {
            tokio::time::timeout(patience, first_bytes).await.map_err(|_| Refusal::TooSlow)?;
        }
        if client.early.first() != Some(&HANDSHAKE_RECORD) {
            return Ok(());
        }
    }
    match server_name(client, patience).await? {
        Some(name) if name != route.host => Err(Refusal::OtherName),
        // Without a name, the client has closed and sent nothing.
        _ => Ok(()),
    }
}
