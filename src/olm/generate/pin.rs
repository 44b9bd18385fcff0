//! Names every image by digest. A lock file keeps the digests, so later runs need no registry and give the same bytes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{images, input::Input, notes::Notes, package::PackageFile};
use crate::{
    olm::{
        image::{Platform, Registry, Transport},
        image_mentions::repository,
        names,
        validate::openshift::{ARCHITECTURE_PREFIX, OS_PREFIX},
    },
    yaml::{self, Location},
};

const LOCK_HEADER: &str = "# Written by paddock-bundle generate --pin. Commit it; --repin looks every tag up again.\n";

pub struct Pinning {
    pub lock: PathBuf,
    pub lookup: Lookup,
    pub transport: Transport,
}

/// Which images are looked up in their registries.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    None,
    Unlocked,
    All,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping with images")]
struct Lock {
    images: BTreeMap<String, Pin>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with digest and platforms")]
struct Pin {
    digest: String,
    #[serde(default)]
    platforms: BTreeSet<Platform>,
}

impl Pinning {
    /// Returns the text of the lock file, if it must change.
    pub fn apply(&self, input: &mut Input, file: &mut PackageFile, notes: &mut Notes) -> Option<String> {
        images::relate_operands(input, file);
        let locked = notes.check(self.read_lock())?.images;
        let wanted = images::all(input, file).into_par_iter().filter(|image| names::is_image(image));
        let looked_up: Vec<_> = wanted.map(|image| self.pin(&image, &locked).map(|pin| (image, pin))).collect();
        let lock = Lock { images: looked_up.into_iter().filter_map(|outcome| notes.check(outcome)).collect() };
        label_platforms(&lock, input, file, notes);
        for (image, pin) in &lock.images {
            images::replace(input, file, image, &format!("{}@{}", repository(image), pin.digest));
        }
        (lock.images != locked).then(|| LOCK_HEADER.to_owned() + &yaml::to_string(&json!(lock)))
    }

    fn read_lock(&self) -> Result<Lock, yaml::Error> {
        let documents = if self.lock.exists() { yaml::read(&self.lock)? } else { Vec::new() };
        let mut lock = Lock::default();
        for document in documents {
            lock.images.extend(document.parse::<Lock>()?.images);
            let mut digests = document.at("images").fields().map(|(_, pin)| pin.get("digest"));
            if let Some(digest) = digests.find(|digest| !names::is_digest(digest.str())) {
                return Err(digest.error("this is not a valid digest; remove the entry, and run generate --pin"));
            }
        }
        Ok(lock)
    }

    fn pin(&self, image: &str, locked: &BTreeMap<String, Pin>) -> Result<Pin, yaml::Error> {
        if let Some(pin) = locked.get(image).filter(|_| self.lookup != Lookup::All) {
            return Ok(pin.clone());
        }
        if self.lookup == Lookup::None {
            let message =
                format!("{image} has no digest here; run generate --pin without --check, and commit this file");
            return Err(Location::file(yaml::display_name(&self.lock)).error(message));
        }
        match Registry::of(image, &self.transport).and_then(|registry| registry.resolve()) {
            Ok(found) => Ok(Pin { digest: found.digest, platforms: found.platforms }),
            Err(error) => Err(Location::file("--pin").error(format!("{error:#}"))),
        }
    }
}

/// Consoles offer an operator only on the platforms that its labels name. It supports the platforms that all of its
/// containers' images support.
fn label_platforms(lock: &Lock, input: &Input, file: &mut PackageFile, notes: &mut Notes) {
    let pins = images::deployed(input).filter_map(|container| lock.images.get(container.get("image").str()));
    let shared = pins.map(|pin| pin.platforms.clone()).reduce(|shared, own| &shared & &own).unwrap_or_default();
    let architectures = shared.iter().map(|platform| &platform.architecture).collect::<Vec<_>>();
    let systems = shared.iter().map(|platform| &platform.os).collect();
    for (prefix, names) in [(ARCHITECTURE_PREFIX, architectures), (OS_PREFIX, systems)] {
        let derived: BTreeSet<String> = names.iter().map(|name| format!("{prefix}{name}")).collect();
        let stated: Vec<_> = file.document.at("labels").fields().filter(|(key, _)| key.starts_with(prefix)).collect();
        for (_, label) in stated.iter().filter(|(key, label)| label.str() == "supported" && !derived.contains(*key)) {
            notes.warn(label, "not every container's image is built for this platform");
        }
        if stated.is_empty() {
            file.package.labels.extend(derived.into_iter().map(|key| (key, "supported".to_owned())));
        }
    }
}
