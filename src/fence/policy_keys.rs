//! The keys of the admin's ConfigMap: how each is read, and what it may mean when it cannot be.

use ipnet::IpNet;

use super::address::{self, known};
use super::policy::{Destination, Unlisted};
use super::policy_text::{Value, choice, grace_period, platform_entries, prefix_length, server_url};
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
    UnlistedEgress,
    AllowedHosts,
    HostPolicy,
    HostGracePeriod,
}

/// Each key, as admins write it.
pub(super) const KEYS: [(&str, PolicyKey); 12] = [
    ("ports", PolicyKey::Ports),
    ("allowedCIDRs", PolicyKey::AllowedCidrs),
    ("deniedCIDRs", PolicyKey::DeniedCidrs),
    ("minPrefixLengthIPv4", PolicyKey::MinPrefixLengthV4),
    ("minPrefixLengthIPv6", PolicyKey::MinPrefixLengthV6),
    ("platformEgress", PolicyKey::PlatformEgress),
    ("azureDevOpsCIDRs", PolicyKey::AzureDevOpsCidrs),
    ("serverURLs", PolicyKey::ServerUrls),
    ("unlistedEgress", PolicyKey::UnlistedEgress),
    ("allowedHosts", PolicyKey::AllowedHosts),
    ("hostPolicy", PolicyKey::HostPolicy),
    ("hostGracePeriod", PolicyKey::HostGracePeriod),
];

impl PolicyKey {
    /// Leaves `policy` as it was if any of the value is wrong.
    pub fn set(self, policy: &mut Policy, value: &mut Value) -> Option<()> {
        match self {
            Self::Ports if value.is("none") => policy.ports = Ports::default(),
            Self::Ports => policy.ports = value.list(Ports::parse)?.iter().flat_map(Ports::ranges).collect(),
            Self::AllowedCidrs if value.is("any") => {}
            Self::AllowedCidrs if value.is("none") => policy.allowed = Some(Vec::new()),
            Self::DeniedCidrs | Self::PlatformEgress | Self::AllowedHosts if value.is("none") => {}
            Self::AllowedCidrs => policy.allowed = Some(IpNet::aggregate(&value.list(address::parse)?)),
            Self::DeniedCidrs => policy.denied.extend(value.list(address::parse)?),
            Self::MinPrefixLengthV4 => policy.min_prefix_v4 = value.one(|word| prefix_length(word, 32))?,
            Self::MinPrefixLengthV6 => policy.min_prefix_v6 = value.one(|word| prefix_length(word, 128))?,
            Self::PlatformEgress => policy.platform = value.list(platform_entries)?.concat(),
            Self::AzureDevOpsCidrs if value.is("none") => policy.azure_devops.clear(),
            Self::AzureDevOpsCidrs => policy.azure_devops = value.list(address::parse)?,
            Self::ServerUrls => policy.server_urls = value.list(server_url)?,
            Self::UnlistedEgress => {
                let choices =
                    [("deny", Unlisted::Deny), ("public-https", Unlisted::PublicHttps), ("allow", Unlisted::Allow)];
                policy.unlisted = value.one(|word| choice(word, &choices))?;
            }
            Self::AllowedHosts => policy.allowed_hosts = Some(value.list(Host::parse)?),
            Self::HostPolicy => {
                let choices = [("addresses", Enforcement::Addresses), ("cilium", Enforcement::Cilium)];
                policy.enforcement = value.one(|word| choice(word, &choices))?;
            }
            Self::HostGracePeriod => policy.host_grace = value.one(grace_period)?,
        }
        Some(())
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
            // These are at their loosest when unset.
            Self::AllowedCidrs | Self::DeniedCidrs => {}
            // These bound no rule.
            Self::ServerUrls | Self::HostPolicy | Self::HostGracePeriod => {}
        }
    }
}
