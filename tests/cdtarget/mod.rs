//! CDTarget, on a real API server and as the shipped service account.

mod admission;
mod agents;
pub mod commands;
mod defaults;
mod egress;
mod grants;
mod hosts;
mod installs;
mod keda;
mod limits;
mod missing_policy;
mod orphans;
mod restore;
mod schema;
mod services;
mod takeover;
mod team_policies;
mod unreadable;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use testbed::{Api, ControlPlane, Operator, Request, Tenant, condition, shared_plane};

pub const TARGET: &str = "cnad.gofound.nl/v1alpha1/CDTarget";
pub const TEAM_POLICY: &str = "cnad.gofound.nl/v1alpha1/CDTargetPolicy";
pub const GRANT: &str = "cnad.gofound.nl/v1alpha1/EgressGrant";
pub const POLICY: &str = "networking.k8s.io/v1/NetworkPolicy";
pub const DEPLOYMENT: &str = "apps/v1/Deployment";
pub const SCALED_OBJECT: &str = "keda.sh/v1alpha1/ScaledObject";
pub const TRIGGER_AUTH: &str = "keda.sh/v1alpha1/TriggerAuthentication";
/// It is not among the default `serverURLs`, so the operator does not call it.
pub const SERVER: &str = "https://ado.example.com/example";
pub const TOKEN: &str = "a-token-that-must-stay-secret";

/// A team's namespace with its token, and an install that serves it.
pub struct Team<'a> {
    pub tenant: Tenant<'a>,
    pub api: Api,
    pub name: String,
}

impl<'a> Team<'a> {
    pub async fn on(plane: &'a ControlPlane) -> Self {
        let tenant = Tenant::new(plane).await;
        let team = Self { name: tenant.team.clone(), api: plane.admin(), tenant };
        team.set_secret("token", json!({"AZP_TOKEN": TOKEN})).await;
        team
    }

    pub async fn running() -> (Self, Operator) {
        let team = Self::on(shared_plane()).await;
        let operator = team.tenant.run(&["--controllers=cdtarget"]).await;
        (team, operator)
    }

    /// Like `running`, under this policy.
    pub async fn running_under(policy: Value) -> (Self, Operator) {
        let team = Self::on(shared_plane()).await;
        team.set_policy(policy).await;
        let operator = team.tenant.run(&["--controllers=cdtarget"]).await;
        (team, operator)
    }

    pub fn object(&self, kind: &str, name: &str, mut content: Value) -> Value {
        let (version, kind) = kind.rsplit_once('/').unwrap();
        (content["apiVersion"], content["kind"]) = (json!(version), json!(kind));
        (content["metadata"]["namespace"], content["metadata"]["name"]) = (json!(self.name), json!(name));
        content
    }

    /// A target with the least that it needs, and these fields.
    pub fn target(&self, name: &str, fields: Value) -> Value {
        let config = json!({"url": SERVER, "poolName": "pool"});
        let mut spec =
            json!({"additionalSelector": {"app": &name[..name.len().min(20)]}, "tokenRef": "token", "config": config});
        fields.as_object().unwrap().iter().for_each(|(field, value)| spec[field] = value.clone());
        self.object(TARGET, name, json!({"spec": spec}))
    }

    /// Applies a target, and waits until `Ready` has this reason for it.
    pub async fn apply(&self, name: &str, fields: Value, reason: &str) -> Value {
        self.api.apply(&self.target(name, fields)).await;
        self.reason(name, reason).await
    }

    pub async fn reason(&self, name: &str, reason: &str) -> Value {
        let is_judged = |target: &Value| target["status"]["observedGeneration"] == target["metadata"]["generation"];
        self.wait(TARGET, name, |target| is_judged(target) && condition(target, "Ready")["reason"] == reason).await
    }

    pub async fn get(&self, kind: &str, name: &str) -> Value {
        self.api.get(kind, &self.name, name).await.unwrap_or_default()
    }

    #[track_caller]
    pub fn wait(&self, kind: &str, name: &str, holds: impl Fn(&Value) -> bool) -> impl Future<Output = Value> {
        self.api.wait(kind, &self.name, name, holds)
    }

