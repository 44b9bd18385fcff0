//! Whether the admin's ConfigMap and CDTargetPolicies are valid.

use k8s_openapi::api::core::v1::ConfigMap;

use super::finding::{Finding, some_of, unless_empty};
use super::operator::Operator;
use crate::cli::paddock::rules::AdminRules;
use crate::fence::{POLICY_NAME, PolicyState};
use crate::runtime::{ApiError, Client, Key, Kind};

pub async fn read(client: &Client, operator: &Operator) -> Result<AdminRules, ApiError> {
    let found = client.get(&Kind::of::<ConfigMap>(), &Key::new(&operator.policy_namespace, POLICY_NAME)).await?;
    let state = found.as_ref().map_or_else(|| PolicyState::unreadable("it does not exist"), PolicyState::of);
    let mut rules = AdminRules::new(state, &operator.policy_namespace);
    rules.read_from(client).await?;
    Ok(rules)
}

pub fn check(rules: &AdminRules) -> Vec<Finding> {
    let title = format!("ConfigMap {}/{POLICY_NAME}", rules.admins_namespace);
    let mut problems = Vec::new();
    if rules.default.valid().is_none() {
        problems.push(Finding::error(
            format!("{title} is not in effect, so nothing new opens: {}.", some_of(rules.default.faults())),
            "Apply a valid one. `paddock render --policy FILE --live` tries it first, and one with no data has the defaults.",
        ));
    }
    for (name, read) in &rules.policies {
        if let Some(unready) = read.status.conditions.iter().find(|it| it.type_ == "Ready" && it.status == "False") {
            let fix = format!("Run `kubectl edit cdtargetpolicy {name}`.");
            problems.push(Finding::error(format!("CDTargetPolicy {name} is not ready: {}", unready.message), fix));
        }
    }
    unless_empty(problems, format!("{title} is valid, and no CDTargetPolicy reports a problem."))
}
