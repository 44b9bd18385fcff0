//! What the controllers of a package declare.

use serde_json::Value;

use crate::controllers;
use crate::controllers::declaration::{Controller, Package, Permission};

pub fn controllers_of(package: Package) -> impl Iterator<Item = &'static Controller> {
    controllers::ALL.iter().filter(move |controller| controller.package == Some(package))
}

pub fn crds(package: Package) -> Vec<Value> {
    controllers_of(package).flat_map(|controller| (controller.crds)()).collect()
}

pub fn permissions(package: Package) -> Vec<Permission> {
    let declared = controllers_of(package).flat_map(|controller| (controller.permissions)());
    let mut all = Vec::new();
    for permission in declared.chain([Permission::LEADER_ELECTION]) {
        if !all.contains(&permission) {
            all.push(permission);
        }
    }
    all
}
