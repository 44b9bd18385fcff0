//! The objects that run the gateway.

use std::net::IpAddr;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentStrategy, RollingUpdateDeployment};
use k8s_openapi::api::core::v1::{
    ConfigMapEnvSource, Container, ContainerPort, EnvFromSource, PodSpec, SecretEnvSource, Service, ServicePort,
    ServiceSpec, TopologySpreadConstraint,
};
use k8s_openapi::api::networking::v1::{
    NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::controllers::cdtarget::target::{GRACE_SECONDS, TARGET_LABEL};
use crate::controllers::operator_pod::{self, HEALTH, METRICS};
use crate::controllers::settings::GatewayPod;
use crate::fence::{Door, GATEWAY_NAME, Protocol, gateway_labels};
use crate::runtime::{Key, Scope};

/// The admin's Secret with the company's proxy. The kubelet reads it, so the gateway's account needs no permission for
/// it.
pub const PROXY_SECRET: &str = "paddock-gateway-proxy";
const FEWEST_REPLICAS: i32 = 2;
/// The kernel's socket buffers count towards it.
const MEMORY_LIMIT: &str = "512Mi";

pub struct Objects {
    pub key: Key,
    pub image: String,
    pub pod: GatewayPod,
    pub policy_namespace: String,
    pub scope: Scope,
}

fn selector() -> LabelSelector {
    LabelSelector { match_labels: Some(gateway_labels()), match_expressions: None }
}

/// Each listener with each of its protocols, and the name of that port.
fn ports() -> impl Iterator<Item = (Door, Protocol, String)> {
    let name = |door: Door, protocol| format!("{}{}", door.name(), if protocol == Protocol::Udp { "-udp" } else { "" });
    Door::ALL.into_iter().flat_map(move |door| door.protocols().iter().map(move |it| (door, *it, name(door, *it))))
}

impl Objects {
    fn metadata(&self) -> ObjectMeta {
        ObjectMeta { labels: Some(gateway_labels()), ..self.key.metadata() }
    }

    /// No target's policies allow the Service's health port. A new agent waits until that port is blocked, which shows
    /// that its policies are enforced.
    pub fn service(&self) -> Service {
        let port = |name: String, protocol: Protocol, port: i32, target: i32| ServicePort {
            name: Some(name),
            protocol: Some(protocol.name().into()),
            port,
            target_port: Some(IntOrString::Int(target)),
            ..Default::default()
        };
        let doors = ports()
            .map(|(door, protocol, name)| port(name, protocol, door.service_port().into(), door.pod_port().into()));
        let ports = doors.chain([port(HEALTH.name.into(), Protocol::Tcp, HEALTH.number, HEALTH.number)]).collect();
        let spec = ServiceSpec { selector: Some(gateway_labels()), ports: Some(ports), ..Default::default() };
        Service { metadata: self.metadata(), spec: Some(spec), status: None }
    }

    pub fn fewest_replicas(&self) -> i32 {
        FEWEST_REPLICAS.max(self.pod.min_replicas.into())
    }

    /// `replicas` is `None` to leave the count as the admin has set it.
    pub fn deployment(&self, addresses: &[IpAddr], replicas: Option<i32>) -> Deployment {
        let spread = TopologySpreadConstraint {
            label_selector: Some(selector()),
            max_skew: 1,
            topology_key: "kubernetes.io/hostname".into(),
            when_unsatisfiable: "ScheduleAnyway".into(),
            ..Default::default()
        };
        let pod = PodSpec {
            // A download may take as long as its job.
            termination_grace_period_seconds: Some(GRACE_SECONDS.into()),
            topology_spread_constraints: Some(vec![spread]),
            image_pull_secrets: self.pod.image_pull_secrets.clone(),
            node_selector: self.pod.node_selector.clone(),
            tolerations: self.pod.tolerations.clone(),
            affinity: self.pod.affinity.clone(),
            priority_class_name: self.pod.priority_class_name.clone(),
            ..operator_pod::pod(GATEWAY_NAME.into(), self.container(addresses))
        };
        let mut deployment = operator_pod::deployment(self.metadata(), gateway_labels(), FEWEST_REPLICAS, pod);
        let spec = deployment.spec.get_or_insert_default();
        spec.template.metadata.get_or_insert_default().annotations.clone_from(&self.pod.pod_annotations);
        let one_more = RollingUpdateDeployment {
            max_surge: Some(IntOrString::Int(1)),
            max_unavailable: Some(IntOrString::Int(0)),
        };
        (spec.replicas, spec.strategy) =
            (replicas, Some(DeploymentStrategy { rolling_update: Some(one_more), type_: None }));
        deployment
    }

    fn container(&self, addresses: &[IpAddr]) -> Container {
        let addresses: Vec<_> = addresses.iter().map(IpAddr::to_string).collect();
        let arguments = vec![
            "gateway".into(),
            format!("--namespace={}", self.key.namespace),
            format!("--policy-namespace={}", self.policy_namespace),
            format!("--watch-namespace={}", self.scope.shards().join(",")),
            format!("--advertise-address={}", addresses.join(",")),
            "--log-format=json".into(),
        ];
        let settings = ConfigMapEnvSource { name: GATEWAY_NAME.into(), optional: Some(true) };
        let proxy = SecretEnvSource { name: PROXY_SECRET.into(), optional: Some(true) };
        let mut container = Container {
            name: "gateway".into(),
            args: Some(arguments),
            env_from: Some(vec![
                EnvFromSource { config_map_ref: Some(settings), ..Default::default() },
                EnvFromSource { secret_ref: Some(proxy), ..Default::default() },
            ]),
            ..operator_pod::container(&self.image, MEMORY_LIMIT)
        };
        container.ports.get_or_insert_default().extend(ports().map(|(door, protocol, name)| ContainerPort {
            name: Some(name),
            container_port: door.pod_port().into(),
            protocol: Some(protocol.name().into()),
            ..Default::default()
        }));
        // Every team's downloads pass through the gateway, so it must get CPU time on a busy node.
        let resources = container.resources.get_or_insert_default();
        let requests = resources.requests.get_or_insert_default();
        requests.extend([("cpu".into(), Quantity("100m".into())), ("memory".into(), Quantity("64Mi".into()))]);
        requests.extend(self.pod.resources.requests.clone().unwrap_or_default());
        resources.limits.get_or_insert_default().extend(self.pod.resources.limits.clone().unwrap_or_default());
        container
    }

    pub fn disruption_budget(&self) -> PodDisruptionBudget {
        let spec = PodDisruptionBudgetSpec {
            max_unavailable: Some(IntOrString::Int(1)),
            selector: Some(selector()),
            unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
            ..Default::default()
        };
        PodDisruptionBudget { metadata: self.metadata(), spec: Some(spec), status: None }
    }

    /// Only agents may connect to the listeners, so another pod that has just got an agent's old address is not
    /// mistaken for that agent. The gateway's own egress is left to the admin.
    pub fn network_policy(&self) -> NetworkPolicy {
        let port = |number: i32, protocol: Protocol| NetworkPolicyPort {
            port: Some(IntOrString::Int(number)),
            protocol: Some(protocol.name().into()),
            end_port: None,
        };
        let is_agent = LabelSelectorRequirement { key: TARGET_LABEL.into(), operator: "Exists".into(), values: None };
        let agents = NetworkPolicyPeer {
            namespace_selector: Some(LabelSelector::default()),
            pod_selector: Some(LabelSelector { match_expressions: Some(vec![is_agent]), match_labels: None }),
            ip_block: None,
        };
        let doors = ports().map(|(door, protocol, _)| port(door.pod_port().into(), protocol)).collect();
        let probes = [METRICS, HEALTH].map(|it| port(it.number, Protocol::Tcp)).into();
        let spec = NetworkPolicySpec {
            pod_selector: selector().into(),
            policy_types: Some(vec!["Ingress".into()]),
            ingress: Some(vec![
                NetworkPolicyIngressRule { from: Some(vec![agents]), ports: Some(doors) },
                NetworkPolicyIngressRule { from: None, ports: Some(probes) },
            ]),
            egress: None,
        };
        NetworkPolicy { metadata: self.metadata(), spec: Some(spec) }
    }
}
