//! Reads a registry's replies, and retries steps that fail with a transient error.

use std::{
    future::Future,
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use reqwest::{Response, StatusCode, header::RETRY_AFTER};
use serde_json::Value;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A registry that asks for a longer pause is out of quota, and a CI job should say so instead of hanging.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// The most that is read of a manifest, a token or an error. Registries take no larger manifest.
pub const MAX_DOCUMENT: u64 = 4 << 20;

pub enum Failure {
    /// Worth another try, after the pause that the registry asked for.
    Passing {
        cause: anyhow::Error,
        retry_after: Option<Duration>,
    },
    Lasting(anyhow::Error),
}

/// The registry, or its token server, rejected the request as unauthorized or forbidden.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Lasting(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let is_ours = error.is_builder() || error.is_redirect();
        let never_connected = error.is_connect() && !error.is_timeout();
        // Remove the URL from the error, because the URL of an upload or download may contain a signature.
        let cause = anyhow::Error::from(error.without_url());
        let was_reset = cause.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>()).any(|error| {
            matches!(error.kind(), std::io::ErrorKind::ConnectionReset | std::io::ErrorKind::UnexpectedEof)
        });
        match is_ours || never_connected && !was_reset {
            true => Self::Lasting(cause),
            false => Self::Passing { cause, retry_after: None },
        }
    }
}

pub async fn with_retries<T, Step>(progress: &ProgressBar, step: impl Fn() -> Step) -> Result<T>
where
    Step: Future<Output = Result<T, Failure>>,
{
    let mut attempt = 1;
    loop {
        let (cause, retry_after) = match step().await {
            Ok(outcome) => return Ok(outcome),
            Err(Failure::Lasting(cause)) => return Err(cause),
            Err(Failure::Passing { cause, retry_after }) => (cause.root_cause().to_string(), retry_after),
        };
        let pause = retry_after.unwrap_or(FIRST_PAUSE * 2_u32.pow(attempt - 1));
        if attempt == ATTEMPTS {
            return Err(anyhow!("{cause}, on each of {ATTEMPTS} tries"));
        }
        if pause > LONGEST_PAUSE {
            return Err(anyhow!("{cause}; it asks to retry after {} s", pause.as_secs()));
        }
        progress.suspend(|| eprintln!("warning: {cause}; trying again in {:.1} s", pause.as_secs_f32()));
        tokio::time::sleep(pause).await;
        attempt += 1;
    }
}

/// The reply itself if it reports success.
pub async fn successful(reply: Response) -> Result<Response, Failure> {
    let status = reply.status();
    if status.is_success() {
        return Ok(reply);
    }
    let retry_after = reply.headers().get(RETRY_AFTER).and_then(|value| pause(value.to_str().ok()?, SystemTime::now()));
    let body = body(reply, MAX_DOCUMENT, &ProgressBar::hidden()).await.unwrap_or_default();
    let report: Value = serde_json::from_slice(&body).unwrap_or_default();
    let words = report["errors"][0]["message"].as_str().unwrap_or_default();
    let words: String = words.chars().filter(|letter| !letter.is_control()).take(300).collect();
    let message = format!("the registry answers {status}{}{words}", if words.is_empty() { "" } else { ": " });
    Err(match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Failure::Lasting(Refused(message).into()),
        _ if [408, 429, 500, 502, 503, 504].contains(&status.as_u16()) => {
            Failure::Passing { cause: anyhow!(message), retry_after }
        }
        _ => Failure::Lasting(anyhow!(message)),
    })
}

/// `Retry-After` holds seconds or a date.
fn pause(retry_after: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || Some(httpdate::parse_http_date(retry_after).ok()?.duration_since(now).unwrap_or_default());
    retry_after.trim().parse().map(Duration::from_secs).ok().or_else(until_date)
}

pub async fn body(mut reply: Response, limit: u64, progress: &ProgressBar) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        body.extend_from_slice(&chunk);
        progress.inc(chunk.len() as u64);
        if body.len() as u64 > limit {
            return Err(anyhow!("the registry sends more than the {limit} bytes that were expected").into());
        }
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_as_seconds_or_as_a_date() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:30 GMT").unwrap();
        let seconds = |text| pause(text, now).map(|pause| pause.as_secs());
        let dates = ["Sun, 06 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 08:00:00 GMT"];
        assert_eq!(["3", dates[0], dates[1], "-1", "soon"].map(seconds), [Some(3), Some(7), Some(0), None, None]);
    }
}
