//! Plain-text routes for the stand-in agent in `testbed/agent/`, which is a few shell scripts, and for e2e scenarios.

use std::time::Duration;

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{Outcome, Shared, Work};

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/jobs", post(queue))
        .route("/state", get(state))
        .route("/register", post(register))
        .route("/agents/{id}/{verb}", post(agent))
}

/// Queues the body, a shell script, in the first pool.
async fn queue(State(shared): State<Shared>, script: String) -> Json<Value> {
    let mut state = shared.lock();
    let pool = state.pools[0].clone();
    let id = state.queue(&pool, &[], Duration::ZERO);
    state.job(id).script = script;
    Json(json!({"id": id}))
}

async fn state(State(shared): State<Shared>) -> Json<Value> {
    let state = shared.lock();
    let jobs = state.jobs.iter().map(|job| {
        let outcome = job.outcome.map(|outcome| format!("{outcome:?}"));
        let agent = job.agent.as_ref().map(|(_, name)| name);
        json!({"agent": agent, "running": job.received.is_some() && outcome.is_none(), "outcome": outcome, "output": job.output})
    });
    let agents: Vec<_> = state.agents.values().map(|agent| &agent.name).collect();
    Json(json!({"jobs": jobs.collect::<Vec<_>>(), "agents": agents}))
}

/// The body has three lines: token, pool and name.
async fn register(State(shared): State<Shared>, body: String) -> (StatusCode, String) {
    let [token, pool, name] = body.lines().collect::<Vec<_>>()[..] else {
        return (StatusCode::BAD_REQUEST, "expected a token, a pool and a name".into());
    };
    match shared.lock().register(token, pool, name) {
        Ok(id) => (StatusCode::OK, id.to_string()),
        Err(message) => (StatusCode::UNAUTHORIZED, message.into()),
    }
}

async fn agent(
    State(shared): State<Shared>,
    Path((id, verb)): Path<(i64, String)>,
    body: String,
) -> (StatusCode, String) {
    let mut state = shared.lock();
    match verb.as_str() {
        "connect" | "connect-once" => {
            let variables = body.lines().filter_map(|line| line.split_once('='));
            state.connect(id, variables.map(|(name, value)| (name.into(), value.into())).collect(), verb != "connect");
        }
        "next" => match state.next(id) {
            Work::None => {}
            Work::Job(job) => return (StatusCode::OK, format!("{}\nsleep {}", job.script, job.length.as_secs_f64())),
            Work::Revoked => return (StatusCode::GONE, String::new()),
        },
        "finish" => {
            if let Some(job) = state.agents.get(&id).and_then(|agent| agent.job) {
                state.job(job).output = body;
            }
            state.end_job(id, Outcome::Succeeded);
        }
        "leave" => state.leave(id, Duration::ZERO),
        "remove" if !state.tokens.contains_key(&body) => return (StatusCode::UNAUTHORIZED, String::new()),
        "remove" if state.agents.get(&id).is_some_and(|agent| agent.job.is_some()) => {
            return (StatusCode::BAD_REQUEST, "the agent is running a job".into());
        }
        "remove" => drop(state.agents.remove(&id)),
        _ => return (StatusCode::NOT_FOUND, String::new()),
    }
    (StatusCode::OK, String::new())
}
