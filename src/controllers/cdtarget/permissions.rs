//! The rights that this controller needs, each with its reason.

use super::keda::SCALED_OBJECT_CRD;
use crate::controllers::declaration::Permission;
use crate::controllers::declaration::Reach::{Cluster, Policy, Watched};
use crate::fence::POLICY_NAME;

const KEEP: &str = "get list watch create patch delete";

pub fn all() -> Vec<Permission> {
    let ours = |resources, verbs, reason| Permission::new(Watched, "cnad.gofound.nl", resources, verbs, reason);
    let core = |resources, verbs, reason| Permission::new(Watched, "", resources, verbs, reason);
    vec![
        ours(
            "cdtargets",
            "list watch patch",
            "Read targets, note their pools, and hold a deleted one until its agents have ended.",
        ),
        ours("cdtargets/status", "patch", "Report on targets."),
        ours("cdtargets/finalizers", "update", "Set owner references where the API server checks them."),
        Permission::new(Watched, "networking.k8s.io", "networkpolicies", KEEP, "Fence the agents."),
        Permission::new(
            Watched,
            "cilium.io",
            "ciliumnetworkpolicies",
            KEEP,
            "Open host names under `hostPolicy: cilium`.",
        ),
        Permission::new(Watched, "apps", "deployments", KEEP, "Run the agents."),
        Permission::new(
            Watched,
            "keda.sh",
            "scaledobjects triggerauthentications",
            KEEP,
            "Have KEDA scale the agents.",
        ),
        core("configmaps", "get list watch create patch", "Give the agents their settings."),
        core(
            "secrets",
            "get list watch",
            "Roll agents when their token, proxy or CA changes. The built-in scaler polls with them; otherwise only digests are kept.",
        ),
        core("secrets", "create", "Create a missing token Secret, empty, for the team to fill in."),
        core(
            "pods",
            "get list watch create delete",
            "Run the built-in scaler's agents, see when agents have ended, and give cdtarget-operator's pods time to finish their jobs.",
        ),
        core("events", "create", "Tell teams of changes."),
        Permission::new(Policy, "", "configmaps", "list watch", "Follow the admin's policy.").only(POLICY_NAME),
        Permission::new(
            Policy,
            "",
            "configmaps",
            "create",
            "Create the policy, with its defaults, when it is missing.",
        ),
        Permission::new(
            Cluster,
            "apiextensions.k8s.io",
            "customresourcedefinitions",
            "list watch",
            "Read KEDA's version, to warn of releases that stop busy agents. Optional.",
        )
        .only(SCALED_OBJECT_CRD),
    ]
}
