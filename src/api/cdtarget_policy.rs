//! `cnad.gofound.nl`: the CDTargetPolicy resource, which gives some namespaces limits of their own.

use k8s_openapi::api::core::v1::{LocalObjectReference, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cdtarget::{column, keep_old_manifests_valid, pod_template};

const MOST_ITEMS: usize = 1000;

/// The limits of the teams in some namespaces. A field that is set replaces the key of the same name in the ConfigMap
/// cdtarget-ports, and an empty list means none.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "cnad.gofound.nl", version = "v1alpha1", kind = "CDTargetPolicy", plural = "cdtargetpolicies")]
#[kube(
    status = "CDTargetPolicyStatus",
    doc = "What the CDTargets of some namespaces may ask for. Only admins write it."
)]
#[serde(rename_all = "camelCase")]
pub struct CDTargetPolicySpec {
    /// The namespaces that this policy applies to; {} selects all. Use labels that teams cannot set.
    pub namespace_selector: LabelSelector,
    /// When several policies select a namespace, the one with the highest priority applies. If they tie, no new egress
    /// is allowed in that namespace. Default: 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// The ports on which agents may reach their team's addresses. 443 means TCP and UDP; 443/tcp and 8000-8100 work
    /// too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ports: Option<Vec<IntOrString>>,
    /// Teams' addresses must lie inside these ranges. The single item "any" lifts the ConfigMap's limit.
    #[serde(default, rename = "allowedCIDRs", skip_serializing_if = "Option::is_none")]
    pub allowed_cidrs: Option<Vec<String>>,
    /// Teams' addresses must not overlap these ranges, and no grant opens them. They are added to the ConfigMap's
    /// deniedCIDRs.
    #[serde(default, rename = "deniedCIDRs", skip_serializing_if = "Option::is_none")]
    pub denied_cidrs: Option<Vec<String>>,
    /// The widest IPv4 range that one entry may ask for.
    #[serde(default, rename = "minPrefixLengthIPv4", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 32))]
    pub min_prefix_length_v4: Option<i32>,
    /// The widest IPv6 range that one entry may ask for.
    #[serde(default, rename = "minPrefixLengthIPv6", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 128))]
    pub min_prefix_length_v6: Option<i32>,
    /// Destinations that every agent may reach, such as a proxy: ADDRESS:PORT, [IPV6]:PORT or NAME:PORT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform_egress: Option<Vec<String>>,
    /// The ranges that every agent may reach on TCP port 443.
    #[serde(default, rename = "azureDevOpsCIDRs", skip_serializing_if = "Option::is_none")]
    pub azure_devops_cidrs: Option<Vec<String>>,
    /// The URL prefixes that the operator itself may call with a team's token.
    #[serde(default, rename = "serverURLs", skip_serializing_if = "Option::is_none")]
    pub server_urls: Option<Vec<String>>,
    /// Where the operator signs teams' workload identities in, such as https://login.microsoftonline.com.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entra_authority: Option<String>,
    /// What agents may reach beyond the listed destinations: nothing, TCP port 443 of public addresses, or everything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlisted_egress: Option<String>,
    /// The names and *.suffix patterns that teams may list in hosts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed_hosts: Option<Vec<String>>,
    /// The presets that teams may list. The single item "any" allows all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed_presets: Option<Vec<String>>,
    /// Under the gateway or Cilium, the domains in which agents may look up any name, in addition to the cluster's
    /// domain. The single item "any" leaves DNS open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub internal_zones: Option<Vec<String>>,
    /// How host names are enforced: by the operator, which writes their addresses into NetworkPolicies, by Cilium, or
    /// by paddock's gateway.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_policy: Option<String>,
    /// How long an address stays open after its host name stops resolving to it, such as 10m; up to 168h.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_grace_period: Option<String>,
    /// The Services that teams may list: NAMESPACE/NAME or NAMESPACE/*, with :PORT for one port only. A dot as the
    /// namespace means the team's own namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed_services: Option<Vec<String>>,
    /// The most agents that all targets of one namespace run together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub max_agents: Option<i32>,
    /// Values for the fields that a target leaves out. They are not limits: a target's own value overrides them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defaults: Option<TargetDefaults>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetDefaults {
    /// The image of the container named agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_image: Option<String>,
    /// Requests and limits of the container named agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ResourceRequirements>")]
    pub agent_resources: Option<Value>,
    /// Image pull Secrets, which must be in each team's own namespace. A target's imagePullSecrets are added to these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<LocalObjectReference>")]
    pub image_pull_secrets: Vec<Value>,
    /// Merged into the agent pod, before the target's own podTemplate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pod_template")]
    pub pod_template: Option<Value>,
    /// A Secret with proxy settings, in the namespace of the ConfigMap. Each target gets a copy, which its team can read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy_ref: Option<String>,
    /// A Secret with certificate authorities, in the namespace of the ConfigMap. Each target gets a copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_cert_ref: Option<String>,
}

