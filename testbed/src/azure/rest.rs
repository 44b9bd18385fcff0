//! `_apis/distributedtask`, with the quirks that clients trip over.

use std::{
    collections::BTreeMap,
    time::{Instant, SystemTime},
};

use axum::{
    Json,
    body::Bytes,
    extract::{self, Query},
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{Agent, Job, Outcome, Request, Scope, Shared, State, faults::error};

type Parameters = BTreeMap<String, String>;

pub(super) async fn serve(
    extract::State(shared): extract::State<Shared>,
    method: Method,
    uri: Uri,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let token = token(&headers).unwrap_or_default();
    let fault = {
        let mut state = shared.lock();
        let (at, line) = (Instant::now(), format!("{method} {}", uri.path()));
        state.requests.push(Request { at, method: method.to_string(), path: uri.to_string(), token: token.clone() });
        let due = state.faults.iter().position(|(text, _)| line.contains(text));
        due.and_then(|index| state.faults.remove(index)).map(|(_, fault)| fault).or(state.outage)
    };
    let answer = || {
        let state = &mut *shared.lock();
        refusal(state, &method, &query, &token).unwrap_or_else(|| {
            route(state, &method, uri.path(), &query, serde_json::from_slice(&body).unwrap_or_default())
        })
    };
    match fault {
        Some(fault) => fault.strike(answer).await,
        None => answer(),
    }
}

fn token(headers: &HeaderMap) -> Option<String> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let Some(encoded) = authorization.strip_prefix("Basic ") else {
        return authorization.strip_prefix("Bearer ").map(String::from);
    };
    Some(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?.split_once(':')?.1.to_owned())
}

fn refusal(state: &State, method: &Method, query: &Parameters, token: &str) -> Option<Response> {
    let needed = if method == Method::GET { Scope::Read } else { Scope::Manage };
    let version = query.get("api-version").and_then(|version| version.parse::<f64>().ok());
    match (state.scope_of(token), version) {
        (None, _) => Some(state.refusal.response()),
        (Some(scope), _) if scope < needed => Some(error(403, "AccessDeniedException", "Manage permission needed.")),
        (_, None) if needed == Scope::Manage => Some(error(400, "VssVersionNotSpecifiedException", "No api-version.")),
        (_, Some(version)) if version > state.highest_api_version.unwrap_or(7.1) => {
            Some(error(400, "VssVersionOutOfRangeException", "The requested REST API version is out of range."))
        }
        _ => None,
    }
}

