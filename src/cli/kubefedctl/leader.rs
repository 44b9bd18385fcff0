//! Checks that the control plane is running. If it is not, every status in the host is stale.

use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::host::HostCluster;
use crate::api::kubefed::LEASE;
use crate::api::parse_field;
use crate::runtime::Kind;

/// The time that a standby needs to take over from a leader that has just stopped.
const TAKEOVER: Duration = Duration::from_secs(6);

/// Fails if the control plane's Lease has no leader. Succeeds if the Lease is missing or we may not read it.
pub async fn ensure_running(host: &HostCluster) -> Result<()> {
    let (client, key) = (&host.cluster.client, host.key(LEASE));
    let deadline = tokio::time::Instant::now() + TAKEOVER;
    loop {
        let Ok(Some(lease)) = client.get(&Kind::of::<Lease>(), &key).await else { return Ok(()) };
        let Some(vacant) = parse_field(&lease, "spec").ok().and_then(|spec| vacancy(&spec, client.now())) else {
            return Ok(());
        };
        if vacant > TAKEOVER || tokio::time::Instant::now() >= deadline {
            bail!(
                "the control plane is not running, so nothing is propagated and every status is stale: nobody holds \
                 the Lease {key}; see `kubectl -n {} get pods`",
                host.namespace
            );
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// How long the Lease has had no leader, if it has none.
fn vacancy(lease: &LeaseSpec, now: Timestamp) -> Option<Duration> {
    let is_held = lease.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
    let term = SignedDuration::from_secs(lease.lease_duration_seconds.filter(|_| is_held).unwrap_or(0).into());
    let overdue = Duration::try_from(now.duration_since(lease.renew_time.as_ref()?.0).saturating_sub(term)).ok();
    if is_held { overdue } else { overdue.or(Some(Duration::ZERO)) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lease_is_vacant_once_it_has_run_out_or_been_given_up() {
        let vacant = |holder: &str, second| {
            let lease = json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": "1970-01-01T00:00:10.000000Z"});
            vacancy(&serde_json::from_value(lease).unwrap(), Timestamp::from_second(second).unwrap())
                .map(|it| it.as_secs())
        };
        assert_eq!(
            [vacant("a", 24), vacant("a", 30), vacant("", 12), vacant("", 9)],
            [None, Some(5), Some(2), Some(0)]
        );
    }
}
