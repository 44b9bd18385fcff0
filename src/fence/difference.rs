//! What one `AllowList` opens and another does not.

use std::collections::BTreeMap;

use super::{AllowList, Basis, Coverage, Extra, Listing, NameRule, NameRules, Origin, Peer, Ports, Refusal, Rule};

/// The destination that is shown for a learning grant.
pub const ANY_PUBLIC_HOST: &str = "any public host";

/// Where in an `AllowList` something is opened.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Team,
    Shared,
    Extra(Origin),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    /// An address range, some pods or a host name.
    pub destination: String,
    pub ports: Ports,
    pub part: Part,
}

impl Access {
    /// The destination as people write it, with no prefix length on a single address.
    pub fn bare_destination(&self) -> &str {
        self.destination.trim_end_matches("/32").trim_end_matches("/128")
    }

    /// The one of `refusals` that is about this destination.
    pub fn refusal_among<'a>(&self, refusals: &'a [Refusal]) -> Option<&'a Refusal> {
        refusals.iter().find(|refusal| refusal.entry == self.destination || refusal.entry == self.bare_destination())
    }
}

impl AllowList {
    /// What this opens and `other` does not, in the order of the destinations.
    pub fn beyond(&self, other: &Self) -> Vec<Access> {
        let their_rules = other.all_rules();
        let theirs = Coverage::of(&their_rules);
        let mut found = BTreeMap::<String, (Ports, Part)>::new();
        let mut add = |destination: String, ports: Ports, part: &Part| {
            if !ports.is_empty() {
                let (all, _) = found.entry(destination).or_insert_with(|| (Ports::default(), part.clone()));
                *all = all.union(&ports);
            }
        };
        for (part, rules) in self.rules_by_part() {
            for (peer, ports) in rules.iter().flat_map(|rule| rule.peers.iter().map(|peer| (peer, &rule.ports))) {
                let ports = ports.without(&theirs.ports_to(peer));
                match holes_only_in(&their_rules, peer, &ports) {
                    Some(holes) => holes.into_iter().for_each(|hole| add(hole, ports.clone(), &part)),
                    None => add(peer.to_string(), ports, &part),
                }
            }
        }
        let their_names: Vec<_> = other.name_rules().into_iter().flat_map(NameRule::each_host).collect();
        for (part, rule) in self.names_by_part() {
            for (name, ports) in rule.each_host() {
                let covering = their_names.iter().filter(|(theirs, _)| theirs.covers(name));
                add(name.to_string(), ports.without(&covering.flat_map(|(_, it)| it.ranges()).collect()), &part);
            }
        }
        if let Some(rules) = self.gateway().filter(|_| other.gateway().is_none_or(|theirs| theirs.learning.is_empty()))
        {
            for grant in &rules.learning {
                let part = Part::Extra(Origin::Grant(grant.clone()));
                add(ANY_PUBLIC_HOST.into(), rules.ports(&Basis::Learning(grant)), &part);
            }
        }
        found.into_iter().map(|(destination, (ports, part))| Access { destination, ports, part }).collect()
    }

    fn rules_by_part(&self) -> impl Iterator<Item = (Part, &[Rule])> {
        let extra = self.extra.iter().map(|Extra { origin, rules }| (Part::Extra(origin.clone()), &rules[..]));
        [(Part::Team, &self.team[..]), (Part::Shared, &self.shared[..])].into_iter().chain(extra)
    }

    fn names_by_part(&self) -> Vec<(Part, &NameRule)> {
        let part = |listing| match listing {
            Listing::Team | Listing::Preset(_) => Part::Team,
            Listing::Platform => Part::Shared,
            Listing::Grant(name) => Part::Extra(Origin::Grant(name.to_owned())),
        };
        self.names
            .rules()
            .into_iter()
            .flat_map(NameRules::listed)
            .map(|(listing, rule)| (part(listing), rule))
            .collect()
    }
}

/// If `rules` open the same range as `peer` on these `ports` but with other exceptions, returns the parts of those
/// exceptions that `peer` opens, since nothing else differs.
fn holes_only_in(rules: &[Rule], peer: &Peer, ports: &Ports) -> Option<Vec<String>> {
    let Peer::Block { net, except } = peer else { return None };
    let candidates = rules.iter().filter(|rule| !ports.is_empty() && ports.without(&rule.ports).is_empty());
    let theirs = candidates.flat_map(|rule| &rule.peers).find_map(|theirs| match theirs {
        Peer::Block { net: same, except } if same == net => Some(except),
        _ => None,
    })?;
    Some(theirs.iter().filter_map(|hole| Peer::block_without(*hole, except)).map(|open| open.to_string()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fence::address::known;

    #[test]
    fn a_new_hole_in_a_range_is_the_loss_of_that_hole_alone() {
        let open = |holes| {
            let peer = Peer::block_without(known("10.0.0.0/8")[0], &known(holes));
            AllowList { shared: vec![Rule::new(peer, Ports::tcp_and_udp(443))], ..AllowList::default() }
        };
        let (before, after) = (open("10.1.0.0/16"), open("10.1.0.0/16 10.3.0.0/16"));
        let lost = Access { destination: "10.3.0.0/16".into(), ports: Ports::tcp_and_udp(443), part: Part::Shared };
        assert_eq!((before.beyond(&after), after.beyond(&before)), (vec![lost], vec![]));
    }
}
