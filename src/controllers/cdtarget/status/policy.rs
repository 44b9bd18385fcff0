//! `status.policy`: the admin's limits, as far as a team that may not read them needs to know.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use crate::api::cdtarget::{GrantInForce, PolicyStatus};
use crate::controllers::cdtarget::limits::Source;
use crate::controllers::cdtarget::observe::Observed;
use crate::controllers::cdtarget::target::ValidTarget;
use crate::fence::{Findings, Grant};

pub fn status(target: &ValidTarget, observed: &Observed, findings: &Findings) -> PolicyStatus {
    let (kind, name) = observed.source.object().map(|(kind, name)| (kind.to_owned(), name.to_owned())).unzip();
    let server = target.refused_server(&observed.policy).map(|_| "the admin's serverURLs");
    let reasons: Vec<_> = findings.refused.iter().map(|refusal| refusal.reason.as_str()).chain(server).collect();
    let in_force = |grant: &Grant| {
        // A status holds whole seconds.
        let expires = Timestamp::from_second(grant.expires.as_second()).unwrap_or(grant.expires);
        GrantInForce { name: grant.name.clone(), expires: Time(expires) }
    };
    PolicyStatus {
        limits: observed.policy.valid().map(|policy| policy.limits_named_in(&reasons)).unwrap_or_default(),
        max_agents: observed.share.map(|share| share.limit),
        agent_share: observed.share.map(|share| share.most),
        defaults: match observed.source {
            // The agents still have the earlier defaults.
            Source::Undecided => target.status.defaults().to_vec(),
            _ => target.inherited.fields.iter().map(ToString::to_string).collect(),
        },
        grants: observed.policy.grants().iter().map(in_force).collect(),
        kind,
        name,
    }
}
