//! Which clusters may take a workload's replicas. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::api::kubefed::config::ControllerDuration;
use crate::api::kubefed::federated::Placement;
use crate::api::kubefed::scheduling::ScheduledCluster;
use crate::api::parse_field;
use crate::controllers::kubefed::members::{Member, Roster};
use crate::controllers::kubefed::placement;
use crate::runtime::Problem;

/// Returns the members that count as ready, and the time until the next delay expires. With `delays`, a member whose
/// readiness has just changed is treated as in the `last` schedule, so that a brief outage moves no replicas.
pub fn steady<'a>(
    roster: &'a Roster,
    last: &[ScheduledCluster],
    delays: Option<&ControllerDuration>,
    now: Instant,
) -> (Vec<&'a Member>, Option<Duration>) {
    let mut waits = Vec::new();
    let counts = |member: &&Member| {
        let was_in = last.iter().any(|cluster| cluster.name == member.name);
        let wait = delays.zip(member.flipped).filter(|_| was_in != member.is_ready()).and_then(|(delays, flipped)| {
            let delay = if was_in { delays.unavailable_delay } else { delays.available_delay };
            delay.0.checked_sub(now.duration_since(flipped))
        });
        waits.extend(wait);
        if wait.is_some() { was_in } else { member.is_ready() }
    };
    (roster.values().filter(counts).collect(), waits.into_iter().min())
}

/// Filters `members` by the selector in the workload's `own` placement, if given, and by the placement of its
/// `namespace`, because replicas cannot run where the namespace is missing. It is an error if no member remains.
pub fn allowed<'a>(
    mut members: Vec<&'a Member>,
    own: Option<&Value>,
    namespace: Option<&Placement>,
) -> Result<Vec<&'a Member>, Problem> {
    let none = |why: &str| Problem::waiting("NoClusters", format!("{why}, so the workload is left as it is"));
    let invalid = |whose: &str, fault: String| Problem::stalled("InvalidPlacement", format!("{whose}: {fault}"));
    if members.is_empty() {
        return Err(none("no member is ready"));
    }
    let labels: BTreeMap<_, _> = members.iter().map(|member| (member.name.clone(), member.labels.clone())).collect();
    if let Some(own) = own {
        let selector: Option<_> =
            parse_field(own, "clusterSelector").map_err(|fault| invalid("the workload", fault.to_string()))?;
        let selector = selector
            .ok_or_else(|| none("intersectWithClusterSelector is set, but the workload has no clusterSelector"))?;
        let selected = placement::select_by_labels(&selector, &labels)
            .map_err(|fault| invalid("the workload", fault.to_string()))?;
        members.retain(|member| selected.contains(&member.name));
    }
    if namespace.is_some() {
        let placed = placement::select(namespace, &labels)
            .map_err(|fault| invalid("the FederatedNamespace", fault.to_string()))?;
        members.retain(|member| placed.contains(&member.name));
    }
    if members.is_empty() {
        Err(none("the workload's selector and its namespace's placement leave no ready member"))
    } else {
        Ok(members)
    }
}

/// Returns the members in `may_return` that the `workload` is placed in but that are not `chosen` now. They stay in the
/// placement, because otherwise their running copies would be deleted when they became ready again.
pub fn away(may_return: Vec<&Member>, chosen: &[&Member], workload: &Value) -> BTreeSet<String> {
    let others = may_return.into_iter().filter(|member| chosen.iter().all(|it| it.name != member.name));
    let labels = others.map(|member| (member.name.clone(), member.labels.clone())).collect();
    placement::select(parse_field(workload, "placement").ok().as_ref(), &labels).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lost(name: &str, tier: &str, flipped: Option<Instant>) -> Member {
        let labels = [("tier".to_owned(), tier.to_owned())].into();
        Member { labels, flipped, ..Member::lost(name) }
    }

    fn names(members: Vec<&Member>) -> String {
        members.iter().map(|member| member.name.as_str()).collect()
    }

    #[test]
    fn a_lost_member_keeps_its_replicas_until_the_delay_is_over() {
        let (then, delays) = (Instant::now(), ControllerDuration::default());
        let roster = ["a", "b"].map(|name| (name.to_owned(), lost(name, "", Some(then)))).into();
        let last = [ScheduledCluster { name: "a".into(), replicas: 1, capacity: None }];
        let after = |seconds, delays| {
            let (members, wait) = steady(&roster, &last, delays, then + Duration::from_secs(seconds));
            (names(members), wait.map(|wait| wait.as_secs()))
        };
        assert_eq!(after(45, Some(&delays)), ("a".into(), Some(15)));
        assert_eq!(after(61, Some(&delays)), (String::new(), None));
        assert_eq!(after(1, None), (String::new(), None));
    }

    #[test]
    fn expressions_and_a_namespace_that_lists_clusters_both_narrow() {
        let all = [lost("a", "gold", None), lost("b", "gold", None), lost("c", "tin", None)];
        let own = json!({
            "clusters": [{"name": "c"}],
            "clusterSelector": {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["tin"]}]},
        });
        let namespace = serde_json::from_value(json!({"clusters": [{"name": "b"}, {"name": "c"}]})).unwrap();
        let choose = |own, namespace| allowed(all.iter().collect(), own, namespace).map(names).map_err(|it| it.reason);
        assert_eq!(choose(Some(&own), None).unwrap(), "ab");
        assert_eq!(choose(Some(&own), Some(&namespace)).unwrap(), "b");
        assert_eq!(choose(None, Some(&namespace)).unwrap(), "bc");
        assert_eq!(choose(Some(&Value::Null), None), Err("NoClusters"));
    }
}
