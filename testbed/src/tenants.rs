//! Oversized inputs that careless tenants might write, for the tests and the benchmark.

use rcgen::{CertificateParams, KeyPair};
use serde_json::{Value, json};

/// Fields of a spec. A hundred thousand take 1.2 MB.
pub fn tolerations(count: usize) -> Value {
    json!({"podTemplate": {"spec": {"tolerations": vec![json!({"key": "a"}); count]}}})
}

/// Fields of a spec.
pub fn variables(count: usize) -> Value {
    json!({"env": Value::from_iter((0..count).map(|number| json!({"name": format!("V{number}"), "value": "1"})))})
}

/// A MyApp's command, in short words.
pub fn command(bytes: usize) -> String {
    "a ".repeat(bytes / 2)
}

/// A value for the annotation `paddock/pools`.
pub fn pools(organization: &str, count: usize) -> String {
    Value::from_iter((0..count).map(|number| format!("{organization} p{number}"))).to_string()
}

/// PEM certificates of at least this many bytes together.
pub fn certificates(bytes: usize) -> String {
    let (key, mut bundle) = (KeyPair::generate().unwrap(), String::new());
    while bundle.len() < bytes {
        let names = CertificateParams::new([format!("ca-{}.example.com", bundle.len())]).unwrap();
        bundle += &names.self_signed(&key).unwrap().pem();
    }
    bundle
}

/// Creates `target` with as long an `agentImage` as the cluster stores, to within a few bytes.
pub async fn create_at_size_limit(api: &crate::Api, mut target: Value) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (namespace, name) = (text(&target["metadata"]["namespace"]), text(&target["metadata"]["name"]));
    let (mut fits, mut too_long) = ((1536 << 10) - 4096, 1536 << 10);
    while too_long - fits > 32 {
        let length = usize::midpoint(fits, too_long);
        target["spec"]["agentImage"] = "a".repeat(length).into();
        match api.try_create(&target, "test").await {
            Ok(_) => {
                fits = length;
                api.delete("cnad.gofound.nl/v1alpha1/CDTarget", &namespace, &name).await;
            }
            Err(_) => too_long = length,
        }
    }
    target["spec"]["agentImage"] = "a".repeat(fits - 32).into();
    api.create(&target).await;
}
