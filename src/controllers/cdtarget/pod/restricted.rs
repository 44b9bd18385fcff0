//! What the `restricted` Pod Security level asks of the default image's container.

use k8s_openapi::api::core::v1::{Capabilities, SeccompProfile, SecurityContext};

use super::template::PodTemplate;
use crate::api::items;

/// The fields that the `finished` pod leaves unset. `None` if the team asks for more than that level allows, since
/// setting any of these fields could then break the team's pod.
pub fn security_context(finished: &PodTemplate) -> Option<SecurityContext> {
    let (own, pods) = (&finished.agent()["securityContext"], &finished.spec()["securityContext"]);
    let field = |name: &str| if own[name].is_null() { &pods[name] } else { &own[name] };
    let wants_more = *field("runAsUser") == 0
        || *field("runAsNonRoot") == false
        || own["privileged"] == true
        || own["allowPrivilegeEscalation"] == true
        || items(&own["capabilities"]["add"]).any(|added| added != "NET_BIND_SERVICE");
    let default_profile = SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None };
    let no_capabilities = Capabilities { drop: Some(vec!["ALL".into()]), add: None };
    (!wants_more).then(|| SecurityContext {
        run_as_non_root: field("runAsNonRoot").is_null().then_some(true),
        allow_privilege_escalation: own["allowPrivilegeEscalation"].is_null().then_some(false),
        capabilities: own["capabilities"]["drop"].is_null().then_some(no_capabilities),
        seccomp_profile: field("seccompProfile").is_null().then_some(default_profile),
        ..SecurityContext::default()
    })
}
