//! Addresses and ports for what tcpdump prints without `-n`, and for what people put in place of their own.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};

use super::header::HostAndPort;
use crate::segment::{Address, Endpoint};
use crate::text::services;

/// The discard prefix 100::/64 (RFC 6666), in which no real host has an address.
const STAND_IN_PREFIX: u128 = 0x0100 << 112;

#[derive(Default)]
pub struct Hosts {
    pub names: HashMap<Address, String>,
    has_unknown_service: bool,
}

impl Hosts {
    /// A port that has an unknown name is 0.
    pub fn endpoint(&mut self, (host, port): HostAndPort) -> Endpoint {
        let port = port.parse().ok().or_else(|| services::port(port));
        self.has_unknown_service |= port.is_none();
        Endpoint { address: self.address(host), port: port.unwrap_or(0) }
    }

    pub fn address(&mut self, host: &str) -> Address {
        match host.parse() {
            Ok(IpAddr::V4(address)) => address.into(),
            Ok(IpAddr::V6(address)) => address.into(),
            Err(_) => {
                let stand_in = Ipv6Addr::from(STAND_IN_PREFIX | u128::from(hash([host].into_iter()))).into();
                self.names.entry(stand_in).or_insert_with(|| host.to_owned());
                stand_in
            }
        }
    }

    pub fn warning(&self) -> Option<String> {
        let warning =
            "has ports printed as names that are not known, which are shown as 0 (tcpdump -nn prints numbers)";
        self.has_unknown_service.then(|| warning.into())
    }
}

/// The same in every file and process, so that two files agree on a host.
pub fn hash<'a>(words: impl Iterator<Item = &'a str>) -> u64 {
    use std::hash::{DefaultHasher, Hash, Hasher};

    let mut hasher = DefaultHasher::new();
    words.for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}
