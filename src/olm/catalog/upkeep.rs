//! Removes, promotes and deprecates a catalog's packages, channels and bundles.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    Catalog,
    blob::{BUNDLE, CHANNEL, DEPRECATIONS, PACKAGE, name_of, package_of},
    channel::Entry,
};

/// A package, or one of its channels or bundles.
pub struct Reference {
    schema: &'static str,
    package: String,
    name: String,
}

impl Reference {
    /// The reference in the format of `olm.deprecations`.
    fn to_value(&self) -> Value {
        match self.schema {
            PACKAGE => json!({"schema": PACKAGE}),
            schema => json!({"schema": schema, "name": self.name}),
        }
    }

    fn is_in(&self, deprecation: &Value) -> bool {
        let reference = &deprecation["reference"];
        reference["schema"] == self.schema && (self.schema == PACKAGE || reference["name"] == *self.name)
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.schema.trim_start_matches("olm."), self.name)
    }
}

impl Catalog {
    /// Finds the bundle or package called `name`. For a package, `channel` selects one of its channels instead.
    pub fn find(&self, name: &str, channel: Option<&str>) -> Result<Reference> {
        let named = |schema: &str| {
            self.blobs.iter().map(|it| &it.value).find(|it| it["schema"] == schema && it["name"] == name)
        };
        let Some(blob) = named(PACKAGE).or(named(BUNDLE)) else {
            let known = self.blobs.iter().map(|blob| &blob.value).filter(|blob| blob["schema"] != CHANNEL).map(name_of);
            let hint = crate::api::names::near_miss(name, known).map(|near| format!("; did you mean {near}?"));
            let hint = hint.unwrap_or("; `paddock-bundle catalog graph` lists them".to_owned());
            bail!("{} has no bundle or package {name:?}{hint}", self.files.root.display());
        };
        let package = package_of(blob).to_owned();
        match (blob["schema"] == PACKAGE, channel) {
            (true, Some(channel)) => {
                ensure!(
                    self.of(CHANNEL, name).any(|blob| blob["name"] == channel),
                    "{name} has no channel {channel:?}"
                );
                Ok(Reference { schema: CHANNEL, package, name: channel.to_owned() })
            }
            (true, None) => Ok(Reference { schema: PACKAGE, package, name: name.to_owned() }),
            (false, _) => Ok(Reference { schema: BUNDLE, package, name: name.to_owned() }),
        }
    }

    /// Removes a package, a channel or a bundle. A bundle is removed from the channel `only` if that is given, and
    /// otherwise from all. Bundles that are left in no channel, and channels that are left empty, are deleted.
    pub fn remove(&mut self, target: &Reference, only: Option<&str>) -> Result<()> {
        let Reference { schema, package, name } = target;
        let (versions, mut channels) = (self.versions(package), self.channels(package));
        for channel in channels.iter_mut().filter(|channel| only.is_none_or(|only| only == channel.name)) {
            match *schema {
                BUNDLE => channel.remove(name, &versions),
                _ => channel.entries.clear(),
            }
        }
        ensure!(channels != self.channels(package), "{name} is not in channel {}", only.unwrap_or_default());
        channels.retain(|channel| !channel.entries.is_empty());
        let default = self.default_channel(package);
        ensure!(
            channels.is_empty() || channels.iter().any(|channel| channel.name == default),
            "this would empty {default}, the default channel of {package}; first name another with \
             `catalog promote --default`"
        );
        channels.iter().for_each(|channel| self.store(package, channel));
        let is_left = |schema: &Value, name: &str| match schema.as_str() {
            Some(CHANNEL) => channels.iter().any(|channel| channel.name == name),
            Some(BUNDLE) => channels.iter().any(|channel| channel.has(name)),
            _ => !channels.is_empty(),
        };
        self.blobs
            .retain(|blob| package_of(&blob.value) != package || is_left(&blob.value["schema"], name_of(&blob.value)));
        self.retain_deprecations(package, |entry| is_left(&entry["reference"]["schema"], name_of(&entry["reference"])));
        Ok(())
    }

    /// Adds a bundle to another channel, with the edges that it has in its existing one.
    pub fn promote(&mut self, bundle: &Reference, to: &str) -> Result<()> {
        let Reference { schema, package, name } = bundle;
        ensure!(*schema == BUNDLE, "{name} is a package; name one of its bundles");
        ensure!(
            !to.trim().is_empty() && !to.contains(','),
            "{to:?} is not a valid channel name; give the name of one channel"
        );
        let mut channel = self.channel(package, to);
        if !channel.has(name) {
            let elsewhere = self.channels(package).iter().find_map(|channel| channel.entry(name).cloned());
            channel.insert(elsewhere.unwrap_or_else(|| Entry::named(name)), &self.versions(package));
            self.store(package, &channel);
        }
        Ok(())
    }

    pub fn set_default_channel(&mut self, of: &Reference, channel: &str) {
        self.blob(PACKAGE, &of.package, &of.package)["defaultChannel"] = channel.into();
    }

    pub fn deprecate(&mut self, target: &Reference, message: &str) -> Result<()> {
        ensure!(!message.trim().is_empty(), "say in --message what users should move to");
        self.retain_deprecations(&target.package, |entry| !target.is_in(entry));
        let name = self.of(DEPRECATIONS, &target.package).map(name_of).next().unwrap_or_default().to_owned();
        let entries = &mut self.blob(DEPRECATIONS, &target.package, &name)["entries"];
        let entry = json!({"reference": target.to_value(), "message": message});
        *entries = entries.as_array().into_iter().flatten().cloned().chain([entry]).collect();
        Ok(())
    }

    pub fn undeprecate(&mut self, target: &Reference) -> Result<()> {
        self.deprecation(target).with_context(|| format!("{} is not deprecated", target.name))?;
        self.retain_deprecations(&target.package, |entry| !target.is_in(entry));
        Ok(())
    }

    pub(super) fn is_deprecated(&self, schema: &'static str, package: &str, name: &str) -> bool {
        self.deprecation(&Reference { schema, package: package.to_owned(), name: name.to_owned() }).is_some()
    }

    fn deprecation<'a>(&'a self, target: &'a Reference) -> Option<&'a Value> {
        let mut entries =
            self.of(DEPRECATIONS, &target.package).filter_map(|blob| blob["entries"].as_array()).flatten();
        entries.find(|entry| target.is_in(entry))
    }

    fn retain_deprecations(&mut self, package: &str, keep: impl Fn(&Value) -> bool) {
        self.blobs.retain_mut(|blob| {
            let is_ours = blob.value["schema"] == DEPRECATIONS && package_of(&blob.value) == package;
            let Some(Value::Array(entries)) = blob.value.get_mut("entries").filter(|_| is_ours) else { return true };
            entries.retain(&keep);
            !entries.is_empty()
        });
    }
}
