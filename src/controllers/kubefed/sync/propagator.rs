//! The state of one sync controller. Its methods are in `reconcile`, `pass`, `dispatch` and `strays`.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::assignment::Assignment;
use super::copies::{CopyView, Sightings};
use super::federated::{Federated, NamespacePlacements};
use super::memory::Memory;
use super::records::Records;
use crate::controllers::kubefed::federation::Federation;
use crate::controllers::kubefed::members::MemberCaches;
use crate::runtime::{Key, Resources};

pub struct Propagator {
    pub federation: Federation,
    pub assignment: Assignment,
    pub objects: Resources<Federated>,
    pub namespaces: Option<NamespacePlacements>,
    pub copies: MemberCaches<CopyView>,
    pub sightings: Arc<Sightings>,
    pub records: Records,
    pub memory: Mutex<HashMap<Key, Memory>>,
}
