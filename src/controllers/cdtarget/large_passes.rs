//! Limits how many large targets are reconciled at once. That bounds their memory, and how long their planning delays
//! other targets.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::runtime::InUse;

/// A target that weighs no more than this, as `Size::weight` counts, needs no turn.
const SMALL: usize = 500;
/// The most that all running passes may weigh together. No single pass counts for more than a quarter of it.
const TOTAL_WEIGHT: usize = 40_000;

pub struct LargePasses {
    weight: Arc<Semaphore>,
    /// Each namespace runs one large pass at a time, so that a namespace with slow requests delays no other.
    namespaces: InUse<String, Semaphore>,
}

/// Held for the length of a pass.
pub struct Turn {
    _permits: Option<[OwnedSemaphorePermit; 2]>,
}

impl Default for LargePasses {
    fn default() -> Self {
        Self { weight: Semaphore::new(TOTAL_WEIGHT).into(), namespaces: InUse::default() }
    }
}

impl LargePasses {
    /// `None` if the pass has to wait. It must not occupy a worker while it waits, because small targets need the
    /// workers.
    pub fn try_start(&self, namespace: &str, weight: usize) -> Option<Turn> {
        if weight <= SMALL {
            return Some(Turn { _permits: None });
        }
        let turn = self.namespaces.get_or(namespace.to_owned(), || Semaphore::new(1)).try_acquire_owned().ok()?;
        let share = self.weight.clone().try_acquire_many_owned(weight.min(TOTAL_WEIGHT / 4) as u32).ok()?;
        Some(Turn { _permits: Some([turn, share]) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_pass_that_is_stuck_holds_up_only_its_own_namespaces_large_targets() {
        let passes = LargePasses::default();
        let mut running: Vec<_> =
            ["a", "b", "c"].map(|namespace| passes.try_start(namespace, 1_000_000).unwrap()).into();
        assert!(passes.try_start("a", 1000).is_none() && passes.try_start("a", SMALL).is_some());
        running.push(passes.try_start("d", 1000).unwrap());
        assert!(passes.try_start("e", 1_000_000).is_none());
        running.clear();
        assert!(passes.try_start("a", 1_000_000).is_some());
    }
}
