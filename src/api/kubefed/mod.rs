//! KubeFed's API, as upstream's last release served it, with the DNS kinds of earlier ones.

pub mod config;
pub mod core;
pub mod dns;
pub mod duration;
pub mod federated;
pub mod operator;
pub mod scheduling;
pub mod types;

/// Where a control plane lives unless its users say otherwise.
pub const DEFAULT_NAMESPACE: &str = "kube-federation-system";

/// On a member's object: `"true"` marks a copy of ours, `"false"` an object never to touch.
pub const MANAGED_LABEL: &str = "kubefed.io/managed";
/// Selects the copies in a member.
pub const MANAGED_SELECTOR: &str = "kubefed.io/managed=true";
/// On a copy: the labels and annotations that came from the federated object, so that they can be removed again.
pub const MANAGED_KEYS_ANNOTATION: &str = "kubefed.io/managed-keys";
/// On a federated object: `"true"` keeps its copies when it is deleted.
pub const ORPHAN_ANNOTATION: &str = "kubefed.io/orphan";
/// On a federated object: the `DeleteOptions` for its copies, as JSON.
pub const DELETE_OPTION_ANNOTATION: &str = "kubefed.io/deleteoption";
/// Holds a federated object until its copies are dealt with.
pub const SYNC_FINALIZER: &str = "kubefed.io/sync-controller";
/// Holds a FederatedTypeConfig until its controllers have stopped.
pub const TYPE_CONFIG_FINALIZER: &str = "core.kubefed.io/federated-type-config";

/// Whether this value of `ORPHAN_ANNOTATION` keeps the copies.
pub fn orphans(annotation: Option<&str>) -> bool {
    annotation.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}
