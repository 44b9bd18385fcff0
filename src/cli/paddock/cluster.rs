//! kubectl's flags, and the reading of a cluster that several commands share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::config::KubeConfigOptions;
use serde_json::Value;

use super::reach::Fence;
use super::rules::AdminRules;
use crate::api::cdtarget::{CDTarget, CDTargetSpec, CDTargetStatus};
use crate::api::secret::SecretData;
use crate::cli::kubeconfig::{self, first_line};
use crate::controllers::cdtarget::inheritance::PROXY_FIELD;
use crate::controllers::cdtarget::policies::CiliumNetworkPolicy;
use crate::controllers::cdtarget::proxy::ProxySettings;
use crate::controllers::cdtarget::target::{Labels, TARGET_LABEL, ValidTarget, label_value, proxy_copy_key};
use crate::controllers::cdtarget::{POLICY_ALTERED, validate};
use crate::fence::{Origin, POLICY_NAME, Policy, PolicyState};
use crate::install::DEFAULT_NAMESPACE;
use crate::runtime::{ApiError, Client, Key, Kind, Meta};

#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The namespace [default: the context's]
    #[arg(long, short)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// The kubeconfig file [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

/// The part of a cluster that a command looks at.
pub struct ClusterView {
    pub client: Client,
    /// Empty for all.
    pub namespace: String,
}

impl ClusterFlags {
    pub async fn connect(&self) -> Result<ClusterView> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let config = match kubeconfig::read(self.kubeconfig.as_deref()) {
            Ok(file) => kube::Config::from_custom_kubeconfig(file, &options).await.map_err(|error| first_line(&error)),
            Err(error) if self.kubeconfig.is_some() => Err(error),
            Err(error) => kube::Config::incluster().map_err(|_| error),
        };
        let client = Client::new(config.context("cannot find a cluster; check --kubeconfig and --context")?)?;
        let namespace = match &self.namespace {
            Some(namespace) if !namespace.is_empty() => namespace.clone(),
            _ => client.default_namespace().to_owned(),
        };
        Ok(ClusterView { client, namespace })
    }
}

/// A CDTarget as it is stored. What cannot be read of it is left empty, and its status says why.
pub struct LiveTarget {
    pub meta: Meta,
    pub spec: CDTargetSpec,
    pub status: CDTargetStatus,
}

impl LiveTarget {
    pub fn of(object: &Value) -> Self {
        Self {
            meta: Meta::of(object),
            spec: serde_json::from_value(object["spec"].clone()).unwrap_or_default(),
            status: serde_json::from_value(object["status"].clone()).unwrap_or_default(),
        }
    }

    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.type_ == name)
    }

    /// Whether the status describes the latest spec.
    pub fn is_current(&self) -> bool {
        self.status.observed_generation == Some(self.meta.generation)
    }

    pub fn is_ready(&self) -> bool {
        self.status.is_ready_at(self.meta.generation)
    }

    /// The result includes only the proxy from the policy's defaults, since a team may not read the policy.
    pub fn validated(&self) -> ValidTarget {
        let mut spec = self.spec.clone();
        if self.status.defaults().iter().any(|field| field == PROXY_FIELD) {
            spec.proxy_ref.get_or_insert_with(|| proxy_copy_key(&self.meta.key).name);
        }
        validate(self.meta.clone(), Ok(spec), self.status.clone())
    }

    /// The admin's object that sets its limits, such as `CDTargetPolicy payments`.
    pub fn policy_title(&self) -> Option<String> {
        self.status.policy.as_ref()?.title()
    }

    /// Describes `origin`. For a grant, this adds the expiry time if the status has it.
    pub fn describe(&self, origin: &Origin) -> String {
        let grant = if let Origin::Grant(name) = origin { self.status.grant(name) } else { None };
        grant.map_or(origin.to_string(), |grant| format!("{origin}, until {}", grant.expires.0))
    }

    /// The labels that paddock gives the agents.
    fn planned_labels(&self) -> Labels {
        let own = self.spec.pod_template.as_ref().map(|template| template["metadata"]["labels"].clone());
        let own: Labels = own.and_then(|labels| serde_json::from_value(labels).ok()).unwrap_or_default();
        own.into_iter().chain(self.validated().pod_labels()).collect()
    }
}

/// What decides the egress of agents, by namespace.
pub struct Policies {
    network: BTreeMap<String, Vec<Value>>,
    /// Kubernetes' own roles give a namespace's admin no right to these.
    cilium: Result<BTreeMap<String, Vec<Value>>, ApiError>,
    /// A running pod's labels, keyed by the value of our own label. Admission may have added labels that the spec does
    /// not show.
    agents: BTreeMap<Key, Labels>,
}

impl Policies {
    pub fn has_cilium(&self) -> bool {
        !self.cilium.as_ref().is_err_and(ApiError::is_not_found)
    }

    /// Why Cilium's policies could not be read, where there may be some.
    pub fn cilium_error(&self) -> Option<&ApiError> {
        self.cilium.as_ref().err().filter(|error| !error.is_not_found())
    }

    /// The NetworkPolicies, and Cilium's.
    pub fn in_namespace(&self, namespace: &str) -> (&[Value], &[Value]) {
        let cilium = self.cilium.as_ref().ok().and_then(|all| all.get(namespace));
        (self.network.get(namespace).map_or(&[], Vec::as_slice), cilium.map_or(&[], Vec::as_slice))
    }

