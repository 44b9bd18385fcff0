//! Decides what to do in each member for one federated object. Every decision to delete is made here.
//!
//! A copy is deleted only when its federated object is being deleted, or when a valid placement excludes its cluster.
//! If any input is unknown, the copies are left alone.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;

use super::copies::Seen;
use super::sources::Sources;
use super::state::{ClusterProblem, Failure, Hold};
use super::versions::{Holders, Wanted};
use crate::api::kubefed::CONFIRM_DELETION_ANNOTATION;
use crate::api::kubefed::core::Cordon;
use crate::api::kubefed::federated::{Labels, Placement};
use crate::controllers::kubefed::members::Roster;
use crate::controllers::kubefed::placement::{self, PlacementError};

/// These namespaces are never written or deleted, although their FederatedNamespaces still govern their contents.
const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub struct Observed<'a> {
    pub sources: &'a Sources,
    pub created: Option<Timestamp>,
    pub life: Life,
    pub namespace: NamespaceRule,
    /// The control plane's own namespace.
    pub home: &'a str,
    pub roster: &'a Roster,
    pub labels: &'a BTreeMap<String, Labels>,
    /// An entry for every joined cluster.
    pub seen: &'a BTreeMap<String, Seen>,
    pub holders: &'a Holders,
    /// The clusters in which a guarded copy may be deleted.
    pub confirmed: &'a BTreeSet<String>,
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
    Placed { placement: Option<Placement>, is_guarded: bool },
    NotFederated,
}

#[derive(Default)]
pub struct Plan {
    pub placed: BTreeSet<String>,
    /// The clusters that may have a copy.
    pub holding: BTreeSet<String>,
    /// A step for each cluster that is selected or has a copy. Other clusters cannot make the object's status fail.
    pub steps: BTreeMap<String, Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    UpToDate,
    /// Nothing can be said until the member's cache has loaded.
    Wait,
    Report(Failure),
    Act(Action),
}

/// No action changes an existing object without first reading it from the member.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Ensure(Wanted),
    Delete,
    /// Deletes a namespace, unless a guarded claim is in it.
    DeleteUnlessGuarded,
    /// Verifies that a guarded copy is already gone, without deleting it.
    Forget,
    Unlabel,
}

pub fn plan(observed: &Observed) -> Result<Plan, Hold> {
    let Observed { seen, holders, roster, .. } = *observed;
    let source = &observed.sources.current;
    let holding: BTreeSet<_> = (seen.iter())
        .filter(|(cluster, seen)| holders.contains_key(*cluster) || matches!(seen, Seen::Present(_)))
        .map(|(cluster, _)| cluster.clone())
        .collect();
    let reserved = SYSTEM_NAMESPACES.contains(&source.name.as_str()) || source.name == observed.home;
    if source.target.is_namespace() && reserved {
        return Ok(Plan::default());
    }
    let Selection { mut placed, with_namespace } = match select(observed, &holding) {
        Err(_) if observed.life != Life::Live => Selection::default(),
        selection => selection?,
    };
    let is_cordoned = |cluster: &str| roster.get(cluster).is_some_and(|member| member.cordon != Cordon::Open);
    if source.target.is_workload() && observed.life == Life::Live {
        placed.retain(|cluster| holding.contains(cluster) || !is_cordoned(cluster));
    }
    let steps = seen.iter().filter_map(|(cluster, seen)| {
        let is_concerned = placed.contains(cluster) || holding.contains(cluster);
        let step = match (seen, observed.life) {
            // A crash can lose the record of a new copy, and this is the last chance to find that copy.
            (Seen::Loading, Life::Deleted | Life::Orphaned) if !is_concerned => Step::Wait,
            _ if !is_concerned => return None,
            (_, Life::Deleted | Life::Orphaned) if !holding.contains(cluster) && was_never_there(observed, cluster) => {
                return None;
            }
            (Seen::Unready(why), _) => Step::Report(Failure::new(ClusterProblem::ClusterNotReady, why)),
            (_, Life::Orphaned) => Step::Act(Action::Unlabel),
            (_, Life::Deleted) => Step::Act(Action::Delete),
            (_, Life::Live) if placed.contains(cluster) => keep_present(observed, cluster, seen),
            (_, Life::Live) => withdraw(observed, cluster, seen, with_namespace.contains(cluster)),
        };
        Some((cluster.clone(), step))
    });
    let steps = steps.collect();
    Ok(Plan { placed: if observed.life == Life::Live { placed } else { BTreeSet::new() }, holding, steps })
}

#[derive(Default)]
struct Selection {
    placed: BTreeSet<String>,
    /// The clusters that the object's namespace is placed in.
    with_namespace: BTreeSet<String>,
}

