//! Pushes and pulls against a registry that behaves as real ones do on a bad day.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{AppendHeaders, IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{
    image::{digest, write_image},
    *,
};

const LOGIN: &str = "team:sesame";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quirk {
    None,
    /// It asks for a password, and only at the first real request.
    Basic,
    TwoChallenges,
    /// Each token is good for three requests.
    ShortTokens,
    /// It refuses the first upload and the first manifest with this status, and asks for this pause.
    Busy(u16, &'static str),
    RelativeLocation,
    NoLocation,
    /// Uploads and downloads go to another origin, which refuses any login.
    Storage,
    WrongBytes,
}

struct Registry {
    quirk: Quirk,
    port: u16,
    stored: HashMap<String, Bytes>,
    requests_with_token: u32,
    refused: Vec<String>,
}

fn reply(status: u16, headers: &[(&'static str, &str)], body: impl Into<Bytes>) -> Response {
    (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers.to_vec()), body.into()).into_response()
}

impl Registry {
    /// Serves until the test ends, and returns its host.
    fn start(quirk: Quirk) -> String {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::new(Mutex::new(Self {
            quirk,
            port,
            stored: HashMap::new(),
            requests_with_token: 0,
            refused: Vec::new(),
        }));
        let answer =
            move |method, uri, headers, body| async move { state.lock().unwrap().answer(method, uri, headers, body) };
        listener.set_nonblocking(true).unwrap();
        let serve = async || {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, axum::Router::new().fallback(answer)).await
        };
        std::thread::spawn(|| testbed::block_on(serve));
        format!("127.0.0.1:{port}")
    }

    fn token(&self) -> String {
        format!("token-{}", if self.quirk == Quirk::ShortTokens { self.requests_with_token / 3 } else { 0 })
    }

    fn answer(&mut self, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
        let given = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        let password = format!("Basic {}", BASE64_STANDARD.encode(LOGIN));
        let bearer = format!(r#"Bearer realm="http://127.0.0.1:{}/token",service="odd""#, self.port);
        let challenge = |text: &str| reply(401, &[("www-authenticate", text)], "");
        match (uri.path(), self.quirk) {
            ("/token", _) if String::from_utf8_lossy(&body).contains("refresh_token=refresh") => {
                reply(200, &[], json!({"access_token": self.token()}).to_string())
            }
            ("/token", _) if given == password => reply(200, &[], json!({"token": self.token()}).to_string()),
            ("/token", _) => reply(401, &[], ""),
            (path, _) if path.starts_with("/storage") && !given.is_empty() => reply(400, &[], ""),
            (path, _) if path.starts_with("/storage") => self.store(method, uri, body),
            (_, Quirk::Basic) if given == password => self.store(method, uri, body),
            (_, Quirk::Basic) => challenge(r#"Basic realm="odd""#),
            _ if given == format!("Bearer {}", self.token()) => {
                self.requests_with_token += 1;
                self.store(method, uri, body)
            }
            (_, Quirk::TwoChallenges) => challenge(&format!("Negotiate, {bearer}")),
            _ => challenge(&bearer),
        }
    }

    fn store(&mut self, method: Method, uri: Uri, body: Bytes) -> Response {
        let (folder, name) = uri.path().rsplit_once('/').unwrap();
        let storage = format!("http://localhost:{}/storage", self.port);
        match (method, self.quirk) {
            (Method::POST, Quirk::NoLocation) => reply(202, &[], ""),
            (Method::POST, Quirk::RelativeLocation) => reply(202, &[("location", "1")], ""),
            (Method::POST, Quirk::Storage) => reply(202, &[("location", &format!("{storage}/1"))], ""),
            (Method::POST, _) => reply(202, &[("location", &format!("{folder}/1?state=a%3Db"))], ""),
            (Method::PUT, Quirk::Busy(status, pause)) if !self.refused.iter().any(|known| known == folder) => {
                self.refused.push(folder.to_owned());
                reply(status, &[("retry-after", pause)], "<html>")
            }
            (Method::PUT, _) => {
                self.stored.extend([(digest(&body), body.clone()), (name.to_owned(), body)]);
                reply(201, &[], "")
            }
            (Method::GET, Quirk::Storage) if folder.ends_with("blobs") => {
                reply(307, &[("location", &format!("{storage}/{name}"))], "")
            }
            (Method::GET, Quirk::WrongBytes) if folder.ends_with("blobs") => reply(200, &[], "{}"),
            _ => {
                self.stored.get(name).map_or_else(|| reply(404, &[], ""), |contents| reply(200, &[], contents.clone()))
            }
        }
    }
}

fn log_in(project: &Project, host: &str) {
    project.write(
        "home/.docker/config.json",
        json!({"auths": {host: {"auth": BASE64_STANDARD.encode(LOGIN)}}}).to_string(),
    );
}

fn push(project: &Project, source: &str, host: &str) -> Outcome {
    project.run(&format!("push {source} {host}/team/widget:v1 --plain-http"))
}

fn validate(project: &Project, host: &str) -> Outcome {
    project.run(&format!("validate docker://{host}/team/widget:v1 --plain-http"))
}

#[test]
fn a_push_and_a_pull_survive_each_quirk() {
    let project = Project::with_bundle();
    let busy = [Quirk::Busy(503, "0"), Quirk::Busy(429, "Sun, 06 Nov 1994 08:49:37 GMT")];
    for quirk in [Quirk::Basic, Quirk::TwoChallenges, Quirk::ShortTokens, Quirk::RelativeLocation, Quirk::Storage]
        .into_iter()
        .chain(busy)
    {
        let host = Registry::start(quirk);
        log_in(&project, &host);
        let retries = push(&project, "bundle", &host).succeeds().stderr.matches("trying again in 0.0 s").count();
        assert_eq!(retries, if busy.contains(&quirk) { 2 } else { 0 }, "{quirk:?}");
        validate(&project, &host).succeeds().says("0 errors, 0 warnings");
    }
}

#[test]
fn a_reply_that_cannot_be_used_is_an_error_and_no_panic() {
    let project = Project::with_bundle();
    for (quirk, complaint) in [
        (Quirk::NoLocation, "started an upload but returned no Location"),
        (Quirk::Busy(429, "3600"), "429 Too Many Requests; it asks to retry after 3600 s"),
        (Quirk::Busy(400, "0"), "answers 400 Bad Request"),
    ] {
        let host = Registry::start(quirk);
        log_in(&project, &host);
        push(&project, "bundle", &host).fails().says(complaint);
    }
    let host = Registry::start(Quirk::WrongBytes);
    log_in(&project, &host);
    push(&project, "bundle", &host).succeeds();
    validate(&project, &host).fails().says("has another digest");
}

#[test]
fn logins_are_read_as_docker_reads_them() {
    let (project, host) = (Project::with_bundle(), Registry::start(Quirk::None));
    fs::create_dir(project.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", project.path("bin/docker-credential-test")).unwrap();
    project.write("get", r#"read -r host; echo '{"Username": "team", "Secret": "sesame"}'"#);
    let [right, stale] = [LOGIN, "team:old"].map(|login| json!({"auth": BASE64_STANDARD.encode(login)}));
    for config in [
        json!({"auths": {&host: {"auth": ""}}, "credsStore": "test"}),
        json!({"auths": {&host: stale}, "credsStore": "test"}),
        json!({"auths": {format!("http://{host}/v2/"): right}, "credsStore": ""}),
        json!({"auths": {&host: {"identitytoken": "refresh"}}}),
        json!({"auths": {&host: {"registrytoken": "token-0"}}}),
    ] {
        project.write("home/.docker/config.json", config.to_string());
        assert_eq!(push(&project, "bundle", &host).code, Some(0), "{config}");
    }
    let mut inline = project.tool(&format!("push bundle {host}/team/widget:v1 --plain-http"));
    inline.env("DOCKER_AUTH_CONFIG", json!({"auths": {&host: stale}}).to_string());
    Outcome::of(&mut inline).fails().says("refused the login from DOCKER_AUTH_CONFIG");
}

#[test]
fn an_image_that_another_tool_built_needs_the_labels_and_no_platform() {
    let (project, host) = (Project::with_bundle(), Registry::start(Quirk::None));
    log_in(&project, &host);
    let files = project.files("bundle");
    let files: Vec<(&str, &str)> =
        files.iter().map(|(path, text)| (path.to_str().unwrap(), str::from_utf8(text).unwrap())).collect();
    let all = project.yaml(ANNOTATIONS)["annotations"].take();
    let one = json!({"operators.operatorframework.io.bundle.package.v1": "widget"});
    for (labels, verdict) in
        [(all, "0 errors, 0 warnings"), (one, "warning[image-label-differs]"), (json!(null), "error[image-labels]")]
    {
        write_image(&project, "image", &files, labels, &[""]);
        push(&project, "image", &host).succeeds();
        validate(&project, &host).says(verdict);
    }
}
