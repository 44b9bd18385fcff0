//! Works out which clusters a placement selects.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::api::kubefed::federated::{Labels, Placement};

/// A placement that is missing or invalid. It must never be treated as one that selects no cluster.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PlacementError {
    #[error("spec.placement has neither clusters nor clusterSelector; set `clusters: []` to remove the copies")]
    Missing,
    #[error("spec.placement.clusterSelector.matchExpressions[{index}]: {problem}")]
    InvalidSelector { index: usize, problem: String },
}

/// The names among `clusters` that `placement` selects.
pub fn select(
    placement: Option<&Placement>,
    clusters: &BTreeMap<String, Labels>,
) -> Result<BTreeSet<String>, PlacementError> {
    match placement {
        Some(Placement { clusters: Some(named), .. }) => {
            Ok(named.iter().map(|cluster| cluster.name.clone()).filter(|name| clusters.contains_key(name)).collect())
        }
        Some(Placement { cluster_selector: Some(selector), .. }) => select_by_labels(selector, clusters),
        _ => Err(PlacementError::Missing),
    }
}

/// The names among `clusters` whose labels match. An empty selector matches all.
pub fn select_by_labels(
    selector: &LabelSelector,
    clusters: &BTreeMap<String, Labels>,
) -> Result<BTreeSet<String>, PlacementError> {
    let requirements = (selector.match_expressions.iter().flatten().enumerate())
        .map(|(index, expression)| {
            Requirement::parse(expression).map_err(|problem| PlacementError::InvalidSelector { index, problem })
        })
        .collect::<Result<Vec<_>, _>>()?;
    let matches = |labels: &Labels| {
        selector.match_labels.iter().flatten().all(|(key, value)| labels.get(key) == Some(value))
            && requirements.iter().all(|requirement| requirement.holds(labels))
    };
    Ok(clusters.iter().filter(|(_, labels)| matches(labels)).map(|(name, _)| name.clone()).collect())
}

struct Requirement<'a> {
    key: &'a str,
    /// Empty for any value.
    values: &'a [String],
    negated: bool,
}

impl<'a> Requirement<'a> {
    fn parse(expression: &'a LabelSelectorRequirement) -> Result<Self, String> {
        let values = expression.values.as_deref().unwrap_or_default();
        let negated = match (expression.operator.as_str(), values.is_empty()) {
            _ if expression.key.is_empty() => return Err("key is empty".into()),
            ("In", false) | ("Exists", true) => false,
            ("NotIn", false) | ("DoesNotExist", true) => true,
            (operator @ ("In" | "NotIn"), _) => return Err(format!("{operator} needs at least one value")),
            (operator @ ("Exists" | "DoesNotExist"), _) => return Err(format!("{operator} takes no values")),
            (operator, _) => return Err(format!("operator {operator:?} is not In, NotIn, Exists or DoesNotExist")),
        };
        Ok(Self { key: &expression.key, values, negated })
    }

    fn holds(&self, labels: &Labels) -> bool {
        labels.get(self.key).is_some_and(|value| self.values.is_empty() || self.values.contains(value)) != self.negated
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn selected(placement: Value) -> Result<String, PlacementError> {
        let clusters = serde_json::from_value(json!({"a": {"region": "eu"}, "b": {"region": "us"}, "c": {}})).unwrap();
        let placement: Option<Placement> = serde_json::from_value(placement).unwrap();
        select(placement.as_ref(), &clusters).map(String::from_iter)
    }

    fn expression(operator: &str, values: &[&str]) -> Value {
        json!({"clusterSelector": {"matchExpressions": [{"key": "region", "operator": operator, "values": values}]}})
    }

    #[test]
    fn names_win_over_the_selector_and_unknown_ones_are_ignored() {
        assert_eq!(selected(json!({"clusters": [{"name": "b"}, {"name": "x"}], "clusterSelector": {}})).unwrap(), "b");
        assert_eq!(selected(json!({"clusters": [], "clusterSelector": {}})).unwrap(), "");
    }

    #[test]
    fn selectors_match_as_in_kubernetes() {
        assert_eq!(selected(json!({"clusterSelector": {}})).unwrap(), "abc");
        assert_eq!(selected(json!({"clusterSelector": {"matchLabels": {"region": "eu"}}})).unwrap(), "a");
        assert_eq!(selected(expression("In", &["us", "asia"])).unwrap(), "b");
        assert_eq!(selected(expression("NotIn", &["us"])).unwrap(), "ac");
        assert_eq!(selected(expression("Exists", &[])).unwrap(), "ab");
        assert_eq!(selected(expression("DoesNotExist", &[])).unwrap(), "c");
    }

    #[test]
    fn missing_or_unreadable_placement_is_not_an_empty_one() {
        assert_eq!(selected(Value::Null), Err(PlacementError::Missing));
        assert_eq!(selected(json!({})), Err(PlacementError::Missing));
        for broken in [expression("in", &["eu"]), expression("In", &[]), expression("Exists", &["eu"])] {
            assert!(matches!(selected(broken), Err(PlacementError::InvalidSelector { index: 0, .. })));
        }
    }
}
