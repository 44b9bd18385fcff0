//! opm's catalog templates, which name bundles by their images alone: the basic one, and the semver one.

use std::{cmp::Reverse, collections::BTreeMap, path::Path};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Blob, Catalog,
    blob::{self, BUNDLE, CHANNEL, PACKAGE, package_of},
    channel::{Channel, Entry},
    entry,
};
use crate::{
    olm::{bundle::Bundle, names, version::BundleVersion},
    yaml::{self, Document, Node},
};

/// The kinds of channel in a semver template, from the least stable to the most.
const STABILITIES: [&str; 3] = ["candidate", "fast", "stable"];

/// Bundles by their images.
pub type Bundles = BTreeMap<String, Bundle>;

pub enum Template {
    /// A catalog's blobs, in which a bundle is only an image.
    Basic(Vec<Document>),
    Semver(SemverTemplate),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SemverTemplate {
    #[serde(rename = "schema")]
    _schema: String,
    generate_major_channels: bool,
    generate_minor_channels: bool,
    default_channel_type_preference: Option<Span>,
    candidate: Images,
    fast: Images,
    stable: Images,
}

/// Whether a channel covers a major or a minor version.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Span {
    Major,
    Minor,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping with bundles")]
struct Images {
    bundles: Vec<ImageEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with image")]
struct ImageEntry {
    image: String,
}

impl Template {
    pub fn read(path: &Path) -> Result<Self, yaml::Error> {
        let mut document = yaml::read_one(path)?;
        blob::respell(&mut document);
        match document.at("schema").str() {
            "olm.template.basic" if document.at("entries[0]").is_absent() => {
                Err(document.at("entries").error("list the package, its channels and its bundles"))
            }
            "olm.template.basic" => {
                document.at("entries").items().map(basic_entry).collect::<Result<_, _>>().map(Self::Basic)
            }
            "olm.semver" => SemverTemplate::parse(&document).map(Self::Semver),
            _ => Err(document.at("schema").error("write olm.template.basic or olm.semver")),
        }
    }

    pub fn images(&self) -> Vec<&str> {
        let mut images: Vec<&str> = match self {
            Self::Basic(blobs) => {
                blobs.iter().filter(|it| it.value["schema"] == BUNDLE).map(|it| it.at("image").str()).collect()
            }
            Self::Semver(template) => {
                template.lists().iter().flat_map(|list| &list.bundles).map(|it| &*it.image).collect()
            }
        };
        images.sort_unstable();
        images.dedup();
        images
    }

    /// The catalog's blobs. `bundles` has each of [`Template::images`].
    pub fn render(&self, bundles: &Bundles) -> Result<Vec<Value>> {
        let mut blobs = match self {
            Self::Basic(blobs) => {
                blobs.iter().map(|blob| blob.value.clone()).filter(|it| it["schema"] != BUNDLE).collect()
            }
            Self::Semver(template) => template.package_and_channels(bundles)?,
        };
        for (image, bundle) in bundles {
            blobs.push(entry::bundle(bundle, image)?);
        }
        Ok(blobs)
    }
}

fn basic_entry(entry: Node) -> Result<Document, yaml::Error> {
    let mut blob = entry.to_document();
    blob::respell(&mut blob);
    if let Some((field, wanted)) = blob::mistyped(&blob.root()).first() {
        return Err(field.error(format!("this must be {wanted}")));
    }
    match blob.at("schema").str() {
        "" => Err(entry.error("give the entry a schema, such as olm.bundle")),
        BUNDLE if !names::is_image(blob.at("image").str()) => {
            Err(entry.get("image").error("name the bundle's image, such as example.com/team/bundle:v1.2.0"))
        }
        _ => Ok(blob),
    }
}

impl SemverTemplate {
    fn parse(document: &Document) -> Result<Self, yaml::Error> {
        let template: Self = document.parse()?;
        for image in
            STABILITIES.iter().flat_map(|list| document.at(list).get("bundles").items()).map(|it| it.get("image"))
        {
            if !names::is_image(image.str()) {
                return Err(image.error("name the bundle's image, such as example.com/team/bundle:v1.2.0"));
            }
        }
        if template.lists().iter().all(|list| list.bundles.is_empty()) {
            return Err(document.root().error("list at least one image under candidate, fast or stable"));
        }
        if template.default_channel_type_preference.is_some_and(|span| !template.spans().contains(&span)) {
            return Err(document.at("defaultChannelTypePreference").error("no channel of this type is generated"));
        }
        Ok(template)
    }

    fn lists(&self) -> [&Images; 3] {
        [&self.candidate, &self.fast, &self.stable]
    }

    /// The last is preferred as the default channel, unless the template says otherwise.
    fn spans(&self) -> &'static [Span] {
        match (self.generate_major_channels, self.generate_minor_channels) {
            (true, true) => &[Span::Major, Span::Minor],
            (true, false) => &[Span::Major],
            (false, _) => &[Span::Minor],
        }
    }

