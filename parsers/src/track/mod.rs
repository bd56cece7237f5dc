//! Follows the TCP connections of one vantage in one pass. Memory follows the open connections, not the file.
//!
//! Each folder uses only those above it in this list:
//!
//! - `output`: the rows that are emitted;
//! - `sequence`, `timing` and `budget`: sequence numbers, round trips, and where the time went;
//! - `limits`: the rate to which a policer or shaper holds the data;
//! - `sender`: one direction of a connection, and what holds it back;
//! - `application`: the payload, and the requests that `crate::protocols` finds in it;
//! - `flow`: both directions together, from the handshake to the close.

mod application;
mod budget;
mod flow;
mod key;
mod limits;
pub mod output;
pub mod run;
mod sender;
mod sequence;
pub mod settings;
#[cfg(test)]
mod tests;
mod timing;

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use indexmap::IndexMap;

use self::application::rows::lookup_row;
use self::flow::Flow;
use self::flow::closed::Closed;
use self::flow::omissions::Omissions;
use self::flow::summary::packet_row;
use self::key::Key;
use self::limits::hosts::HostMeters;
use self::output::{PacketRow, Tables};
use self::settings::Settings;
use crate::protocols::dns::Message;
use crate::protocols::dns::lookups::Lookups;
use crate::protocols::sender_of;
use crate::segment::{Datagram, Omission, Record, SYN, Segment};
use crate::time::{Moment, Nanos, SECOND};

/// Twice the longest gap between two SYNs or FINs, and twice Linux's TIME-WAIT.
const FORGET_AFTER: Nanos = 120 * SECOND;
/// After this and two round trips, the data and copies that were under way when a connection closed have come by.
const SETTLED_AFTER: Nanos = SECOND / 5;
/// After an hour without any TCP, the file is more likely several captures joined than one that kept watching.
const CAPTURE_BREAK: Nanos = 3600 * SECOND;
/// Enough for the chance difference between the connections that close and those that open.
const SPARE_FLOWS: usize = 64;
/// A flow that shares only a port with a socket may be that socket behind a NAT, which its progress will show. That
/// takes up to thousands of rows, so it is kept for only this many such flows.
const MAX_NAT_CANDIDATES: usize = 1000;
/// Stamps are clamped to the year 2106, the limit of pcap, so that sums of times cannot overflow.
const LATEST: Nanos = (1 << 32) * SECOND;

pub struct Tracker {
    settings: Settings,
    flows: foldhash::HashMap<Key, Box<Flow>>,
    /// Flows that have closed, each with the time at which it can be reduced.
    closing: VecDeque<(Nanos, Key, u32)>,
    /// These can be millions. They lie in the order in which they came, so that adding one touches little memory.
    closed: IndexMap<Key, Closed, foldhash::fast::RandomState>,
    /// Flows that are over, whose memory the next ones take while it is still in the processor's cache.
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spare: Vec<Box<Flow>>,
    next_flow: u32,
    now: Nanos,
    /// The times, in order, at which the capture seems to have stopped.
    breaks: Vec<Nanos>,
    segments_until_sweep: usize,
    nat_candidates: usize,
    lookups: Lookups,
    host_meters: HostMeters,
    omissions: Omissions,
    pub tables: Tables,
    pub packets: Vec<PacketRow>,
}

impl Tracker {
    pub fn new(settings: Settings) -> Self {
        Self {
            flows: foldhash::HashMap::default(),
            closing: VecDeque::new(),
            closed: IndexMap::default(),
            spare: Vec::new(),
            next_flow: settings.first_flow,
            now: LATEST,
            breaks: Vec::new(),
            segments_until_sweep: 0,
            nat_candidates: 0,
            lookups: Lookups::default(),
            host_meters: HostMeters::default(),
            omissions: Omissions::default(),
            tables: Tables { keep_spans: settings.keep_packets, ..Tables::default() },
            packets: Vec::new(),
            settings,
        }
    }

    fn on_reference_clock(&self, stamp: Nanos) -> Nanos {
        self.settings.clock.time(stamp).clamp(-LATEST / 8, LATEST)
    }

