//! Addresses and ranges as people write them. What could be read in two ways is refused.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::{IpNet, Ipv6Net};

pub fn parse(text: &str) -> Result<IpNet, String> {
    let (address, prefix) = text.split_once('/').map_or((text, None), |(address, prefix)| (address, Some(prefix)));
    // The standard library refuses leading zeros, which some programs read as octal.
    let address: IpAddr = address.parse().map_err(|_| not_an_address(address))?;
    let net = match prefix {
        None => IpNet::from(address),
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
    let is_address = |part: &str| part.trim().parse::<IpAddr>().is_ok();
    let hint = if text.parse::<std::net::SocketAddr>().is_ok() {
        "; leave out the port, since the admin sets those"
    } else if text.split_once('-').is_some_and(|(first, _)| is_address(first)) {
        "; write a range as ADDRESS/LENGTH"
    } else if text.split('.').any(|part| part.len() > 1 && part.starts_with('0') && part.parse::<u8>().is_ok()) {
        "; leave out leading zeros"
    } else if text.contains('.') && text.ends_with(|letter: char| letter.is_ascii_alphabetic()) {
        "; a name belongs among the hosts"
    } else {
        ""
    };
    format!("it is not an IP address or CIDR range{hint}")
}

/// For lists that are fixed in the code.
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

/// Two CIDR ranges are nested or apart.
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
            ("10.0.0.1-10.0.0.9", "ADDRESS/LENGTH"),
            ("::ffff:169.254.169.254", "write 169.254.169.254"),
            ("10.0.0.0/33", "from 0 to 32"),
            ("10.0.0.0/+8", "from 0 to 32"),
            ("db.example.com", "among the hosts"),
        ] {
            assert!(parse(text).is_err_and(|reason| reason.contains(cure)), "{text}: {:?}", parse(text));
        }
    }
}
