//! The inputs that each target's fence was last written from. They identify the cause of the next change.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::fence::{Host, Origin, PolicyState};
use crate::runtime::Key;

/// Why a target gained or lost a destination.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Created,
    /// The generation that the team's edit made.
    Edited(i64),
    /// The admin's object, if one is in force.
    Policy(Option<String>),
    Grant(String),
    GrantExpired(String),
    Dns(Host),
    /// The pods, ports or addresses behind it changed.
    Service(Origin),
    OtherInstall,
    /// Someone changed or deleted a policy of ours.
    Repaired,
    Deleted,
}

#[derive(Clone)]
pub struct Basis {
    pub generation: i64,
    pub policy: Arc<PolicyState>,
    /// For each name that has no DNS answer yet, why it was added.
    pub awaited: BTreeMap<Host, Cause>,
}

/// These are lost in a restart. The generation is then read from the status.
#[derive(Default)]
pub struct Bases(Mutex<HashMap<Key, Basis>>);

impl Bases {
    pub fn get(&self, target: &Key) -> Option<Basis> {
        self.0.lock().get(target).cloned()
    }

    pub fn set(&self, target: &Key, basis: Basis) {
        self.0.lock().insert(target.clone(), basis);
    }

    pub fn forget(&self, target: &Key) {
        self.0.lock().remove(target);
    }
}
