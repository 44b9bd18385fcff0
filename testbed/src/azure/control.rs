//! Plain-text routes for the stand-in agent in `testbed/agent/`, which is a few shell scripts.

use std::time::Duration;

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::post,
};

use super::{Outcome, Shared, Work};

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/register", post(register)).route("/agents/{id}/{verb}", post(agent))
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