fn route(state: &mut State, method: &Method, path: &str, query: &Parameters, body: Value) -> Response {
    if path.ends_with("/_apis/distributedtask/resourceusage") && !state.hides_parallel_jobs {
        return resource_usage(state, query);
    }
    let Some((_, path)) = path.split_once("/_apis/distributedtask/pools") else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let steps: Vec<_> = path.split('/').skip(1).collect();
    let Some((pool, steps)) = steps.split_first() else { return pools(state, query) };
    let Some(pool) = pool.parse().ok().filter(|id| (1..=state.pools.len() as i64).contains(id)) else {
        return error(404, "TaskAgentPoolNotFoundException", "No agent pool found with that identifier.");
    };
    match (method.as_str(), steps) {
        ("GET", ["jobrequests"]) => jobs(state, pool, query),
        ("GET", ["agents"]) => {
            let named = |agent: &Agent| query.get("agentName").is_none_or(|name| agent.name.eq_ignore_ascii_case(name));
            let demands: Vec<_> =
                query.get("demands").into_iter().flat_map(|it| it.split(',')).map(String::from).collect();
            let meets = |agent: &Agent| agent.meets(&demands) && agent.update_for(&demands).is_none();
            let agents = state.agents.values().filter(|agent| agent.pool == pool && named(agent) && meets(agent));
            list(agents.map(|agent| agent_json(state, agent, query)).collect())
        }
        ("POST", ["agents"]) => {
            let name = body["name"].as_str().unwrap_or_default();
            if state.find_agent(pool, name).is_some() {
                return error(409, "TaskAgentExistsException", "The pool already contains an agent with that name.");
            }
            let id = state.add_agent(pool, name).id;
            change_agent(state, id, &body)
        }
        (method, ["agents", id]) => {
            match id.parse().ok().and_then(|id| state.agents.get(&id)).filter(|a| a.pool == pool) {
                Some(agent) => one_agent(state, method, agent.clone(), query, &body),
                None => error(404, "TaskAgentNotFoundException", "No agent found with that identifier."),
            }
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn one_agent(state: &mut State, method: &str, agent: Agent, query: &Parameters, body: &Value) -> Response {
    match method {
        "GET" => Json(agent_json(state, &agent, query)).into_response(),
        "PATCH" | "PUT" if body["id"] != agent.id => error(400, "ArgumentException", "The body's id must match."),
        "PATCH" | "PUT" => {
            if body["enabled"] == false
                && agent.listening
                && let Some(length) = state.job_before_disable.take()
            {
                let job = state.queue(&state.pools[agent.pool as usize - 1].clone(), &[], length);
                state.assign(job, agent.id);
            }
            change_agent(state, agent.id, body)
        }
        "DELETE" if agent.job.is_some() => {
            error(400, "TaskAgentJobStillRunningException", "The agent is running a job.")
        }
        "DELETE" => {
            state.agents.remove(&agent.id);
            StatusCode::NO_CONTENT.into_response()
        }
        _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
    }
}

fn change_agent(state: &mut State, id: i64, body: &Value) -> Response {
    let agent = state.agents.get_mut(&id).expect("the caller found it");
    agent.enabled = body["enabled"].as_bool().unwrap_or(agent.enabled);
    if let Some(version) = body["version"].as_str() {
        agent.version = version.to_owned();
    }
    if let Ok(capabilities) = serde_json::from_value(body["systemCapabilities"].clone()) {
        agent.capabilities = capabilities;
    }
    Json(agent_json(state, &state.agents[&id], &Parameters::new())).into_response()
}

/// Every running job counts as a self-hosted one of a private project. Other types have the free tier's one job.
fn resource_usage(state: &State, query: &Parameters) -> Response {
    let is = |name: &str, value: &str| query.get(name).is_some_and(|given| given == value);
    let (total, used) = match is("parallelismTag", "Private") && is("poolIsHosted", "false") {
        true => (state.parallel_jobs.unwrap_or(100_000), state.running()),
        false => (1, 0),
    };
    Json(json!({"resourceLimit": {"totalCount": total}, "usedCount": used, "runningRequests": []})).into_response()
}

fn pools(state: &State, query: &Parameters) -> Response {
    let named = |name: &str| query.get("poolName").is_none_or(|wanted| wanted.to_lowercase() == name.to_lowercase());
    let pools = state.pools.iter().zip(1..).filter(|(name, _)| named(name));
    list(pools.map(|(name, id)| json!({"id": id, "name": name, "isHosted": false, "poolType": "automation"})).collect())
}

fn jobs(state: &State, pool: i64, query: &Parameters) -> Response {
    let top = query.get("$top").and_then(|top| top.parse::<usize>().ok());
    let with_history = top.is_some() || query.get("completedRequestCount").is_none_or(|count| count != "0");
    let shown = state.jobs.iter().filter(|job| {
        job.pool == pool && (with_history || job.outcome.is_none()) && !(state.hides_assignments && job.agent.is_some())
    });
    let described = shown.take(top.map_or(usize::MAX, |top| top.min(200))).map(|job| {
        let mut json = job_json(job);
        if top.is_none() && job.agent.is_none() {
            let matched = state.agents.values().filter(|agent| agent.pool == pool && agent.meets(&job.demands));
            json["matchedAgents"] = matched.take(3).map(|agent| json!({"id": agent.id, "name": agent.name})).collect();
        }
        json
    });
    list(described.collect())
}

fn list(items: Vec<Value>) -> Response {
    Json(json!({"count": items.len(), "value": items})).into_response()
}

fn job_json(job: &Job) -> Value {
    let time = |time: SystemTime| {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).expect("it is after 1970");
        format!("{:.7}", Timestamp::UNIX_EPOCH + since)
    };
    let result = job.outcome.map(|outcome| match outcome {
        Outcome::Succeeded => "succeeded",
        Outcome::Unmatched => "failed",
        Outcome::Canceled => "canceled",
        Outcome::Killed => "abandoned",
    });
    without_nulls(json!({
        "requestId": job.id, "poolId": job.pool, "planType": "Build", "priority": 0, "demands": job.demands,
        "data": {"ParallelismTag": if job.is_public { "Public" } else { "Private" }},
        "queueTime": time(job.queued), "assignTime": job.assigned.map(time), "receiveTime": job.received.map(time),
        "reservedAgent": job.agent.as_ref().map(|(id, name)| json!({"id": id, "name": name})),
        "result": result,
    }))
}

fn agent_json(state: &State, agent: &Agent, query: &Parameters) -> Value {
    let asked = |flag: &str| query.get(flag).is_some_and(|value| value == "true");
    let job = |id: Option<i64>| id.map(|id| job_json(&state.jobs[id as usize - 1]));
    without_nulls(json!({
        "id": agent.id, "name": agent.name, "version": agent.version, "enabled": agent.enabled, "maxParallelism": 1,
        "status": if agent.is_online() { "online" } else { "offline" }, "provisioningState": "Provisioned",
        "pendingUpdate": agent.pending_update.as_ref().map(|version| json!({"targetVersion": package_version(version)})),
        "_links": {"self": {"href": "https://elsewhere.example.com/"}},
        "assignedRequest": job(agent.job.filter(|_| asked("includeAssignedRequest") && !state.hides_assignments)),
        "lastCompletedRequest": job(agent.last_job.filter(|_| asked("includeLastCompletedRequest"))),
        "systemCapabilities": asked("includeCapabilities").then_some(&agent.capabilities),
    }))
}

fn package_version(version: &str) -> Value {
    ["major", "minor", "patch"].into_iter().zip(version.split('.').flat_map(str::parse::<u32>)).collect()
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().expect("an object").retain(|_, value| !value.is_null());
    object
}
