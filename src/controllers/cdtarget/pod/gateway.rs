//! The additions to a pod whose agent connects through the gateway: the name server, and a wait until its policies are
//! enforced.

use std::collections::BTreeSet;
use std::net::IpAddr;

use k8s_openapi::api::core::v1::Container;
use serde_json::{Value, json};

use super::template::{PodTemplate, without_comments};
use crate::api::items;
use crate::controllers::cdtarget::target::FENCE_CONTAINER;
use crate::controllers::operator_pod::HEALTH;
use crate::fence::{Door, GatewayRules};

/// On the pod: the address of the gateway that it was made for.
const GATEWAY_ANNOTATION: &str = "paddock/gateway";
const WAIT_SECONDS: u32 = 60;

#[derive(Clone, Copy)]
pub struct Gateway<'a> {
    /// The addresses of the gateway's Service.
    pub addresses: &'a [IpAddr],
    pub rules: &'a GatewayRules,
}

pub fn uses_gateway(pod: &Value) -> bool {
    pod["metadata"]["annotations"][GATEWAY_ANNOTATION].is_string()
}

impl Gateway<'_> {
    fn address(&self) -> String {
        self.addresses.first().map(IpAddr::to_string).unwrap_or_default()
    }

    /// The pod resolves names as under `ClusterFirst`, but without the node's search domains. The team's own domains
    /// and options stay.
    pub fn become_name_server(&self, template: &mut PodTemplate, namespace: &str) {
        let (domain, own) = (&self.rules.cluster_domain, template.spec()["dnsConfig"].clone());
        let ours = [format!("{namespace}.svc.{domain}"), format!("svc.{domain}"), domain.to_string()];
        let mut searches: Vec<_> =
            ours.iter().map(String::as_str).chain(items(&own["searches"]).filter_map(Value::as_str)).collect();
        let mut seen = BTreeSet::new();
        searches.retain(|domain| seen.insert(*domain));
        let mut options: Vec<_> = items(&own["options"]).cloned().collect();
        if options.iter().all(|option| option["name"] != "ndots") {
            options.push(json!({"name": "ndots", "value": "5"}));
        }
        template.set_spec_field("dnsPolicy", "None".into());
        template.set_spec_field(
            "dnsConfig",
            json!({"nameservers": self.addresses, "searches": searches, "options": options}),
        );
        template.annotate(GATEWAY_ANNOTATION, &self.address());
    }

    /// `agent` is the agent's container in its final form. Its image has bash, which the agent itself needs.
    pub fn wait_for_fence(&self, template: &mut PodTemplate, agent: &Value) {
        if self.rules.opens_everything() {
            return;
        }
        let script = without_comments(include_str!("wait-for-fence.sh"));
        let (open, closed) = (Door::Connect.service_port().to_string(), HEALTH.number.to_string());
        let command =
            ["bash", "-c", &script, FENCE_CONTAINER, &self.address(), &open, &closed, &WAIT_SECONDS.to_string()];
        let container = Container {
            name: FENCE_CONTAINER.into(),
            command: Some(command.map(String::from).into()),
            termination_message_policy: Some("FallbackToLogsOnError".into()),
            ..Default::default()
        };
        template.add_init_container(container, agent, &["image", "imagePullPolicy", "resources", "securityContext"]);
    }
}
