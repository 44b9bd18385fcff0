//! A `registry+v1` bundle, parsed.

use std::{collections::BTreeMap, path::Path};

use semver::Version;

use super::{crd::Crd, tree::Tree};
use crate::yaml::{self, Document, Location, Node, Stream};

/// The folders that make a bundle, and so its image.
pub const FOLDERS: [&str; 3] = ["manifests", "metadata", "tests/scorecard"];
pub const ANNOTATIONS_FILE: &str = "metadata/annotations.yaml";
pub const DEPENDENCIES_FILE: &str = "metadata/dependencies.yaml";
pub const PROPERTIES_FILE: &str = "metadata/properties.yaml";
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
    annotations: Document,
    dependencies: Option<Document>,
    properties: Option<Document>,
}

/// Why some files are no bundle at all.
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
        let mut first_document = |path: &str| -> Result<Option<Document>, yaml::Error> {
            let Some(contents) = tree.files.get(path) else { return Ok(None) };
            let stream = Stream::parse(&tree.name(path), contents)?;
            let mut documents = stream.documents.into_iter();
            let first = documents.next();
            unread.extend(documents);
            repeated_keys.extend(stream.repeated_keys);
            Ok(first)
        };

        let annotations = first_document(ANNOTATIONS_FILE)?
            .ok_or_else(|| Unusable::Layout(whole(ANNOTATIONS_FILE, "this file is missing or empty")))?;
        let labels = annotations.at("annotations").parse_as_text()?;
        let (dependencies, properties) = (first_document(DEPENDENCIES_FILE)?, first_document(PROPERTIES_FILE)?);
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
        Ok(Self { tree, csv, objects, unread, repeated_keys, labels, annotations, dependencies, properties })
    }

    /// A field of `annotations.yaml`, by the end of its key, such as `package`.
    pub fn annotation(&self, name: &str) -> Node<'_> {
        self.annotations.at("annotations").get(&annotation_key(name))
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

    pub fn version(&self) -> Result<Version, yaml::Error> {
        let node = self.csv.at("spec.version");
        node.str().parse().map_err(|_| node.error(format!("{} is not a version such as 1.2.0", node.value())))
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
        modes.filter(|mode| mode.get("supported").is_true()).map(|mode| mode.get("type").str()).collect()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = Node<'_>> {
        self.dependencies.iter().flat_map(|file| file.at("dependencies").items())
    }

    pub fn properties(&self) -> impl Iterator<Item = Node<'_>> {
        self.properties.iter().flat_map(|file| file.at("properties").items())
    }
}

fn annotation_key(name: &str) -> String {
    format!("operators.operatorframework.io.bundle.{name}.v1")
}

/// Whether OLM reads this file as an object: it is right inside `manifests/`, and not hidden.
pub fn is_manifest(path: &str) -> bool {
    path.strip_prefix("manifests/").is_some_and(|name| !name.contains('/') && !name.starts_with('.'))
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
