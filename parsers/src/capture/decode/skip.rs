//! Why a frame gave no record.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Skip {
    NotTcp,
    /// ESP, WireGuard or MACsec.
    Encrypted,
    /// The frame that completes the packet stands for this one.
    Fragment,
    StrayFragment,
    Snaplen,
    Malformed,
    TooDeep,
    LinkType(u16),
    EtherType(u16),
    Tunnel(&'static str),
}

impl Skip {
    /// Whether Wireshark's dissectors may find TCP in such a frame.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::LinkType(_) | Self::EtherType(_) | Self::Tunnel(_))
    }

    /// What the user can do, where TCP may have been passed over.
    pub fn advice(self) -> Option<&'static str> {
        match self {
            Self::NotTcp | Self::Encrypted | Self::Fragment => None,
            Self::StrayFragment => Some("A capture filter on ports keeps only first fragments; filter on hosts"),
            Self::Snaplen => Some("Capture with -s 128, or -s 256 for tunnels"),
            Self::Malformed => Some("Their lengths or versions are impossible"),
            Self::TooDeep => Some("TCPWHY_MAX_TUNNEL_DEPTH sets the limit"),
            Self::LinkType(_) | Self::EtherType(_) | Self::Tunnel(_) => Some("--decoder pyshark may read them"),
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotTcp => f.write_str("not TCP"),
            Self::Encrypted => f.write_str("encrypted tunnel"),
            Self::Fragment => f.write_str("IP fragment"),
            Self::StrayFragment => f.write_str("IP fragment of an incomplete segment"),
            Self::Snaplen => f.write_str("headers cut by the snaplen"),
            Self::Malformed => f.write_str("malformed headers"),
            Self::TooDeep => f.write_str("tunnels nested too deep"),
            Self::LinkType(number) => write!(f, "unknown link type {number}"),
            Self::EtherType(number) => write!(f, "unknown EtherType {number:#06x}"),
            Self::Tunnel(name) => write!(f, "{name} tunnel"),
        }
    }
}
