use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::super::health::Verdict;
use super::super::state::ClusterResult;
use super::*;
use crate::api::kubefed::federated::CopyHealth::{self, Failed, Healthy, Progressing};
use crate::api::kubefed::federated::Labels;
use crate::api::kubefed::rules::{ROLLOUT_WAVES, RolloutRules, Rules};

const SOAK: u64 = 60;

fn revision(image: &str) -> Revision {
    serde_json::from_value(json!({"template": {"image": image}})).unwrap()
}

/// The clusters a and b are waves of their own, and c is in none. Each copy has the health last given to it.
struct Fleet {
    rules: RolloutRules,
    target: Revision,
    labels: BTreeMap<String, Labels>,
    health: BTreeMap<String, CopyHealth>,
    staging: Staging,
    now: Instant,
    room: usize,
    answers_rechecks: bool,
}

impl Fleet {
    /// With `image` rolled out everywhere.
    fn at(image: &str) -> Self {
        let mut fleet = Self {
            rules: Rules::default().with([(ROLLOUT_WAVES, "name=a; name=b")]).unwrap().rollout,
            target: revision(image),
            labels: ["a", "b", "c"].map(|name| (name.into(), [("name".into(), name.into())].into())).into(),
            health: ["a", "b", "c"].map(|name| (name.into(), Healthy)).into(),
            staging: Staging::default(),
            now: Instant::now(),
            room: MOST_BYTES,
            answers_rechecks: true,
        };
        assert_eq!([0, SOAK, SOAK].map(|seconds| fleet.after(seconds).reason()), ["Soaking", "Soaking", "Complete"]);
        fleet
    }

    /// Lets time pass, and then makes passes until the state stops changing.
    fn after(&mut self, seconds: u64) -> Phase {
        self.now += Duration::from_secs(seconds);
        let mut rechecked = BTreeSet::new();
        loop {
            let decision = self.pass(&rechecked);
            let asked = if self.answers_rechecks { decision.to_recheck } else { BTreeSet::new() };
            if std::mem::replace(&mut self.staging.state, decision.state) == self.staging.state && asked.is_empty() {
                return decision.phase;
            }
            rechecked = asked;
        }
    }

    fn pass(&mut self, rechecked: &BTreeSet<String>) -> Decision {
        let result =
            |health| ClusterResult { verdict: Some(Verdict { health, message: "why".into() }), ..Default::default() };
        let results: BTreeMap<_, _> = self.health.iter().map(|(name, health)| (name, result(*health))).collect();
        let readings =
            results.iter().map(|(name, result)| (*name, Reading { result: Some(result), was_unwell: false }));
        let Staging { state, clocks, .. } = &mut self.staging;
        let standings = &clocks.read(state, readings.collect(), self.now);
        let (rules, target, labels, room) = (&self.rules, &self.target, &self.labels, self.room);
        let holding = &state.clusters.keys().cloned().collect();
        decide(state.clone(), &Observed { rules, target, labels, holding, standings, rechecked, room })
    }

    fn set(&mut self, cluster: &str, health: CopyHealth) -> Phase {
        self.health.insert(cluster.into(), health);
        self.after(0)
    }

    fn edit(&mut self, image: &str) -> Phase {
        self.target = revision(image);
        self.after(0)
    }

    fn images(&self) -> String {
        let state = &self.staging.state;
        let image = |id| state.revisions.get(id).and_then(|it| it.template.as_ref()?["image"].as_str()).unwrap_or("?");
        state.clusters.values().map(image).collect()
    }
}

#[test]
fn a_wave_starts_after_an_unbroken_soak_and_a_fresh_look() {
    let mut fleet = Fleet::at("1");
    assert_eq!((fleet.edit("2"), fleet.images()), (Phase::Soaking(2), "211".into()));
    fleet.after(SOAK - 1);
    assert_eq!(fleet.set("a", Progressing), Phase::Progressing(vec!["a".into()]));
    fleet.set("a", Healthy);
    assert_eq!((fleet.after(SOAK - 1), fleet.images()), (Phase::Soaking(2), "211".into()));
    fleet.answers_rechecks = false;
    assert_eq!((fleet.after(1), fleet.images()), (Phase::Soaking(2), "211".into()));
    fleet.answers_rechecks = true;
    assert_eq!((fleet.after(0), fleet.images()), (Phase::Soaking(3), "221".into()));
    assert_eq!((fleet.after(SOAK), fleet.images()), (Phase::Complete, "222".into()));
    assert_eq!(fleet.staging.state.before(&revision("2").id()), Some(&revision("1")));
}

