//! The pod's side of `spec.builtin.cache`: an empty volume, which the scaler replaces with a claim.

use k8s_openapi::api::core::v1::{Container, PodSecurityContext, PodSpec, Volume, VolumeMount};

use super::template::PodTemplate;
use crate::api::names::AGENT_CONTAINER;
use crate::controllers::cdtarget::target::CacheVolume;
use crate::scaler::CACHE_VOLUME;

/// A new volume belongs to root. The kubelet changes its group to this one, and adds the pod's processes to the group.
const GROUP: i64 = 1001;

pub fn add(template: &mut PodTemplate, cache: &CacheVolume) {
    let volume = Volume { name: CACHE_VOLUME.into(), empty_dir: Some(Default::default()), ..Default::default() };
    let mount = VolumeMount { name: CACHE_VOLUME.into(), mount_path: cache.mount_path.clone(), ..Default::default() };
    let agent = Container { name: AGENT_CONTAINER.into(), volume_mounts: Some(vec![mount]), ..Default::default() };
    let security_context = PodSecurityContext {
        fs_group: Some(GROUP),
        // Otherwise the kubelet visits every file of the cache before each job.
        fs_group_change_policy: Some("OnRootMismatch".into()),
        ..Default::default()
    };
    template.merge_spec(PodSpec {
        volumes: Some(vec![volume]),
        containers: vec![agent],
        security_context: Some(security_context),
        ..Default::default()
    });
}
