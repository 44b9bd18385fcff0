//! Fits Deployments to OLM, and finds the images that they use.

use std::{collections::BTreeMap, str::FromStr};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{input::Input, notes::Notes, package::PackageFile, webhooks::Webhook};
use crate::{
    olm::{
        bundle::{CERTIFICATE_PATHS, containers, strings},
        names,
    },
    yaml::{self, Document, Node},
};

const RELATED_IMAGE_PREFIX: &str = "RELATED_IMAGE_";

/// `NEW` replaces the operator's own image; `OLD=NEW` replaces the image `OLD`, with whatever tag.
#[derive(Clone, Debug)]
pub struct ImageOverride {
    old: Option<String>,
    new: String,
}

impl FromStr for ImageOverride {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old.to_owned()), new));
        match names::is_image(new) {
            true => Ok(Self { old, new: new.to_owned() }),
            false => Err(format!("{new:?} is not an image such as example.com/team/operator:1.2.0")),
        }
    }
}

pub fn collect(
    input: &Input,
    webhooks: &[Webhook],
    images: &[ImageOverride],
    notes: &mut Notes,
) -> Result<Vec<Document>> {
    let mut deployments: Vec<Document> = input.of_kind("Deployment").cloned().collect();
    for deployment in &mut deployments {
        let serves = |webhook: &&Webhook| webhook.definition["deploymentName"] == deployment.name();
        let services: Vec<&str> = webhooks.iter().filter(serves).map(|webhook| webhook.service).collect();
        if !services.is_empty() {
            drop_certificates(deployment, input, &services, notes);
        }
        for variable in containers_mut(deployment).flat_map(|container| items_mut(container, "/env")) {
            if variable["name"] == "WATCH_NAMESPACE" {
                let source = json!({"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}});
                *variable = json!({"name": "WATCH_NAMESPACE", "valueFrom": source});
            }
        }
    }
    images.iter().try_for_each(|image| replace_image(&mut deployments, image))?;
    Ok(deployments)
}

pub fn entry(deployment: &Document) -> Value {
    let mut entry = json!({"name": deployment.name(), "spec": deployment.value["spec"]});
    if !deployment.at("metadata.labels").is_absent() {
        entry["label"] = deployment.value["metadata"]["labels"].clone();
    }
    entry
}

/// The image of the first Deployment's main container.
pub fn operator_image(deployments: &[Document]) -> &str {
    let Some(first) = deployments.first() else { return "" };
    let annotated = first.at("spec.template.metadata.annotations").get("kubectl.kubernetes.io/default-container").str();
    let named = |name: &str| containers(&first.root()).find(|container| container.get("name").str() == name);
    let main = named(annotated).or_else(|| named("manager")).or_else(|| containers(&first.root()).next());
    main.map_or("", |container| container.get("image").str())
}

#[derive(Clone, Copy, PartialEq)]
enum ImageMatch {
    Exact,
    /// Also the same name with a tag or digest after it.
    AnyTag,
}

/// Also replaces the image in variables, through which an operator may know what to run.
fn replace_image(deployments: &mut [Document], image: &ImageOverride) -> Result<()> {
    let old = image.old.clone().unwrap_or_else(|| operator_image(deployments).to_owned());
    let mut replaced = false;
    let mut replace = |field: Option<&mut Value>, matching: ImageMatch| {
        let is_old = |text: &str| match text.strip_prefix(&old) {
            Some(rest) => {
                rest.is_empty() || matching == ImageMatch::AnyTag && rest.starts_with([':', '@']) && !rest.contains('/')
            }
            None => false,
        };
        if let Some(field) = field.filter(|field| field.as_str().is_some_and(is_old)) {
            (*field, replaced) = (image.new.as_str().into(), true);
        }
    };
    for container in deployments.iter_mut().flat_map(containers_mut) {
        replace(container.get_mut("image"), ImageMatch::AnyTag);
        for variable in items_mut(container, "/env") {
            if variable["name"].as_str().is_some_and(|name| name.contains("IMAGE")) {
                replace(variable.get_mut("value"), ImageMatch::AnyTag);
            } else if old.contains([':', '/']) {
                replace(variable.get_mut("value"), ImageMatch::Exact);
            }
        }
    }
    if !replaced {
        bail!("--image: no Deployment uses the image {old:?}");
    }
    Ok(())
}

/// OLM brings its own certificate, and nobody would make the Secret that cert-manager was to fill.
fn drop_certificates(deployment: &mut Document, input: &Input, services: &[&str], notes: &mut Notes) {
    let is_issued = |secret: &str| {
        input.of_kind("Certificate").any(|certificate| {
            let hosts = strings(&certificate.at("spec.dnsNames"));
            certificate.at("spec.secretName").str() == secret
                && hosts.iter().any(|host| services.contains(&host.split('.').next().unwrap_or(host)))
        })
    };
    let mut dropped = Vec::new();
    for volume in deployment.at("spec.template.spec.volumes").items() {
        let (name, secret) = (volume.get("name"), volume.at("secret.secretName"));
        let is_at_olms_path = |mount: Node| {
            mount.get("name").value() == name.value()
                && CERTIFICATE_PATHS.contains(&mount.get("mountPath").str().trim_end_matches('/'))
        };
        let mut mounts = containers(&deployment.root()).flat_map(|container| container.get("volumeMounts").items());
        if !secret.is_absent() && (is_issued(secret.str()) || mounts.any(is_at_olms_path)) {
            let message = format!(
                "volume {} and its mounts are dropped: OLM mounts its own certificate at {}",
                name.value(),
                CERTIFICATE_PATHS[0]
            );
            notes.add(&volume, message);
            dropped.push(name.value().clone());
        }
    }
    let prune = |parent: &mut Value, key: &str| {
        let Some(list) = parent.get_mut(key).and_then(Value::as_array_mut) else { return };
        list.retain(|item| !dropped.contains(&item["name"]));
        if list.is_empty() {
            parent.as_object_mut().map(|fields| fields.remove(key));
        }
    };
    containers_mut(deployment).for_each(|container| prune(container, "volumeMounts"));
    if let Some(pod) = deployment.value.pointer_mut("/spec/template/spec") {
        prune(pod, "volumes");
    }
}

/// Every image that a disconnected cluster must mirror: those that are named as related, and those of containers.
pub fn related_images(deployments: &[Document], file: &PackageFile) -> Result<Vec<Value>, yaml::Error> {
    let all = || deployments.iter().flat_map(|deployment| containers(&deployment.root()));
    let mut named: Vec<(String, Node)> = Vec::new();
    named.extend(file.document.at("relatedImages").fields().map(|(name, image)| (name.to_owned(), image)));
    for variable in all().flat_map(|container| container.get("env").items()) {
        let Some(name) = variable.get("name").str().strip_prefix(RELATED_IMAGE_PREFIX) else { continue };
        if !variable.get("valueFrom").is_absent() {
            return Err(variable.get("valueFrom").error("a related image must be known now; give it as value"));
        }
        named.push((name.to_lowercase().replace('_', "-"), variable.get("value")));
    }
    let checked = |image: &Node| match names::is_image(image.str()) {
        true => Ok(image.str().to_owned()),
        false => Err(image.error(format!("{} is not an image such as example.com/team/operator:1.2.0", image.value()))),
    };
    let mut images = BTreeMap::new();
    for (name, image) in named {
        if let Some(other) = images.insert(name.clone(), checked(&image)?).filter(|other| other != image.str()) {
            return Err(image.error(format!("related image {name} is already {other}; rename one")));
        }
    }
    for container in all() {
        let (image, mut name) = (checked(&container.get("image"))?, container.get("name").str().to_owned());
        if !images.values().any(|known| *known == image) {
            while images.contains_key(&name) {
                name = format!("{name}-{}", images.len());
            }
            images.insert(name, image);
        }
    }
    Ok(images.into_iter().map(|(name, image)| json!({"name": name, "image": image})).collect())
}

fn containers_mut(deployment: &mut Document) -> impl Iterator<Item = &mut Value> {
    let pod = deployment.value.pointer_mut("/spec/template/spec").and_then(Value::as_object_mut).into_iter().flatten();
    pod.filter(|(key, _)| ["containers", "initContainers"].contains(&key.as_str()))
        .flat_map(|(_, list)| items_mut(list, ""))
}

fn items_mut<'a>(parent: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}
