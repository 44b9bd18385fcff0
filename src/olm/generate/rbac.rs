//! Sorts roles into the CSV's `permissions` and `clusterPermissions`, as operator-sdk does, unless the package file
//! gives a role another scope.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    input::Input,
    notes::Notes,
    package::{PackageFile, RoleScope},
    roles,
};
use crate::{
    olm::bundle::service_account,
    yaml::{self, Document, Node},
};

pub const KINDS: [&str; 5] = ["ServiceAccount", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"];

/// Rules by service account.
pub type Grants<'a> = BTreeMap<&'a str, Vec<Node<'a>>>;

#[derive(Default)]
pub struct Rbac<'a> {
    pub permissions: Grants<'a>,
    pub cluster_permissions: Grants<'a>,
    /// The objects that stay separate files instead of going into the CSV.
    pub files: Vec<Document>,
}

pub fn entries(grants: &Grants) -> Vec<Value> {
    let entry = |(account, rules): (_, &Vec<Node>)| {
        let rules: Vec<&Value> = rules.iter().map(Node::value).collect();
        json!({"serviceAccountName": account, "rules": rules})
    };
    grants.iter().map(entry).collect()
}

pub fn sort<'a>(input: &'a Input, file: &'a PackageFile, notes: &mut Notes) -> Rbac<'a> {
    let deployed = input.of_kind("Deployment").map(|deployment| service_account(&deployment.root()));
    let accounts = deployed.chain(file.package.extra_service_accounts.iter().map(String::as_str)).collect();
    let mut sorter = Sorter { input, file, accounts, absorbed: BTreeSet::new(), notes, rbac: Rbac::default() };
    for binding in input.of_kind("RoleBinding").chain(input.of_kind("ClusterRoleBinding")) {
        let outcome = sorter.binding(binding);
        sorter.notes.check(outcome);
    }
    sorter.check_settings();
    sorter.keep_the_rest();
    sorter.rbac
}

struct Sorter<'a, 'n> {
    input: &'a Input,
    file: &'a PackageFile,
    accounts: BTreeSet<&'a str>,
    /// The kind and name of each role that is bound to one of `accounts`.
    absorbed: BTreeSet<(&'a str, &'a str)>,
    notes: &'n mut Notes,
    rbac: Rbac<'a>,
}