    fn package_and_channels(&self, bundles: &Bundles) -> Result<Vec<Value>> {
        let package = bundles.values().next().context("the template names no bundle")?.package();
        if let Some((image, other)) = bundles.iter().find(|(_, bundle)| bundle.package() != package) {
            bail!("{image} belongs to package {}, not {package}; a semver template holds one package", other.package());
        }
        let preferred = self.default_channel_type_preference.or(self.spans().last().copied());
        let (mut blobs, mut defaults) = (Vec::new(), Vec::new());
        for (stability, list) in self.lists().into_iter().enumerate() {
            let releases = in_order(list, bundles)?;
            for &span in self.spans() {
                for (channel, members) in channels(STABILITIES[stability], span, &releases) {
                    let (Some((first, _)), Some((_, head))) = (members.first(), members.last()) else { continue };
                    let Channel { name, entries } = channel;
                    blobs.push(json!({"schema": CHANNEL, "package": package, "name": name, "entries": entries}));
                    defaults.push(((stability, first.clone(), Some(span) == preferred), name, *head));
                }
            }
        }
        defaults.sort_by_key(|(rank, ..)| Reverse(rank.clone()));
        let (_, default, head) = defaults.first().context("the template names no bundle")?;
        let mut described = json!({"schema": PACKAGE, "name": package});
        entry::describe_package(&mut described, head);
        described["description"] = head.csv.at("spec.description").str().into();
        described["defaultChannel"] = default.as_str().into();
        blobs.push(described);
        Ok(blobs)
    }
}

type Versioned<'a> = (BundleVersion, &'a Bundle);

fn in_order<'a>(list: &Images, bundles: &'a Bundles) -> Result<Vec<Versioned<'a>>> {
    let listed = bundles.iter().filter(|(image, _)| list.bundles.iter().any(|entry| entry.image == **image));
    let mut releases = listed.map(|(_, bundle)| Ok((bundle.version()?, bundle))).collect::<Result<Vec<_>>>()?;
    releases.sort_by(|(one, _), (other, _)| one.cmp(other));
    for [(one, _), (other, _)] in releases.array_windows() {
        if one.version.cmp_precedence(&other.version).is_eq() && one.release == other.release {
            bail!("{one} and {other} cannot be ordered, because build metadata is ignored; list one of them");
        }
    }
    Ok(releases)
}

/// Within a major version, the highest bundle of each minor replaces that of the minor before, and skips the rest.
fn channels<'r, 'a>(stability: &str, span: Span, releases: &'r [Versioned<'a>]) -> Vec<(Channel, &'r [Versioned<'a>])> {
    let same_minor = |(one, _): &Versioned, (other, _): &Versioned| one.version.minor == other.version.minor;
    let mut channels = Vec::new();
    for major in releases.chunk_by(|(one, _), (other, _)| one.version.major == other.version.major) {
        let (number, mut entries) = (major[0].0.version.major, Vec::<Entry>::new());
        for minor in major.chunk_by(same_minor) {
            let (start, replaces) = (entries.len(), entries.last().map(|entry| entry.name.clone()).unwrap_or_default());
            entries.extend(minor.iter().map(|(_, bundle)| Entry::named(bundle.csv.name())));
            if let Some((highest, earlier)) = entries.split_last_mut() {
                highest.replaces = replaces;
                earlier.iter().for_each(|entry| highest.skip(&entry.name));
                highest.skips.sort();
            }
            if span == Span::Minor {
                let name = format!("{stability}-v{number}.{}", minor[0].0.version.minor);
                channels.push((Channel { name, entries: entries[start..].to_vec() }, minor));
            }
        }
        if span == Span::Major {
            channels.push((Channel { name: format!("{stability}-v{number}"), entries }, major));
        }
    }
    channels
}

impl Catalog {
    /// Adds the rendered blobs, replacing their packages' existing package, channel and bundle blobs. Any other blob is
    /// kept unless a rendered one has the same schema and name.
    pub fn replace_packages(&mut self, rendered: Vec<Value>) {
        let mut placed: Vec<Blob> =
            rendered.into_iter().map(|value| Blob { path: self.home_of(&value), value }).collect();
        let is_replaced = |old: &Value, new: &Value| {
            let is_standard = [PACKAGE, CHANNEL, BUNDLE].iter().any(|schema| old["schema"] == *schema);
            package_of(old) == package_of(new)
                && (is_standard || old["schema"] == new["schema"] && old["name"] == new["name"])
        };
        self.blobs.retain(|old| !placed.iter().any(|new| is_replaced(&old.value, &new.value)));
        self.blobs.append(&mut placed);
    }

    /// A package's name is used as a folder name, so a blob whose package is not a DNS label goes in the top-level
    /// file.
    fn home_of(&self, blob: &Value) -> String {
        if names::is_label(package_of(blob)) { self.home(package_of(blob)) } else { "catalog.yaml".to_owned() }
    }
}
