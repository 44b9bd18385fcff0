//! The keys of the admin's policy: how each is parsed, and what it might have meant if parsing fails.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::address::{self, known};
use super::name_rules::Lookups;
use super::policy::{Destination, Unlisted};
use super::policy_text::{
    Value, agent_count, authority_url, choice, grace_period, platform_entries, prefix_length, server_url, zone,
};
use super::presets::{self, Amendment};
use super::service_name::ServicePattern;
use super::{Enforcement, Host, Policy, Ports};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PolicyKey {
    Ports,
    AllowedCidrs,
    DeniedCidrs,
    MinPrefixLengthV4,
    MinPrefixLengthV6,
    PlatformEgress,
    AzureDevOpsCidrs,
    ServerUrls,
    EntraAuthority,
    UnlistedEgress,
    AllowedHosts,
    AllowedPresets,
    Presets,
    InternalZones,
    ClusterDomain,
    HostPolicy,
    HostGracePeriod,
    AllowedServices,
    MaxAgents,
    RequirePolicy,
}

/// Each key, as admins write it.
pub(super) const KEYS: [(&str, PolicyKey); 20] = [
    ("ports", PolicyKey::Ports),
    ("allowedCIDRs", PolicyKey::AllowedCidrs),
    ("deniedCIDRs", PolicyKey::DeniedCidrs),
    ("minPrefixLengthIPv4", PolicyKey::MinPrefixLengthV4),
    ("minPrefixLengthIPv6", PolicyKey::MinPrefixLengthV6),
    ("platformEgress", PolicyKey::PlatformEgress),
    ("azureDevOpsCIDRs", PolicyKey::AzureDevOpsCidrs),
    ("serverURLs", PolicyKey::ServerUrls),
    ("entraAuthority", PolicyKey::EntraAuthority),
    ("unlistedEgress", PolicyKey::UnlistedEgress),
    ("allowedHosts", PolicyKey::AllowedHosts),
    ("allowedPresets", PolicyKey::AllowedPresets),
    ("preset.NAME", PolicyKey::Presets),
    ("internalZones", PolicyKey::InternalZones),
    ("clusterDomain", PolicyKey::ClusterDomain),
    ("hostPolicy", PolicyKey::HostPolicy),
    ("hostGracePeriod", PolicyKey::HostGracePeriod),
    ("allowedServices", PolicyKey::AllowedServices),
    ("maxAgents", PolicyKey::MaxAgents),
    ("requirePolicy", PolicyKey::RequirePolicy),
];
/// A team is shown at most this many items of a list.
const MOST_SHOWN: usize = 20;

/// The names of the policy's keys, apart from those of presets.
pub fn policy_keys() -> impl Iterator<Item = &'static str> {
    KEYS.into_iter().filter(|(_, key)| *key != PolicyKey::Presets).map(|(name, _)| name)
}

impl Policy {
    /// The value of each key that one of `reasons` names, for a team that may not read the policy.
    pub fn limits_named_in(&self, reasons: &[&str]) -> BTreeMap<String, String> {
        let is_named = |name: &str| reasons.iter().any(|reason| reason.contains(&format!("the admin's {name}")));
        let named = KEYS.into_iter().filter(|(name, _)| is_named(name));
        named.filter_map(|(name, key)| Some((name.to_owned(), key.describe(self)?))).collect()
    }
}

impl PolicyKey {
    /// Finds a key by the name that an admin wrote, ignoring case.
    pub fn find(written: &str) -> Option<(&'static str, Self)> {
        let is_preset = written.to_ascii_lowercase().starts_with(presets::KEY_PREFIX);
        KEYS.into_iter()
            .find(|(name, key)| if is_preset { *key == Self::Presets } else { name.eq_ignore_ascii_case(written) })
    }

