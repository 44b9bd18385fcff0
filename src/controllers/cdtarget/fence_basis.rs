//! What each target's fence was last written from, so that the cause of the next change can be told.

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
    /// Why each name is followed whose first answer is still on its way.
    pub awaited: BTreeMap<Host, Cause>,
}

/// A restart loses them. The status then still knows the generation.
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
