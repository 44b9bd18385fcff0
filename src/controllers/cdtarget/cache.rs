//! `spec.builtin.cache`: where a claim may be mounted, and the claim itself. The scaler assigns the claims to pods.

use std::path::{Component, Path};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec, VolumeResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use super::target::{AGENT_HOME, CONTROLLER_NAME, CacheVolume, ValidTarget, given};
use crate::api::cdtarget::{CDTarget, CDTargetSpec};
use crate::api::names::{AGENT_CONTAINER, is_quantity, is_subdomain};
use crate::api::{InvalidField, items, pod_template};
use crate::runtime::{Kind, MANAGED_LABEL, digest};
use crate::scaler::{CACHE_VOLUME, CacheSpec};

pub fn parse(spec: &CDTargetSpec) -> Result<Option<CacheVolume>, InvalidField> {
    let Some(settings) = spec.builtin.as_ref().and_then(|builtin| builtin.cache.as_ref()) else { return Ok(None) };
    let invalid = |field: &str, reason: &str| Err(InvalidField::new(format!("spec.builtin.cache{field}"), reason));
    if !spec.is_builtin() {
        return invalid("", "only the Builtin scaler supports caches; set scaler: Builtin, or remove it");
    }
    let (path, size) = (Path::new(settings.mount_path.trim()), settings.size.trim());
    if let Err(reason) = check_path(path, spec) {
        return invalid(".mountPath", reason);
    }
    // Without a unit it is bytes, and `m` is thousandths of a byte.
    if !is_quantity(size) || !size.ends_with(['i', 'k', 'M', 'G', 'T']) || size.starts_with('-') {
        return invalid(".size", "write it with a unit, like 500Mi or 10Gi");
    }
    let storage_class = given(&settings.storage_class_name).map(String::from);
    if storage_class.as_deref().is_some_and(|class| !is_subdomain(class)) {
        return invalid(".storageClassName", "give a name that kubectl get storageclasses shows");
    }
    let mut volumes = spec.pod_template.iter().flat_map(|own| items(&own["spec"]["volumes"]));
    if volumes.any(|volume| volume["name"] == CACHE_VOLUME) {
        return pod_template::invalid(
            ".spec.volumes",
            format!("{CACHE_VOLUME} is reserved for paddock; choose another name"),
        );
    }
    let mount_path = path.components().collect::<std::path::PathBuf>().display().to_string();
    Ok(Some(CacheVolume { mount_path, size: size.to_owned(), storage_class }))
}

fn check_path(path: &Path, spec: &CDTargetSpec) -> Result<(), &'static str> {
    if !path.is_absolute() || path.components().any(|step| step == Component::ParentDir) {
        return Err("write an absolute path, such as /azp/.cache");
    }
    let agent = Path::new(AGENT_HOME).join("agent");
    let work = agent.join(spec.config.as_ref().and_then(|config| given(&config.work_dir)).unwrap_or("_work"));
    if agent.starts_with(path) || (path.starts_with(&agent) && !path.starts_with(work)) {
        return Err("it would hide the agent's own files; use another folder, such as /azp/.cache or the work folder");
    }
    let containers = spec.pod_template.iter().flat_map(|own| items(&own["spec"]["containers"]));
    let mut mounts = containers.filter(|it| it["name"] == AGENT_CONTAINER).flat_map(|it| items(&it["volumeMounts"]));
    match mounts.any(|mount| mount["mountPath"].as_str().map(Path::new) == Some(path)) {
        true => Err("spec.podTemplate mounts a volume there too; keep one of the two"),
        false => Ok(()),
    }
}

pub fn claims(target: &ValidTarget, volume: &CacheVolume) -> CacheSpec {
    let mut labels = target.pod_labels();
    labels.insert(MANAGED_LABEL.into(), CONTROLLER_NAME.into());
    let owner = target.meta.controller_reference(&Kind::of::<CDTarget>());
    let requests = [("storage".to_owned(), Quantity(volume.size.clone()))].into();
    let claim = PersistentVolumeClaim {
        metadata: ObjectMeta { labels: Some(labels), owner_references: Some(vec![owner]), ..ObjectMeta::default() },
        spec: Some(PersistentVolumeClaimSpec {
            // ReadWriteOncePod would be stricter, but only CSI drivers support it.
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            resources: Some(VolumeResourceRequirements { requests: Some(requests), limits: None }),
            storage_class_name: volume.storage_class.clone(),
            ..PersistentVolumeClaimSpec::default()
        }),
        status: None,
    };
    let revision = digest(json!([volume.size, volume.storage_class]).to_string());
    CacheSpec { claim: json!(claim).to_string().into(), revision }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::controllers::cdtarget::testing::target;

    fn parsed(changes: Value) -> Result<String, String> {
        let mut fields = json!({"scaler": "Builtin", "builtin": {"cache": {"mountPath": "/cache", "size": "10Gi"}}});
        json_patch::merge(&mut fields, &changes);
        target(fields).agents.map(|spec| spec.cache.unwrap().mount_path).map_err(|invalid| invalid.field)
    }

    #[test]
    fn a_cache_goes_anywhere_but_over_the_agents_own_files() {
        let at = |path: &str| parsed(json!({"builtin": {"cache": {"mountPath": path}}}));
        assert_eq!(at(" /azp//.m2/ ").as_deref(), Ok("/azp/.m2"));
        assert!(["/azp/agent/_work", "/azp/agent/_work/_tool", "/azp/agents"].into_iter().all(|path| at(path).is_ok()));
        for path in ["", "~/.cache", "cache", "/", "/azp/", "/azp/agent", "/azp/agent/bin", "/cache/../azp"] {
            assert_eq!(at(path), Err("spec.builtin.cache.mountPath".into()), "{path}");
        }
    }

    #[test]
    fn what_no_claim_could_be_made_or_mounted_with_is_refused_by_its_field() {
        let mounted =
            json!({"containers": [{"name": "agent", "volumeMounts": [{"name": "a", "mountPath": "/cache/"}]}]});
        for (changes, field) in [
            (json!({"scaler": "Keda"}), "spec.builtin.cache"),
            (json!({"builtin": {"cache": {"size": "10"}}}), "spec.builtin.cache.size"),
            (json!({"builtin": {"cache": {"size": "10GB"}}}), "spec.builtin.cache.size"),
            (json!({"builtin": {"cache": {"size": "500m"}}}), "spec.builtin.cache.size"),
            (json!({"builtin": {"cache": {"storageClassName": "Fast SSD"}}}), "spec.builtin.cache.storageClassName"),
            (json!({"podTemplate": {"spec": mounted}}), "spec.builtin.cache.mountPath"),
            (json!({"podTemplate": {"spec": {"volumes": [{"name": CACHE_VOLUME}]}}}), "spec.podTemplate.spec.volumes"),
        ] {
            assert_eq!(parsed(changes), Err(field.into()));
        }
    }
}
