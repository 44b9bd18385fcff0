//! The parts of Azure DevOps' replies that we use. Unknown fields and values are ignored, and null means absent.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use k8s_openapi::jiff::Timestamp;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Demands, Version};

/// Bounds memory, since a parsed item is many times larger than its shortest JSON form, `{}`.
pub(super) const MOST_ITEMS: usize = 20_000;

#[derive(Deserialize)]
pub(super) struct List<T> {
    pub value: Items<T>,
}

/// `None` if there are more than `MOST_ITEMS`.
pub(super) struct Items<T>(pub Option<Vec<T>>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Items<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(ItemsVisitor(PhantomData))
    }
}

struct ItemsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ItemsVisitor<T> {
    type Value = Items<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Items<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = from.next_element()? {
            if items.len() == MOST_ITEMS {
                return IgnoredAny.visit_seq(from).map(|_| Items(None));
            }
            items.push(item);
        }
        Ok(Items(Some(items)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct PoolId(pub(super) i64);

/// The organization's parallel jobs of one type.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResourceUsage {
    resource_limit: Option<ResourceLimit>,
    used_count: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourceLimit {
    total_count: Option<usize>,
}

impl ResourceUsage {
    pub fn free(&self) -> Option<usize> {
        Some(self.resource_limit.as_ref()?.total_count?.saturating_sub(self.used_count.unwrap_or(0)))
    }
}

#[derive(Deserialize)]
pub(super) struct Pool {
    pub id: PoolId,
    pub name: String,
}

/// A request for an agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(rename = "requestId", default)]
    pub id: i64,
    #[serde(default, deserialize_with = "or_default")]
    pub demands: Demands,
    #[serde(default, deserialize_with = "time")]
    queue_time: Option<Timestamp>,
    #[serde(default, deserialize_with = "time")]
    assign_time: Option<Timestamp>,
    receive_time: Option<IgnoredAny>,
    finish_time: Option<IgnoredAny>,
    result: Option<IgnoredAny>,
    reserved_agent: Option<AgentReference>,
    data: Option<JobData>,
}

#[derive(Clone, Debug, Deserialize)]
struct JobData {
    #[serde(rename = "ParallelismTag")]
    parallelism_tag: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct AgentReference {
    name: Option<String>,
}

impl Job {
    /// The parallel-job limit does not apply to a public project's jobs.
    pub fn is_public(&self) -> bool {
        self.data.as_ref().is_some_and(|data| data.parallelism_tag.as_deref() == Some("Public"))
    }

    pub(super) fn is_finished(&self) -> bool {
        self.result.is_some() || self.finish_time.is_some()
    }

    /// True until the service picks an agent. The agent counts as busy from then on, seconds before it receives the
    /// job.
    pub fn is_waiting(&self) -> bool {
        !self.is_finished()
            && self.receive_time.is_none()
            && self.assign_time.is_none()
            && self.reserved_agent.is_none()
    }

    pub fn agent_name(&self) -> Option<&str> {
        self.reserved_agent.as_ref()?.name.as_deref()
    }

    /// From the queue to an agent, by the service's own clock.
    pub fn seconds_waited(&self) -> Option<f64> {
        Some(self.assign_time?.duration_since(self.queue_time?).as_secs_f64().max(0.0))
    }
}

/// A registration in a pool.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: i64,
    pub name: String,
    enabled: Option<bool>,
    status: Option<String>,
    pub version: Option<Version>,
    /// The service has asked it to update itself.
    pub pending_update: Option<PendingUpdate>,
    assigned_request: Option<Job>,
    last_completed_request: Option<Job>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingUpdate {
    pub target_version: Option<Version>,
}

/// A registration whose capabilities were asked for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Placeholder {
    pub id: i64,
    pub name: String,
    system_capabilities: Option<Box<RawValue>>,
}

impl Placeholder {
    pub fn has_capabilities(&self, wanted: &BTreeMap<String, Option<String>>) -> bool {
        /// No target's spec is large enough to produce more than this, however a server escapes the capabilities.
        const LONGEST: usize = 2 << 20;
        let text = self.system_capabilities.as_deref().map_or("{}", RawValue::get);
        text.len() <= LONGEST && serde_json::from_str::<BTreeMap<_, _>>(text).is_ok_and(|found| found == *wanted)
    }
}

impl Agent {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub fn is_online(&self) -> bool {
        self.status.as_deref().is_some_and(|status| status.eq_ignore_ascii_case("online"))
    }

    pub fn is_busy(&self) -> bool {
        self.assigned_request.is_some()
    }

    /// The job that it has, or else the last that it had.
    pub fn job(&self) -> Option<&Job> {
        self.assigned_request.as_ref().or(self.last_completed_request.as_ref())
    }

    pub fn has_worked(&self) -> bool {
        self.last_completed_request.is_some()
    }
}

/// What a simulated pool answers with.
#[cfg(test)]
mod simulated {
    use super::*;

    impl Job {
        pub fn simulated(id: i64, demands: Demands, agent: Option<String>) -> Self {
            Self {
                id,
                demands,
                reserved_agent: agent.map(|name| AgentReference { name: Some(name) }),
                ..Self::default()
            }
        }
    }

    impl Agent {
        /// It is enabled, online and idle.
        pub fn simulated(name: &str) -> Self {
            Self {
                id: 0,
                name: name.to_owned(),
                enabled: None,
                status: Some("online".into()),
                version: None,
                pending_update: None,
                assigned_request: None,
                last_completed_request: None,
            }
        }

        pub fn set_disabled(&mut self) {
            self.enabled = Some(false);
        }

        pub fn set_offline(&mut self) {
            self.status = None;
        }

        pub fn assign(&mut self, job: Job) {
            self.assigned_request = Some(job);
        }

        pub fn complete(&mut self) {
            self.last_completed_request = self.assigned_request.take();
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fault {
    pub message: Option<String>,
    pub type_key: Option<String>,
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// A time that we can't read still shows that the step happened.
fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.map(|text| text.parse().unwrap_or(Timestamp::UNIX_EPOCH)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn job(mut fields: Value) -> Job {
        fields["requestId"] = json!(9_000_000_000_i64);
        serde_json::from_value(fields).unwrap()
    }

    fn recorded<T: serde::de::DeserializeOwned>(name: &str) -> Option<T> {
        let path = testbed::fixture(&format!("azure-pipelines/{name}.json"))?;
        Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
    }

    #[test]
    fn a_job_waits_until_any_sign_of_an_agent_or_an_end() {
        assert!(job(json!({"demands": null, "reservedAgent": null, "result": null, "novel": 1})).is_waiting());
        for field in ["assignTime", "receiveTime", "finishTime", "result"] {
            assert!(!job(json!({field: "unheard of"})).is_waiting(), "{field}");
        }
        assert!(!job(json!({"reservedAgent": {"id": 1}})).is_waiting());
    }

    #[test]
    fn recorded_replies_are_understood() {
        let Some(jobs) = recorded::<List<Job>>("jobrequests-running-and-queued") else { return };
        let jobs = jobs.value.0.unwrap();
        assert_eq!(jobs.iter().map(Job::is_waiting).collect::<Vec<_>>(), [false, true]);
        assert_eq!(jobs[0].agent_name(), Some("kube-scaledjob-5nlph-kzpgf"));
        assert_eq!(jobs[0].seconds_waited().map(f64::round), Some(40.0));
        assert!(recorded::<Job>("jobrequest-finished-no-finishtime").unwrap().is_finished());
        assert!(!recorded::<List<Agent>>("agents-list").unwrap().value.0.unwrap()[0].is_online());
        let agent = recorded::<Agent>("agent-with-last-completed-request").unwrap();
        assert!(agent.is_online() && agent.is_enabled() && agent.has_worked() && !agent.is_busy());
        assert_eq!(recorded::<List<Pool>>("pools-by-name").unwrap().value.0.unwrap()[0].id, PoolId(2));
    }
}
