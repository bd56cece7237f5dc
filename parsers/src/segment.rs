//! What every decoder yields, and all that the tracker knows of a packet.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::hint::black_box;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::capture::container::index::FrameIndex;
use crate::seq::Seq;

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const PSH: u8 = 0x08;
pub const ACK: u8 = 0x10;
pub const URG: u8 = 0x20;
pub const ECE: u8 = 0x40;
pub const CWR: u8 = 0x80;

/// RFC 7323 caps the window scale here, and has a larger one read as this.
pub const MAX_SHIFT: u8 = 14;

/// BIG TCP goes to 512 KiB. In text, more is a number that was cut or run together.
pub const MAX_PAYLOAD_BYTES: u32 = 1 << 20;

/// An IPv6 address, or an IPv4 address in its mapped form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub [u8; 16]);

/// As one number, which is far quicker than as a run of bytes.
impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(u128::from_ne_bytes(self.0));
    }
}

impl From<Ipv4Addr> for Address {
    fn from(address: Ipv4Addr) -> Self {
        Self(address.to_ipv6_mapped().octets())
    }
}

impl From<Ipv6Addr> for Address {
    fn from(address: Ipv6Addr) -> Self {
        Self(address.octets())
    }
}

impl From<IpAddr> for Address {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => address.into(),
            IpAddr::V6(address) => address.into(),
        }
    }
}

impl Address {
    pub fn ip(self) -> IpAddr {
        Ipv6Addr::from(self.0).to_canonical()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.ip().fmt(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    pub address: Address,
    pub port: u16,
}

/// Where a record stands in the input, and when it was stamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub source: u32,
    /// The frame number as Wireshark counts it, or the line number in text. From 1.
    pub frame: u32,
    /// Nanoseconds since the epoch, on the source's own clock.
    pub stamp_ns: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub mss: Option<u16>,
    pub window_shift: Option<u8>,
    pub sack_permitted: bool,
    /// TSval and TSecr.
    pub timestamps: Option<(u32, u32)>,
    pub sack_blocks: [(Seq, Seq); 4],
    pub sack_count: u8,
    /// The snaplen ended inside the options, so an absent one proves nothing.
    pub cut: bool,
}

impl Options {
    pub fn sacks(&self) -> &[(Seq, Seq)] {
        &self.sack_blocks[..usize::from(self.sack_count)]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub place: Place,
    pub from: Endpoint,
    pub to: Endpoint,
    pub seq: Seq,
    pub ack: Seq,
    pub flags: u8,
    /// The header's field, not scaled.
    pub window: u16,
    /// As sent, whatever the snaplen kept.
    pub payload_bytes: u32,
    pub ttl: Option<u8>,
    pub ip_id: Option<u16>,
    /// A hash of where the frame was seen: interface, direction, link addresses, VLAN and tunnel. Copies of one
    /// packet seen at two such places differ in it.
    pub link: u32,
    pub options: Options,
    pub checksum: Checksum,
    pub printed: Printed,
}

/// A sender's capture can have bad ones wherever its network card fills them in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checksum {
    #[default]
    Unchecked,
    Good,
    BadTcp,
    /// That of the UDP around it.
    BadTunnel,
}

/// What only text says about a segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub omission: Omission,
    /// The scale of `window`, where the text has the window in bytes.
    pub window_shift: Option<u8>,
}

/// Whether the author of a paste left out packets between the segment before and this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    #[default]
    None,
    /// Their frame numbers are apart, or `grep` chose them. A filter may still have kept all of a connection.
    Filtered,
    /// Prose stands between them.
    Possible,
    /// The text says so, as with `...`.
    Marked,
}

impl Segment {
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IcmpKind {
    /// Fragmentation needed, or packet too big. The MTU is 0 where it is not known.
    TooBig {
        mtu: u32,
    },
    Prohibited,
    Unreachable,
    TimeExceeded,
}

impl IcmpKind {
    pub fn of_v4(message_type: u8, code: u8, mtu: u32) -> Option<Self> {
        match (message_type, code) {
            (3, 4) => Some(Self::TooBig { mtu }),
            (3, 9 | 10 | 13) => Some(Self::Prohibited),
            (3, _) => Some(Self::Unreachable),
            (11, _) => Some(Self::TimeExceeded),
            _ => None,
        }
    }

