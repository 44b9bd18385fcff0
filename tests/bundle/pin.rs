//! `generate --pin`.

use serde_json::json;

use super::{
    image::{Registry, write_image},
    *,
};

#[tokio::test]
async fn every_image_becomes_a_digest_and_the_lock_file_keeps_it() {
    let project = Project::new();
    let Some(registry) = Registry::start(&project, "", "").await else { return };
    let host = registry.host.clone();
    let publish = |name: &str, contents: &str| {
        write_image(
            &project,
            "image",
            &[("file", contents)],
            json!({}),
            &["linux/amd64", "linux/arm64", "unknown/unknown"],
        );
        project.run(&format!("push image {host}/{name} --plain-http")).succeeds().stdout.trim().to_owned()
    };
    let [widget, paint, stove] = ["widget:1", "paint:2", "stove:3"].map(|name| publish(name, name));
    project.replace(
        OPERATOR,
        "image: example.com/widget:1",
        &format!("image: {host}/widget:1\n          args: [--stove={host}/stove:3]"),
    );
    project.replace(OPERATOR, "example.com/paint:2", &format!("{host}/paint:2"));
    project.write(
        "config/settings.yaml",
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: 'image: {host}/paint:2'}}}}"),
    );
    project.append(PACKAGE, "annotations: {features.operators.openshift.io/disconnected: true}\n");
    project.generate("").succeeds().says("disconnected-tag").says("disconnected-image");
    project.generate("--pin --check").fails().says("stove:3 has no digest here");

    assert_eq!(project.generate("--pin --plain-http").succeeds().stderr, "");
    let csv = project.yaml(CSV);
    let related = [("manager", &widget), ("paint-shop", &paint), ("stove", &stove)];
    assert_eq!(csv["spec"]["relatedImages"], json!(related.map(|(name, image)| json!({"name": name, "image": image}))));
    let labels =
        ["arch.amd64", "arch.arm64", "os.linux"].map(|name| (format!("operatorframework.io/{name}"), "supported"));
    assert_eq!(csv["metadata"]["labels"], Value::from_iter(labels));
    assert_eq!(project.yaml("bundle/manifests/a.configmap.yaml")["data"]["a"], format!("image: {paint}"));
    assert!(project.read(CSV).contains(&format!("--stove={stove}")));

    let moved = publish("widget:1", "rebuilt");
    project.generate("--pin --plain-http").succeeds();
    assert_eq!(project.yaml(CSV), csv, "a tag that moves changes nothing");
    project.generate("--repin --plain-http").succeeds();
    assert_eq!(project.yaml(CSV)["metadata"]["annotations"]["containerImage"], moved);

    drop(registry);
    project.write("images.lock.yaml", project.read("images.lock.yaml").replace('\n', "\r\n"));
    project.generate("--pin --check").succeeds();
    project.append(PACKAGE, "labels: {operatorframework.io/arch.s390x: supported}\n");
    project.generate("--pin").succeeds().says("arch.s390x: not every container's image is built for this");
    let before = project.files("");
    project.generate("--repin --plain-http").fails().says(&format!("cannot look up {host}/paint:2"));
    assert_eq!(project.files(""), before);
}
