//! Follows the TCP connections of one vantage in one pass. Memory follows the open connections, not the file.

mod budget;
mod bursts;
mod dialogue;
mod duplicates;
mod flow;
mod gaps;
mod handshake;
mod ledger;
mod mss;
mod path;
mod progress;
mod ranges;
mod resends;
mod roles;
pub mod run;
mod sender;
mod stall;
mod stream;
mod summary;
pub mod tables;
mod time;
mod window;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use self::flow::Flow;
use self::tables::{PacketRow, Tables};
use self::time::{Nanos, SECOND};
use crate::segment::{Address, Endpoint, Record, SYN, Segment};

/// Twice the longest gap between two SYNs or FINs, and twice Linux's TIME-WAIT.
const FORGET_AFTER: Nanos = 120 * SECOND;
/// After an hour without any TCP, the file is more likely several captures joined than one that kept watching.
const CAPTURE_BREAK: Nanos = 3600 * SECOND;
/// Stamps are clamped to the year 2106, the limit of pcap, so that sums of times cannot overflow.
const LATEST: Nanos = (1 << 32) * SECOND;

/// What ss says of a socket.
#[derive(Clone, Copy, Debug, Default)]
pub struct Socket {
    pub local_shift: Option<u8>,
    pub peer_shift: Option<u8>,
    pub mss: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub vantage: u32,
    pub first_flow: u32,
    /// Added to every stamp, which puts it on the reference clock.
    pub clock_offset: Nanos,
    pub since: Option<Nanos>,
    pub until: Option<Nanos>,
    /// Where not empty, only segments to or from one of these are kept.
    pub addresses: Vec<Address>,
    pub ports: Vec<u16>,
    /// By local and peer endpoint.
    pub sockets: HashMap<(Endpoint, Endpoint), Socket>,
    /// Whether to emit packets and intervals, which only drawing and queries need.
    pub keep_packets: bool,
}

impl Settings {
    fn keeps(&self, from: Endpoint, to: Endpoint, time: Nanos) -> bool {
        self.since.is_none_or(|since| time >= since)
            && self.until.is_none_or(|until| time <= until)
            && (self.addresses.is_empty() || self.addresses.iter().any(|&a| a == from.address || a == to.address))
            && (self.ports.is_empty() || self.ports.iter().any(|&port| port == from.port || port == to.port))
    }
}

pub struct Tracker {
    settings: Settings,
    flows: foldhash::HashMap<(Endpoint, Endpoint), Box<Flow>>,
    next_flow: u32,
    now: Nanos,
    /// The times, in order, at which the capture seems to have stopped.
    breaks: Vec<Nanos>,
    segments_until_sweep: usize,
    pub tables: Tables,
    pub packets: Vec<PacketRow>,
}

fn key(from: Endpoint, to: Endpoint) -> (Endpoint, Endpoint) {
    if (from.port, from.address) < (to.port, to.address) { (from, to) } else { (to, from) }
}

impl Tracker {
    pub fn new(settings: Settings) -> Self {
        Self {
            flows: foldhash::HashMap::default(),
            next_flow: settings.first_flow,
            now: LATEST,
            breaks: Vec::new(),
            segments_until_sweep: 0,
            tables: Tables { keep_intervals: settings.keep_packets, ..Tables::default() },
            packets: Vec::new(),
            settings,
        }
    }

    fn on_reference_clock(&self, stamp: Nanos) -> Nanos {
        stamp.saturating_add(self.settings.clock_offset).clamp(-LATEST / 8, LATEST)
    }

    pub fn record(&mut self, record: &Record) {
        let time = self.on_reference_clock(record.place().stamp_ns);
        match record {
            Record::Segment(segment) if self.settings.keeps(segment.from, segment.to, time) => {
                self.segment(segment, time)
            }
            Record::Icmp(error) if self.settings.keeps(error.from, error.to, time) => {
                if let Some(flow) = self.flows.get_mut(&key(error.from, error.to)) {
                    flow.icmp(error, time, &mut self.tables);
                }
            }
            _ => {}
        }
    }

    fn segment(&mut self, segment: &Segment, time: Nanos) {
        self.advance_to(time);
        self.sweep();
        let Self { settings, next_flow, tables, .. } = self;
        let mut open = || {
            let mut flow = Box::new(Flow::new(*next_flow, segment, time));
            *next_flow += 1;
            for side in 0..if settings.sockets.is_empty() { 0 } else { 2 } {
                if let Some(socket) = settings.sockets.get(&(flow.ends[side], flow.ends[1 - side])) {
                    flow.watch(side, socket, segment.has(SYN));
                }
            }
            flow
        };
        let flow = match self.flows.entry(key(segment.from, segment.to)) {
            Entry::Vacant(entry) => entry.insert(open()),
            Entry::Occupied(entry) => {
                let flow = entry.into_mut();
                if flow.is_superseded_by(segment) {
                    let mut earlier = std::mem::replace(flow, open());
                    earlier.finish(settings.vantage, earlier.last, tables);
                }
                flow
            }
        };
        let seen = flow.segment(segment, time, tables);
        if settings.keep_packets {
            self.packets.push(flow.packet_row(segment, seen));
        }
    }

    fn advance_to(&mut self, time: Nanos) {
        if time - self.now > CAPTURE_BREAK && self.breaks.last().is_none_or(|&last| last < self.now) {
            self.breaks.push(self.now);
        }
        self.now = time;
    }

    /// Forgets connections that are long over. It looks at each one only every few segments, so time stays linear.
    fn sweep(&mut self) {
        if self.segments_until_sweep > 0 {
            self.segments_until_sweep -= 1;
            return;
        }
        let now = self.now;
        let over = self.flows.extract_if(|_, flow| now - flow.last > FORGET_AFTER && flow.is_over());
        let over = over.map(|(_, flow)| flow).collect();
        self.finish_flows(over, now);
        self.segments_until_sweep = (8 * self.flows.len()).max(1 << 16);
    }

    fn finish_flows(&mut self, mut flows: Vec<Box<Flow>>, watched_until: Nanos) {
        flows.sort_by_cached_key(|flow| flow.id);
        for mut flow in flows {
            let next_break = self.breaks.get(self.breaks.partition_point(|&time| time < flow.last));
            let watched_until = next_break.map_or(watched_until, |&time| time.min(watched_until));
            flow.finish(self.settings.vantage, watched_until.max(flow.last), &mut self.tables);
        }
    }

    /// `last_stamp` is that of the capture's last frame, TCP or not.
    pub fn finish(mut self, last_stamp: Option<Nanos>) -> Tables {
        let end = last_stamp.map_or(self.now, |stamp| self.on_reference_clock(stamp));
        self.advance_to(end);
        let flows = self.flows.drain().map(|(_, flow)| flow).collect();
        self.finish_flows(flows, self.settings.until.map_or(end, |until| end.min(until)));
        self.tables
    }
}
