//! Adds bundles to a catalog.

use anyhow::{Result, bail, ensure};

use super::{
    Catalog,
    blob::{BUNDLE, PACKAGE, name_of, version_of},
    channel::Channel,
    entry,
};
use crate::olm::{bundle::Bundle, edges::Edges, names};

/// A bundle, and the image that clusters will pull it from.
pub struct Release {
    pub bundle: Bundle,
    pub image: String,
    pub edges: Edges,
}

impl Catalog {
    /// Adds the releases, replacing any bundle of the same name. Returns warnings for the author.
    pub fn add(&mut self, releases: &[Release]) -> Result<Vec<String>> {
        releases.iter().try_for_each(|release| self.add_bundle(&release.bundle, &release.image))?;
        releases.iter().for_each(|release| self.link(release));
        Ok(releases.iter().filter_map(|release| self.settle_default_channel(&release.bundle)).collect())
    }

    fn add_bundle(&mut self, bundle: &Bundle, image: &str) -> Result<()> {
        let (package, name) = (bundle.package(), bundle.csv.name());
        ensure!(names::is_image(image), "{image:?} is not an image such as example.com/team/bundle:v1.2.0");
        if let Some(other) =
            self.blobs.iter().map(|blob| &blob.value).find(|blob| blob["image"] == image && name_of(blob) != name)
        {
            bail!("{image} is already the image of {}; give {name} one of its own", other["name"]);
        }
        let version = Some(bundle.version()?);
        if self.of(BUNDLE, package).all(|known| version_of(known) <= version) {
            entry::describe_package(self.blob(PACKAGE, package, package), bundle);
        }
        *self.blob(BUNDLE, package, name) = entry::bundle(bundle, image)?;
        // A release that was promoted to another channel stays there.
        for wanted in bundle.channels() {
            let mut channel = self.channel(package, wanted);
            channel.put(entry::edges(bundle));
            self.store(package, &channel);
        }
        Ok(())
    }

    pub(super) fn channel(&self, package: &str, name: &str) -> Channel {
        self.channels(package).into_iter().find(|channel| channel.name == name).unwrap_or_else(|| Channel::named(name))
    }

    fn link(&mut self, Release { bundle, edges, .. }: &Release) {
        let versions = self.versions(bundle.package());
        for mut channel in self.channels(bundle.package()).into_iter().filter(|it| it.has(bundle.csv.name())) {
            match edges {
                Edges::Csv => channel.link_skip_ranges(&versions),
                Edges::Semver | Edges::Catalog => channel.link_by_version(&versions),
                Edges::SemverSkipPatch => {
                    channel.skip_patches(&versions);
                    channel.link_by_version(&versions);
                }
            }
            self.store(bundle.package(), &channel);
        }
    }

    /// Picks another default channel if this catalog has no bundle in the one that is named, and returns a warning.
    fn settle_default_channel(&mut self, bundle: &Bundle) -> Option<String> {
        let (package, channels) = (bundle.package(), self.channels(bundle.package()));
        let (wanted, versions) = (self.default_channel(package).to_owned(), self.versions(package));
        if channels.iter().any(|channel| channel.name == wanted) {
            return None;
        }
        let as_read =
            self.as_read.iter().map(|blob| &blob.value).find(|it| it["schema"] == PACKAGE && it["name"] == package);
        let earlier = channels.iter().find(|channel| as_read.is_some_and(|it| it["defaultChannel"] == *channel.name));
        let newest = |channel: &&Channel| channel.entries.iter().map(|entry| versions.get(&entry.name)).max();
        let chosen = &earlier.or(channels.iter().max_by_key(newest))?.name;
        self.blob(PACKAGE, package, package)["defaultChannel"] = chosen.as_str().into();
        Some(format!("no bundle of {package} is in its default channel {wanted}, so {chosen} is the default"))
    }
}