    /// Sets this key in `policy`, where it must still have its default. If any part of the value is invalid, the
    /// default stays.
    pub fn set(self, policy: &mut Policy, value: &mut Value) -> Option<()> {
        match self {
            Self::Ports if value.is("none") => policy.ports = Ports::default(),
            Self::Ports => policy.ports = value.list(Ports::parse)?.iter().flat_map(Ports::ranges).collect(),
            Self::AllowedCidrs if value.is("any") => {}
            Self::AllowedCidrs if value.is("none") => policy.allowed = Some(Vec::new()),
            Self::DeniedCidrs
            | Self::PlatformEgress
            | Self::AllowedHosts
            | Self::AllowedServices
            | Self::AllowedPresets
                if value.is("none") => {}
            Self::AllowedCidrs => policy.allowed = Some(IpNet::aggregate(&value.list(address::parse)?)),
            Self::DeniedCidrs => policy.denied.extend(value.list(address::parse)?),
            Self::MinPrefixLengthV4 => policy.min_prefix_v4 = value.one(|word| prefix_length(word, 32))?,
            Self::MinPrefixLengthV6 => policy.min_prefix_v6 = value.one(|word| prefix_length(word, 128))?,
            Self::PlatformEgress => policy.platform = value.list(platform_entries)?.concat(),
            Self::AzureDevOpsCidrs if value.is("none") => policy.azure_devops.clear(),
            Self::AzureDevOpsCidrs => policy.azure_devops = value.list(address::parse)?,
            Self::ServerUrls if value.is("none") => policy.server_urls.clear(),
            Self::ServerUrls => policy.server_urls = value.list(server_url)?,
            Self::EntraAuthority => policy.entra_authority = value.one(authority_url)?,
            Self::UnlistedEgress => {
                let choices =
                    [("deny", Unlisted::Deny), ("public-https", Unlisted::PublicHttps), ("allow", Unlisted::Allow)];
                policy.unlisted = value.one(|word| choice(word, &choices))?;
            }
            Self::AllowedHosts => policy.allowed_hosts = Some(value.list(Host::parse)?),
            Self::AllowedPresets if value.is("any") => policy.allowed_presets = None,
            Self::AllowedPresets => policy.allowed_presets = Some(value.list(presets::parse_name)?),
            Self::Presets => {
                let name = presets::parse_name(value.key.split_once('.')?.1).map_err(|reason| value.fault(1, reason));
                policy.presets.amend(&name.ok()?, value.list(Amendment::parse)?);
            }
            Self::InternalZones if value.is("any") => policy.internal_zones = Some(Lookups::Any),
            Self::InternalZones if value.is("none") => policy.internal_zones = Some(Lookups::Zones(Vec::new())),
            Self::InternalZones => policy.internal_zones = Some(Lookups::Zones(value.list(zone)?)),
            Self::ClusterDomain => policy.cluster_domain = value.one(zone)?,
            Self::HostPolicy => {
                let choices = [
                    ("addresses", Enforcement::Addresses),
                    ("cilium", Enforcement::Cilium),
                    ("gateway", Enforcement::Gateway),
                ];
                policy.enforcement = value.one(|word| choice(word, &choices))?;
            }
            Self::HostGracePeriod => policy.host_grace = value.one(grace_period)?,
            Self::AllowedServices => policy.allowed_services = Some(value.list(ServicePattern::parse)?),
            Self::MaxAgents => policy.max_agents = Some(value.one(agent_count)?),
            Self::RequirePolicy => {
                policy.requires_policy = value.one(|word| choice(word, &[("true", true), ("false", false)]))?;
            }
        }
        Some(())
    }

