//! Accepts connections until the gateway is told to stop, and then drains the open ones.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::directory::Directory;
use super::listeners::Listeners;
use super::settings::Settings;
use super::shared::Shared;
use super::visit::Visit;
use super::{http, name_server, reports, tls};
use crate::fence::Door;
use crate::runtime::{Context, Task};

/// The deadline for the last report. An unreachable API server must not keep the process from exiting.
const LAST_REPORT: Duration = Duration::from_secs(5);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Returns once `stop` has resolved and the connections have drained.
pub async fn run(
    context: &Context,
    directory: Arc<Directory>,
    listeners: Listeners,
    settings: Settings,
    stop: impl Future<Output = ()>,
) {
    let shared = Arc::new(Shared::new(settings, directory, &context.metrics));
    let _udp = listeners.udp.map(|socket| Task::spawn(name_server::serve_udp(shared.clone(), socket)));
    let doors: JoinSet<_> = listeners.tcp.into_iter().map(|(door, it)| keep_door(shared.clone(), door, it)).collect();
    let (recorder, (drained, mut is_drained)) = (&shared.recorder, tokio::sync::oneshot::channel::<()>());
    let drain = async {
        stop.await;
        sleep(shared.settings.limits.shutdown_delay).await;
        tracing::info!(connections = recorder.open_connections.get(), "draining");
        shared.is_draining.send_replace(true);
        doors.join_all().await;
        drop(drained);
        sleep(LAST_REPORT).await;
    };
    // A write that is cancelled loses its entries, so the last one is waited for.
    let report = async {
        while timeout(reports::FAST, &mut is_drained).await.is_err() {
            recorder.reports.write_due(&context.client).await;
        }
        recorder.reports.write_all(&context.client).await;
    };
    tokio::select! {
        () = drain => {}
        () = report => {}
    }
    recorder.log.flush();
}

/// Accepts connections on one listener until draining starts, and then waits for them up to the drain timeout.
async fn keep_door(shared: Arc<Shared>, door: Door, listener: TcpListener) {
    let (mut connections, mut is_draining) = (JoinSet::new(), shared.is_draining.subscribe());
    let mut draining = std::pin::pin!(async { drop(is_draining.wait_for(|is_draining| *is_draining).await) });
    loop {
        // A connection that the kernel has accepted is served even if the gateway has begun to drain.
        let accepted = tokio::select! {
            biased;
            accepted = listener.accept() => accepted,
            () = &mut draining => break,
        };
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, peer)) => drop(connections.spawn(serve(shared.clone(), door, stream, peer.ip()))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                if timeout(AFTER_FAILED_ACCEPT, &mut draining).await.is_ok() {
                    break;
                }
            }
        }
    }
    drop(listener);
    let _ =
        timeout(shared.settings.limits.drain_timeout, async { while connections.join_next().await.is_some() {} }).await;
    connections.shutdown().await;
}

async fn serve(shared: Arc<Shared>, door: Door, stream: TcpStream, source: IpAddr) {
    let Some(visit) = Visit::begin(shared, door, source).await else { return };
    match door {
        Door::Tls => tls::serve(&visit, stream.into()).await,
        Door::Http | Door::Connect => Box::pin(http::serve(&visit, stream.into())).await,
        Door::Dns => Box::pin(name_server::serve_tcp(&visit, stream, source)).await,
    }
}
