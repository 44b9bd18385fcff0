//! A `registry+v1` bundle, parsed.

use std::{collections::BTreeMap, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::{crd::Crd, tree::Tree, version::BundleVersion};
use crate::yaml::{self, Document, Location, Node, Stream};

/// The folders that make a bundle, and so its image.
pub const FOLDERS: [&str; 3] = ["manifests", "metadata", "tests/scorecard"];
pub const ANNOTATIONS_FILE: &str = "metadata/annotations.yaml";
pub const DEPENDENCIES_FILE: &str = "metadata/dependencies.yaml";
pub const SCORECARD_FILE: &str = "tests/scorecard/config.yaml";

pub const CSV_KIND: &str = "ClusterServiceVersion";
pub const INSTALL_MODES: [&str; 4] = ["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"];

/// Where OLM mounts a webhook's certificate.
pub const CERTIFICATE_PATHS: [&str; 2] =
    ["/tmp/k8s-webhook-server/serving-certs", "/apiserver.local.config/certificates"];

/// What OLM installs from `manifests/`, beside the CSV.
pub const KINDS: [&str; 19] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "ConsoleCLIDownload",
    "ConsoleLink",
    "ConsoleQuickStart",
    "ConsoleYAMLSample",
    "CustomResourceDefinition",
    "NetworkPolicy",
    "PodDisruptionBudget",
    "PriorityClass",
    "PrometheusRule",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
    "ServiceMonitor",
    "VerticalPodAutoscaler",
];

pub struct Bundle {
    pub tree: Tree,
    pub csv: Document,
    /// The first document of every other file in `manifests/`.
    pub objects: Vec<Document>,
    /// Documents after a file's first, which OLM never reads.
    pub unread: Vec<Document>,
    pub repeated_keys: Vec<yaml::Error>,
    /// `annotations.yaml` as text, which is also the image's labels.
    pub labels: BTreeMap<String, String>,
    /// The labels of the image, if the bundle came from one.
    pub image_labels: Option<BTreeMap<String, String>>,
    /// Dependencies and properties that opm passes over, and why.
    pub lost_metadata: Vec<yaml::Error>,
    annotations: Document,
    dependencies: Option<Document>,
    properties: Option<Document>,
}

/// An entry of `properties.yaml`, or of the annotation `olm.properties`.
pub struct Property<'a> {
    pub kind: String,
    pub value: Value,
    pub source: Node<'a>,
}

/// Why a set of files does not form a bundle.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error(transparent)]
    Syntax(#[from] yaml::Error),
    #[error(transparent)]
    Layout(yaml::Error),
    #[error(transparent)]
    CsvCount(yaml::Error),
}

impl Bundle {
    pub fn read(folder: &Path) -> Result<Self, Unusable> {
        if !folder.is_dir() {
            return Err(Unusable::Layout(
                Location::file(folder.display().to_string()).error("there is no such folder"),
            ));
        }
        Self::parse(Tree::read(folder, &FOLDERS)?)
    }