    /// `payload` is what was captured of it.
    pub fn record(&mut self, record: &Record, payload: &[u8]) {
        let time = self.on_reference_clock(record.place().stamp_ns);
        match record {
            Record::Segment(segment) if self.settings.keeps(segment.from, segment.to, time) => {
                self.segment(segment, payload, time)
            }
            Record::Icmp(error) if self.settings.keeps(error.from, error.to, time) => {
                if let Some(flow) = self.flows.get_mut(&Key::of(error.from, error.to)) {
                    flow.icmp(error, time, &mut self.tables);
                }
            }
            // A lookup's ports and resolver say nothing about the connection that it is for.
            Record::Datagram(datagram) if self.settings.keeps_time(time) => self.datagram(datagram, payload, time),
            _ => {}
        }
    }

    fn datagram(&mut self, datagram: &Datagram, payload: &[u8], time: Nanos) {
        if let Some(message) = Message::parse(payload) {
            self.lookups.take(datagram.from.address, datagram.to.address, Moment::new(datagram.place, time), message);
            self.write_lookups();
        }
    }

    fn write_lookups(&mut self) {
        for lookup in self.lookups.finished.drain(..) {
            self.tables.lookups.push(lookup_row(self.settings.vantage, lookup));
        }
    }

    fn segment(&mut self, segment: &Segment, payload: &[u8], time: Nanos) {
        if segment.printed.omission != Omission::None {
            self.note_omission(segment.printed.omission);
        }
        self.advance_to(time);
        self.reduce_closed();
        self.sweep();
        let key = Key::of(segment.from, segment.to);
        let flow = match self.flows.get_mut(&key) {
            Some(flow) if !flow.is_superseded_by(segment) => flow,
            _ => {
                if self.took_straggler(key, segment) {
                    return;
                }
                self.open(key, segment, payload);
                self.flows.get_mut(&key).expect("it was just opened")
            }
        };
        let was_closed = flow.is_closed();
        if flow.omissions != self.omissions {
            flow.resume(segment, self.omissions, time, &mut self.tables);
        }
        let seen = flow.segment(segment, payload, time, &mut self.tables);
        while let Some(message) = flow.application.conversation.learned.dns_messages.pop_front() {
            self.lookups.take(segment.from.address, segment.to.address, Moment::new(segment.place, time), message);
        }
        if let Some((delivery, met_a_limit)) = flow.senders[1 - seen.dir].deliveries.take_latest() {
            self.host_meters.add([segment.to.address, segment.from.address], &delivery, met_a_limit, &mut self.tables);
        }
        if flow.awaits_nothing() {
            self.closing.push_front((Nanos::MIN, key, flow.id));
        } else if !was_closed && flow.is_closed() {
            self.closing.push_back((time + SETTLED_AFTER + 2 * flow.path.rtt().min(SECOND), key, flow.id));
        }
        if self.settings.keep_packets {
            let in_flight = if seen.was_followed { flow.in_flight() } else { [0; 2] };
            self.packets.push(packet_row(flow.id, &flow.numbering(), segment, time, seen, in_flight));
        }
    }

    /// Whether the segment belongs to a connection that has closed. If not, that connection is over.
    fn took_straggler(&mut self, key: Key, segment: &Segment) -> bool {
        let Some(closed) = self.closed.get_mut(&key) else { return false };
        let Some(seen) = closed.straggler(segment, self.now, &mut self.tables) else {
            closed.finish(&mut self.tables);
            self.closed.swap_remove(&key);
            return false;
        };
        if self.settings.keep_packets {
            self.packets.push(packet_row(closed.flow, &closed.numbering, segment, self.now, seen, [0; 2]));
        }
        true
    }

