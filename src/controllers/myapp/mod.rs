//! MyApp: keeps `replica` pods of one image and command, and rolls them when the spec changes.

mod ownership;
mod plan;
mod reconcile;
mod spec;
mod status;

use futures::FutureExt;

pub use self::spec::render;
use super::declaration::{Controller, Package, Permission, Reach};
use crate::api::myapp;

const GROUP: &str = "stable.example.com";

pub const CONTROLLER: Controller = Controller {
    name: reconcile::NAME,
    lease: "paddock-myapp",
    former_lease: Some("paddock"),
    package: Some(Package::Paddock),
    crds: || vec![myapp::crd()],
    user_kinds: &[(GROUP, "myapps"), (GROUP, "myapps/scale")],
    permissions,
    run: |context, _| reconcile::run(context).boxed(),
};

fn permissions() -> Vec<Permission> {
    let watched = |group, resources, verbs, reason| Permission::new(Reach::Watched, group, resources, verbs, reason);
    vec![
        watched(GROUP, "myapps", "get list watch patch", "Read MyApps, and remove the bash operator's finalizer."),
        watched(GROUP, "myapps/status", "patch", "Write a MyApp's status."),
        watched(GROUP, "myapps/finalizers", "update", "Make a MyApp the owner of its pods."),
        watched(
            "",
            "pods",
            "get list watch create patch delete",
            "Run a MyApp's pods, and adopt those with its label.",
        ),
        watched("", "events", "create", "Say why a MyApp's pods do not start."),
    ]
}
