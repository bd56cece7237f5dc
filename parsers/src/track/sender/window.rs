//! The window that the receiver of one direction advertises, and what the sender knows of it.

use std::collections::VecDeque;

use crate::segment::MAX_SHIFT;
use crate::time::{Moment, Nanos, seconds};
use crate::track::output::{ClosedWindowRow, FlowDirection, PinnedWindowRow, Tables};

/// A leg is the least of noisy samples, and can be less still by one part in this many.
const LEG_ERROR_PARTS: i64 = 10;

/// An ACK, from the time when it passes here until its effect can.
#[derive(Clone, Copy, Debug, Default)]
pub struct Advertisement {
    pub time: Nanos,
    pub ack: i64,
    pub field: u16,
    /// Unknown without the window scale.
    pub bytes: Option<i64>,
}

impl Advertisement {
    /// Without the scale: whether some scale makes this window just large enough for `flight`.
    pub fn could_cap(&self, flight: i64, mss: i64) -> bool {
        self.bytes.is_none()
            && (0..=MAX_SHIFT).any(|shift| (0..mss).contains(&((i64::from(self.field) << shift) - flight)))
    }
}

/// A run of advertisements of the same kind.
#[derive(Clone, Copy, Debug)]
struct Run {
    first: Moment,
    last: Moment,
    first_ack: i64,
    last_ack: i64,
    count: u32,
}

impl Run {
    fn start(at: Moment, ack: i64) -> Box<Self> {
        Box::new(Self { first: at, last: at, first_ack: ack, last_ack: ack, count: 0 })
    }
}

#[derive(Debug, Default)]
pub struct Window {
    pub shift: Option<u8>,
    travelling: VecDeque<Advertisement>,
    /// The latest ACK that the sender can have reacted to, as seen from here.
    pub known: Advertisement,
    latest: Advertisement,
    closed: Option<Box<Run>>,
    pinned: Option<Box<Run>>,
    pub max_bytes: Option<i64>,
    pub ever_closed: bool,
    full_count: u32,
    full_sum: f64,
    pub first_full_record: Option<u64>,
    /// The window in the receiver's SYN, which is never scaled.
    pub syn_bytes: Option<u16>,
    /// How often the sender stopped at exactly the window's bare field, where that is less than a segment.
    pub unscaled_stops: u32,
}

impl Window {
    pub fn is_closed(&self) -> bool {
        self.closed.is_some()
    }

    pub fn mean_full_bytes(&self) -> Option<f64> {
        (self.full_count > 0).then(|| self.full_sum / f64::from(self.full_count))
    }

    /// `back` is the leg towards the sender. The window of a SYN is never scaled.
    pub fn advertise(&mut self, ack: i64, field: u16, syn: bool, back: Nanos, at: Moment) {
        let bytes = if syn || field == 0 { Some(0) } else { self.shift }.map(|shift| i64::from(field) << shift);
        self.syn_bytes = self.syn_bytes.or(syn.then_some(field));
        if ack > self.latest.ack || bytes != self.latest.bytes {
            self.latest = Advertisement { time: at.time, ack, field, bytes };
            self.max_bytes = self.max_bytes.max(bytes.filter(|_| self.shift.is_some()));
            self.catch_up(at.time, back);
            self.travelling.push_back(self.latest);
        }
    }

    pub fn catch_up(&mut self, now: Nanos, back: Nanos) {
        let soonest = back - back / LEG_ERROR_PARTS;
        while let Some(&advertisement) = self.travelling.front().filter(|sent| sent.time + soonest <= now) {
            self.known = advertisement;
            self.travelling.pop_front();
        }
    }

    /// Whether data up to `high` leaves the sender too little room to go on. Linux also holds back a large segment
    /// for a sliver of a large window. `catch_up` credits the sender with ACKs early, and for one that paces, those
    /// cover the same share of its window as that time is of the round trip.
    pub fn stops_at(&mut self, high: i64, mss: i64, back: Nanos, rtt: Nanos, at: Moment) -> bool {
        let field = i64::from(self.known.field);
        self.unscaled_stops += u32::from(field < mss && high - self.known.ack == field);
        let Some(bytes) = self.known.bytes else { return false };
        let room = self.known.ack + bytes - high;
        let sliver = mss.min(bytes / 2).max(bytes / 16).max(1);
        let credited_early = || (bytes as f32 * (back / LEG_ERROR_PARTS) as f32 / rtt.max(1) as f32) as i64;
        let full = room < sliver || (room < sliver + bytes / LEG_ERROR_PARTS && room < sliver + credited_early());
        if full {
            self.full_count += 1;
            self.full_sum += bytes as f64;
            self.first_full_record.get_or_insert(at.record);
        }
        full
    }

    pub fn probed(&mut self) {
        if let Some(run) = &mut self.closed {
            run.count += 1;
        }
    }

    /// Follows the runs of windows of zero and of one scale unit.
    pub fn follow(&mut self, ack: i64, field: u16, at: Moment, direction: FlowDirection, tables: &mut Tables) {
        if field == 0 {
            self.ever_closed = true;
            self.closed.get_or_insert_with(|| Run::start(at, ack)).last = at;
        } else {
            self.end_closed(at.time, true, direction, tables);
        }
        if field == 1 && self.shift != Some(0) {
            let run = self.pinned.get_or_insert_with(|| Run::start(at, ack));
            if ack > run.last_ack {
                (run.last, run.last_ack, run.count) = (at, ack, run.count + 1);
            }
        } else {
            self.end_pinned(direction, tables);
        }
    }

    pub fn finish(&mut self, now: Nanos, direction: FlowDirection, tables: &mut Tables) {
        self.end_closed(now, false, direction, tables);
        self.end_pinned(direction, tables);
    }

    #[inline(always)]
    fn end_closed(
        &mut self,
        now: Nanos,
        reopened: bool,
        FlowDirection { flow, dir }: FlowDirection,
        tables: &mut Tables,
    ) {
        let Some(run) = self.closed.take() else { return };
        tables.closed_windows.push(ClosedWindowRow {
            flow,
            dir,
            start_s: run.first.seconds(),
            end_s: seconds(now),
            record: run.first.record,
            last_record: run.last.record,
            probes: run.count,
            reopened,
        });
    }

    #[inline(always)]
    fn end_pinned(&mut self, FlowDirection { flow, dir }: FlowDirection, tables: &mut Tables) {
        let Some(run) = self.pinned.take() else { return };
        let (bytes, window_bytes) = (run.last_ack - run.first_ack, self.shift.map(|shift| 1 << shift));
        if bytes > window_bytes.unwrap_or(0) {
            tables.pinned_windows.push(PinnedWindowRow {
                flow,
                dir,
                start_s: run.first.seconds(),
                end_s: run.last.seconds(),
                record: run.first.record,
                last_record: run.last.record,
                window_bytes,
                acks: run.count,
                bytes,
            });
        }
    }
}
