//! KubeFed's API, as upstream's last release served it, with the DNS kinds of earlier ones.

pub mod config;
pub mod core;
pub mod dns;
pub mod duration;
pub mod federated;
pub mod field_path;
pub mod operator;
pub mod rollout;
pub mod rules;
pub mod scheduling;
pub mod selector;
pub mod types;

/// The default namespace of a control plane.
pub const DEFAULT_NAMESPACE: &str = "kube-federation-system";

/// On a member's object: `"true"` marks a copy that we manage, and `"false"` an object that we must never change.
pub const MANAGED_LABEL: &str = "kubefed.io/managed";
/// Selects the copies in a member.
pub const MANAGED_SELECTOR: &str = "kubefed.io/managed=true";
/// On a copy: the labels and annotations that came from the federated object, so that they can be removed again.
pub const MANAGED_KEYS_ANNOTATION: &str = "kubefed.io/managed-keys";
/// On a federated object: `"true"` keeps its copies when it is deleted.
pub const ORPHAN_ANNOTATION: &str = "kubefed.io/orphan";
/// On a federated object: the `DeleteOptions` for its copies, as JSON.
pub const DELETE_OPTION_ANNOTATION: &str = "kubefed.io/deleteoption";
/// On a federated object: the comma-separated clusters in which a guarded copy may be deleted. Each entry counts once.
pub const CONFIRM_DELETION_ANNOTATION: &str = "kubefed.io/confirm-deletion";
/// On the copy of a guarded PersistentVolumeClaim, so that its namespace is not deleted either.
pub const GUARDED_LABEL: &str = "kubefed.io/guarded";
/// On the host's Secret for a member's token: the name of the Secret in the member that the token came from.
pub const TOKEN_SOURCE_ANNOTATION: &str = "kubefed.io/token-source";
/// The Lease that a control plane's leader holds, in its own namespace.
pub const LEASE: &str = "kubefed";
/// Delays the deletion of a federated object until its copies have been deleted or orphaned.
pub const SYNC_FINALIZER: &str = "kubefed.io/sync-controller";
/// Delays the deletion of a FederatedTypeConfig until its controllers have stopped.
pub const TYPE_CONFIG_FINALIZER: &str = "core.kubefed.io/federated-type-config";

/// Whether this value of `ORPHAN_ANNOTATION` keeps the copies.
pub fn orphans(annotation: Option<&str>) -> bool {
    annotation.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// The entries of an annotation that is a list. Commas, spaces and line breaks all separate them.
pub fn listed(annotation: Option<&str>) -> impl Iterator<Item = &str> {
    let entries = annotation.unwrap_or_default().split(|letter: char| letter == ',' || letter.is_whitespace());
    entries.filter(|entry| !entry.is_empty())
}