fn select(observed: &Observed, holding: &BTreeSet<String>) -> Result<Selection, Hold> {
    let source = &observed.sources.current;
    let select = |placement: &Option<Placement>, whose| match placement::select(placement.as_ref(), observed.labels) {
        Err(PlacementError::Missing) if holding.is_empty() => Ok(BTreeSet::new()),
        result => result.map_err(|error| Hold::ComputePlacementFailed(format!("{whose}{error}"))),
    };
    let with_namespace = match &observed.namespace {
        NamespaceRule::Unlimited => observed.labels.keys().cloned().collect(),
        NamespaceRule::Placed { placement, .. } => select(placement, "the FederatedNamespace's ")?,
        NamespaceRule::NotFederated => {
            return Err(Hold::NamespaceNotFederated(source.namespace.clone().unwrap_or_default()));
        }
    };
    Ok(Selection { placed: &select(&source.spec.placement, "")? & &with_namespace, with_namespace })
}

/// Whether the member has been unready since before the object was created, and so cannot have a copy.
fn was_never_there(observed: &Observed, cluster: &str) -> bool {
    let away_since = observed.roster.get(cluster).and_then(|member| member.away_since);
    away_since.zip(observed.created).is_some_and(|(away_since, created)| away_since < created)
}

fn keep_present(observed: &Observed, cluster: &str, seen: &Seen) -> Step {
    let Some(source) = observed.sources.of(cluster) else { return Step::Report(Failure::waiting_for_wave()) };
    let wanted = match Wanted::of(source, cluster) {
        Ok(wanted) => wanted,
        Err(failure) => return Step::Report(failure),
    };
    let holder = observed.holders.get(cluster);
    let written = holder.and_then(|holder| holder.written.as_ref());
    let is_spent = holder.is_some_and(|holder| holder.has_spent(&wanted));
    match seen {
        Seen::Loading => Step::Wait,
        Seen::Unreadable(why) => Step::Report(Failure::new(ClusterProblem::CachedRetrievalFailed, why)),
        Seen::Missing if is_spent => Step::UpToDate,
        Seen::Present(copy) if is_spent && copy.is_deleting() => Step::UpToDate,
        Seen::Present(copy) if written.is_some_and(|written| written.covers(&wanted, &copy.meta)) => Step::UpToDate,
        _ => Step::Act(Action::Ensure(wanted)),
    }
}

/// The step for a copy in a cluster that the placement leaves out.
fn withdraw(observed: &Observed, cluster: &str, seen: &Seen, has_namespace: bool) -> Step {
    let source = &observed.sources.current;
    // A namespace's guard covers its PersistentVolumeClaims, and everything that would be deleted with the namespace.
    let is_guarded = source.rules.guard_deletion
        || matches!(observed.namespace, NamespaceRule::Placed { is_guarded: true, .. })
            && (source.target.is_claim() || !has_namespace);
    let is_going = seen.present().is_some_and(|copy| copy.is_deleting());
    match seen {
        _ if is_going || observed.confirmed.contains(cluster) => Step::Act(Action::Delete),
        // The cache may not have seen a copy that was just made, so this must not be a delete.
        Seen::Missing if is_guarded => Step::Act(Action::Forget),
        _ if is_guarded => Step::Report(deletion_held(cluster, "its deletion is guarded")),
        _ if source.target.is_namespace() => Step::Act(Action::DeleteUnlessGuarded),
        _ => Step::Act(Action::Delete),
    }
}

