//! Which pools a target needs a worker in, and what each is told. It is pure.
//!
//! A target serves the pool that its spec names. It leaves any other in which it may still have agents.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::json;

use super::access::server_not_allowed;
use crate::api::cdtarget::Scaler;
use crate::azure::Organization;
use crate::controllers::cdtarget::secrets::TOKEN_KEY;
use crate::controllers::cdtarget::target::{MOST_POOLS, ValidTarget, access_token_key};
use crate::fence::{PolicyState, ServerVerdict};
use crate::runtime::{Event, Meta};
use crate::scaler::{
    Access, Connection, Departure, Goal, GroupStatus, PoolKey, TokenSecret, Tuning, WorkerConfig, name_tag,
};

/// The poll interval when there is only a placeholder to maintain. It is long because KEDA polls with the same token.
const PLACEHOLDER_POLL: Duration = Duration::from_secs(30);

pub struct Situation<'a> {
    pub target: &'a ValidTarget,
    pub policy: &'a PolicyState,
    /// The pools in `POOLS_ANNOTATION`.
    pub recorded: &'a BTreeSet<PoolKey>,
    pub group: &'a GroupStatus,
    /// The target is deleted and past its deadline, so it waits for no pool any longer.
    pub is_overdue: bool,
}

pub struct Assignment {
    pub configs: BTreeMap<PoolKey, WorkerConfig>,
    pub events: Vec<Event>,
}

pub fn annotation<'a>(pools: impl Iterator<Item = &'a PoolKey>) -> Option<String> {
    let texts: Vec<_> = pools.map(PoolKey::to_string).collect();
    (!texts.is_empty()).then(|| json!(texts).to_string())
}

/// `access` and `goal` are for the pool that the spec names.
pub fn assign(situation: &Situation, access: &Access, goal: Goal) -> Assignment {
    let Situation { target, recorded, group, is_overdue, .. } = *situation;
    let current = target.builtin.pool.as_ref().map(|pool| pool.key());
    let at_work = group.workers.keys().filter(|pool| group.probed.as_ref() != Some(pool));
    let mut pools: BTreeSet<_> = recorded.iter().chain(at_work).chain(&group.pools_with_pods).collect();
    if goal.joins_pool() && matches!(access, Access::Granted(_)) && pools.len() < MOST_POOLS {
        pools.extend(&current);
    }
    let (mut configs, mut events) = (BTreeMap::new(), Vec::new());
    for pool in pools.into_iter().take(MOST_POOLS) {
        let is_wanted = current.as_ref() == Some(pool) && !goal.is_leaving();
        let worker = group.workers.get(pool).filter(|_| !is_wanted);
        let departure = worker.and_then(|status| {
            status.as_ref().and_then(|it| it.departure).or(is_overdue.then_some(Departure::RegistrationsLeft))
        });
        match departure {
            Some(Departure::Clean) => {}
            Some(Departure::RegistrationsLeft) => events.push(registrations_left(&target.meta, pool)),
            None => {
                let leave = Goal::Leave { is_owner_deleted: target.meta.deleted.is_some() };
                let goal = if is_wanted || goal == Goal::Hold { goal.clone() } else { leave };
                let access = access_to(situation, pool, access);
                let tuning = match goal {
                    Goal::Reserve(_) | Goal::Probe if group.pools_with_pods.is_empty() => {
                        Tuning { poll_interval: PLACEHOLDER_POLL, ..target.builtin.tuning }
                    }
                    _ => target.builtin.tuning,
                };
                let token_secret = token_secret(target).filter(|_| is_wanted && goal != Goal::Probe);
                configs.insert(pool.clone(), WorkerConfig { access, goal, tuning, token_secret });
            }
        }
    }
    Assignment { configs, events }
}

fn token_secret(target: &ValidTarget) -> Option<TokenSecret> {
    target.builtin.identity.is_some().then(|| TokenSecret {
        metadata: target.metadata(&access_token_key(target.key())),
        key: TOKEN_KEY,
        is_always_needed: target.scaler == Scaler::Keda,
    })
}

/// The spec's token is also used for a former pool in the same organization, but is never sent to another organization.
fn access_to(situation: &Situation, pool: &PoolKey, named: &Access) -> Access {
    if situation.target.builtin.pool.as_ref().is_none_or(|it| it.organization.identity() != pool.organization) {
        let is_refused = |former: &Organization| situation.policy.check_server(former.url()) == ServerVerdict::Refused;
        let refused = Organization::parse(&pool.organization).ok().filter(is_refused);
        return refused.map_or(Access::NoToken, |former| Access::Denied(server_not_allowed(&former)));
    }
    match named {
        Access::Granted(own) if own.pool.to_lowercase() != pool.name => {
            Access::Granted(Connection { pool: pool.name.clone(), ..Connection::clone(own) }.into())
        }
        _ => named.clone(),
    }
}

