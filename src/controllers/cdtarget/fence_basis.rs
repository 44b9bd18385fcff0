//! What each target's fence was last written from, so that the cause of the next change can be told.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::fence::PolicyState;
use crate::runtime::Key;

#[derive(Clone)]
pub struct Basis {
    pub generation: i64,
    pub policy: Arc<PolicyState>,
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
