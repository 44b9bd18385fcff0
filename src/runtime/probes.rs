//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;

use anyhow::Context as _;
use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::{Metrics, Task};

pub(super) fn health(controllers: Vec<(&'static str, watch::Receiver<bool>)>) -> Router {
    let readiness = move || async move {
        let waiting: Vec<_> = controllers.iter().filter(|(_, ready)| !*ready.borrow()).map(|(name, _)| *name).collect();
        match waiting.is_empty() {
            true => (StatusCode::OK, "ok".to_owned()),
            false => (
                StatusCode::SERVICE_UNAVAILABLE,
                format!("caches are not filled, or the process is stopping: {}", waiting.join(", ")),
            ),
        }
    };
    Router::new().route("/healthz", get(|| async { "ok" })).route("/readyz", get(readiness))
}

pub(super) fn metrics(metrics: Metrics) -> Router {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Router::new()
        .route("/metrics", get(move || async move { ([(header::CONTENT_TYPE, OPEN_METRICS)], metrics.render()) }))
}

/// Serves `routes` on the first of `addresses` that can be bound.
pub(super) async fn serve(addresses: &[SocketAddr], flag: &str, routes: Router) -> anyhow::Result<Option<Task>> {
    let Some(shown) = addresses.last() else { return Ok(None) };
    let listener = TcpListener::bind(addresses)
        .await
        .with_context(|| format!("cannot listen on {shown}; give {flag} another address, or 0 to turn it off"))?;
    Ok(Some(Task::spawn(async move {
        if let Err(error) = axum::serve(listener, routes).await {
            tracing::error!("the probe or metrics server failed: {error}");
        }
    })))
}
