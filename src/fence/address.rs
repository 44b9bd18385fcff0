//! Parses addresses and ranges as people write them. Ambiguous input is refused.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Subnets, Ipv6Net, Ipv6Subnets};

use super::pasted::REMARK_HINT;

/// A hint lists no more ranges than this.
const MOST_IN_HINT: usize = 16;

/// The private, shared, benchmarking, multicast and reserved ranges. In IPv6 only 2000::/3 is public, except for its
/// tunnels to IPv4.
pub(super) const NOT_PUBLIC: &str = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 \
                                     224.0.0.0/3 2001::/32 2002::/16";
pub(super) const MAYBE_PUBLIC: &str = "0.0.0.0/0 2000::/3";

pub fn parse(text: &str) -> Result<IpNet, String> {
    let (address, prefix) = text.split_once('/').map_or((text, None), |(address, prefix)| (address, Some(prefix)));
    // The standard library refuses leading zeros, which some programs read as octal.
    let address: IpAddr = address.parse().map_err(|_| not_an_address(address))?;
    let net = match prefix {
        None => IpNet::from(address),
        Some(mask) if mask.contains('.') => return Err(not_a_prefix_length(address, mask)),
        Some(prefix) => Some(prefix)
            .filter(|prefix| prefix.bytes().all(|digit| digit.is_ascii_digit()))
            .and_then(|prefix| IpNet::new(address, prefix.parse().ok()?).ok())
            .ok_or_else(|| format!("the prefix length must be from 0 to {}", IpNet::from(address).max_prefix_len()))?,
    };
    if net != net.trunc() {
        return Err(format!("it has host bits set; write {} for the range, or {address} alone", net.trunc()));
    }
    if address.to_canonical() != address {
        return Err(format!("it is an IPv4 address in IPv6 form; write {}", address.to_canonical()));
    }
    Ok(net)
}

fn not_an_address(text: &str) -> String {
    let hint = if text.parse::<std::net::SocketAddr>().is_ok() {
        "; leave out the port, since the admin sets those".into()
    } else if let Some(ranges) = dashed_range(text).or_else(|| starred_range(text).map(|net| vec![net])) {
        let shortest = |net: &IpNet| single(net).map_or_else(|| net.to_string(), |address| address.to_string());
        match ranges.len() {
            0 => "; the range ends before it starts".into(),
            1..=MOST_IN_HINT => format!("; write {}", ranges.iter().map(shortest).collect::<Vec<_>>().join(", ")),
            _ => "; write a range as ADDRESS/LENGTH".into(),
        }
    } else if text.split('.').any(|part| part.len() > 1 && part.starts_with('0') && part.parse::<u8>().is_ok()) {
        "; leave out leading zeros".into()
    } else if text.contains(' ') {
        REMARK_HINT.into()
    } else if text.contains('.') && text.ends_with(|letter: char| letter.is_ascii_alphabetic()) {
        "; a name belongs among the hosts".into()
    } else if text.parse::<u16>().is_ok() {
        "; if it is a port, leave it out, since the admin sets those".into()
    } else if !text.contains(['.', ':']) {
        REMARK_HINT.into()
    } else {
        String::new()
    };
    format!("it is not an IP address or CIDR range{hint}")
}

/// The CIDR ranges that cover exactly a span such as `10.0.0.1-10.0.0.9` or `10.0.0.1-9`.
fn dashed_range(text: &str) -> Option<Vec<IpNet>> {
    let (first, last) = text.split_once('-')?;
    Some(match first.parse().ok()? {
        IpAddr::V4(first) => {
            let [a, b, c, _] = first.octets();
            let last = last.parse().or_else(|_| last.parse().map(|d| Ipv4Addr::new(a, b, c, d))).ok()?;
            Ipv4Subnets::new(first, last, 0).map(IpNet::V4).take(MOST_IN_HINT + 1).collect()
        }
        IpAddr::V6(first) => {
            Ipv6Subnets::new(first, last.parse().ok()?, 0).map(IpNet::V6).take(MOST_IN_HINT + 1).collect()
        }
    })
}

/// The range that `10.20.0.*`, `10.20.*` or `10.20.x.x` stands for.
pub fn starred_range(text: &str) -> Option<IpNet> {
    let parts: Vec<_> = text.split('.').take(5).collect();
    let fixed = parts.iter().position(|part| ["*", "x", "X"].contains(part))?;
    let is_starred = fixed > 0 && parts.len() <= 4 && parts[fixed..].iter().all(|part| *part == parts[fixed]);
    is_starred.then(|| format!("{}{}/{}", parts[..fixed].join("."), ".0".repeat(4 - fixed), 8 * fixed).parse().ok())?
}

