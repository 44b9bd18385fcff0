//! What to do in each member about one federated object. Every decision to delete is made here.
//!
//! A copy is deleted only when its federated object is being deleted, or when a placement that was read without
//! fault leaves its cluster out. Whatever is merely unknown leaves copies alone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    render::Source,
    state::{ClusterProblem, Failure, Hold},
    versions::{Holders, Wanted},
};
use crate::{
    api::kubefed::federated::{Labels, Placement},
    controllers::kubefed::{
        members,
        placement::{self, PlacementError},
    },
};

/// Their FederatedNamespace governs their contents, but they themselves are never written or deleted.
const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub struct Observed<'a> {
    pub source: &'a Source,
    pub life: Life,
    pub namespace: NamespaceRule,
    /// The control plane's own namespace.
    pub home: &'a str,
    pub labels: &'a BTreeMap<String, Labels>,
    /// An entry for every joined cluster.
    pub seen: &'a BTreeMap<String, Seen>,
    pub holders: &'a Holders,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    Live,
    Deleted,
    Orphaned,
}

/// How the object's namespace limits its placement.
#[derive(Clone, Debug)]
pub enum NamespaceRule {
    Unlimited,
    Placed(Option<Placement>),
    NotFederated,
}

/// What a member's cache knows of the copy. It keeps the copy's status, where that is collected.
pub type Seen = members::Seen<Option<Value>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    UpToDate,
    /// Nothing can be said until the member's cache has loaded.
    Wait,
    Report(Failure),
    Act(Action),
}

/// None changes a member's object without reading it afresh.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Ensure(Wanted),
    Delete,
    Unlabel,
}

/// A step for each cluster that is placed or holds a copy. No other cluster can fail the object.
pub fn plan(observed: &Observed) -> Result<BTreeMap<String, Step>, Hold> {
    let Observed { source, seen, holders, .. } = *observed;
    let holding: BTreeSet<_> = (seen.iter())
        .filter(|(cluster, seen)| holders.contains_key(*cluster) || matches!(seen, Seen::Present(_)))
        .map(|(cluster, _)| cluster.clone())
        .collect();
    let reserved = SYSTEM_NAMESPACES.contains(&source.name.as_str()) || source.name == observed.home;
    if source.target.is_namespace() && reserved {
        return Ok(BTreeMap::new());
    }
    let placed = match placed(observed, &holding) {
        Err(_) if observed.life != Life::Live => BTreeSet::new(),
        placed => placed?,
    };
    let steps = seen.iter().filter_map(|(cluster, seen)| {
        let is_concerned = placed.contains(cluster) || holding.contains(cluster);
        let step = match (seen, observed.life) {
            // A crash can lose the record of a copy just made, and this is the last chance to find it.
            (Seen::Loading, Life::Deleted | Life::Orphaned) if !is_concerned => Step::Wait,
            _ if !is_concerned => return None,
            (Seen::Unready(why), _) => Step::Report(Failure::new(ClusterProblem::ClusterNotReady, why)),
            (_, Life::Orphaned) => Step::Act(Action::Unlabel),
            (_, Life::Live) if placed.contains(cluster) => keep_present(observed, cluster, seen),
            _ => Step::Act(Action::Delete),
        };
        Some((cluster.clone(), step))
    });
    Ok(steps.collect())
}

/// `holding` are the clusters that may have a copy.
fn placed(observed: &Observed, holding: &BTreeSet<String>) -> Result<BTreeSet<String>, Hold> {
    let select = |placement: &Option<Placement>, whose| match placement::select(placement.as_ref(), observed.labels) {
        Err(PlacementError::Missing) if holding.is_empty() => Ok(BTreeSet::new()),
        result => result.map_err(|error| Hold::ComputePlacementFailed(format!("{whose}{error}"))),
    };
    let own = || select(&observed.source.spec.placement, "");
    match &observed.namespace {
        NamespaceRule::Unlimited => own(),
        NamespaceRule::Placed(placement) => Ok(&own()? & &select(placement, "the FederatedNamespace's ")?),
        NamespaceRule::NotFederated => {
            Err(Hold::NamespaceNotFederated(observed.source.namespace.clone().unwrap_or_default()))
        }
    }
}

