//! Compares a published CSV with the one that `init` and `generate` make of it. Each step that makes the two alike is a
//! difference that docs/operator-authors/from-operator-sdk.md lists.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const DROPPED_ANNOTATIONS: [&str; 4] = [
    "containerImage",
    "createdAt",
    "operators.operatorframework.io/builder",
    "operators.operatorframework.io/project_layout",
];
/// The fields that OLM knows. It drops any other, and so does `init`.
const SPEC_FIELDS: &str = "annotations apiservicedefinitions cleanup customresourcedefinitions description displayName icon \
    install installModes keywords labels links maintainers maturity minKubeVersion nativeAPIs provider relatedImages \
    release replaces selector skips version webhookdefinitions";
const OWNED_FIELDS: &str =
    "actionDescriptors description displayName kind name resources specDescriptors statusDescriptors version";
const CERTIFICATE_PATHS: [&str; 2] = ["/tmp/k8s-webhook-server/serving-certs", "/apiserver.local.config/certificates"];

/// The JSON pointers at which the two differ in a way that the docs do not list.
pub fn csv_differences(published: &Value, generated: &Value) -> Vec<String> {
    let (published, mut generated) = (essence(published), essence(generated));
    forget_derived(&published, &mut generated);
    let mut found = Vec::new();
    compare("", &without_empty(published), &without_empty(generated), &mut found);
    found
}