    pub fn parse(tree: Tree) -> Result<Self, Unusable> {
        let whole = |path: &str, message: &str| Location::file(tree.name(path)).error(message);
        let (mut unread, mut repeated_keys) = (Vec::new(), Vec::new());
        let is_read = |path: &str| is_manifest(path) || is_right_inside("metadata/", path) || path == SCORECARD_FILE;
        let files = tree.files.par_iter().filter(|(path, _)| is_read(path));
        let mut streams: BTreeMap<_, _> =
            files.map(|(path, contents)| (path.as_str(), Stream::parse(&tree.name(path), contents))).collect();
        let mut first_document = |path: &str| -> Result<Option<Document>, yaml::Error> {
            let Some(stream) = streams.remove(path).transpose()? else { return Ok(None) };
            let mut documents = stream.documents.into_iter();
            let first = documents.next();
            unread.extend(documents);
            repeated_keys.extend(stream.repeated_keys);
            Ok(first)
        };

        // opm identifies a file in metadata/ by its content, whatever its name, and skips those that it cannot read.
        let (mut metadata, mut lost_metadata) = (Vec::new(), Vec::new());
        for path in tree.files.keys().filter(|path| is_right_inside("metadata/", path)) {
            match first_document(path) {
                Ok(document) => metadata.extend(document.map(|document| (path, document))),
                Err(error) if path == ANNOTATIONS_FILE => return Err(error.into()),
                Err(error) if path.ends_with(".yaml") || path.ends_with(".yml") => {
                    lost_metadata.push(error.location.error(format!("opm passes over this file: {}", error.message)));
                }
                Err(_) => {}
            }
        }
        let named = metadata.iter().find(|(path, _)| *path == ANNOTATIONS_FILE);
        let annotations = named.or_else(|| metadata.iter().find(|(_, file)| !file.at("annotations").is_absent()));
        let (_, annotations) = annotations
            .cloned()
            .ok_or_else(|| Unusable::Layout(whole(ANNOTATIONS_FILE, "this file is missing or empty")))?;
        let labels = annotations.at("annotations").parse_as_text()?;
        let [dependencies, properties] = ["dependencies", "properties"].map(|list| {
            let mut holders = metadata.iter().map(|(_, file)| file).filter(|file| !file.at(list).item(0).is_absent());
            let first = holders.next().cloned();
            lost_metadata
                .extend(holders.map(|file| file.at(list).error("opm reads only the first file that has this list")));
            first
        });
        first_document(SCORECARD_FILE)?;

        let mut objects = Vec::new();
        for path in tree.files.keys().filter(|path| is_manifest(path)) {
            let object = first_document(path)?.ok_or_else(|| whole(path, "the file holds no object"))?;
            if object.kind().is_empty() {
                return Err(object.root().error("this is no Kubernetes object: it has no kind").into());
            }
            objects.push(object);
        }
        if objects.is_empty() {
            return Err(Unusable::Layout(whole("manifests", "this folder is missing or empty")));
        }
        let mut csvs = objects.extract_if(.., |object| object.kind() == CSV_KIND).collect::<Vec<_>>().into_iter();
        let csv = csvs.next().ok_or_else(|| Unusable::CsvCount(whole("manifests", "no file starts with a CSV")))?;
        if let Some(second) = csvs.next() {
            let message = format!("a second CSV, beside {}", csv.root().location().file);
            return Err(Unusable::CsvCount(second.root().error(message)));
        }
        drop(streams);
        let image_labels = None;
        Ok(Self {
            tree,
            csv,
            objects,
            unread,
            repeated_keys,
            labels,
            image_labels,
            lost_metadata,
            annotations,
            dependencies,
            properties,
        })
    }