    fn open(&mut self, key: Key, segment: &Segment, payload: &[u8]) {
        let ends = self.settings.servers.client_and_server(segment, sender_of(payload));
        let mut flow = match self.spare.pop() {
            Some(mut spare) => {
                *spare = Flow::new(self.next_flow, segment, ends, self.now);
                spare
            }
            None => Box::new(Flow::new(self.next_flow, segment, ends, self.now)),
        };
        self.next_flow += 1;
        if segment.has(SYN) {
            flow.application.origin = self.lookups.origin(ends[0].address, ends[1], self.now).map(Box::new);
        }
        for side in [0, 1] {
            if let Some(socket) = self.settings.sockets.get(&(flow.ends[side], flow.ends[1 - side])) {
                flow.watch(side, socket, segment.has(SYN));
            }
        }
        let shares_a_port = || ends.iter().any(|end| self.settings.socket_ports.contains(&end.port));
        if flow.progress.is_none() && self.nat_candidates < MAX_NAT_CANDIDATES && shares_a_port() {
            self.nat_candidates += 1;
            flow.keep_progress();
        }
        if let Some(mut earlier) = self.flows.insert(key, flow) {
            let last = earlier.last;
            earlier.replaced = true;
            self.finish_flow(&mut earlier, last);
        }
    }

    /// Where the author of a paste broke off, nothing is known of the connections that do not come up again.
    #[cold]
    fn note_omission(&mut self, omission: Omission) {
        self.omissions.add(omission);
        if omission > Omission::Filtered && self.now < LATEST {
            self.note_break();
        }
    }

    fn note_break(&mut self) {
        if self.breaks.last().is_none_or(|&last| last < self.now) {
            self.breaks.push(self.now);
        }
    }

    fn advance_to(&mut self, time: Nanos) {
        if time - self.now > CAPTURE_BREAK {
            self.note_break();
        }
        self.now = time;
    }

    fn finish_flow(&mut self, flow: &mut Flow, watched_until: Nanos) -> Closed {
        for sender in &mut flow.senders {
            sender.deliveries.finish(sender.direction, &mut self.tables);
        }
        flow.finish(self.settings.vantage, watched_until, &mut self.tables)
    }

    fn reduce_closed(&mut self) {
        while let Some(&(_, key, id)) = self.closing.front().filter(|(due, ..)| *due < self.now) {
            self.closing.pop_front();
            if let Entry::Occupied(entry) = self.flows.entry(key)
                && entry.get().id == id
            {
                let mut flow = entry.remove();
                let last = flow.last;
                let closed = self.finish_flow(&mut flow, last);
                self.closed.insert(key, closed);
                if self.spare.len() < SPARE_FLOWS {
                    self.spare.push(flow);
                }
            }
        }
    }

    /// Forgets connections that are long over. It looks at each one only every few segments, so time stays linear.
    fn sweep(&mut self) {
        if self.segments_until_sweep > 0 {
            self.segments_until_sweep -= 1;
            return;
        }
        self.forget(self.now - FORGET_AFTER, Flow::is_over, self.now);
        self.host_meters.forget(self.now, &mut self.tables);
        self.segments_until_sweep = (4 * (self.flows.len() + self.closed.len())).max(1 << 16);
    }

    /// Writes down the connections that were last seen before `before`, in the order of their numbers.
    fn forget(&mut self, before: Nanos, is_done: fn(&Flow) -> bool, watched_until: Nanos) {
        for (_, mut closed) in self.closed.extract_if(.., |_, closed| closed.last < before) {
            closed.finish(&mut self.tables);
        }

        let mut flows: Vec<_> = self.flows.extract_if(|_, flow| flow.last < before && is_done(flow)).collect();
        flows.sort_by_cached_key(|(_, flow)| flow.id);
        for (_, mut flow) in flows {
            let next_break = self.breaks.get(self.breaks.partition_point(|&time| time < flow.last));
            let watched_until = next_break.map_or(watched_until, |&time| time.min(watched_until));
            let watched_until = watched_until.max(flow.last);
            self.finish_flow(&mut flow, watched_until);
        }
    }

    /// `last_stamp` is that of the capture's last frame, TCP or not.
    pub fn finish(mut self, last_stamp: Option<Nanos>) -> Tables {
        let end = last_stamp.map_or(self.now, |stamp| self.on_reference_clock(stamp));
        self.advance_to(end);
        self.lookups.finish();
        self.write_lookups();
        self.host_meters.forget(Nanos::MAX, &mut self.tables);
        self.forget(Nanos::MAX, |_| true, self.settings.until.map_or(end, |until| end.min(until)));
        self.tables
    }
}