/// Whether the policy is valid, and where it applies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CDTargetPolicyStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// Ready is true when the policy is valid and does not tie with another on priority.
    pub conditions: Vec<Condition>,
    /// How many namespaces it is in force in.
    pub namespaces: i32,
    /// How many CDTargets are in those namespaces.
    pub targets: i32,
    /// The number of CDTargets in each of those namespaces that has any.
    pub targets_by_namespace: std::collections::BTreeMap<String, i32>,
}

/// The pattern of a destination, as `platformEgress` lists them.
pub(super) fn destination_pattern() -> String {
    format!(r"^(microsoft-hosts|(\[[0-9A-Fa-f:./]+\](/[0-9]+)?|[^\s:,;#]+):{})$", ports_pattern())
}

fn ports_pattern() -> String {
    const PORT: &str = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])";
    format!("{PORT}(-{PORT})?(/([Tt][Cc]|[Uu][Dd]|[Ss][Cc][Tt])[Pp])?")
}

fn range_pattern() -> String {
    const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
    format!(
        r"({OCTET}\.){{3}}{OCTET}(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?"
    )
}

/// Kubernetes' own selector schema accepts any operator, and expressions that can never match. This one does not.
fn selector_schema(description: &Value) -> Value {
    let expression = json!({
        "type": "object",
        "required": ["key", "operator"],
        "properties": {
            "key": {"type": "string", "description": "The label's key."},
            "operator": {
                "type": "string", "enum": ["In", "NotIn", "Exists", "DoesNotExist"], "description": "How the label is tested.",
            },
            "values": {"type": "array", "items": {"type": "string"}, "description": "The values of In and NotIn."},
        },
        "x-kubernetes-validations": [{
            "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
            "message": "In and NotIn need values, and the other operators take none",
        }],
    });
    json!({
        "type": "object",
        "description": description,
        "x-kubernetes-map-type": "atomic",
        "properties": {
            "matchLabels": {
                "type": "object", "additionalProperties": {"type": "string"}, "description": "Labels that a namespace must have.",
            },
            "matchExpressions": {"type": "array", "maxItems": 64, "items": expression, "description": "Label tests that must all pass."},
        },
    })
}

pub fn crd() -> Value {
    let mut crd = json!(CDTargetPolicy::crd());
    let version = &mut crd["spec"]["versions"][0];
    version["additionalPrinterColumns"] = json!([
        column("Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status"),
        column("Reason", "string", ".status.conditions[?(@.type==\"Ready\")].reason"),
        column("Priority", "integer", ".spec.priority"),
        column("Namespaces", "integer", ".status.namespaces"),
        column("Targets", "integer", ".status.targets"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ]);
    let spec = &mut version["schema"]["openAPIV3Schema"]["properties"]["spec"];
    keep_old_manifests_valid(spec);
    let fields = &mut spec["properties"];
    fields["namespaceSelector"] = selector_schema(&fields["namespaceSelector"]["description"]);
    let (range, label) = (range_pattern(), "[a-z0-9]([-a-z0-9]*[a-z0-9])?");
    for (list, pattern) in [
        ("ports", format!("^{}$", ports_pattern())),
        ("allowedCIDRs", format!("^(any|{range})$")),
        ("deniedCIDRs", format!("^({range})$")),
        ("azureDevOpsCIDRs", format!("^({range})$")),
        ("platformEgress", destination_pattern()),
        ("serverURLs", r"^https?://[^\s@?#,;]+$".into()),
        ("allowedHosts", r"^(\*\.)?[^\s*:/,;#]+$".into()),
        ("allowedPresets", format!("^{label}$")),
        ("internalZones", r"^(\*\.)?[^\s*:/,;#]+$".into()),
        ("allowedServices", format!(r"^(\.|{label})/(\*|{label})(:[1-9][0-9]{{0,4}})?$")),
    ] {
        fields[list]["maxItems"] = MOST_ITEMS.into();
        fields[list]["items"] = match list {
            "ports" => json!({"x-kubernetes-int-or-string": true, "minimum": 1, "maximum": 65535, "pattern": pattern}),
            _ => json!({"type": "string", "maxLength": 300, "pattern": pattern}),
        };
    }
    fields["entraAuthority"]["pattern"] = r"^https?://[^\s@?#,;*]+$".into();
    fields["hostGracePeriod"]["pattern"] = "^(0|([0-9]+[hms])+)$".into();
    for (field, choices) in [
        ("unlistedEgress", &["deny", "public-https", "allow"][..]),
        ("hostPolicy", &["addresses", "cilium", "gateway"]),
    ] {
        fields[field]["enum"] = json!(choices);
        fields[field].as_object_mut().and_then(|schema| schema.remove("nullable"));
    }
    crd
}
