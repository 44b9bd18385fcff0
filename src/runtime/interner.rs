//! One copy of a value that many cached objects have.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;

/// The values by their hashes. It keeps none of them alive.
pub struct Interner<T>(LazyLock<Mutex<HashMap<u64, Weak<T>>>>);

impl<T: Hash + Eq> Interner<T> {
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub fn share(&self, value: T) -> Arc<T> {
        let mut known = self.0.lock();
        let hash = known.hasher().hash_one(&value);
        if let Some(same) = known.get(&hash).and_then(Weak::upgrade).filter(|other| **other == value) {
            return same;
        }
        if known.len() == known.capacity() {
            known.retain(|_, other| other.strong_count() > 0);
            // Room for as many again, so that sweeps stay rare.
            let living = known.len();
            known.reserve(living);
        }
        let shared = Arc::new(value);
        known.insert(hash, Arc::downgrade(&shared));
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_shared_and_dropped_ones_are_forgotten() {
        let numbers = Interner::new();
        let kept = numbers.share(0);
        (1..10_000).for_each(|number| assert_eq!(*numbers.share(number), number));
        assert!(Arc::ptr_eq(&kept, &numbers.share(0)));
        assert!(numbers.0.lock().len() < 20);
    }
}