    /// Gives `policy` the value that this key has in `other`. Denied ranges are only ever added.
    pub fn copy(self, other: &Policy, policy: &mut Policy) {
        match self {
            Self::Ports => policy.ports.clone_from(&other.ports),
            Self::AllowedCidrs => policy.allowed.clone_from(&other.allowed),
            Self::DeniedCidrs => {
                let known = Policy::default().denied;
                policy.denied.extend(other.denied.iter().filter(|net| !known.contains(net)));
            }
            Self::MinPrefixLengthV4 => policy.min_prefix_v4 = other.min_prefix_v4,
            Self::MinPrefixLengthV6 => policy.min_prefix_v6 = other.min_prefix_v6,
            Self::PlatformEgress => policy.platform.clone_from(&other.platform),
            Self::AzureDevOpsCidrs => policy.azure_devops.clone_from(&other.azure_devops),
            Self::ServerUrls => policy.server_urls.clone_from(&other.server_urls),
            Self::EntraAuthority => policy.entra_authority.clone_from(&other.entra_authority),
            Self::UnlistedEgress => policy.unlisted = other.unlisted,
            Self::AllowedHosts => policy.allowed_hosts.clone_from(&other.allowed_hosts),
            Self::AllowedPresets => policy.allowed_presets.clone_from(&other.allowed_presets),
            Self::Presets => policy.presets.clone_from(&other.presets),
            Self::InternalZones => policy.internal_zones.clone_from(&other.internal_zones),
            Self::ClusterDomain => policy.cluster_domain.clone_from(&other.cluster_domain),
            Self::HostPolicy => policy.enforcement = other.enforcement,
            Self::HostGracePeriod => policy.host_grace = other.host_grace,
            Self::AllowedServices => policy.allowed_services.clone_from(&other.allowed_services),
            Self::MaxAgents => policy.max_agents = other.max_agents,
            Self::RequirePolicy => policy.requires_policy = other.requires_policy,
        }
    }

    /// The key's value, if it is a limit that can refuse a team's entry and that teams may see.
    fn describe(self, policy: &Policy) -> Option<String> {
        fn list(items: &[impl ToString]) -> String {
            let shown: Vec<_> = items.iter().take(MOST_SHOWN).map(ToString::to_string).collect();
            match items.len() {
                0 => "none".into(),
                1..=MOST_SHOWN => shown.join(", "),
                count => format!("{}, and {} more", shown.join(", "), count - MOST_SHOWN),
            }
        }
        match self {
            Self::Ports => Some(policy.ports.to_string()),
            Self::AllowedCidrs => policy.allowed.as_deref().map(list),
            Self::MinPrefixLengthV4 => Some(policy.min_prefix_v4.to_string()),
            Self::MinPrefixLengthV6 => Some(policy.min_prefix_v6.to_string()),
            Self::ServerUrls => Some(list(&policy.server_urls)),
            Self::AllowedHosts => policy.allowed_hosts.as_deref().map(list),
            Self::AllowedPresets => Some(list(&policy.offered_presets().names().collect::<Vec<_>>())),
            Self::AllowedServices => policy.allowed_services.as_deref().map(list),
            _ => None,
        }
    }

    /// Sets the loosest value that the admin may have meant.
    pub fn loosen(self, policy: &mut Policy) {
        let everywhere = known("0.0.0.0/0 ::/0");
        match self {
            Self::Ports => policy.ports = Ports::all(),
            Self::MinPrefixLengthV4 => policy.min_prefix_v4 = 0,
            Self::MinPrefixLengthV6 => policy.min_prefix_v6 = 0,
            Self::PlatformEgress => {
                policy.platform = everywhere.into_iter().map(|net| (Destination::Net(net), Ports::all())).collect();
            }
            Self::AzureDevOpsCidrs => policy.azure_devops = everywhere,
            Self::UnlistedEgress => policy.unlisted = Unlisted::Allow,
            Self::AllowedHosts => policy.allowed_hosts = None,
            Self::AllowedCidrs => policy.allowed = None,
            Self::AllowedServices => policy.allowed_services = None,
            Self::MaxAgents => policy.max_agents = None,
            Self::RequirePolicy => policy.requires_policy = false,
            Self::AllowedPresets => policy.allowed_presets = None,
            Self::InternalZones | Self::ClusterDomain => policy.internal_zones = Some(Lookups::Any),
            // Only `gateway` restricts anything by itself: it closes the agents' other name servers.
            Self::HostPolicy if policy.enforcement == Enforcement::Gateway => {
                policy.enforcement = Enforcement::Addresses
            }
            // No value of this key means "any host", so the caller keeps the presets' hosts that are open now.
            Self::Presets => {}
            // The ranges that are known to be denied stay denied.
            Self::DeniedCidrs => {}
            // These do not limit any egress rule.
            Self::ServerUrls | Self::EntraAuthority | Self::HostPolicy | Self::HostGracePeriod => {}
        }
    }
}
