//! The REST calls, for one organization and one login.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::{Method, Response, StatusCode, header};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{
    Agent, Capabilities, Error, Job, Observer, Organization, Pace, PoolId, Token, Transport,
    entra::Session,
    model::{Fault, List, MOST_ITEMS, Placeholder, Pool, ResourceUsage},
    transport::{Body, TIMEOUT},
};

/// The one error that says that an agent cannot be removed because it has a job.
const STILL_RUNNING: &str = "TaskAgentJobStillRunningException";
const AGENT_DETAILS: [(&str, &str); 2] = [("includeAssignedRequest", "true"), ("includeLastCompletedRequest", "true")];

/// What the calls are authorized with.
pub enum Login {
    PersonalAccessToken(Token),
    Entra(Arc<Session>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Removed,
    /// The agent was not found. That also happens when the token has lost access to the pool.
    Absent,
    Busy,
}

pub struct Client {
    transport: Arc<Transport>,
    organization: Organization,
    login: Login,
    api_version: String,
    pace: Arc<Pace>,
    observer: Observer,
}

struct Call<'a> {
    name: &'static str,
    method: Method,
    path: String,
    query: &'a [(&'a str, &'a str)],
    body: Option<Value>,
    versioned: bool,
    /// A valid token may be refused for this call, so a refusal says nothing about the token.
    is_optional: bool,
}

impl<'a> Call<'a> {
    fn read(name: &'static str, path: String, query: &'a [(&'a str, &'a str)]) -> Self {
        Self { name, method: Method::GET, path, query, body: None, versioned: true, is_optional: false }
    }

    fn write(name: &'static str, method: Method, path: String, body: Option<Value>) -> Self {
        Self { name, method, path, query: &[], body, versioned: true, is_optional: false }
    }
}

impl Client {
    pub fn new(
        organization: Organization,
        login: Login,
        api_version: String,
        transport: Arc<Transport>,
        pace: Arc<Pace>,
        observer: Observer,
    ) -> Self {
        Self { transport, organization, login, api_version, pace, observer }
    }

    pub async fn find_pool(&self, name: &str) -> Result<PoolId, Error> {
        let pools: Vec<Pool> = self.list(Call::read("find_pool", "pools".into(), &[("poolName", name)])).await?;
        // The filter takes wildcards, and a name is not a pattern.
        let mut named = pools.iter().filter(|pool| pool.name.to_lowercase() == name.to_lowercase());
        match (named.next(), named.next()) {
            (Some(pool), None) => Ok(pool.id),
            (None, _) => Err(Error::PoolNotFound(name.to_owned())),
            (Some(_), Some(_)) => Err(Error::PoolAmbiguous(name.to_owned())),
        }
    }

    /// Every unfinished job, oldest first.
    pub async fn jobs(&self, pool: PoolId) -> Result<Vec<Job>, Error> {
        // `$top` would cut the list at 200, and no parameter at all would bring the pool's whole history.
        let call = Call::read("list_jobs", format!("pools/{}/jobrequests", pool.0), &[("completedRequestCount", "0")]);
        let mut jobs = self.list::<Job>(Call { versioned: false, ..call }).await?;
        jobs.retain(|job| !job.is_finished());
        jobs.sort_by_key(|job| job.id);
        Ok(jobs)
    }

    pub async fn agents(&self, pool: PoolId) -> Result<Vec<Agent>, Error> {
        self.list(Call::read("list_agents", agents_path(pool), &AGENT_DETAILS)).await
    }

    /// How many more self-hosted jobs of private projects the organization may run now. Public projects have no limit.
    ///
    /// Microsoft's client libraries make this call, but its REST reference does not list it.
    pub async fn free_parallel_jobs(&self) -> Result<Option<usize>, Error> {
        let query = [("parallelismTag", "Private"), ("poolIsHosted", "false"), ("includeRunningRequests", "false")];
        let call = Call::read("get_resource_usage", "resourceusage".into(), &query);
        Ok(self.json::<ResourceUsage>(Call { versioned: false, is_optional: true, ..call }).await?.free())
    }

