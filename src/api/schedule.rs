//! A CDTarget's office hours, as they are written and reported.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MAX_WINDOWS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleWindow {
    /// The days on which the window starts: names such as Mon or Monday, or ranges such as Mon-Fri. Default: every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 7))]
    pub days: Vec<String>,
    /// When the window starts, on a 24-hour clock, such as "08:00".
    pub from: String,
    /// When the window ends, such as "18:30". If this is not later than the start time, the window ends on the next
    /// day.
    pub to: String,
    /// An IANA name, such as Europe/Amsterdam. Default: UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// Replaces spec.minReplicaCount during the window.
    #[schemars(range(min = 0))]
    pub min_replica_count: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleStatus {
    /// The minimum that is in force now, before the admin's maxAgents is applied.
    pub min_replica_count: i32,
    /// When the minimum next changes. It is absent if that is not within a week.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_change: Option<Time>,
    /// The minimum from then on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_min_replica_count: Option<i32>,
}