impl<'a> Sorter<'a, '_> {
    fn binding(&mut self, binding: &'a Document) -> Result<(), yaml::Error> {
        let (ours, others): (Vec<Node>, Vec<Node>) = binding.at("subjects").items().partition(|subject| {
            subject.get("kind").str() == "ServiceAccount" && self.accounts.contains(subject.get("name").str())
        });
        let namespace = binding.at("metadata.namespace");
        let is_abroad = ![namespace.str(), self.home()].contains(&"") && namespace.str() != self.home();
        if is_abroad && binding.kind() == "RoleBinding" {
            let message = "a bundle cannot grant permissions in a fixed namespace, so this binding moves to the \
                           namespaces that OLM gives the operator; if that is wrong, omit it and have the admin \
                           apply it";
            self.notes.warn(&namespace, message);
        }
        let role = self.input.find(binding.at("roleRef.kind").str(), binding.at("roleRef.name").str());
        let Some(role) = role.or(roles::built_in(binding)).filter(|_| !ours.is_empty()) else {
            self.keep_binding(binding, &[ours, others].concat());
            return Ok(());
        };
        self.absorbed.insert((role.kind(), role.name()));
        role.at("rules").parse::<Option<Vec<Value>>>()?;
        let rules = roles::rules(role, self.input);
        if !role.at("aggregationRule").is_absent() {
            let message = "OLM does not aggregate roles, so the CSV grants only the rules that this role \
                           aggregates from the manifests";
            self.notes.warn(&role.at("aggregationRule"), message);
        }
        // Where a Role and a ClusterRole share a name, ownNamespace can only mean the Role.
        let has_namesake = role.kind() == "ClusterRole" && self.input.find("Role", role.name()).is_some();
        let scope =
            self.file.package.roles.get(role.name()).filter(|it| !has_namesake || **it != RoleScope::OwnNamespace);
        let grants = match (scope, binding.kind()) {
            (Some(RoleScope::OwnNamespace), _) => {
                if (binding.kind(), role.kind()) != ("RoleBinding", "Role") {
                    let setting = self.file.document.at("roles").get(role.name());
                    return Err(setting.error("ownNamespace is for a Role that a RoleBinding binds"));
                }
                self.keep_binding(binding, &[ours, others].concat());
                return Ok(());
            }
            (None, "ClusterRoleBinding") => &mut self.rbac.cluster_permissions,
            _ => &mut self.rbac.permissions,
        };
        for subject in &ours {
            rules.iter().for_each(|rule| grants.entry(subject.get("name").str()).or_default().push(rule.clone()));
        }
        if !others.is_empty() {
            self.notes.warn(&binding.at("subjects"), "this binding and its role stay as files, for the other subjects");
            self.keep_binding(binding, &others);
        }
        Ok(())
    }

    /// The namespace that the manifests put the operator in, if they name one.
    fn home(&self) -> &'a str {
        self.input.of_kind("Deployment").next().map_or("", |first| first.at("metadata.namespace").str())
    }

    fn keep_binding(&mut self, binding: &Document, subjects: &[Node]) {
        let home = self.home();
        let mut kept = binding.clone();
        let subject = |node: &Node| {
            let (mut subject, namespace) = (node.value().clone(), node.get("namespace"));
            let moves = node.get("kind").str() == "ServiceAccount"
                && (namespace.str() == home || self.accounts.contains(node.get("name").str()));
            match subject.as_object_mut() {
                // In a RoleBinding, a ServiceAccount without a namespace is in the binding's namespace.
                Some(fields) if moves && binding.kind() == "RoleBinding" => drop(fields.remove("namespace")),
                _ if moves => {
                    let (installed_in, role) = (namespace.str(), binding.at("roleRef.name").str());
                    let fix = match roles::is_built_in(role) {
                        true => format!(
                            "bind a role of your own, with the rules that the operator needs from \
                             `kubectl get clusterrole {role} -o yaml`"
                        ),
                        false => format!(
                            "add {role} to the manifests, and the account to extraServiceAccounts if no Deployment uses it"
                        ),
                    };
                    let message =
                        format!("this binding works only if the operator is installed in {installed_in:?}; {fix}");
                    self.notes.warn(&namespace, message);
                }
                _ => {}
            }
            subject
        };
        kept.value["subjects"] = subjects.iter().map(subject).collect();
        self.rbac.files.push(kept);
    }

    fn check_settings(&mut self) {
        let (package, document) = (&self.file.package, &self.file.document);
        for name in package.roles.keys().filter(|name| !self.absorbed.iter().any(|(_, role)| role == name)) {
            let message = "no role of this name is bound to the operator's service accounts";
            self.notes.refuse(&document.at("roles").get(name), message);
        }
        for (index, name) in package.extra_service_accounts.iter().map(String::as_str).enumerate() {
            if !self.rbac.permissions.contains_key(name) && !self.rbac.cluster_permissions.contains_key(name) {
                let account = document.at("extraServiceAccounts").item(index);
                self.notes.refuse(&account, "no role in the manifests is bound to this account");
            }
        }
    }

    fn keep_the_rest(&mut self) {
        for role in self.input.of_kind("Role").chain(self.input.of_kind("ClusterRole")) {
            let binds = |kept: &Document| {
                kept.at("roleRef.kind").str() == role.kind() && kept.at("roleRef.name").str() == role.name()
            };
            if !self.absorbed.contains(&(role.kind(), role.name())) || self.rbac.files.iter().any(binds) {
                self.rbac.files.push(role.clone());
            }
        }
        for account in self.input.of_kind("ServiceAccount") {
            if !self.accounts.contains(account.name()) {
                self.rbac.files.push(account.clone());
                continue;
            }
            for field in ["metadata.annotations", "imagePullSecrets", "automountServiceAccountToken"] {
                if !account.at(field).is_absent() {
                    self.notes.warn(&account.at(field), "OLM creates this account itself, without this field");
                }
            }
        }
    }
}
