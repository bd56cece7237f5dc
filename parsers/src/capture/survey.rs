//! One pass over several captures that finds the segments they share, from which their vantages and clocks follow.
//!
//! Each file leaves a bounded sample of its segments, and every later file is compared with those samples in full.
//! Given the smallest file first, even a few packets are found again in a capture of millions.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::{Error, Input, open};
use crate::segment::{ACK, Endpoint, FIN, RST, ReadSummary, Record, SYN, Segment};
use crate::seq::Seq;

/// Plenty to find the quickest crossing in each direction.
const SAMPLED_SEGMENTS: usize = 2048;
/// Kept from each end of a file besides, because files may overlap by only a few frames.
const EDGE_SEGMENTS: usize = 128;
/// Enough to tell which hosts a file is about.
const MAX_ROUTES: usize = 1024;
/// No path has this many capture points. The bound keeps thousands of like files from being paired each with each.
const MAX_SIGHTINGS: usize = 32;
/// Sequence numbers above this were drawn at random, so they identify a segment even after NAT changed its addresses.
const RANDOM_SEQ: u32 = 1 << 24;
/// Closer than this, a second sighting is a copy of the frame. Further apart it is a resend, which pairs ambiguously.
const COPY_NS: i64 = 200_000;

/// One direction of a connection, as a capture point saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub from: Endpoint,
    pub to: Endpoint,
    pub ttl: Option<u8>,
    pub link: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub source: u32,
    pub route: Route,
    pub stamp_ns: i64,
    pub resent: bool,
    marks: Marks,
}

/// What tells a segment from its resend, and one duplicate ACK from the next. A snaplen or text may lack any of it.
#[derive(Clone, Copy, Debug)]
struct Marks {
    tsval: Option<u32>,
    ip_id: Option<u16>,
    sack_end: Option<Seq>,
}

impl Marks {
    /// Some firewalls rewrite the IP identification, so it counts only where there is no timestamp.
    fn agree(self, other: Marks) -> bool {
        fn same<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<bool> {
            Some(a? == b?)
        }
        same(self.tsval, other.tsval).or(same(self.ip_id, other.ip_id)).unwrap_or(true)
            && same(self.sack_end, other.sack_end).unwrap_or(true)
    }
}

/// What one file holds, and shares with the files before it.
pub struct Findings {
    pub summary: ReadSummary,
    pub routes: Vec<Route>,
    /// The same segment in an earlier file and in this one.
    pub shared: Vec<(Sighting, Sighting)>,
}

#[derive(Default)]
pub struct Survey {
    samples: HashMap<u64, Vec<Sighting>>,
}

impl Survey {
    pub fn add(&mut self, input: &Input) -> Result<Findings, Error> {
        let mut reader = open(input)?;
        let mut sample = Sample::default();
        let mut routes = HashMap::default();
        let mut seen_before: HashMap<u64, Sighting> = HashMap::default();
        while let Some(record) = reader.next_record() {
            let Record::Segment(segment) = record else { continue };
            let (key, sighting) = (identity(&segment), Sighting::of(&segment));
            sample.offer(key, sighting);
            if routes.len() < MAX_ROUTES {
                routes.entry((segment.from, segment.to)).or_insert(sighting.route);
            }
            if self.samples.contains_key(&key) {
                seen_before.entry(key).and_modify(|first| first.seen_again(&sighting)).or_insert(sighting);
            }
        }
        let pairs = seen_before.iter().flat_map(|(key, here)| self.samples[key].iter().map(|there| (*there, *here)));
        let shared = pairs
            .filter(|(there, here)| there.route.may_become(&here.route) && there.marks.agree(here.marks))
            .collect();
        for (key, sighting) in sample.into_sightings() {
            let sightings = self.samples.entry(key).or_default();
            if sightings.len() < MAX_SIGHTINGS {
                sightings.push(sighting);
            }
        }
        Ok(Findings { summary: reader.finish(), routes: routes.into_values().collect(), shared })
    }
}

/// What stays the same along the path. The length does not: offload splits and merges segments, and the first piece
/// keeps the sequence number. Options are left out because a snaplen may cut them at one end only.
fn identity(segment: &Segment) -> u64 {
    let ack = if segment.has(ACK) { segment.ack.0 } else { 0 };
    let has_payload = segment.payload_bytes > 0;
    let flags = segment.flags & if has_payload { SYN | RST } else { SYN | RST | FIN };
    let numbers = (segment.seq.0, ack, flags, has_payload);
    let hasher = FixedState::default();
    if segment.seq.0.min(ack) >= RANDOM_SEQ {
        hasher.hash_one(numbers)
    } else {
        hasher.hash_one((numbers, segment.from, segment.to))
    }
}

impl Route {
    /// NAT changes an address. Between the same two hosts, other ports are another connection.
    fn may_become(&self, other: &Route) -> bool {
        (self.from, self.to) == (other.from, other.to)
            || (self.from.address, self.to.address) != (other.from.address, other.to.address)
    }
}

impl Sighting {
    fn of(segment: &Segment) -> Self {
        let route = Route { from: segment.from, to: segment.to, ttl: segment.ttl, link: segment.link };
        let marks = Marks {
            tsval: segment.options.timestamps.map(|(tsval, _)| tsval),
            ip_id: segment.ip_id,
            sack_end: segment.options.sacks().first().map(|&(_, end)| end),
        };
        Self { source: segment.place.source, route, stamp_ns: segment.place.stamp_ns, resent: false, marks }
    }

    fn seen_again(&mut self, again: &Sighting) {
        self.resent |= (again.stamp_ns - self.stamp_ns).abs() > COPY_NS;
    }
}

/// The segments with the lowest hashes, which are spread evenly over the file, and its first and last ones.
#[derive(Default)]
struct Sample {
    lowest: BTreeMap<u64, Sighting>,
    /// The highest hash in `lowest`, once that is full.
    ceiling: Option<u64>,
    first: Vec<(u64, Sighting)>,
    last: VecDeque<(u64, Sighting)>,
}

impl Sample {
    fn offer(&mut self, key: u64, sighting: Sighting) {
        if self.first.len() < EDGE_SEGMENTS {
            self.first.push((key, sighting));
        } else {
            if self.last.len() == EDGE_SEGMENTS {
                self.last.pop_front();
            }
            self.last.push_back((key, sighting));
        }
        if self.ceiling.is_none_or(|ceiling| key <= ceiling) {
            self.keep(key, sighting);
            if self.lowest.len() > SAMPLED_SEGMENTS {
                self.lowest.pop_last();
                self.ceiling = self.lowest.last_key_value().map(|(key, _)| *key);
            }
        }
    }

    fn keep(&mut self, key: u64, sighting: Sighting) {
        self.lowest.entry(key).and_modify(|first| first.seen_again(&sighting)).or_insert(sighting);
    }

    fn into_sightings(mut self) -> BTreeMap<u64, Sighting> {
        for (key, sighting) in std::mem::take(&mut self.first).into_iter().chain(std::mem::take(&mut self.last)) {
            self.keep(key, sighting);
        }
        self.lowest
    }
}
