//! An address and a port as ss and netstat print them.

use std::borrow::Cow;
use std::net::{Ipv4Addr, Ipv6Addr};

use crate::text::services;
use crate::text::words::{is_number, split_at_mark};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint<'a> {
    /// An IP address in its shortest form, or else whatever stood there: a name, `*`, or an address blanked out.
    pub address: Cow<'a, str>,
    pub port: Option<u16>,
    /// The name printed in place of the port.
    pub service: Option<&'a str>,
    pub device: Option<&'a str>,
}

impl<'a> Endpoint<'a> {
    pub fn parse(word: &'a str) -> Option<Self> {
        let (host, port) = split(word)?;
        let (host, device) = split_at_mark(host, b'%').map_or((host, None), |(host, device)| (host, Some(device)));
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let (port, service) = match port {
            "*" => (None, None),
            _ if is_number(port) => (Some(port.parse().ok()?), None),
            _ if is_service(port) => (services::port(port), Some(port)),
            _ => return None,
        };
        let address = match split_at_mark(host, b':').map(|_| host.parse::<Ipv6Addr>()) {
            Some(Ok(address)) => Cow::Owned(address.to_canonical().to_string()),
            _ => Cow::Borrowed(host.strip_prefix("::ffff:").unwrap_or(host)),
        };
        (!address.is_empty()).then_some(Self {
            address,
            port,
            service,
            device: device.map(|name| name.trim_end_matches(']')),
        })
    }

    /// Whether its port is a number, a known name or the wildcard, and so perhaps not cut off.
    pub fn is_complete(&self) -> bool {
        self.port.is_some() || self.service.is_none()
    }

    /// Whether it has a real address or host name, so that it cannot be a fragment or something else.
    pub fn is_certain(&self) -> bool {
        let is_host_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        };
        let address = self.address.as_ref();
        address.parse::<Ipv4Addr>().is_ok()
            || address.parse::<Ipv6Addr>().is_ok()
            || address == "*"
            || is_host_name(address)
    }
}

/// The port follows the last colon. BSD and illumos put a dot there instead.
fn split(word: &str) -> Option<(&str, &str)> {
    let mark = word.bytes().rposition(|byte| byte == b':' || byte == b'.')?;
    let (host, port, after_dot) = (&word[..mark], &word[mark + 1..], word.as_bytes()[mark] == b'.');
    let is_address = || host == "*" || host.parse::<std::net::IpAddr>().is_ok() || host.contains(char::is_alphabetic);
    (!after_dot || is_address() && (is_number(port) || port == "*" || services::port(port).is_some()))
        .then_some((host, port))
}

fn is_service(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+<>*".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_a_plain_address() {
        for (word, address, port) in [
            ("[::ffff:192.0.2.1]:443", "192.0.2.1", Some(443)),
            ("2001:db8:0::1:https", "2001:db8::1", Some(443)),
            (":::22", "::", Some(22)),
            ("[fe80::1]%eth0.100:22", "fe80::1", Some(22)),
            ("*:*", "*", None),
            ("192.0.2.1.443", "192.0.2.1", Some(443)),
            ("::ffff:10.x.x.x:no-such-service", "10.x.x.x", None),
        ] {
            let endpoint = Endpoint::parse(word).expect(word);
            assert_eq!((endpoint.address.as_ref(), endpoint.port), (address, port));
        }
        assert_eq!(Endpoint::parse("192.0.2.1"), None);
    }
}
