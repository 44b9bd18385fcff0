//! The fewest presets and hosts that a team must list, so that its agents can reach what they have tried to reach.

use std::collections::{BTreeMap, BTreeSet};

use super::gateway::Offer;
use super::{Host, Protocol};

/// Every combination of up to this many presets is tried. If more are useful, those that cover the least are left out.
const MOST_PRESETS_TRIED: usize = 12;
/// This many names below one parent look generated, so the next job is likely to need another.
const SIBLINGS_FOR_WILDCARD: usize = 3;

/// Names, each with a TCP port.
pub type Needs = BTreeSet<(Host, u16)>;

#[derive(Debug, Default, PartialEq)]
pub struct Suggestion {
    pub presets: Vec<String>,
    /// Each with the ports that it is needed on.
    pub hosts: BTreeMap<Host, BTreeSet<u16>>,
}

impl Offer {
    pub fn allows_host(&self, host: &Host) -> bool {
        self.hosts.iter().any(|allowed| allowed.covers(host))
    }

    /// A preset is preferred wherever one helps, since it also covers the other names that the next run may need.
    pub fn suggest(&self, needs: &Needs) -> Suggestion {
        let presets = self.fewest_presets(needs);
        let rest = needs.iter().filter(|need| !presets.iter().any(|preset| self.preset_covers(preset, need)));
        let mut by_wildcard = BTreeMap::<_, Vec<_>>::new();
        rest.for_each(|need| by_wildcard.entry(self.wildcard_above(&need.0)).or_default().push(need));
        let mut hosts = BTreeMap::<_, BTreeSet<_>>::new();
        for (wildcard, siblings) in by_wildcard {
            let names: BTreeSet<_> = siblings.iter().map(|(host, _)| host).collect();
            let wildcard = wildcard.filter(|_| names.len() >= SIBLINGS_FOR_WILDCARD);
            for (host, port) in siblings {
                hosts.entry(wildcard.as_ref().unwrap_or(host).clone()).or_default().insert(*port);
            }
        }
        Suggestion { presets, hosts: without_covered(&hosts) }
    }

    fn preset_covers(&self, preset: &str, (host, port): &(Host, u16)) -> bool {
        self.presets.hosts(preset).any(|(pattern, ports)| pattern.covers(host) && ports.contains(*port, Protocol::Tcp))
    }