    pub fn fence(&self, target: &LiveTarget) -> Fence {
        let key = &target.meta.key;
        let running = self.agents.get(&key.sibling(label_value(&key.name)));
        let labels = running.cloned().unwrap_or_else(|| target.planned_labels());
        let (network, cilium) = self.in_namespace(&key.namespace);
        let mut fence = Fence::new(|policy| policy.is_owned_by(&target.meta), &labels, network, cilium);
        // Nothing in such a policy says which of its rules paddock wrote.
        if target.status.conditions.iter().any(|condition| condition.reason == POLICY_ALTERED) {
            fence.0.iter_mut().for_each(|source| source.is_altered = source.is_ours);
        }
        fence
    }
}

impl ClusterView {
    pub fn widen_to_all_namespaces(&mut self) {
        self.namespace.clear();
    }

    pub async fn targets(&self) -> Result<Vec<LiveTarget>> {
        match self.client.list(&Kind::of::<CDTarget>(), &self.namespace, "").await {
            Err(error) if error.is_not_found() => {
                Err(anyhow!("this cluster has no CDTarget CRD; install paddock first"))
            }
            listed => Ok(listed?.iter().map(LiveTarget::of).collect()),
        }
    }

    /// `name` may be written as kubectl prints it, with its kind in front.
    pub async fn target(&self, name: &str) -> Result<LiveTarget> {
        let key = Key::new(&self.namespace, name.rsplit('/').next().unwrap_or_default());
        let found = self.client.get(&Kind::of::<CDTarget>(), &key).await?;
        Ok(LiveTarget::of(
            &found.with_context(|| format!("there is no CDTarget {key}; `paddock status -A` lists them"))?,
        ))
    }

    /// The proxy as the target's agents see it: its Secret's values, and over them those that the spec sets itself.
    pub async fn proxy(&self, target: &ValidTarget) -> Result<ProxySettings> {
        let secret = match &target.secrets.proxy {
            Some(name) => {
                let key = target.inherited.proxy.clone().unwrap_or_else(|| target.key().sibling(name));
                self.client.get(&Kind::of::<Secret>(), &key).await?
            }
            None => None,
        };
        let secret = SecretData::of(&secret.unwrap_or_default());
        let variables = target.agents.iter().flat_map(|spec| spec.own_variables());
        let own: Vec<_> =
            variables.filter_map(|it| Some((it["name"].as_str()?, it["value"].as_str()?.as_bytes()))).collect();
        let stored = secret.iter().filter(|(key, _)| own.iter().all(|(name, _)| !name.eq_ignore_ascii_case(key)));
        Ok(ProxySettings::read(&stored.chain(own.iter().copied()).collect())?)
    }

    /// The limits of `target`, if they are valid and the user may read what sets them.
    pub async fn admins_policy(&self, target: &LiveTarget, namespace: Option<&str>) -> Option<Policy> {
        let mut rules = self.default_rules(Some(target), namespace).await?;
        let is_default = target.status.policy.as_ref().is_none_or(|it| it.kind.as_deref() == Some("ConfigMap"));
        if !is_default {
            rules.read_from(&self.client).await.ok()?;
        }
        rules.limits(&target.meta.key, self.client.now()).policy.valid().cloned()
    }

    /// The admin's ConfigMap alone, if the user may read it. Without a `namespace`, it is looked for beside the operator
    /// that serves `target`, and then anywhere.
    pub async fn default_rules(&self, target: Option<&LiveTarget>, namespace: Option<&str>) -> Option<AdminRules> {
        let kind = Kind::of::<ConfigMap>();
        let operators = target.and_then(|it| it.status.installs.first()).map(|install| install.namespace.as_str());
        let key = Key::new(namespace.or(operators).unwrap_or(DEFAULT_NAMESPACE), POLICY_NAME);
        let found = match self.client.get(&kind, &key).await.ok()? {
            None if namespace.is_none() => {
                let [only] = <[Value; 1]>::try_from(self.client.list_named(&kind, POLICY_NAME).await.ok()?).ok()?;
                only
            }
            found => found?,
        };
        Some(AdminRules::new(PolicyState::of(&found), &Key::of(&found).namespace))
    }

    pub async fn policies(&self) -> Result<Policies> {
        let by_namespace = async |kind: Kind| {
            let mut grouped = BTreeMap::<_, Vec<_>>::new();
            for object in self.client.list(&kind, &self.namespace, "").await? {
                grouped.entry(Key::of(&object).namespace).or_default().push(object);
            }
            Ok::<_, ApiError>(grouped)
        };
        // The API server checks permissions first, so for a user without them only discovery shows that Cilium is not
        // installed.
        let cilium = async {
            let kind = Kind::of::<CiliumNetworkPolicy>();
            self.client.get_text(&format!("/apis/{}", kind.api_version)).await?;
            by_namespace(kind).await
        };
        let pod = Kind::of::<Pod>();
        let (network, cilium, pods) = tokio::join!(
            by_namespace(Kind::of::<NetworkPolicy>()),
            cilium,
            self.client.list(&pod, &self.namespace, TARGET_LABEL)
        );
        let pods = pods.unwrap_or_default();
        let running = pods.iter().map(Meta::of).filter(|pod| pod.deleted.is_none());
        let agents = running
            .filter_map(|pod| Some((pod.key.sibling(pod.labels.get(TARGET_LABEL)?), pod.labels.to_map())))
            .collect();
        Ok(Policies { network: network?, cilium, agents })
    }
}
