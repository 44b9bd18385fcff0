//! The ordering of a package's bundles: by version, and then by the release number of rebuilds of that version.

use std::{fmt, str::FromStr};

use semver::{Prerelease, Version};

const MAX_RELEASE: usize = 20;

/// A bundle without a release comes before those of its version that have one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BundleVersion {
    pub version: Version,
    pub release: Option<ReleaseNumber>,
}

/// It has the same syntax and ordering as a semver prerelease.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseNumber(Prerelease);

impl BundleVersion {
    /// The name that opm demands of a bundle that has a release.
    pub fn demanded_name(&self, package: &str) -> Option<String> {
        self.release.as_ref().map(|_| format!("{package}-v{self}"))
    }

    /// Why opm refuses a bundle of this version that has this name.
    pub fn objection(&self, package: &str, name: &str) -> Option<String> {
        let demanded = self.demanded_name(package)?;
        if !self.version.build.is_empty() {
            return Some(format!("{} has both build metadata and a release", self.version));
        }
        (name != demanded).then(|| format!("{name} has a release, and so must be named {demanded}"))
    }
}

impl FromStr for ReleaseNumber {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let release = Prerelease::new(text).ok().filter(|_| (1..=MAX_RELEASE).contains(&text.len()));
        release
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a release such as 2, of up to {MAX_RELEASE} characters"))
    }
}

impl fmt::Display for ReleaseNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for BundleVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.release {
            Some(release) => write!(f, "{}-{release}", self.version),
            None => self.version.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_order_the_builds_of_one_version() {
        let ascending =
            [("1.0.0-rc", "3"), ("1.0.0", ""), ("1.0.0", "2"), ("1.0.0", "10"), ("1.0.0", "a"), ("1.0.1", "")].map(
                |(version, release)| BundleVersion { version: version.parse().unwrap(), release: release.parse().ok() },
            );
        assert!(ascending.is_sorted_by(|earlier, later| earlier < later));
        assert!(["01", "1_2", "1..2", &"1".repeat(21)].iter().all(|text| text.parse::<ReleaseNumber>().is_err()));
    }
}