    /// The fewest presets that cover every need that any preset covers. In a tie, those with the fewest hosts win.
    fn fewest_presets(&self, needs: &Needs) -> Vec<String> {
        let covered = |preset| needs.iter().filter(|need| self.preset_covers(preset, need)).collect::<BTreeSet<_>>();
        let mut useful: Vec<_> = self.presets.names().map(|preset| (preset, covered(preset))).collect();
        useful.retain(|(_, covered)| !covered.is_empty());
        useful.sort_by_key(|(_, covered)| std::cmp::Reverse(covered.len()));
        useful.truncate(MOST_PRESETS_TRIED);
        let coverable: BTreeSet<_> = useful.iter().flat_map(|(_, covered)| covered).collect();
        let choice = |bits: u32| {
            useful
                .iter()
                .enumerate()
                .filter(|(index, _)| bits & (1 << index) != 0)
                .map(|(_, it)| it)
                .collect::<Vec<_>>()
        };
        let complete = (0..1 << useful.len())
            .map(choice)
            .filter(|chosen| coverable.iter().all(|need| chosen.iter().any(|(_, covered)| covered.contains(*need))));
        let size =
            |chosen: &Vec<&(&str, _)>| chosen.iter().map(|(it, _)| self.presets.hosts(it).count()).sum::<usize>();
        let best = complete.min_by_key(|chosen| (chosen.len(), size(chosen))).unwrap_or_default();
        best.into_iter().map(|(preset, _)| (*preset).to_owned()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// `*.PARENT`, if the admin allows that and PARENT is not a top-level domain.
    fn wildcard_above(&self, host: &Host) -> Option<Host> {
        let parent = host.as_str().split_once('.').map(|(_, parent)| parent).filter(|parent| parent.contains('.'))?;
        Host::parse(&format!("*.{parent}")).ok().filter(|wildcard| self.allows_host(wildcard))
    }
}

/// Merges each entry into the widest entry that covers it.
fn without_covered(hosts: &BTreeMap<Host, BTreeSet<u16>>) -> BTreeMap<Host, BTreeSet<u16>> {
    let mut kept = BTreeMap::<_, BTreeSet<_>>::new();
    for (host, ports) in hosts {
        let widest =
            hosts.keys().filter(|other| other.covers(host)).min_by_key(|it| (it.as_str().len(), !it.is_wildcard()));
        kept.entry(widest.unwrap_or(host).clone()).or_default().extend(ports);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fence::Presets;
    use crate::fence::presets::Amendment;

    fn offer(hosts: &[&str]) -> Offer {
        let mut presets = Presets::shipped();
        presets.amend(
            "everything-github",
            ["*.github.com", "github.com", "*.example.net"].map(|it| Amendment::parse(it).unwrap()),
        );
        Offer { presets, hosts: hosts.iter().map(|host| Host::known(host)).collect() }
    }

    fn suggest(offer: &Offer, names: &[&str]) -> String {
        let Suggestion { presets, hosts } = offer.suggest(&names.iter().map(|it| (Host::known(it), 443)).collect());
        presets.iter().map(String::as_str).chain(hosts.keys().map(Host::as_str)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn one_preset_is_taken_over_two_and_siblings_become_a_wildcard_only_where_the_admin_allows_it() {
        let (open, strict) = (offer(&["*.example.com"]), offer(&[]));
        assert_eq!(suggest(&open, &["github.com", "a.example.net"]), "everything-github");
        assert_eq!(
            suggest(&open, &["github.com", "raw.githubusercontent.com", "db.example.com"]),
            "github db.example.com"
        );
        let cdn = ["a.cdn.example.com", "b.cdn.example.com", "c.cdn.example.com", "deep.x.cdn.example.com"];
        assert_eq!(suggest(&open, &cdn), "*.cdn.example.com");
        assert_eq!(suggest(&open, &cdn[..2]), cdn[..2].join(" "));
        assert_eq!(suggest(&strict, &cdn), cdn.join(" "));
        assert_eq!(suggest(&offer(&["*.com"]), &["a.com", "b.com", "c.com"]), "a.com b.com c.com");
    }

    #[test]
    fn a_suggestion_covers_every_need_and_has_no_entry_to_spare() {
        let offer = offer(&["*.example.com"]);
        let parents =
            ["example.com", "cdn.example.com", "example.net", "github.com", "blob.core.windows.net", "example.org"];
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(..14);
            let mut need = || {
                let name =
                    format!("{}{}", ["", "a.", "b.", "api.", "a.b."][random.usize(..5)], parents[random.usize(..6)]);
                (Host::known(&name), [443, 443, 80][random.usize(..3)])
            };
            let needs: Needs = (0..count).map(|_| need()).collect();
            let Suggestion { presets, hosts } = offer.suggest(&needs);
            let covering = |need: &(Host, u16)| -> Vec<&str> {
                let presets = presets.iter().filter(|preset| offer.preset_covers(preset, need)).map(String::as_str);
                let hosts = hosts.iter().filter(|(host, ports)| host.covers(&need.0) && ports.contains(&need.1));
                presets.chain(hosts.map(|(host, _)| host.as_str())).collect()
            };
            assert!(needs.iter().all(|need| !covering(need).is_empty()), "seed {seed}");
            for entry in hosts.keys().map(Host::as_str) {
                assert!(needs.iter().any(|need| covering(need) == [entry]), "seed {seed}: {entry}");
            }
        }
    }
}
