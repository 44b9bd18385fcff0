//! The CRDs, and what the CSV says of them.

use std::collections::BTreeSet;

use super::{rules::*, structural};
use crate::{
    olm::{
        bundle::Bundle,
        crd::{self, Crd},
        finding::Findings,
        names,
    },
    yaml::Node,
};

const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];

pub fn check(bundle: &Bundle, findings: &mut Findings) {
    for crd in bundle.crds() {
        definition(crd, findings);
        for version in crd.versions().iter().filter(|version| crd.is_v1() && !version.schema.is_absent()) {
            structural::check(&version.schema, findings);
        }
        if !bundle.owned().any(|entry| entry.get("name").str() == crd.name()) {
            findings.add(CRD_NOT_OWNED, &crd.0.at("metadata.name"), format!("the CSV does not own {}", crd.name()));
        }
    }
    let mut seen = BTreeSet::new();
    for entry in bundle.owned() {
        let (name, version) = (entry.get("name").str(), entry.get("version").str());
        if !seen.insert((name, version)) {
            findings.add(CRD_NOT_OWNED, &entry, format!("{name} {version} is owned twice"));
        }
        owned(bundle, &entry, findings);
    }
    for entry in bundle.owned().chain(bundle.csv.at("spec.customresourcedefinitions.required").items()) {
        if entry.get("description").str().trim().is_empty() {
            findings.add(CRD_DESCRIPTION, &entry, format!("{} has no description", entry.get("name").str()));
        }
    }
}

fn owned(bundle: &Bundle, entry: &Node, findings: &mut Findings) {
    let [name, kind, version] = ["name", "kind", "version"].map(|field| entry.get(field).str());
    if entry.at("resources[0]").is_absent() {
        findings.add(CRD_RESOURCES, entry, format!("{name} lists no resources"));
    }
    let Some(defined) = bundle.crd(name).filter(|crd| crd.kind() == kind).and_then(|crd| crd.version(version)) else {
        return findings.add(CRD_MISSING, entry, format!("no CRD {name} defines {kind} {version}"));
    };
    for section in ["spec", "status"] {
        for path in entry.get(&format!("{section}Descriptors")).items().map(|descriptor| descriptor.get("path")) {
            if !crd::has_field(defined.schema.value(), &format!("{section}.{}", path.str())) {
                findings.add(DESCRIPTOR_PATH, &path, format!("{kind} {version} has no field {section}.{}", path.str()));
            }
        }
    }
}

/// The API server's checks of a CRD's names and versions.
fn definition(crd: Crd, findings: &mut Findings) {
    let mut require = |holds: bool, path: &str, demand: &str| {
        if !holds {
            findings.add(CRD_INVALID, &crd.0.at(path), format!("{path} {demand}"));
        }
    };
    let text = |path: &str| crd.0.at(path).str();
    let is_name = |name: &str| names::is_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase());
    let is_v1 = crd.is_v1();
    let full_name = format!("{}.{}", text("spec.names.plural"), crd.group());
    require(crd.name() == full_name, "metadata.name", &format!("must be {full_name}"));
    require(names::is_subdomain(crd.group()) && crd.group().contains('.'), "spec.group", "must be a domain with a dot");
    require(is_name(text("spec.names.plural")), "spec.names.plural", "must be a lower-case DNS label");
    require(is_name(&crd.kind().to_ascii_lowercase()), "spec.names.kind", "must be a name of letters and digits");
    require(text("spec.names.listKind") != crd.kind(), "spec.names.listKind", "must differ from the kind");
    let lists = ["spec.names.shortNames", "spec.names.categories"].into_iter().flat_map(|list| crd.0.at(list).items());
    for name in lists.chain([crd.0.at("spec.names.singular")]).filter(|name| !name.str().is_empty()) {
        require(is_name(name.str()), name.path(), "must be a lower-case DNS label");
    }
    let scope = text("spec.scope");
    require(
        ["Namespaced", "Cluster"].contains(&scope) || scope.is_empty() && !is_v1,
        "spec.scope",
        "must be Namespaced or Cluster",
    );
    let is_protected =
        ["k8s.io", "kubernetes.io"].iter().any(|domain| format!(".{}", crd.group()).ends_with(&format!(".{domain}")));
    let is_approved = !crd.0.at("metadata.annotations").get("api-approved.kubernetes.io").is_absent();
    require(
        !is_v1 || !is_protected || is_approved,
        "spec.group",
        "is reserved for Kubernetes, and needs the annotation api-approved.kubernetes.io",
    );
    require(!is_v1 || !crd.0.at("spec.preserveUnknownFields").is_true(), "spec.preserveUnknownFields", "must be false");
    let converts = text("spec.conversion.strategy") == "Webhook";
    require(
        !is_v1 || converts != crd.0.at("spec.conversion.webhook").is_absent(),
        "spec.conversion",
        "needs both strategy Webhook and a webhook, or neither",
    );

    let versions = crd.versions();
    require(
        versions.iter().filter(|version| version.storage).count() == 1,
        "spec.versions",
        "needs exactly one storage version",
    );
    for (index, version) in versions.iter().enumerate() {
        let path = version.node.path();
        require(is_name(version.name), path, "needs a name such as v1");
        require(versions[..index].iter().all(|earlier| earlier.name != version.name), path, "repeats a version");
        require(!is_v1 || !version.schema.is_absent(), path, "needs a schema");
        for column in version.node.get("additionalPrinterColumns").items().filter(|_| is_v1) {
            // OLM reads a CRD's keys in any letter case, so v1beta1's spelling still works.
            let has_path = ["jsonPath", "JSONPath"].iter().any(|key| column.get(key).str().starts_with('.'));
            let is_complete =
                !column.get("name").str().is_empty() && COLUMN_TYPES.contains(&column.get("type").str()) && has_path;
            require(
                is_complete,
                column.path(),
                "needs a name, a type such as string, and a jsonPath that starts with a dot",
            );
        }
        let scale = version.node.at("subresources.scale");
        for (field, section) in [("specReplicasPath", ".spec."), ("statusReplicasPath", ".status.")] {
            let path = scale.get(field);
            require(
                scale.is_absent() || path.str().starts_with(section),
                path.path(),
                &format!("must start with {section}"),
            );
        }
    }
}
