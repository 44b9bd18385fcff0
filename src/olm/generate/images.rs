//! Lists and replaces the images of a bundle.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
};

use serde_json::{Value, json};

use super::{
    deployments::{containers_mut, items_mut},
    input::Input,
    notes::Notes,
    package::PackageFile,
};
use crate::{
    olm::{
        bundle::containers,
        image_mentions::{RELATED_IMAGE_PREFIX, operands, replace_everywhere, repository},
        names,
    },
    yaml::{Location, Node},
};

/// The image name in kubebuilder's and operator-sdk's scaffolds, until an author sets a real one.
const PLACEHOLDER: &str = "controller";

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

impl ImageOverride {
    pub fn apply(&self, input: &mut Input, file: &mut PackageFile, notes: &mut Notes) {
        let old = self.old.clone().unwrap_or_else(|| operator_image(input).to_owned());
        let mut known = all(input, file);
        // A variable may also hold the image without a tag.
        for variable in deployed(input).flat_map(|container| container.get("env").items()) {
            let value = variable.get("value").str();
            if variable.get("name").str().contains("IMAGE") || value == old && old.contains([':', '/']) {
                known.insert(value.to_owned());
            }
        }
        known.retain(|image| {
            image
                .strip_prefix(&old)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '@']) && !rest.contains('/'))
        });
        if known.is_empty() {
            let message = format!("no Deployment uses the image {old:?}, and it is not a related image");
            notes.errors.push(Location::file("--image").error(message));
        }
        known.iter().for_each(|image| replace(input, file, image, &self.new));
    }
}

/// The containers of all Deployments.
pub fn deployed(input: &Input) -> impl Iterator<Item = Node<'_>> {
    input.of_kind("Deployment").flat_map(|deployment| containers(&deployment.root()))
}

/// The images of containers, those in their variables and arguments, and the package file's.
pub fn all(input: &Input, file: &PackageFile) -> BTreeSet<String> {
    let told = input.of_kind("Deployment").flat_map(|deployment| operands(&deployment.root())).map(|it| it.image);
    let listed = file.package.related_images.values().map(String::as_str);
    deployed(input).map(|container| container.get("image").str()).chain(told).chain(listed).map(String::from).collect()
}

/// Replaces an image in the manifests, the examples and the package file.
pub fn replace(input: &mut Input, file: &mut PackageFile, old: &str, new: &str) {
    let replace_whole =
        |field: Option<&mut Value>| field.filter(|field| **field == old).map(|field| *field = new.into());
    input.values_mut().for_each(|value| replace_everywhere(value, old, new));
    for container in input.objects.iter_mut().filter(|object| object.kind() == "Deployment").flat_map(containers_mut) {
        replace_whole(container.get_mut("image"));
        for variable in items_mut(container, "/env") {
            if variable["name"].as_str().is_some_and(|name| name.contains("IMAGE")) || old.contains([':', '/']) {
                replace_whole(variable.get_mut("value"));
            }
        }
    }
    let package = &mut file.package;
    for image in
        package.related_images.values_mut().chain(package.annotations.values_mut()).filter(|image| *image == old)
    {
        new.clone_into(image);
    }
}

/// The image of the first Deployment's main container.
pub fn operator_image(input: &Input) -> &str {
    let Some(first) = input.of_kind("Deployment").next() else { return "" };
    let annotated = first.at("spec.template.metadata.annotations").get("kubectl.kubernetes.io/default-container").str();
    let named = |name: &str| containers(&first.root()).find(|container| container.get("name").str() == name);
    let main = named(annotated).or_else(|| named("manager")).or_else(|| containers(&first.root()).next());
    main.map_or("", |container| container.get("image").str())
}

/// Every image that a disconnected cluster must mirror: those that are named as related, and those of containers.
pub fn related(input: &Input, file: &PackageFile, notes: &mut Notes) -> Vec<Value> {
    let listed = file.package.related_images.iter();
    let mut named: Vec<(String, &str, Node)> = listed
        .map(|(name, image)| (name.clone(), image.as_str(), file.document.at("relatedImages").get(name)))
        .collect();
    for variable in deployed(input).flat_map(|container| container.get("env").items()) {
        let Some(name) = variable.get("name").str().strip_prefix(RELATED_IMAGE_PREFIX) else { continue };
        match variable.get("valueFrom").is_absent() {
            true => named.push((related_name(name), variable.get("value").str(), variable.get("value"))),
            false => notes.refuse(
                &variable.get("valueFrom"),
                "a related image must be known when the bundle is generated; use value instead of valueFrom",
            ),
        }
    }
    let mut images = BTreeMap::new();
    for (name, image, source) in named {
        if is_checked_image(image, &source, notes)
            && let Some(other) = images.insert(name.clone(), image).filter(|other| *other != image)
        {
            notes.refuse(&source, format!("related image {name} is already {other}; rename one"));
        }
    }
    for container in deployed(input) {
        let image = container.get("image");
        if is_checked_image(image.str(), &image, notes) && !images.values().any(|known| *known == image.str()) {
            images.insert(free_name(container.get("name").str(), &images), image.str());
        }
    }
    images.into_iter().map(|(name, image)| json!({"name": name, "image": image})).collect()
}

/// Adds to the package file's related images those that only a variable or an argument names.
pub fn relate_operands(input: &Input, file: &mut PackageFile) {
    let mirrored = related(input, file, &mut Notes::default());
    let mut taken: BTreeMap<String, &str> =
        mirrored.iter().filter_map(|it| Some((it["name"].as_str()?.to_owned(), it["image"].as_str()?))).collect();
    for operand in input.of_kind("Deployment").flat_map(|deployment| operands(&deployment.root())) {
        if !taken.values().any(|image| *image == operand.image) {
            let called = if operand.name.is_empty() { "operand" } else { operand.name };
            let name = free_name(&related_name(called), &taken);
            file.package.related_images.insert(name.clone(), operand.image.to_owned());
            taken.insert(name, operand.image);
        }
    }
}

pub fn related_name(variable: &str) -> String {
    variable.to_lowercase().replace('_', "-")
}

fn free_name(wanted: &str, taken: &BTreeMap<String, &str>) -> String {
    let mut name = wanted.to_owned();
    while taken.contains_key(&name) {
        name = format!("{name}-{}", taken.len());
    }
    name
}

fn is_checked_image(image: &str, source: &Node, notes: &mut Notes) -> bool {
    if !names::is_image(image) {
        notes.refuse(source, format!("{} is not an image such as example.com/team/operator:1.2.0", source.value()));
    } else if repository(image) == PLACEHOLDER {
        notes.warn(
            source,
            format!("{image} is a scaffold's placeholder, which no cluster can pull; set it with --image"),
        );
    }
    names::is_image(image)
}