fn compare(path: &str, one: &Value, other: &Value, found: &mut Vec<String>) {
    match (one, other) {
        _ if one == other => {}
        (Value::Object(ours), Value::Object(theirs)) => {
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                compare(&format!("{path}/{key}"), &one[key], &other[key], found);
            }
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            (0..ours.len()).for_each(|index| compare(&format!("{path}/{index}"), &one[index], &other[index], found));
        }
        _ => found.push(path.to_owned()),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn items_mut<'a>(parent: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list whose order does not count, as a mapping.
fn by_key(list: &Value, key: impl Fn(&Value) -> String) -> Value {
    Value::Object(items(list).map(|item| (key(item), item.clone())).collect())
}

fn essence(csv: &Value) -> Value {
    let (mut annotations, mut spec) = (csv["metadata"]["annotations"].clone(), csv["spec"].clone());
    DROPPED_ANNOTATIONS.into_iter().for_each(|key| annotations[key] = Value::Null);
    annotations["alm-examples"] = examples(text(&annotations["alm-examples"]));
    annotations["categories"] = text(&annotations["categories"]).split(',').map(str::trim).collect();
    keep_only(&mut spec, SPEC_FIELDS);
    items_mut(&mut spec, "/customresourcedefinitions/owned").for_each(|entry| keep_only(entry, OWNED_FIELDS));
    spec["keywords"] = items(&spec["keywords"]).map(|word| text(word).trim()).collect();
    spec["icon"] = items(&spec["icon"])
        .map(|icon| json!([icon["mediatype"], text(&icon["base64data"]).replace(char::is_whitespace, "")]))
        .collect();
    spec["installModes"] = Value::from_iter(
        items(&spec["installModes"]).filter(|mode| mode["supported"] == true).map(|mode| (text(&mode["type"]), true)),
    );
    spec["relatedImages"] =
        Value::from_iter(items(&spec["relatedImages"]).map(|related| (text(&related["image"]), true)));
    let owned = &mut spec["customresourcedefinitions"]["owned"];
    *owned = by_key(owned, |entry| format!("{} {}", text(&entry["name"]), text(&entry["version"])));
    spec["webhookdefinitions"] = webhooks(&spec["webhookdefinitions"]);
    let install = &mut spec["install"]["spec"];
    for list in ["permissions", "clusterPermissions"] {
        let mut by_account = BTreeMap::<&str, Vec<&Value>>::new();
        for grant in items(&install[list]) {
            by_account.entry(text(&grant["serviceAccountName"])).or_default().extend(items(&grant["rules"]));
        }
        install[list] = json!(by_account);
    }
    items_mut(install, "/deployments").filter_map(|it| it.pointer_mut("/spec/template/spec")).for_each(fit_pod);
    json!({"name": csv["metadata"]["name"], "labels": csv["metadata"]["labels"], "annotations": annotations, "spec": spec})
}

fn keep_only(mapping: &mut Value, names: &str) {
    if let Some(fields) = mapping.as_object_mut() {
        fields.retain(|key, _| names.split_whitespace().any(|name| name == key));
    }
}

fn examples(annotation: &str) -> Value {
    let mut examples: Value = serde_json::from_str(annotation).unwrap_or_default();
    for metadata in items_mut(&mut examples, "").filter_map(|example| example.get_mut("metadata")) {
        keep_only(metadata, "name generateName labels annotations finalizers");
    }
    let mut unique: Vec<&Value> = Vec::new();
    items(&examples).for_each(|example| unique.extend(Some(example).filter(|example| !unique.contains(example))));
    json!(unique)
}

/// Admission webhooks by name, and conversion webhooks by the CRDs that they convert.
fn webhooks(definitions: &Value) -> Value {
    let mut all = serde_json::Map::new();
    for mut webhook in items(definitions).cloned() {
        webhook["containerPort"] = webhook["containerPort"].as_u64().unwrap_or(443).into();
        if webhook["targetPort"].is_null() {
            webhook["targetPort"] = webhook["containerPort"].clone();
        }
        let (converted, name) = (webhook["conversionCRDs"].take(), webhook["generateName"].take());
        all.extend(items(&converted).map(|crd| (format!("converts {}", text(crd)), webhook.clone())));
        if webhook["type"] != "ConversionWebhook" {
            all.insert(text(&name).to_owned(), webhook);
        }
    }
    all.into()
}

/// Leaves out what OLM provides: the namespaces to watch, and the webhook's certificate.
fn fit_pod(pod: &mut Value) {
    let mut certificates = Vec::new();
    for list in ["/containers", "/initContainers"] {
        for container in items_mut(pod, list) {
            items_mut(container, "/env")
                .filter(|it| it["name"] == "WATCH_NAMESPACE")
                .for_each(|it| *it = "watched".into());
            let mounts = items(&container["volumeMounts"]);
            let at_olms_path =
                mounts.filter(|it| CERTIFICATE_PATHS.contains(&text(&it["mountPath"]).trim_end_matches('/')));
            certificates.extend(at_olms_path.map(|mount| mount["name"].clone()));
        }
    }
    let without = |list: &Value| items(list).filter(|it| !certificates.contains(&it["name"])).cloned().collect();
    pod["volumes"] = without(&pod["volumes"]);
    for list in ["/containers", "/initContainers"] {
        items_mut(pod, list).for_each(|container| container["volumeMounts"] = without(&container["volumeMounts"]));
    }
}

/// Removes from `generated` the fields that `generate` derived because the published CSV lacks them.
fn forget_derived(published: &Value, generated: &mut Value) {
    let (published, generated) = (&published["spec"], &mut generated["spec"]);
    if text(&published["minKubeVersion"]).is_empty() {
        generated["minKubeVersion"] = Value::Null;
    }
    if let Some(images) = generated["relatedImages"].as_object_mut() {
        images.retain(|image, _| published["relatedImages"][image] == true);
    }
    if let Some(owned) = generated["customresourcedefinitions"]["owned"].as_object_mut() {
        let before = &published["customresourcedefinitions"]["owned"];
        owned.retain(|key, _| !before[key].is_null());
        for (key, entry) in owned {
            for field in ["displayName", "description"].into_iter().filter(|field| text(&before[key][field]).is_empty())
            {
                entry[field] = Value::Null;
            }
        }
    }
}

fn without_empty(value: Value) -> Value {
    let is_empty = |value: &Value| [Value::Null, json!(""), json!([]), json!({})].contains(value);
    match value {
        Value::Object(fields) => Value::from_iter(
            fields.into_iter().map(|(key, field)| (key, without_empty(field))).filter(|(_, it)| !is_empty(it)),
        ),
        Value::Array(items) => items.into_iter().map(without_empty).collect(),
        scalar => scalar,
    }
}
