//! Keeps one identity signed in. Renewal runs in the background, so a slow Entra delays no call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, sleep_until};

use super::exchange::{AccessToken, exchange};
use super::identity::Identity;
use super::refusal::unreachable;
use crate::azure::{Error, Observer, Pace, Token, Transport};

const FIRST_RETRY: Duration = Duration::from_secs(1);
/// Also the shortest time before a token that Azure DevOps rejects is replaced, since the next may be rejected too.
const SLOWEST_RETRY: Duration = Duration::from_secs(60);

pub struct Session {
    identity: Identity,
    transport: Arc<Transport>,
    observer: Observer,
    standing: watch::Sender<Standing>,
    rejection: Notify,
}

/// Both are absent until the first try has ended.
#[derive(Clone, Default, PartialEq)]
struct Standing {
    /// The last token that was granted. It is kept after a failed renewal.
    granted: Option<AccessToken>,
    failure: Option<Error>,
}

impl Session {
    pub fn new(identity: Identity, transport: Arc<Transport>, observer: Observer) -> Self {
        Self { identity, transport, observer, standing: Default::default(), rejection: Notify::new() }
    }

    /// Signs in, and goes on doing so until it is cancelled. `assertion` is asked for a new one each time.
    pub async fn run<F: Future<Output = Result<Token, Error>>>(&self, assertion: impl Fn() -> F) {
        let (pace, mut retry) = (Pace::default(), FIRST_RETRY);
        loop {
            let outcome = async { exchange(&self.transport, &pace, &self.identity, &assertion().await?).await }.await;
            (self.observer)("sign_in", outcome.as_ref().map_or_else(Error::outcome, |_| "ok"));
            let granted = outcome.clone().ok().or_else(|| self.standing.borrow().granted.clone());
            let next = Standing { granted, failure: outcome.clone().err() };
            self.standing.send_if_modified(|standing| std::mem::replace(standing, next.clone()) != next);
            match outcome {
                Ok(AccessToken { renew_at, .. }) => {
                    retry = FIRST_RETRY;
                    tokio::select! {
                        () = sleep_until(renew_at.max(Instant::now() + FIRST_RETRY).into()) => {}
                        () = async { sleep(SLOWEST_RETRY).await; self.rejection.notified().await } => {}
                    }
                }
                Err(_) => {
                    sleep(retry.max(pace.pause(Instant::now()))).await;
                    retry = SLOWEST_RETRY.min(2 * retry);
                }
            }
        }
    }

    /// It waits only for the first try.
    pub async fn token(&self) -> Result<Token, Error> {
        // The sender is our own field, so it cannot have been dropped.
        let _ = self.standing.subscribe().wait_for(|standing| *standing != Standing::default()).await;
        self.usable_token().ok_or_else(|| self.failure().unwrap_or_else(|| unreachable("the access token has expired")))
    }

    pub fn usable_token(&self) -> Option<Token> {
        let standing = self.standing.borrow();
        standing.granted.as_ref().filter(|it| Instant::now() < it.usable_until).map(|it| it.token.clone())
    }

    /// Why the last try failed, if it did.
    pub fn failure(&self) -> Option<Error> {
        self.standing.borrow().failure.clone()
    }

    /// Resolves at the first new token or new failure after this call.
    pub fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.standing.subscribe();
        async move { changes.changed().await.unwrap_or_default() }
    }

    /// Records that Azure DevOps rejected the token, for example because it was revoked.
    pub(in crate::azure) fn note_rejection(&self) {
        self.rejection.notify_one();
    }
}
