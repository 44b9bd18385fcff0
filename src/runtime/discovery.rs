//! Waits for kinds that are not installed, such as KEDA's in a cluster without it.
//!
//! One task polls each API group, however many watches in however many namespaces wait for it. The task reads the
//! group's discovery document, which every account may read.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::{Backoff, Kind, Task};

const POLL: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(30));

/// The plurals that a group serves, or `None` if its document could not be read.
pub(super) type Served = Option<Vec<String>>;

/// The polls of one cluster, by API version.
#[derive(Clone, Default)]
pub(super) struct Discovery(Arc<Mutex<HashMap<String, Weak<Poll>>>>);

/// It stops when its last waiter has gone.
struct Poll {
    served: watch::Sender<Served>,
    restart: Arc<Notify>,
    _task: Task,
}

impl Discovery {
    /// Resolves when `kind` is served, or when discovery fails and only a list can find out.
    pub async fn until_served<F>(&self, kind: &Kind, read: impl Fn() -> F + Send + 'static)
    where
        F: Future<Output = Served> + Send,
    {
        let poll = {
            let mut polls = self.0.lock();
            let entry = polls.entry(kind.api_version.to_string()).or_default();
            let poll = entry.upgrade().unwrap_or_else(|| Arc::new(Poll::start(read)));
            *entry = Arc::downgrade(&poll);
            poll
        };
        // A kind is often asked for just after its CRD was created, a moment before it is served.
        poll.restart.notify_one();
        let mut served = poll.served.subscribe();
        while served.changed().await.is_ok() {
            if served.borrow().as_ref().is_none_or(|plurals| plurals.iter().any(|plural| *plural == kind.plural)) {
                return;
            }
        }
    }

    /// Resets every poll to its shortest interval.
    pub fn restart(&self) {
        self.0.lock().values().filter_map(Weak::upgrade).for_each(|poll| poll.restart.notify_one());
    }
}

impl Poll {
    fn start<F: Future<Output = Served> + Send>(read: impl Fn() -> F + Send + 'static) -> Self {
        let (served, restart) = (watch::Sender::default(), Arc::new(Notify::new()));
        let (publish, restarted) = (served.clone(), restart.clone());
        let task = Task::spawn(async move {
            let mut polls = 0;
            loop {
                tokio::select! {
                    () = restarted.notified() => polls = 0,
                    () = tokio::time::sleep(POLL.delay(polls)) => {
                        let reply = read();
                        publish.send_replace(reply.await);
                        polls = polls.saturating_add(1);
                    }
                }
            }
        });
        Self { served, restart, _task: task }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, timeout};

    use super::*;

    const WIDGET: Kind = Kind::new("example.com/v1", "Widget", "widgets");
    const HOUR: Duration = Duration::from_secs(3600);

    #[derive(Default)]
    struct Server {
        plurals: Vec<String>,
        requests: usize,
    }

    async fn wait(discovery: &Discovery, server: &Arc<Mutex<Server>>) {
        let server = server.clone();
        let read = move || {
            let mut server = server.lock();
            server.requests += 1;
            std::future::ready(Some(server.plurals.clone()))
        };
        discovery.until_served(&WIDGET, read).await;
    }

    #[tokio::test(start_paused = true)]
    async fn many_waiters_cost_two_requests_a_minute_and_a_hint_ends_their_wait_at_once() {
        let (discovery, server) = (Discovery::default(), Arc::<Mutex<Server>>::default());
        server.lock().plurals.push("gadgets".into());
        let mut waiters = Box::pin(join_all((0..50).map(|_| wait(&discovery, &server))));
        assert!(timeout(HOUR, &mut waiters).await.is_err());
        assert!((120..130).contains(&server.lock().requests), "{}", server.lock().requests);

        let installed = Instant::now();
        server.lock().plurals.push("widgets".into());
        discovery.restart();
        waiters.await;
        assert!(installed.elapsed() < Duration::from_secs(1));

        let requests = server.lock().requests;
        tokio::time::sleep(HOUR).await;
        assert_eq!(server.lock().requests, requests, "the poll ends with its last waiter");
    }

    #[tokio::test(start_paused = true)]
    async fn a_document_that_cannot_be_read_leaves_it_to_a_list() {
        let discovery = Discovery::default();
        assert!(timeout(HOUR, discovery.until_served(&WIDGET, || async { None })).await.is_ok());
    }
}