fn keep_present(observed: &Observed, cluster: &str, seen: &Seen) -> Step {
    let wanted = match observed.source.render(cluster, None) {
        Ok(object) => Wanted::new(observed.source, object),
        Err(failure) => return Step::Report(failure),
    };
    let written = observed.holders.get(cluster).and_then(Option::as_ref);
    match seen {
        Seen::Loading => Step::Wait,
        Seen::Unreadable(why) => Step::Report(Failure::new(ClusterProblem::CachedRetrievalFailed, why)),
        Seen::Present(copy) if written.is_some_and(|written| written.covers(&wanted, &copy.meta)) => Step::UpToDate,
        _ => Step::Act(Action::Ensure(wanted)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::render::tests::source, *};
    use crate::runtime::{Cached, Meta};

    /// Plans for the clusters a, b and c, and gives each step's first word.
    fn steps(
        spec: Value,
        life: Life,
        namespace: NamespaceRule,
        seen: [Seen; 3],
        holders: &[&str],
    ) -> Result<String, Hold> {
        let seen: BTreeMap<_, _> = ["a", "b", "c"].map(String::from).into_iter().zip(seen).collect();
        let steps = plan(&Observed {
            source: &source("", "ConfigMap", spec),
            life,
            namespace,
            home: "home",
            labels: &seen.keys().map(|name| (name.clone(), Labels::new())).collect(),
            seen: &seen,
            holders: &holders.iter().map(|name| (name.to_string(), None)).collect(),
        })?;
        let words = steps.iter().map(|(cluster, step)| match step {
            Step::Act(Action::Ensure(_)) => format!("{cluster}:Ensure"),
            Step::Act(action) => format!("{cluster}:{action:?}"),
            Step::Report(failure) => format!("{cluster}:{:?}", failure.problem),
            step => format!("{cluster}:{step:?}"),
        });
        Ok(words.collect::<Vec<_>>().join(" "))
    }

    fn copy() -> Seen {
        Seen::Present(Cached::new(Meta::default(), None).into())
    }

    fn down() -> Seen {
        Seen::Unready("down".into())
    }

    fn on(names: &[&str]) -> Value {
        json!({"placement": {"clusters": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()}})
    }

    #[test]
    fn namespace_placement_narrows_the_objects() {
        let namespace = NamespaceRule::Placed(serde_json::from_value(on(&["b", "c"])["placement"].take()).unwrap());
        let steps = steps(on(&["a", "b"]), Life::Live, namespace, [copy(), Seen::Missing, Seen::Missing], &[]);
        assert_eq!(steps.unwrap(), "a:Delete b:Ensure");
    }

    #[test]
    fn one_members_trouble_is_its_own() {
        let seen = [Seen::Unreadable("no such kind".into()), Seen::Loading, Seen::Missing];
        let steps = steps(on(&["a", "b", "c"]), Life::Live, NamespaceRule::Unlimited, seen, &[]);
        assert_eq!(steps.unwrap(), "a:CachedRetrievalFailed b:Wait c:Ensure");
    }

    #[test]
    fn deletion_waits_for_exactly_the_clusters_placed_or_holding() {
        let deleted =
            |life| steps(on(&["a"]), life, NamespaceRule::Unlimited, [Seen::Loading, down(), down()], &["b", "gone"]);
        assert_eq!(deleted(Life::Deleted).unwrap(), "a:Delete b:ClusterNotReady");
        assert_eq!(deleted(Life::Orphaned).unwrap(), "a:Unlabel b:ClusterNotReady");
    }

    #[test]
    fn deletion_goes_ahead_without_a_federated_namespace() {
        let steps = steps(on(&["a"]), Life::Deleted, NamespaceRule::NotFederated, [copy(), down(), down()], &[]);
        assert_eq!(steps.unwrap(), "a:Delete");
    }

    #[test]
    fn system_namespaces_and_our_own_are_never_written_or_deleted() {
        for (name, touched) in [("default", false), ("kube-system", false), ("home", false), ("team", true)] {
            for life in [Life::Live, Life::Deleted] {
                let steps = plan(&Observed {
                    source: &Source { name: name.into(), ..source("", "Namespace", on(&["a"])) },
                    life,
                    namespace: NamespaceRule::Unlimited,
                    home: "home",
                    labels: &[("a".into(), Labels::new())].into(),
                    seen: &[("a".into(), copy())].into(),
                    holders: &Holders::new(),
                });
                assert_eq!(steps.unwrap().contains_key("a"), touched, "{name}");
            }
        }
    }

    #[test]
    fn doubt_never_deletes() {
        let broken = json!({"clusterSelector": {"matchExpressions": [{"key": "k", "operator": "Like"}]}});
        let doubtful = [Value::Null, json!({}), broken];
        let all = json!({"clusterSelector": {}});
        let states = [copy, down, || Seen::Loading, || Seen::Missing, || Seen::Unreadable(String::new())];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let doubt = random.choice(&doubtful).unwrap().clone();
            let (own, namespace) = match random.u8(..4) {
                0 => (doubt, NamespaceRule::Unlimited),
                1 => (all.clone(), NamespaceRule::Placed(serde_json::from_value(doubt).unwrap())),
                2 => (json!({"clusters": []}), NamespaceRule::NotFederated),
                _ => (all.clone(), NamespaceRule::Unlimited),
            };
            let seen = [(); 3].map(|()| random.choice(&states).unwrap()());
            let holders = &["a", "b", "c"][..random.usize(..4)];
            let steps = steps(json!({"placement": own}), Life::Live, namespace, seen, holders).unwrap_or_default();
            assert!(!steps.contains("Delete") && !steps.contains("Unlabel"), "{steps}");
        }
    }
}