#[test]
fn a_failure_or_the_deadline_halts_until_someone_acts() {
    for (health, seconds, words) in [(Failed, 2, "has failed"), (Progressing, 600, "by the deadline")] {
        let mut fleet = Fleet::at("1");
        fleet.edit("2");
        fleet.set("a", health);
        assert_eq!(fleet.after(seconds - 1).reason(), "Progressing");
        assert!(fleet.after(1).to_string().contains(words));
        fleet.set("a", Healthy);
        assert_eq!((fleet.after(9 * SOAK).reason(), fleet.images()), ("Halted", "211".into()));
        fleet.staging.state.halted = None;
        assert_eq!((fleet.after(0), fleet.after(SOAK)), (Phase::Soaking(2), Phase::Soaking(3)));
    }
}

#[test]
fn an_undo_reaches_every_cluster_at_once_even_while_paused() {
    let mut fleet = Fleet::at("1");
    fleet.edit("2");
    fleet.after(SOAK);
    fleet.rules.is_paused = true;
    fleet.set("a", Failed);
    assert_eq!((fleet.edit("3"), fleet.images()), (Phase::Paused, "221".into()));
    assert_eq!(fleet.staging.state.before(&revision("3").id()), Some(&revision("1")));
    assert_eq!((fleet.edit("1").reason(), fleet.images()), ("Progressing", "111".into()));
    assert_eq!(fleet.set("a", Healthy), Phase::Complete);
}

#[test]
fn a_wave_that_matches_no_cluster_blocks_and_one_that_is_not_placed_is_skipped() {
    let mut fleet = Fleet::at("1");
    let labels = fleet.labels.insert("a".into(), Labels::new()).unwrap();
    assert_eq!((fleet.edit("2"), fleet.images()), (Phase::Blocked("name=a".into()), "111".into()));
    fleet.labels.insert("a".into(), labels);
    fleet.health.remove("a");
    assert_eq!((fleet.after(0), fleet.images()), (Phase::Soaking(3), "121".into()));
}

#[test]
fn a_cluster_placed_meanwhile_gets_the_stable_template_with_its_own_overrides() {
    let mut fleet = Fleet::at("1");
    fleet.labels.insert("d".into(), Labels::new());
    fleet.edit("2");
    let overrides = json!([{"clusterName": "d", "clusterOverrides": [{"path": "/x", "value": 1}]}]);
    fleet.target.overrides = serde_json::from_value(overrides).unwrap();
    fleet.set("d", Progressing);
    let state = &fleet.staging.state;
    assert_eq!(
        (fleet.images(), &state.revisions[&state.clusters["d"]].overrides),
        ("2111".into(), &fleet.target.overrides)
    );
}

#[test]
fn the_stable_revision_is_the_last_to_lose_its_room() {
    let mut fleet = Fleet::at("1");
    fleet.room = json!(revision("1")).to_string().len();
    fleet.edit("2");
    assert_eq!(fleet.images(), "?11");
}

#[test]
fn no_wave_ever_starts_before_the_earlier_ones_have_soaked() {
    let (mut random, mut starts) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..200 {
        let mut fleet = Fleet::at("0");
        let mut healthy_since = BTreeMap::from(["a", "b", "c"].map(|name| (name, Some(fleet.now))));
        for _ in 0..60 {
            let (before, cluster) = (fleet.staging.state.clone(), random.choice(["a", "b", "c"]).unwrap());
            match random.u8(..12) {
                0 => drop(fleet.edit(&random.u8(..4).to_string())),
                1 => fleet.staging.clocks = Clocks::default(),
                2 => fleet.staging.state.halted = None,
                3..=5 => {
                    let health = random.choice([Healthy, Healthy, Healthy, Progressing, Failed]).unwrap();
                    let since = healthy_since[cluster].or(Some(fleet.now)).filter(|_| health == Healthy);
                    healthy_since.insert(cluster, since);
                    fleet.set(cluster, health);
                }
                _ => drop(fleet.after(random.u64(..SOAK))),
            }
            let state = &fleet.staging.state;
            for (index, cluster) in ["a", "b", "c"].into_iter().enumerate() {
                if state.clusters[cluster] == before.clusters[cluster] {
                    continue;
                }
                for earlier in
                    ["a", "b"].into_iter().take(index).filter(|_| before.stable.as_ref() != Some(&state.target))
                {
                    assert_eq!(state.clusters[earlier], state.target);
                    assert!(healthy_since[earlier].is_some_and(|since| (fleet.now - since).as_secs() >= SOAK));
                    starts += 1;
                }
                healthy_since.insert(cluster, healthy_since[cluster].map(|_| fleet.now));
            }
        }
    }
    assert!(starts > 300, "{starts}");
}