fn registrations_left(target: &Meta, pool: &PoolKey) -> Event {
    let message =
        format!("could not clean up the pool at {pool}; remove its agents whose names contain {}", name_tag(target));
    Event::warning("RegistrationsLeft", message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::azure::{Route, Token};
    use crate::controllers::cdtarget::testing::target;
    use crate::fence::Policy;
    use crate::scaler::{Credential, ScalerStatus};

    const CURRENT: &str = "https://dev.azure.com/example pool";
    const FORMER: &str = "https://dev.azure.com/example former";

    fn pool(text: &str) -> PoolKey {
        PoolKey::parse(text).unwrap()
    }

    fn granted() -> Access {
        let organization = Organization::parse("https://dev.azure.com/example").unwrap();
        let (pool, api_version) = ("Pool".into(), "6.0".into());
        Access::Granted(
            Connection {
                organization,
                pool,
                credential: Credential::PersonalAccessToken(Token::new("t")),
                api_version,
                route: Route::default(),
            }
            .into(),
        )
    }

    fn serve() -> Goal {
        Goal::Serve(Box::default())
    }

    /// Each worker's goal and access, and then the reasons of the Events.
    fn assigned(recorded: &[&str], group: &GroupStatus, access: &Access, goal: Goal) -> Vec<String> {
        let (target, policy) = (&target(json!({"scaler": "Builtin"})), &PolicyState::Valid(Policy::default()));
        let recorded = &recorded.iter().map(|text| pool(text)).collect();
        let Assignment { configs, events } =
            assign(&Situation { target, policy, recorded, group, is_overdue: false }, access, goal);
        let describe = |config: &WorkerConfig| {
            let goal = match config.goal {
                Goal::Serve(_) => "serve",
                Goal::Reserve(_) => "reserve",
                Goal::Probe => "probe",
                Goal::Hold => "hold",
                Goal::Leave { .. } => "leave",
            };
            match &config.access {
                Access::Granted(connection) => format!("{goal} {}", connection.pool),
                Access::NoToken => format!("{goal} without a token"),
                Access::Denied(problem) => format!("{goal} {}", problem.reason),
            }
        };
        configs.values().map(describe).chain(events.into_iter().map(|event| event.reason)).collect()
    }

    #[test]
    fn a_pool_is_joined_only_with_access_and_is_then_kept_without() {
        let group = GroupStatus::default();
        assert_eq!(assigned(&[], &group, &granted(), serve()), ["serve Pool"]);
        assert_eq!(assigned(&[], &group, &Access::NoToken, serve()), [""; 0]);
        assert_eq!(assigned(&[CURRENT], &group, &Access::NoToken, Goal::Hold), ["hold without a token"]);
    }

    #[test]
    fn former_pools_are_left_and_the_token_goes_only_to_its_own_organization() {
        let recorded = [FORMER, "https://dev.azure.com/other pool", "https://tfs.example.com pool"];
        let expected = ["leave former", "serve Pool", "leave without a token", "leave ServerNotAllowed"];
        assert_eq!(assigned(&recorded, &GroupStatus::default(), &granted(), serve()), expected);
    }

    #[test]
    fn a_pool_is_dropped_once_its_worker_has_left_it_and_what_it_left_behind_is_told() {
        let departed = |name, departure| GroupStatus {
            workers: [(pool(name), Some(ScalerStatus { departure: Some(departure), ..ScalerStatus::default() }))]
                .into(),
            ..GroupStatus::default()
        };
        assert_eq!(assigned(&[FORMER], &departed(FORMER, Departure::Clean), &granted(), serve()), ["serve Pool"]);
        let unclean = departed(FORMER, Departure::RegistrationsLeft);
        assert_eq!(assigned(&[FORMER], &unclean, &granted(), serve()), ["serve Pool", "RegistrationsLeft"]);
        assert_eq!(assigned(&[CURRENT], &departed(CURRENT, Departure::Clean), &granted(), serve()), ["serve Pool"]);
    }

    #[test]
    fn a_pool_that_was_only_probed_is_dropped_at_once() {
        let probed = GroupStatus {
            workers: [(pool(CURRENT), None)].into(),
            probed: Some(pool(CURRENT)),
            ..GroupStatus::default()
        };
        assert_eq!(assigned(&[], &probed, &granted(), Goal::Probe), ["probe Pool"]);
        assert_eq!(assigned(&[], &probed, &granted(), Goal::Leave { is_owner_deleted: true }), [""; 0]);
    }
}