pub fn deletion_held(cluster: &str, why: &str) -> Failure {
    let remedy = format!(
        "restore the placement, or run `kubefedctl confirm-deletion {cluster}`, which sets {CONFIRM_DELETION_ANNOTATION}"
    );
    Failure::new(ClusterProblem::DeletionHeld, format!("the placement leaves this cluster out, but {why}; {remedy}"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::super::render::tests::{ruled, source};
    use super::super::source::Source;
    use super::super::versions::Holder;
    use super::*;
    use crate::api::kubefed::rules::GUARD_DELETION;
    use crate::controllers::kubefed::members::Member;
    use crate::runtime::{Cached, Meta};

    /// An object, made at second 100, and the clusters a, b and c.
    struct Case {
        source: Source,
        life: Life,
        namespace: NamespaceRule,
        seen: [Seen; 3],
        members: [Member; 3],
        holders: Holders,
        confirmed: BTreeSet<String>,
    }

    impl Case {
        fn new(source: Source, seen: [Seen; 3]) -> Self {
            let (holders, confirmed) = Default::default();
            let members = ["a", "b", "c"].map(Member::lost);
            Self { source, life: Life::Live, namespace: NamespaceRule::Unlimited, seen, members, holders, confirmed }
        }

        /// Each step's first word.
        fn steps(self) -> Result<String, Hold> {
            let roster: Roster = self.members.map(|member| (member.name.clone(), member)).into();
            let plan = plan(&Observed {
                sources: &Sources::new(&Arc::new(self.source), None),
                created: Timestamp::from_second(100).ok(),
                life: self.life,
                namespace: self.namespace,
                home: "home",
                roster: &roster,
                labels: &crate::controllers::kubefed::members::labels(&roster),
                seen: &roster.keys().cloned().zip(self.seen).collect(),
                holders: &self.holders,
                confirmed: &self.confirmed,
            })?;
            let words = plan.steps.iter().map(|(cluster, step)| match step {
                Step::Act(Action::Ensure(_)) => format!("{cluster}:Ensure"),
                Step::Act(action) => format!("{cluster}:{action:?}"),
                Step::Report(failure) => format!("{cluster}:{:?}", failure.problem),
                step => format!("{cluster}:{step:?}"),
            });
            Ok(words.collect::<Vec<_>>().join(" "))
        }
    }

    fn steps(
        spec: Value,
        life: Life,
        namespace: NamespaceRule,
        seen: [Seen; 3],
        holders: &[&str],
    ) -> Result<String, Hold> {
        Case { life, namespace, holders: held_by(holders), ..Case::new(source("", "ConfigMap", spec), seen) }.steps()
    }

    fn held_by(names: &[&str]) -> Holders {
        names.iter().map(|name| (name.to_string(), Holder::default())).collect()
    }

    fn in_namespace(placement: &Value, is_guarded: bool) -> NamespaceRule {
        NamespaceRule::Placed { placement: serde_json::from_value(placement.clone()).unwrap(), is_guarded }
    }

    fn copy() -> Seen {
        Seen::Present(Cached::new(Meta::default(), Default::default()).into())
    }

    fn down() -> Seen {
        Seen::Unready("down".into())
    }

    fn on(names: &[&str]) -> Value {
        json!({"placement": {"clusters": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()}})
    }

    #[test]
    fn namespace_placement_narrows_the_objects() {
        let namespace = in_namespace(&on(&["b", "c"])["placement"], false);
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
                let source = Source { name: name.into(), ..source("", "Namespace", on(&["a"])) };
                let steps = Case { life, ..Case::new(source, [copy(), Seen::Missing, Seen::Missing]) }.steps();
                assert_eq!(steps.unwrap().contains("a:"), touched, "{name}");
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
                1 => (all.clone(), in_namespace(&doubt, false)),
                2 => (json!({"clusters": []}), NamespaceRule::NotFederated),
                _ => (all.clone(), NamespaceRule::Unlimited),
            };
            let seen = [(); 3].map(|()| random.choice(&states).unwrap()());
            let holders = &["a", "b", "c"][..random.usize(..4)];
            let steps = steps(json!({"placement": own}), Life::Live, namespace, seen, holders).unwrap_or_default();
            assert!(!steps.contains("Delete") && !steps.contains("Unlabel"), "{steps}");
        }
    }

    #[test]
    fn deletion_does_not_wait_for_a_member_that_left_before_the_object_was_made() {
        let mut case = Case::new(source("", "ConfigMap", on(&["a", "b", "c"])), [down(), down(), down()]);
        for (member, second) in case.members.iter_mut().zip([99, 100, 99]) {
            member.away_since = Timestamp::from_second(second).ok();
        }
        let case = Case { life: Life::Deleted, holders: held_by(&["c"]), ..case };
        assert_eq!(case.steps().unwrap(), "b:ClusterNotReady c:ClusterNotReady");
    }

    #[test]
    fn a_guard_holds_what_a_placement_would_delete_until_it_is_confirmed() {
        let case = || Case {
            confirmed: ["b".into()].into(),
            holders: held_by(&["c"]),
            ..Case::new(
                ruled(source("", "Namespace", on(&[])), &[(GUARD_DELETION, "true")]),
                [copy(), copy(), Seen::Missing],
            )
        };
        assert_eq!(case().steps().unwrap(), "a:DeletionHeld b:Delete c:Forget");
        assert_eq!(Case { life: Life::Deleted, ..case() }.steps().unwrap(), "a:Delete b:Delete c:Delete");
    }

    #[test]
    fn a_namespaces_guard_covers_its_claims_and_all_that_would_go_with_it() {
        for (kind, expected) in [("ConfigMap", "a:Delete"), ("PersistentVolumeClaim", "a:DeletionHeld")] {
            let namespace = in_namespace(&on(&["a"])["placement"], true);
            let case = Case { namespace, ..Case::new(source("", kind, on(&[])), [copy(), copy(), Seen::Missing]) };
            assert_eq!(case.steps().unwrap(), format!("{expected} b:DeletionHeld"));
        }
    }

    #[test]
    fn a_cordon_keeps_only_new_workloads_away() {
        for (group, kind, expected) in [("apps", "Deployment", "a:Ensure"), ("", "Secret", "a:Ensure b:Ensure")] {
            let mut case = Case::new(source(group, kind, on(&["a", "b"])), [copy(), Seen::Missing, Seen::Missing]);
            case.members.iter_mut().for_each(|member| member.cordon = Cordon::Cordoned);
            assert_eq!(case.steps().unwrap(), expected);
        }
    }
}
