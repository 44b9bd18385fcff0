//! Whether this replica may act for a controller. The election sets it; the client and the watches read it.

use tokio::sync::watch;
use tokio::time::Instant;

#[derive(Clone, Copy, PartialEq)]
enum Term {
    Standby,
    Until(Instant),
    /// There is no election.
    Uncontested,
}

#[derive(Clone)]
pub(super) struct Leadership {
    term: watch::Sender<Term>,
    /// Carries no data. It is closed when no `PendingRelist` is left, since each of them holds a receiver.
    pending_relists: watch::Sender<()>,
}

/// Held by a watch that began on a standby. What it has seen may be older than what the last leader acted on, so a
/// new leader waits until the watch has listed again and dropped this.
pub(super) struct PendingRelist {
    _receiver: watch::Receiver<()>,
}

impl Leadership {
    pub fn uncontested() -> Self {
        Self { term: watch::Sender::new(Term::Uncontested), pending_relists: watch::Sender::default() }
    }

    pub fn standby() -> Self {
        Self { term: watch::Sender::new(Term::Standby), pending_relists: watch::Sender::default() }
    }

    pub fn is_held(&self) -> bool {
        match *self.term.borrow() {
            Term::Standby => false,
            Term::Until(deadline) => Instant::now() < deadline,
            Term::Uncontested => true,
        }
    }

    pub fn extend(&self, until: Instant) {
        self.term.send_replace(Term::Until(until));
    }

    pub fn give_up(&self) {
        self.term.send_replace(Term::Standby);
    }

    pub async fn won(&self) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.term.subscribe().wait_for(|term| *term != Term::Standby).await;
    }

    /// On a standby, keeps `may_act` from resolving until the result is dropped.
    pub fn require_relist(&self) -> Option<PendingRelist> {
        let pending = PendingRelist { _receiver: self.pending_relists.subscribe() };
        (*self.term.borrow() == Term::Standby).then_some(pending)
    }

    pub async fn may_act(&self) {
        self.won().await;
        self.pending_relists.closed().await;
    }
}
