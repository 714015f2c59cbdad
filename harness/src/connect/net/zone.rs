//! How near to this machine an address is.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// From the nearest to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Zone {
    /// This machine and its link, where clouds keep a machine's own credentials.
    Local,
    Private,
    Public,
}

impl Zone {
    pub(crate) fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [0 | 127, ..] | [169, 254, ..] => Self::Local,
            _ if address.is_private() => Self::Private,
            // Carriers' and overlay networks, protocol assignments, benchmarks, multicast, reserved.
            [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..] => {
                Self::Private
            }
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let inner =
            |high: u16, low: u16| Self::of_v4((u32::from(high) << 16 | u32::from(low)).into());
        match address.segments() {
            // These carry an IPv4 address: compatible or mapped, NAT64, and 6to4.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => inner(high, low),
            _ if address.is_unicast_link_local() => Self::Local,
            [0x2000..0x4000, ..] => Self::Public,
            _ => Self::Private,
        }
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// The host and port, as a look-up takes them.
pub(crate) fn address(url: &Url) -> (&str, u16) {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    (host, url.port_or_known_default().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_makes_a_near_address_public() {
        for (zone, addresses) in [
            (Zone::Local, "127.9.0.1 0.0.0.0 169.254.7.7 ::1 :: fe80::1 ::ffff:127.0.0.1"),
            (Zone::Private, "10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 255.255.255.255 fd00::1"),
            (Zone::Private, "::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:1::1 ff02::1"),
            (Zone::Public, "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7101"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(Zone::of(address.parse().unwrap()), zone, "{address}");
            }
        }
    }
}
