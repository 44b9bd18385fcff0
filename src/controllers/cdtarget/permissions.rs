//! The rights that this controller needs, each with its reason.

use super::admin_policy::MARKER_NAME;
use super::keda::SCALED_OBJECT_CRD;
use crate::controllers::declaration::Reach::{Cluster, Own, Policy, Watched};
use crate::controllers::declaration::{Holder, Permission};
use crate::fence::{GATEWAY_NAME, POLICY_NAME};

const KEEP: &str = "get list watch create patch delete";

pub fn all() -> Vec<Permission> {
    let reports = Permission::new(
        Watched,
        "cnad.gofound.nl",
        "connectionreports",
        "get list watch",
        "See what a target's agents were refused.",
    );
    [for_targets(), for_running_the_gateway(), of_the_gateway(), vec![reports.held_by(Holder::Viewers)]].concat()
}

/// Kubernetes cannot limit a create to one name.
fn for_running_the_gateway() -> Vec<Permission> {
    let reason = "Run the gateway, under `hostPolicy: gateway`.";
    let kinds = [
        ("", "services"),
        ("apps", "deployments"),
        ("policy", "poddisruptionbudgets"),
        ("networking.k8s.io", "networkpolicies"),
    ];
    let keep = kinds.into_iter().flat_map(|(group, plural)| {
        let named = Permission::new(Own, group, plural, "get list watch patch delete", reason).only(GATEWAY_NAME);
        [Permission::new(Own, group, plural, "create", reason), named]
    });
    let owner = [
        Permission::new(
            Own,
            "",
            "serviceaccounts",
            "list watch",
            "Find the gateway's account, which owns its objects.",
        ),
        Permission::new(
            Own,
            "",
            "serviceaccounts/finalizers",
            "update",
            "Set owner references where the API server checks them.",
        ),
    ];
    keep.chain(owner.map(|permission| permission.only(GATEWAY_NAME))).collect()
}

fn of_the_gateway() -> Vec<Permission> {
    let limits = "Apply the admin's limits to each target's egress rules.";
    let all = [
        Permission::new(Watched, "", "pods", "list watch", "Identify each agent by its IP address."),
        Permission::new(
            Watched,
            "networking.k8s.io",
            "networkpolicies",
            "list watch",
            "Read each target's egress rules.",
        ),
        Permission::new(Policy, "", "configmaps", "list watch", limits).only(POLICY_NAME),
        Permission::new(Cluster, "cnad.gofound.nl", "cdtargetpolicies egressgrants", "list watch", limits),
        Permission::new(Cluster, "", "namespaces", "list watch", "Read the labels that a CDTargetPolicy selects."),
        Permission::new(
            Watched,
            "cnad.gofound.nl",
            "connectionreports",
            "get create update",
            "Tell teams what their agents tried to reach.",
        ),
    ];
    all.map(|permission| permission.held_by(Holder::Gateway)).into()
}

fn for_targets() -> Vec<Permission> {
    let ours = |resources, verbs, reason| Permission::new(Watched, "cnad.gofound.nl", resources, verbs, reason);
    let core = |resources, verbs, reason| Permission::new(Watched, "", resources, verbs, reason);
    let for_policy = |verbs, reason| Permission::new(Policy, "", "configmaps", verbs, reason).for_defaults();
    vec![
        ours(
            "cdtargets",
            "get list watch patch",
            "Read targets, record their pools in an annotation, and keep a finalizer on each until its agents have exited.",
        ),
        ours("cdtargets/status", "patch", "Write each target's status."),
        ours("cdtargets/finalizers", "update", "Set owner references where the API server checks them."),
        Permission::new(Cluster, "cnad.gofound.nl", "cdtargetpolicies egressgrants", "list watch", "Watch each team's limits and exceptions."),
        Permission::new(Cluster, "cnad.gofound.nl", "cdtargetpolicies/status egressgrants/status", "patch", "Write the status of policies and grants."),
        Permission::new(Cluster, "", "namespaces", "list watch", "Read the labels that a CDTargetPolicy selects."),
        Permission::new(Cluster, "", "services", "list watch", "Allow egress to the backends of a listed Service. Only namespaces with a Service that a target lists are read."),
        Permission::new(Cluster, "discovery.k8s.io", "endpointslices", "list watch", "Find the addresses and named ports behind a listed Service."),
        Permission::new(Watched, "networking.k8s.io", "networkpolicies", KEEP, "Restrict the agents' egress."),
        Permission::new(
            Watched,
            "cilium.io",
            "ciliumnetworkpolicies",
            KEEP,
            "Allow DNS on the node, and allow host names under `hostPolicy: cilium`.",
        ),
        Permission::new(Watched, "apps", "deployments", KEEP, "Run the agents."),
        Permission::new(
            Watched,
            "keda.sh",
            "scaledobjects triggerauthentications",
            KEEP,
            "Have KEDA scale the agents.",
        ),
        core("configmaps", KEEP, "Give the agents their settings. Changing a ConfigMap's owner requires the delete permission."),
        core(
            "secrets",
            "get list watch",
            "Replace agents when their token, proxy or CA changes. The built-in scaler and placeholders use the values; otherwise only digests are kept.",
        ),
        core(
            "secrets",
            "create patch delete",
            "Create an empty token Secret if it is missing, and copy the proxy and CA Secrets of a policy's `defaults` for each target. Not with `--create-defaults=false`.",
        )
        .for_defaults(),
        core("secrets", "create patch delete", "Pass a workload identity's access token to the containers that register agents. Not with `--workload-identity=false`.")
            .for_workload_identity(),
        core("serviceaccounts/token", "create", "Sign a target's `workloadIdentity` in to Microsoft Entra. Not with `--workload-identity=false`.")
            .for_workload_identity(),
        core(
            "pods",
            "get list watch create patch delete",
            "Run the built-in scaler's agents, restore a pod's lost label or owner reference, see when agents have exited or why they do not start, and give cdtarget-operator's pods time to finish their jobs.",
        ),
        core("persistentvolumeclaims", "list watch create patch delete", "Manage the claims of `builtin.cache`, and record which pod uses each."),
        core("events", "create", "Report changes to teams as Events."),
        Permission::new(Policy, "", "configmaps", "list watch", "Watch the admin's policy.").only(POLICY_NAME),
        Permission::new(Policy, "", "secrets", "get list watch", "Read the proxy and CA that a policy's `defaults` name."),
        Permission::new(Policy, "", "events", "create", "Tell the admin when the policy is missing."),
        for_policy("create", "On a first install, create the default policy. Not with `--create-defaults=false`."),
        for_policy("patch", "Release field ownership of the default policy, so that the admin's server-side apply does not conflict.").only(POLICY_NAME),
        for_policy("get", "Distinguish a first install from one whose policy was deleted.").only(MARKER_NAME),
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