/// `mask` may be a netmask, or its inverse as Cisco writes it.
fn not_a_prefix_length(address: IpAddr, mask: &str) -> String {
    let masks = mask.parse::<Ipv4Addr>().into_iter().flat_map(|mask| [mask, !mask]);
    match masks.filter_map(|mask| IpNet::with_netmask(address, mask.into()).ok()).max_by_key(IpNet::prefix_len) {
        Some(net) => format!("it has a netmask where the prefix length belongs; write {}", net.trunc()),
        None => "write a range as ADDRESS/LENGTH".into(),
    }
}

/// The address of a range that has only one.
pub fn single(net: &IpNet) -> Option<IpAddr> {
    (net.prefix_len() == net.max_prefix_len()).then(|| net.addr())
}

/// Parses a hard-coded list, and panics if it is invalid.
pub fn known(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|text| parse(text).expect("a range written in the code is valid")).collect()
}

/// The IPv4 range that `net` leads to through a NAT64 gateway on the well-known prefix, 64:ff9b::/96.
pub fn behind_nat64(net: &IpNet) -> Option<IpNet> {
    const PREFIX: Ipv6Net = Ipv6Net::new_assert(Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0), 96);
    let IpNet::V6(range) = net else { return None };
    let [.., a, b, c, d] = range.network().octets();
    let embedded = IpNet::new([a, b, c, d].into(), range.prefix_len().saturating_sub(96)).ok();
    embedded.filter(|_| overlap(net, &PREFIX.into()))
}

/// Fails with the first `denied` range that `net` overlaps, directly or through NAT64.
pub fn check_outside(denied: &[IpNet], net: &IpNet) -> Result<(), String> {
    let behind = behind_nat64(net);
    match denied.iter().find(|denied| behind.iter().chain([net]).any(|net| overlap(denied, net))) {
        Some(denied) => Err(format!("it touches {denied}, which is among the deniedCIDRs")),
        None => Ok(()),
    }
}

/// The ranges that lie in both lists.
pub fn intersection(one: &[IpNet], other: &[IpNet]) -> Vec<IpNet> {
    let inside = |net: &&IpNet, list: &[IpNet]| list.iter().any(|wider| wider.contains(*net));
    let mut both: Vec<_> = one.iter().filter(|net| inside(net, other)).copied().collect();
    both.extend(other.iter().filter(|net| inside(net, one) && !inside(net, &both)).collect::<Vec<_>>());
    both
}

/// Two CIDR ranges are always either nested or disjoint.
pub fn overlap(one: &IpNet, other: &IpNet) -> bool {
    one.contains(other) || other.contains(one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_address_is_one_address_in_either_family() {
        assert_eq!(parse("10.0.0.1").unwrap().to_string(), "10.0.0.1/32");
        assert_eq!(parse("2001:DB8::1").unwrap().to_string(), "2001:db8::1/128");
    }

    #[test]
    fn each_mistake_gets_its_own_cure() {
        for (text, cure) in [
            ("10.0.0.5/24", "write 10.0.0.0/24"),
            ("010.0.0.1", "leading zeros"),
            ("10.0.0.1:443", "leave out the port"),
            ("10.0.0.1-10.0.0.9", "write 10.0.0.1, 10.0.0.2/31, 10.0.0.4/30, 10.0.0.8/31"),
            ("10.0.0.0-255", "write 10.0.0.0/24"),
            ("2001:db8::-2001:db8::ff", "write 2001:db8::/120"),
            ("10.0.0.9-10.0.0.1", "ends before it starts"),
            ("0.0.0.1-255.255.255.254", "ADDRESS/LENGTH"),
            ("10.20.0.0/255.255.255.0", "write 10.20.0.0/24"),
            ("10.20.0.0/0.0.0.255", "write 10.20.0.0/24"),
            ("10.20.0.0/255.0.255.0", "ADDRESS/LENGTH"),
            ("10.20.0.*", "write 10.20.0.0/24"),
            ("10.20.x.x", "write 10.20.0.0/16"),
            ("db01", "a remark goes last"),
            ("5432", "leave it out"),
            ("::ffff:169.254.169.254", "write 169.254.169.254"),
            ("10.0.0.0/33", "from 0 to 32"),
            ("10.0.0.0/+8", "from 0 to 32"),
            ("db.example.com", "among the hosts"),
        ] {
            assert!(parse(text).is_err_and(|reason| reason.contains(cure)), "{text}: {:?}", parse(text));
        }
    }
}