    pub fn of_v6(message_type: u8, code: u8, mtu: u32) -> Option<Self> {
        match (message_type, code) {
            (1, 1 | 5 | 6) => Some(Self::Prohibited),
            (1, _) => Some(Self::Unreachable),
            (2, _) => Some(Self::TooBig { mtu }),
            (3, _) => Some(Self::TimeExceeded),
            _ => None,
        }
    }
}

/// An ICMP error that quotes a TCP segment. `from` and `to` are the quoted segment's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IcmpError {
    pub place: Place,
    pub reporter: Address,
    pub kind: IcmpKind,
    pub from: Endpoint,
    pub to: Endpoint,
}

/// A UDP datagram that looks like DNS. Others give no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datagram {
    pub place: Place,
    pub from: Endpoint,
    pub to: Endpoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Segment(Segment),
    Icmp(IcmpError),
    Datagram(Datagram),
}

impl Record {
    pub fn place(&self) -> Place {
        match self {
            Record::Segment(segment) => segment.place,
            Record::Icmp(error) => error.place,
            Record::Datagram(datagram) => datagram.place,
        }
    }
}

/// Records with their payload, few enough to stay in the processor's cache on the way from one thread to another.
#[derive(Debug, Default)]
pub struct Batch {
    records: Vec<Record>,
    payloads: Vec<u8>,
    payload_ends: Vec<usize>,
}

impl Batch {
    const RECORDS: usize = 2048;
    const PAYLOAD_BYTES: usize = 512 * 1024;

    #[inline(always)]
    pub fn push(&mut self, record: Record, payload: &[u8]) {
        self.records.push(record);
        self.payloads.extend_from_slice(payload);
        self.payload_ends.push(self.payloads.len());
    }

    /// Hands each record to `take`. Before each few, it reads a little of them all: the processor then fetches them
    /// together from the cache of the core that wrote them, instead of waiting for each in turn.
    #[inline(always)]
    pub fn fetch_each(&self, mut take: impl FnMut(&Record, &[u8])) {
        const TOGETHER: usize = 32;
        let mut ahead = self.iter();
        for (index, (record, payload)) in self.iter().enumerate() {
            if index % TOGETHER == 0 {
                ahead.by_ref().take(TOGETHER).for_each(|(record, payload)| touch(record, payload));
            }
            take(record, payload);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.records.len() >= Self::RECORDS || self.payloads.len() >= Self::PAYLOAD_BYTES
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.payloads.clear();
        self.payload_ends.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Record, &[u8])> {
        let mut start = 0;
        let payloads =
            self.payload_ends.iter().map(move |&end| &self.payloads[std::mem::replace(&mut start, end)..end]);
        self.records.iter().zip(payloads)
    }
}

/// Reads from each cache line of the record, and of a usual head in its payload.
#[inline(always)]
fn touch(record: &Record, payload: &[u8]) {
    if let Record::Segment(segment) = record {
        black_box((segment.place.frame, segment.from.port, segment.seq, segment.flags, segment.options.cut));
    }
    black_box([0, 64, 128].map(|line| payload.get(line).copied()));
}

/// What a reader has to say about its file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadSummary {
    pub source: u32,
    /// All frames, TCP or not.
    pub frames: u64,
    pub segments: u64,
    /// The earliest and the latest stamp of any frame. None when the input has no stamps.
    pub span_ns: Option<(i64, i64)>,
    /// Frames that gave no record, by reason.
    pub skipped: BTreeMap<String, u64>,
    /// Sentences for the user, without the file's name: cut short, damaged, lines not read.
    pub warnings: Vec<String>,
    /// The text is Wireshark's or tshark's, and not tcpdump's.
    pub is_packet_list: bool,
    /// Text can name hosts. Such a host gets a stand-in address, and its name is here.
    pub host_names: HashMap<Address, String>,
    pub frame_index: FrameIndex,
}

/// One file's records, in file order. Damage ends the records early and leaves a warning.
pub trait Reader: Send {
    fn next_record(&mut self) -> Option<Record>;
    /// What was captured of the payload of the record that `next_record` gave last.
    fn payload(&self) -> &[u8] {
        &[]
    }
    /// Fills the batch, or reads to the end of the file.
    fn fill(&mut self, batch: &mut Batch) {
        while !batch.is_full()
            && let Some(record) = self.next_record()
        {
            batch.push(record, self.payload());
        }
    }
    /// Bytes of the file on disk consumed so far, for progress.
    fn bytes_read(&self) -> u64;
    fn finish(self: Box<Self>) -> ReadSummary;
}