    /// Stops new jobs from reaching `agent`, and returns it as it is afterwards: a job may have landed just before.
    pub async fn disable(&self, pool: PoolId, agent: &Agent) -> Result<Option<Agent>, Error> {
        let path = agent_path(pool, agent.id);
        let disabled = async {
            let body = json!({"id": agent.id, "name": agent.name, "enabled": false});
            self.json::<IgnoredAny>(Call::write("disable_agent", Method::PATCH, path.clone(), Some(body))).await?;
            self.json(Call::read("get_agent", path.clone(), &AGENT_DETAILS)).await
        };
        match disabled.await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn remove(&self, pool: PoolId, agent: &Agent) -> Result<Removal, Error> {
        match self.send(Call::write("remove_agent", Method::DELETE, agent_path(pool, agent.id), None)).await {
            Ok(_) => Ok(Removal::Removed),
            Err(error) if error.is_not_found() => Ok(Removal::Absent),
            Err(Error::AgentBusy) => Ok(Removal::Busy),
            Err(error) => Err(error),
        }
    }

    /// Registers an offline agent with exactly these capabilities. A job that no registered agent matches fails at
    /// once, while one that an offline agent matches waits. Returns whether it wrote.
    pub async fn ensure_placeholder(
        &self,
        pool: PoolId,
        name: &str,
        capabilities: &Capabilities,
    ) -> Result<bool, Error> {
        let query = [("agentName", name), ("includeCapabilities", "true")];
        let found: Vec<Placeholder> = self.list(Call::read("get_agent", agents_path(pool), &query)).await?;
        let wanted: BTreeMap<_, _> = capabilities.iter().map(|(k, v)| (k.to_owned(), Some(v.to_owned()))).collect();
        let mut body = json!({
            "name": name,
            "version": "99.999.9",
            "osDescription": "Placeholder for agents that paddock starts on demand",
            "enabled": true,
            "status": "offline",
            "provisioningState": "Provisioned",
            "systemCapabilities": wanted,
        });
        let call = match found.iter().find(|agent| agent.name.eq_ignore_ascii_case(name)) {
            Some(agent) if agent.has_capabilities(&wanted) => return Ok(false),
            Some(agent) => {
                body["id"] = agent.id.into();
                Call::write("replace_agent", Method::PUT, agent_path(pool, agent.id), Some(body))
            }
            None => Call::write("add_agent", Method::POST, agents_path(pool), Some(body)),
        };
        self.json::<IgnoredAny>(call).await.map(|_| true)
    }

    async fn list<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<Vec<T>, Error> {
        let items = self.json::<List<T>>(call).await?.value.0;
        items.ok_or_else(|| Error::ReplyTooLarge(format!("{MOST_ITEMS} jobs or agents")))
    }

    async fn json<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, Error> {
        let body = self.send(call).await?;
        serde_json::from_slice(body.text())
            .map_err(|_| Error::Unreachable("the reply is not the JSON that the API sends; check config.url".into()))
    }

    async fn send(&self, call: Call<'_>) -> Result<Body, Error> {
        loop {
            match self.pace.pause(Instant::now()) {
                Duration::ZERO => break,
                pause if pause <= TIMEOUT => tokio::time::sleep(pause).await,
                _ => return Err(Error::Throttled),
            }
        }
        let mut url = self.organization.endpoint(&call.path);
        url.query_pairs_mut()
            .extend_pairs(call.query)
            .extend_pairs(call.versioned.then_some(("api-version", &self.api_version)));
        let request = self.transport.http.request(call.method, url);
        let (request, token) = match &self.login {
            Login::PersonalAccessToken(token) => (request.basic_auth("", Some(token.reveal())), token.clone()),
            Login::Entra(session) => session.token().await.map(|token| (request.bearer_auth(token.reveal()), token))?,
        };
        let mut request =
            request.header(header::ACCEPT, "application/json").header("X-TFS-FedAuthRedirect", "Suppress");
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        let result = async { self.receive(request.send().await.map_err(Error::transport)?, &token).await }.await;
        (self.observer)(call.name, result.as_ref().map_or_else(Error::outcome, |_| "ok"));
        match (result, &self.login) {
            (Err(Error::Unauthorized(cause)), Login::Entra(session)) if !call.is_optional => {
                session.note_rejection();
                Err(Error::IdentityRejected(cause))
            }
            (result, _) => result,
        }
    }

    async fn receive(&self, response: Response, token: &Token) -> Result<Body, Error> {
        let status = response.status();
        self.pace.observe(status, response.headers(), Instant::now());
        let body = Body::read(response).await?;
        judge(status, body.text(), token).map(|()| body)
    }
}

fn judge(status: StatusCode, body: &[u8], token: &Token) -> Result<(), Error> {
    let is_page = body.trim_ascii_start().starts_with(b"<");
    if matches!(status, StatusCode::OK | StatusCode::NO_CONTENT) && !is_page {
        return Ok(());
    }
    let fault: Fault = serde_json::from_slice(body).unwrap_or_default();
    let message = match fault.message {
        Some(message) => token.safe_excerpt(&message),
        None => status.canonical_reason().unwrap_or("no reason given").to_owned(),
    };
    Err(match status.as_u16() {
        _ if fault.type_key.as_deref() == Some(STILL_RUNNING) => Error::AgentBusy,
        200 | 203 => Error::Unauthorized("it sent a sign-in page".into()),
        300..=399 => Error::Unauthorized("it sent a redirect, which is never followed; also check config.url".into()),
        401 | 403 => Error::Unauthorized(message),
        407 => Error::ProxyLogin,
        429 => Error::Throttled,
        500.. => Error::Unreachable(format!("status {status}")),
        // Only the API's own 404 says that something is gone; a proxy's page says nothing of the kind.
        404 if is_page => Error::Unreachable(format!("status {status}; check config.url")),
        status => Error::Rejected { status, message },
    })
}

fn agents_path(pool: PoolId) -> String {
    format!("pools/{}/agents", pool.0)
}

fn agent_path(pool: PoolId, agent: i64) -> String {
    format!("pools/{}/agents/{agent}", pool.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(status: u16, body: &str) -> Result<(), Error> {
        judge(StatusCode::from_u16(status).unwrap(), body.as_bytes(), &Token::new("s3cret"))
    }

    #[test]
    fn each_kind_of_reply_has_its_reason() {
        assert_eq!(verdict(204, ""), Ok(()));
        for (status, body, reason) in [
            (200, "\n<html>", "TokenRejected"),
            (203, "<html>", "TokenRejected"),
            (302, "", "TokenRejected"),
            (401, "", "TokenRejected"),
            (429, "", "Throttled"),
            (503, "<html>", "ServerUnreachable"),
            (404, "<html>", "ServerUnreachable"),
            (400, "{}", "RequestRejected"),
        ] {
            assert_eq!(verdict(status, body).unwrap_err().reason(), reason, "{status}");
        }
    }

    #[test]
    fn a_server_that_echoes_the_token_does_not_get_it_into_a_message() {
        let message = verdict(401, r#"{"message": "s3cret has expired"}"#).unwrap_err().to_string();
        assert!(message.contains("*** has expired"), "{message}");
    }

    #[test]
    fn only_the_still_running_error_means_busy_whatever_its_status() {
        for status in [400, 409] {
            assert_eq!(verdict(status, &json!({"typeKey": STILL_RUNNING}).to_string()), Err(Error::AgentBusy));
            assert!(matches!(verdict(status, r#"{"typeKey": "ArgumentException"}"#), Err(Error::Rejected { .. })));
        }
    }
}
