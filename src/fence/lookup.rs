//! What the gateway's name server does with an agent's query.

use std::net::IpAddr;

use super::name_rules::Lookups;
use super::{AllowList, GatewayRules, Host};

/// The name in a query.
pub enum QueryName<'a> {
    Host(&'a Host),
    /// A name that is not a valid host name, such as an SRV record's. The value is its longest suffix that is one.
    Below(Option<&'a Host>),
}

#[derive(Debug, PartialEq)]
pub enum Lookup<'a> {
    /// The addresses that the NetworkPolicies open for this name.
    Direct(&'a [IpAddr]),
    /// Forward the query to the cluster's name server.
    Forward,
    /// Like `Forward`, if the answer has addresses that the agent may reach directly. Otherwise like `Gateway`.
    ForwardIfOpen,
    /// Answer with the gateway's own address, without a lookup. A name that is not allowed gets this answer too, so
    /// that the connection can then be refused with a reason.
    Gateway,
    NoSuchName,
}

impl AllowList {
    /// `search_domains` are those of the pod that asks.
    pub fn look_up(&self, name: QueryName, search_domains: &[Host]) -> Lookup<'_> {
        // An agent that started under the gateway keeps using it for DNS after its target has stopped using the
        // gateway.
        let Some(rules) = self.gateway() else { return Lookup::Forward };
        let host = match name {
            QueryName::Host(host) => host,
            QueryName::Below(end) => {
                let is_internal =
                    rules.names.lookups == Lookups::Any || end.is_some_and(|end| rules.names.lookups.hold(end));
                return if is_internal { Lookup::Forward } else { Lookup::NoSuchName };
            }
        };
        let (is_internal, is_listed) = (rules.names.lookups.hold(host), rules.names.holds(host));
        match rules.direct.get(host) {
            Some(addresses) => Lookup::Direct(addresses),
            None if is_internal && is_listed => Lookup::ForwardIfOpen,
            None if is_internal => Lookup::Forward,
            None if is_a_search(rules, host, search_domains) => Lookup::NoSuchName,
            None if rules.is_azure_devops(host) => Lookup::ForwardIfOpen,
            None if !is_listed && !host.as_str().contains('.') => Lookup::NoSuchName,
            None => Lookup::Gateway,
        }
    }

    /// Whether agents can learn the real addresses of `host`.
    pub fn resolves(&self, host: &Host) -> bool {
        match (self.gateway(), self.names.rules()) {
            (Some(_), _) => !matches!(self.look_up(QueryName::Host(host), &[]), Lookup::Gateway | Lookup::NoSuchName),
            (None, Some(names)) => names.lookups.hold(host) || names.holds(host),
            (None, None) => true,
        }
    }
}

/// Whether `host` looks like a name to which a resolver has appended a search domain. A resolver tries each search
/// domain first, and moves on to the name itself only after NXDOMAIN.
fn is_a_search(rules: &GatewayRules, host: &Host, search_domains: &[Host]) -> bool {
    let is_known =
        |typed: &Host| rules.names.holds(typed) || rules.is_azure_devops(typed) || rules.names.lookups.hold(typed);
    let typed = |domain: &Host| host.as_str().strip_suffix(domain.as_str())?.strip_suffix('.');
    let mut typed = search_domains.iter().filter_map(typed);
    typed.any(|typed| !rules.names.holds(host) || Host::from_wire(typed).is_some_and(|typed| is_known(&typed)))
}
