//! `build` and `push`, against a real registry where there is one.

use std::{net::TcpStream, os::unix::fs::PermissionsExt};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use sha2::{Digest, Sha256};
use testbed::{Process, eventually, free_port, peer};

use super::*;

pub struct Registry {
    pub host: String,
    _process: Process,
}

impl Registry {
    /// `http` and `rest` are further settings for the registry's configuration.
    pub async fn start(project: &Project, http: &str, rest: &str) -> Option<Self> {
        let (program, host) = (peer("docker-registry")?, format!("127.0.0.1:{}", free_port()));
        let config = format!("version: 0.1\nstorage: {{inmemory: {{}}}}\nhttp: {{addr: '{host}', {http}}}\n{rest}");
        project.write("registry.yaml", config);
        let process =
            Process::spawn(&mut project.command(program, "serve registry.yaml"), &project.path("registry.log"));
        eventually("the registry listens", async || TcpStream::connect(&host).map(drop).map_err(|_| process.log()))
            .await;
        Some(Self { host, _process: process })
    }
}

pub fn blob(project: &Project, layout: &str, descriptor: &Value) -> Vec<u8> {
    fs::read(project.path(&format!("{layout}/blobs/{}", descriptor["digest"].as_str().unwrap().replace(':', "/"))))
        .unwrap()
}

pub fn json_blob(project: &Project, layout: &str, descriptor: &Value) -> Value {
    serde_json::from_slice(&blob(project, layout, descriptor)).unwrap()
}

pub fn root(project: &Project, layout: &str) -> Value {
    json_blob(project, layout, &project.yaml(&format!("{layout}/index.json"))["manifests"][0])
}

