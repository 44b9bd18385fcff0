//! A change of `hostPolicy` to or from `gateway`. A pod keeps the name server that it started with.

use k8s_openapi::api::core::v1::Pod;

use crate::controllers::cdtarget::deployment_pods::may_be_running;
use crate::controllers::cdtarget::pod::uses_gateway;
use crate::controllers::cdtarget::policies::LivePolicy;
use crate::controllers::cdtarget::target::{ValidTarget, selector_text};
use crate::fence::{AllowList, PolicyState};
use crate::runtime::{Client, Kind};

/// Pods are listed only while the `pool` policy still allows the former name server. If the list fails, this assumes
/// that some still use it.
pub async fn has_agents_on_former_dns(
    client: &Client,
    target: &ValidTarget,
    policy: &PolicyState,
    pool: Option<&LivePolicy>,
) -> bool {
    let (Some(pool), Some(_)) = (pool, policy.valid()) else { return false };
    let wants_gateway = policy.asks_for_gateway();
    let opens_former = match wants_gateway {
        true => AllowList { shared: pool.rules.to_vec(), ..AllowList::default() }.opens_cluster_dns(),
        false => pool.opens_gateway(),
    };
    if !opens_former {
        return false;
    }
    let (now, selector) = (client.now(), selector_text(&target.own_label()));
    let on_former = |pod| (uses_gateway(&pod) != wants_gateway && may_be_running(&pod, now)).then_some(());
    let listed = client.list_as(&Kind::of::<Pod>(), &target.key().namespace, &selector, on_former).await;
    listed.map_or(true, |pods| !pods.is_empty())
}
