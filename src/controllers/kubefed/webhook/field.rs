//! Checks on one field of an object. They collect their errors, so that a user sees all of them at once.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::items;
use crate::api::kubefed::duration::GoDuration;
use crate::api::names;

pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
    faults: &'a RefCell<Vec<String>>,
}

/// Runs `check` on the root of `object`, and returns what it found.
pub fn faults(object: &Value, check: impl FnOnce(&Field)) -> Vec<String> {
    let faults = RefCell::default();
    check(&Field { value: object, path: String::new(), faults: &faults });
    faults.into_inner()
}

impl<'a> Field<'a> {
    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        Self { value: &self.value[key], path, faults: self.faults }
    }

    /// The field, unless it is absent or empty.
    pub fn optional(&self, key: &str) -> Option<Self> {
        Some(self.get(key)).filter(|field| !field.is_absent())
    }

    pub fn items(&self) -> Vec<Self> {
        let item = |(index, value)| Self { value, path: format!("{}[{index}]", self.path), faults: self.faults };
        items(self.value).enumerate().map(item).collect()
    }

    pub fn text(&self) -> &'a str {
        self.value.as_str().unwrap_or_default()
    }

    fn is_absent(&self) -> bool {
        self.value.is_null() || self.value == ""
    }

    /// Records `rule` as broken unless `holds`, quoting the value.
    pub fn require(&self, holds: bool, rule: impl Display) {
        match self.is_absent() {
            true => self.require_unquoted(holds, format!("Required value: {rule}")),
            false => self.require_unquoted(holds, format!("Invalid value: {}: {rule}", self.value)),
        }
    }

    /// Like `require`, but does not quote the value, which may contain a password.
    pub fn require_unquoted(&self, holds: bool, rule: impl Display) {
        if !holds {
            self.faults.borrow_mut().push(format!("{}: {rule}", self.path));
        }
    }

    pub fn one_of(&self, allowed: &[&str]) {
        self.require(allowed.contains(&self.text()), format!("must be one of {}", allowed.join(", ")));
    }

    /// The value must be a variant of the enum `T`, which the controllers will read it as.
    pub fn variant_of<T: DeserializeOwned>(&self) {
        if let Err(error) = serde_json::from_value::<T>(self.text().into()) {
            let error = error.to_string();
            let expected = error.rsplit_once(", expected ").map_or(error.as_str(), |(_, expected)| expected);
            self.require(false, format!("must be {}", expected.replace('`', "")));
        }
    }

    pub fn subdomain(&self) {
        self.require(
            names::is_subdomain(self.text()),
            "must be a DNS subdomain: lower-case letters, digits, '-' and '.'",
        );
    }

    pub fn count(&self) {
        let positive = self.value.as_u64().is_some_and(|count| (1..=u32::MAX.into()).contains(&count));
        self.require(positive, format!("must be greater than 0, and at most {}", u32::MAX));
    }

    pub fn duration(&self) -> Option<Duration> {
        let duration =
            self.text().parse().ok().map(|GoDuration(duration)| duration).filter(|duration| !duration.is_zero());
        self.require(duration.is_some(), "must be a duration greater than 0, such as 500ms, 20s or 1m30s");
        duration
    }
}