pub fn digest(contents: &[u8]) -> String {
    Sha256::digest(contents).iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

/// Writes an image of one layer, as other tools build them. An empty platform is an entry of the index without one.
pub fn write_image(project: &Project, layout: &str, files: &[(&str, &str)], labels: Value, platforms: &[&str]) {
    let add = |kind: &str, contents: Vec<u8>| {
        let digest = digest(&contents);
        project.write(&format!("{layout}/blobs/{}", digest.replace(':', "/")), &contents);
        json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": digest, "size": contents.len()})
    };
    let document = |kind: &str, mut fields: Value| {
        (fields["schemaVersion"], fields["mediaType"]) = (json!(2), json!(format!("application/vnd.oci.image.{kind}")));
        add(kind, fields.to_string().into_bytes())
    };
    let mut archive = tar::Builder::new(Vec::new());
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    let layer = add("layer.v1.tar", archive.into_inner().unwrap());
    let config = json!({"config": {"Labels": labels}, "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}});
    let manifest = document(
        "manifest.v1+json",
        json!({"config": add("config.v1+json", config.to_string().into()), "layers": [layer]}),
    );
    let entry = |platform: &&str| {
        let mut entry = manifest.clone();
        if let Some((os, architecture)) = platform.split_once('/') {
            entry["platform"] = json!({"os": os, "architecture": architecture});
        }
        entry
    };
    let root = document("index.v1+json", json!({"manifests": platforms.iter().map(entry).collect::<Value>()}));
    project.write(&format!("{layout}/index.json"), json!({"schemaVersion": 2, "manifests": [root]}).to_string());
    project.write(&format!("{layout}/oci-layout"), r#"{"imageLayoutVersion": "1.0.0"}"#);
}

#[test]
fn two_builds_give_one_digest() {
    let (one, other) = (Project::with_bundle(), Project::with_bundle());
    fs::set_permissions(other.path(CSV), fs::Permissions::from_mode(0o600)).unwrap();
    fs::File::open(other.path(CRD)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    other.write("bundle/README.md", "not part of the image");
    let build = |project: &Project| project.run("build bundle --out image").succeeds().stdout;
    assert_eq!(build(&one), build(&other));
    assert_eq!(one.files("image"), other.files("image"));

    other.release("1.0.1", "bundle", "").succeeds();
    assert_ne!(build(&one), build(&other));
    assert_eq!(other.files("image").len(), 5, "the old blobs are gone");
}

#[test]
fn the_image_and_the_dockerfile_have_the_same_files_and_labels() {
    let project = Project::new();
    project.append(PACKAGE, "bundleAnnotations: {example.com/note: 'a \"b\"', com.redhat.openshift.versions: 4.10}\n");
    project.generate("--dockerfile bundle.Dockerfile").succeeds();
    project.run("build bundle --out image").succeeds();
    let manifest = root(&project, "image");
    let labels = json_blob(&project, "image", &manifest["config"])["config"]["Labels"].take();
    assert_eq!(labels, project.yaml(ANNOTATIONS)["annotations"]);
    assert_eq!(labels["com.redhat.openshift.versions"], "4.10");
    let layer = blob(&project, "image", &manifest["layers"][0]);
    tar::Archive::new(flate2::read::GzDecoder::new(&layer[..])).unpack(project.path("unpacked")).unwrap();
    assert_eq!(project.files("unpacked"), project.files("bundle"));

    let dockerfile = project.read("bundle.Dockerfile");
    let instructions = |name: &'static str| dockerfile.lines().filter_map(move |line| line.strip_prefix(name));
    let words = instructions("LABEL ").map(|label| shell_words::split(label).unwrap().remove(0));
    assert_eq!(
        words
            .map(|word| word.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).unwrap())
            .collect::<Value>(),
        labels
    );
    let mut copied = BTreeMap::new();
    for [from, to] in instructions("COPY ").map(|paths| serde_json::from_str::<[String; 2]>(paths).unwrap()) {
        copied.extend(
            project.files(&from).into_iter().map(|(path, contents)| (Path::new(&to[1..]).join(path), contents)),
        );
    }
    assert_eq!(copied, project.files("unpacked"));
}

#[test]
fn a_bundle_with_errors_or_a_foreign_folder_is_refused() {
    let project = Project::with_bundle();
    project.run("build bundle --out config").fails().says("holds other files");
    project.set(CSV, "/spec/provider", "null");
    project.run("build bundle --out image").fails().says("error[provider]");
}

#[tokio::test]
async fn a_pushed_bundle_comes_back_the_same() {
    let project = Project::with_bundle();
    let Some(registry) = Registry::start(&project, "", "").await else { return };
    let name = format!("{}/widget-bundle", registry.host);
    let digest = project.run("build bundle --out image").succeeds().stdout;
    project.run(&format!("push bundle {name}:v1")).fails().says("add --plain-http");
    for source in ["bundle", "image"] {
        let mut push = project.tool(&format!("push {source} {name}:v1 --plain-http"));
        // The registry would refuse what is sent to it as to a proxy.
        let pushed = Outcome::of(push.env("HTTP_PROXY", format!("https://{}", registry.host))).succeeds();
        assert_eq!(pushed.stdout, format!("{name}@{digest}"));
    }
    project.run(&format!("validate docker://{name}:v1 --plain-http")).succeeds().says("0 errors, 0 warnings");
    project.run(&format!("validate docker://{name}:absent --plain-http")).fails().says("cannot pull");
    if let Some(crane) = peer("crane") {
        Outcome::of(&mut project.command(crane, &format!("validate --insecure --remote {name}:v1"))).succeeds();
    }
}

#[tokio::test]
async fn logins_come_from_docker_podman_and_their_helpers() {
    let project = Project::with_bundle();
    // The bcrypt hash of "open:sesame".
    project.write("users", "team:$2y$05$paddocktestsaltpaddocePxRWJSOSL3FT7li36PyLn7mtaeoyyhK\n");
    let Some(registry) = Registry::start(&project, "", "auth: {htpasswd: {realm: test, path: users}}").await else {
        return;
    };
    let host = registry.host.as_str();
    let push = || project.run(&format!("push bundle {host}/team/widget:v1 --plain-http"));
    let login = |key: &str, password: &str| {
        json!({"auths": {key: {"auth": BASE64_STANDARD.encode(format!("team:{password}"))}}}).to_string()
    };
    let (docker, podman) = ("home/.docker/config.json", "home/.config/containers/auth.json");

    push().fails().says(&format!("docker login {host}"));
    project.write(docker, login(host, "wrong-password"));
    assert!(!push().fails().says("refused the login from").stderr.contains("wrong-password"));
    project.write(docker, login(host, "open:sesame"));
    push().succeeds();

    project.write(docker, json!({"credHelpers": {host: "test"}}).to_string());
    push().fails().says("is it on PATH?");
    // Linked, not written: a file that another thread's child still holds open for writing cannot be run.
    fs::create_dir(project.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", project.path("bin/docker-credential-test")).unwrap();
    project.write("get", r#"read -r host; echo '{"Username": "team", "Secret": "open:sesame"}'"#);
    push().succeeds();

    project.write(docker, "{}");
    project.write(podman, login(&format!("{host}/team"), "open:sesame"));
    push().succeeds();
}

#[tokio::test]
async fn a_private_ca_can_be_trusted() {
    let project = Project::with_bundle();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    project.write("tls.crt", own.cert.pem());
    project.write("tls.key", own.signing_key.serialize_pem());
    let Some(registry) = Registry::start(&project, "tls: {certificate: tls.crt, key: tls.key}", "").await else {
        return;
    };
    let push = format!("push bundle {}/widget:v1", registry.host);
    project.run(&push).fails().says("--ca-file");
    project.run(&format!("{push} --ca-file tls.crt")).succeeds();
}

#[test]
fn others_images_and_files_behind_a_link_are_never_removed() {
    let project = Project::with_bundle();
    project.run("build bundle --out image").succeeds();
    let two = [root(&project, "image"), root(&project, "image")];
    project.write("image/index.json", serde_json::json!({"schemaVersion": 2, "manifests": two}).to_string());
    project.run("build bundle --out image").fails().says("holds 2 images");

    project.run("build bundle --out linked").succeeds();
    std::fs::rename(project.path("linked/blobs"), project.path("store")).unwrap();
    std::os::unix::fs::symlink("../store", project.path("linked/blobs")).unwrap();
    project.write("store/sha256/theirs", "kept");
    project.run("build bundle --out linked").succeeds();
    assert_eq!(project.read("store/sha256/theirs"), "kept");
}