    /// A field of `annotations.yaml`, by the end of its key, such as `package`.
    pub fn annotation(&self, name: &str) -> Node<'_> {
        self.label(&annotation_key(name))
    }

    /// A field of `annotations.yaml`, by its whole key.
    pub fn label(&self, key: &str) -> Node<'_> {
        self.annotations.at("annotations").get(key)
    }

    pub fn annotation_text(&self, name: &str) -> &str {
        self.labels.get(&annotation_key(name)).map_or("", |text| text.trim())
    }

    pub fn package(&self) -> &str {
        self.annotation_text("package")
    }

    pub fn channels(&self) -> Vec<&str> {
        self.annotation_text("channels").split(',').map(str::trim).filter(|name| !name.is_empty()).collect()
    }

    pub fn csv_annotation(&self, key: &str) -> Node<'_> {
        self.csv.at("metadata.annotations").get(key)
    }

    pub fn version(&self) -> Result<BundleVersion, yaml::Error> {
        let (version, release) = (self.csv.at("spec.version"), self.csv.at("spec.release"));
        let not_semantic = |_| version.error(format!("{} is not a version such as 1.2.0", version.value()));
        let written = release.parse_as_text::<Option<String>>()?.filter(|text| !text.is_empty());
        Ok(BundleVersion {
            version: version.str().parse().map_err(not_semantic)?,
            release: written.map(|text| text.parse()).transpose().map_err(|reason| release.error(reason))?,
        })
    }

    /// Whether the CSV itself says which releases lead to it.
    pub fn names_edges(&self) -> bool {
        let edges = [self.csv.at("spec.replaces"), self.csv.at("spec.skips[0]"), self.csv_annotation("olm.skipRange")];
        edges.iter().any(|edge| !edge.str().is_empty())
    }

    pub fn crds(&self) -> impl Iterator<Item = Crd<'_>> {
        Crd::among(&self.objects)
    }

    pub fn crd(&self, name: &str) -> Option<Crd<'_>> {
        self.crds().find(|crd| crd.name() == name)
    }

    pub fn owned(&self) -> impl Iterator<Item = Node<'_>> {
        self.csv.at("spec.customresourcedefinitions.owned").items()
    }

    pub fn deployments(&self) -> impl Iterator<Item = Node<'_>> {
        self.csv.at("spec.install.spec.deployments").items()
    }

    pub fn webhooks(&self) -> impl Iterator<Item = Node<'_>> {
        self.csv.at("spec.webhookdefinitions").items()
    }

    /// The names of the install modes that are supported.
    pub fn install_modes(&self) -> Vec<&str> {
        let modes = self.csv.at("spec.installModes").items();
        modes
            .filter(|mode| mode.get("supported").is_true())
            .map(|mode| mode.get("type").str())
            .filter(|name| INSTALL_MODES.contains(name))
            .collect()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = Node<'_>> {
        self.dependencies.iter().flat_map(|file| file.at("dependencies").items())
    }

    /// All that the author declared. An annotation that cannot be read gives none, as in opm.
    pub fn properties(&self) -> Vec<Property<'_>> {
        let listed = self.properties.iter().flat_map(|file| file.at("properties").items());
        let listed = listed.map(|source| Property {
            kind: source.get("type").str().to_owned(),
            value: source.get("value").value().clone(),
            source,
        });
        listed.chain(self.annotated_properties().unwrap_or_default()).collect()
    }

    pub fn annotated_properties(&self) -> Result<Vec<Property<'_>>, serde_json::Error> {
        #[derive(Deserialize)]
        struct Written {
            r#type: String,
            value: Value,
        }
        let source = self.csv_annotation("olm.properties");
        let text = Some(source.str().trim()).filter(|text| !text.is_empty()).unwrap_or("[]");
        let property = |Written { r#type, value }| Property { kind: r#type, value, source: source.clone() };
        Ok(serde_json::from_str::<Vec<Written>>(text)?.into_iter().map(property).collect())
    }
}

pub fn annotation_key(name: &str) -> String {
    format!("operators.operatorframework.io.bundle.{name}.v1")
}

/// Whether OLM reads this file as an object: it is right inside `manifests/`, and not hidden.
pub fn is_manifest(path: &str) -> bool {
    is_right_inside("manifests/", path)
}

fn is_right_inside(folder: &str, path: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|name| !name.contains('/') && !name.starts_with('.'))
}

/// The image of a CSV's icon, if it has one that can be read.
pub fn icon(csv: &Document) -> Option<Vec<u8>> {
    let data = csv.at("spec.icon[0].base64data").str().replace(char::is_whitespace, "");
    BASE64_STANDARD.decode(data).ok().filter(|image| !image.is_empty())
}

/// The account of a Deployment, or of a CSV's entry for one.
pub fn service_account<'a>(deployment: &Node<'a>) -> &'a str {
    let pod = deployment.at("spec.template.spec");
    let names = [pod.get("serviceAccountName").str(), pod.get("serviceAccount").str()];
    names.into_iter().find(|name| !name.is_empty()).unwrap_or("default")
}

/// The containers of a Deployment, or of a CSV's entry for one. Init containers come last.
pub fn containers<'a>(deployment: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let pod = deployment.at("spec.template.spec");
    pod.get("containers").items().chain(pod.get("initContainers").items())
}

/// The strings of a list.
pub fn strings<'a>(list: &Node<'a>) -> Vec<&'a str> {
    list.items().map(|item| item.str()).collect()
}