    pub async fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        self.api.patch(kind, &self.name, name, patch).await
    }

    pub async fn set_secret(&self, name: &str, values: Value) {
        self.api.apply(&self.object("v1/Secret", name, json!({"stringData": values}))).await;
    }

    /// Admission learns of a new rule a moment after it is stored.
    pub async fn wait_until_refused(&self, kind: &str, probe: &Value) {
        let path = Api::path(kind, &self.name, "") + "?dryRun=All";
        let create = async || self.api.call(http::Method::POST, &path, Some(("application/json", probe))).await;
        testbed::eventually("admission to refuse", async || create().await.err().ok_or_else(String::new)).await;
    }

    /// Makes an account with one of Kubernetes' own roles in the team's namespace, and gives its name.
    pub async fn user(&self, role: &'static str) -> &'static str {
        self.api.apply(&self.object("v1/ServiceAccount", role, json!({}))).await;
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": self.name}],
        });
        self.api.apply(&self.object("rbac.authorization.k8s.io/v1/RoleBinding", role, binding)).await;
        role
    }

    /// Replaces the admin's policy.
    pub async fn set_policy(&self, data: Value) {
        let metadata = json!({"namespace": self.tenant.system, "name": "cdtarget-ports"});
        let policy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        if self.api.try_create(&policy, "admin").await.is_err() {
            let path = Api::path("v1/ConfigMap", &self.tenant.system, "cdtarget-ports");
            self.api.call(http::Method::PUT, &path, Some(("application/json", &policy))).await.unwrap();
        }
    }

    /// A cluster-scoped object. Its name starts with the team's, since tests share a cluster.
    pub fn admins(&self, kind: &str, name: &str, spec: Value) -> Value {
        let (version, kind) = kind.rsplit_once('/').unwrap();
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": self.admins_name(name)}, "spec": spec})
    }

    pub fn admins_name(&self, name: &str) -> String {
        format!("{}-{name}", self.name)
    }

    /// A CDTargetPolicy, which selects the team's namespace unless `spec` says otherwise.
    pub fn team_policy(&self, name: &str, mut spec: Value) -> Value {
        if spec["namespaceSelector"].is_null() {
            spec["namespaceSelector"] = json!({"matchLabels": {"kubernetes.io/metadata.name": self.name}});
        }
        self.admins(TEAM_POLICY, name, spec)
    }

    /// An EgressGrant for the team that expires in this many seconds.
    pub fn grant(&self, name: &str, to: &[&str], seconds: i64) -> Value {
        let expires = Timestamp::from_second(Timestamp::now().as_second() + seconds).unwrap();
        self.admins(GRANT, name, json!({"namespace": self.name, "to": to, "expires": expires, "reason": "=TICKET-1"}))
    }

    /// Waits until a condition of an object from `admins` has this reason.
    pub async fn admins_reason(&self, kind: &str, name: &str, (field, reason): (&str, &str)) -> Value {
        self.api.wait(kind, "", &self.admins_name(name), |it| condition(it, field)["reason"] == reason).await
    }

    /// Runs the command line as the cluster's admin, in the team's namespace.
    pub fn paddock(&self, arguments: &[&str]) -> (i32, String, String) {
        commands::paddock(&self.tenant.plane.admin_kubeconfig(), &[arguments, &["-n", &self.name]].concat())
    }

    /// Waits until the NetworkPolicy opens exactly this.
    #[track_caller]
    pub fn opens(&self, policy: &str, expected: &[&str]) -> impl Future<Output = Value> {
        self.wait(POLICY, policy, move |policy| openings(policy) == expected)
    }

    /// Waits for an Event with this reason about the object with this name, and returns all such.
    pub async fn events(&self, namespace: &str, name: &str, reason: &str) -> Vec<Value> {
        testbed::eventually(&format!("an Event {reason}"), async || {
            let mut events = self.api.events(namespace, name).await;
            events.retain(|event| event["reason"] == reason);
            Some(events).filter(|events| !events.is_empty()).ok_or_else(String::new)
        })
        .await
    }

    /// The operator's writes in the team's namespace, once it has finished all that it had to do.
    pub async fn settled_writes(&self, operator: &Operator) -> Vec<Request> {
        operator.settled().await;
        let mut writes = self.tenant.writes().await;
        writes.retain(|write| write.namespace == self.name);
        writes
    }
}

/// Each rule as `PEER,PEER on PORT/PROTOCOL,…`, with `*` for a list that is absent.
pub fn openings(policy: &Value) -> Vec<String> {
    let list = |list: &Value, show: &dyn Fn(&Value) -> String| {
        list.as_array().map_or("*".into(), |items| items.iter().map(show).collect::<Vec<_>>().join(","))
    };
    let peer = |peer: &Value| {
        let namespace = &peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"];
        peer["ipBlock"]["cidr"].as_str().or(namespace.as_str()).unwrap_or("?").to_owned()
    };
    let port = |port: &Value| format!("{}/{}", port["port"], port["protocol"].as_str().unwrap());
    let rules = policy["spec"]["egress"].as_array().into_iter().flatten();
    rules.map(|rule| format!("{} on {}", list(&rule["to"], &peer), list(&rule["ports"], &port))).collect()
}

pub fn message<'a>(target: &'a Value, name: &str) -> &'a str {
    condition(target, name)["message"].as_str().unwrap_or_default()
}

/// Waits for the audit line that `expected` describes, as `CHANGE DESTINATION PORTS CAUSE`, and returns it. The operator
/// must log JSON.
pub async fn audited(operator: &Operator, expected: &str) -> Value {
    testbed::eventually(&format!("the audit line {expected}"), async || {
        let log = operator.process.log();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let describe = |it: &Value| {
            ["change", "destination", "ports", "cause"].map(|field| it[field].as_str().unwrap().to_owned()).join(" ")
        };
        let lines: Vec<_> = lines.filter(|line| line["message"] == "egress changed").collect();
        let found = lines.iter().find(|line| describe(line) == expected).cloned();
        found.ok_or_else(|| lines.iter().rev().take(10).map(describe).collect::<Vec<_>>().join("; "))
    })
    .await
}
