//! One direction of a flow: what holds its sender back at each moment.

mod bursts;
pub mod data;
mod repair;
mod stall;
pub mod window;

use self::bursts::Bursts;
use self::data::{Data, NewData};
use self::repair::Recovery;
use self::stall::Stall;
use self::window::Window;
use crate::segment::{ECE, FIN, PSH, SYN, Segment};
use crate::time::{HOST_JITTER, MAX_ACK_DELAY, MILLISECOND, Moment, Nanos, seconds};
use crate::track::budget::Budget;
use crate::track::limits::deliveries::Deliveries;
use crate::track::output::{Cause, FlowDirection, Kind, LateAcksRow, Tables};
use crate::track::sequence::duplicates::{Duplicates, Fingerprint};
use crate::track::sequence::stream::Stream;
use crate::track::timing::path::Path;

/// The shortest delayed-ACK timer is Linux's 40 ms, which a coarse clock tick can cut by 10.
const MIN_ACK_DELAY: Nanos = 30 * MILLISECOND;
/// The longest in common use is 200 ms.
const LATE_ACK: Nanos = 230 * MILLISECOND;
/// Less than this leaves in one flight, and shows nothing of windows or queues.
pub const INITIAL_WINDOW_SEGMENTS: i64 = 10;

/// What both directions of a flow share.
pub struct Shared<'a> {
    pub at: Moment,
    /// Since the flow's previous packet.
    pub silence: Nanos,
    pub path: &'a mut Path,
    pub budget: &'a mut Budget,
    pub tables: &'a mut Tables,
}

#[derive(Debug, Default)]
pub struct AckWaits {
    pub count: u32,
    pub small: u32,
    pub first: Moment,
    pub last: Nanos,
}

#[derive(Debug, Default)]
pub struct Sender {
    pub direction: FlowDirection,
    pub frames: u32,
    pub data_frames: i64,
    /// Those that end on a segment which is not full.
    pub short_frames: u32,
    pub resent_frames: u32,
    pub payload_bytes: i64,
    pub stream: Stream,
    /// The window that limits this sender.
    pub window: Window,
    pub duplicates: Duplicates,
    pub bursts: Bursts,
    pub deliveries: Deliveries,
    pub stall: Option<Stall>,
    pub first_data: Moment,
    pub last_data: Option<Data>,
    pub timeouts: u32,
    pub ack_waits: Option<Box<AckWaits>>,
    pub late_acks: Option<Box<LateAcksRow>>,
    /// The sender is stalled though all is acknowledged here: the ACKs do not reach it.
    pub lost_ack_stall: Option<Box<Stall>>,
    pub recovery: Option<Recovery>,
    /// When data or an ACK of it last came by.
    pub last_event: Nanos,
    /// The latest ACK was delayed. Whether anything waited for it shows in what the sender does next.
    delayed_ack: Option<Moment>,
}

impl Sender {
    pub fn new(direction: FlowDirection) -> Self {
        Self { direction, ..Self::default() }
    }

    pub fn dir(&self) -> usize {
        usize::from(self.direction.dir != 0)
    }

    /// A receiver acknowledges this much at once, so any wait for the ACK is the path's.
    pub fn awaits_prompt_ack(&self) -> bool {
        let outstanding = self.stream.outstanding();
        outstanding >= 2 * self.stream.mss.bytes() || (outstanding > 0 && !self.stream.sacked.is_empty())
    }

    pub fn is_window_full(&self) -> bool {
        self.last_data.is_some_and(|data| data.window_full)
    }

    /// Takes a segment that this side sent. `start` is the number of its first payload byte.
    pub fn send(
        &mut self,
        segment: &Segment,
        start: i64,
        fingerprint: Fingerprint,
        peer_sent_last: bool,
        shared: &mut Shared,
    ) -> (Kind, Option<NewData>) {
        let (at, high) = (shared.at, self.stream.high);
        let seen = start >= high || !self.stream.gaps.contains(start);
        let lost_before = self.stream.lost();
        let kind =
            self.stream.send(segment, start, fingerprint, self.window.is_closed(), shared.path.measured_rtt(), at);
        let payload = i64::from(segment.payload_bytes);
        if !self.stream.ack_seen && payload > 0 {
            self.infer_progress(start, kind, shared);
        }
        if self.stream.outstanding() > 0 {
            self.stall.get_or_insert_with(|| Stall::new(at, shared.silence)).sender_seen(at.time);
        }
        let mut new = None;
        match kind {
            Kind::WindowProbe => self.window.probed(),
            Kind::Retransmission if self.window.is_closed() => self.window.probed(),
            Kind::Retransmission if payload > 0 => self.resent(start, payload, seen, lost_before, shared),
            Kind::Ordinary if payload > 0 && start + payload > high => {
                new = Some(self.new_data(segment, start, peer_sent_last, shared));
            }
            _ => {}
        }
        if payload > 0 {
            self.last_event = at.time;
        }
        (kind, new)
    }

    fn new_data(&mut self, segment: &Segment, start: i64, peer_sent_last: bool, shared: &mut Shared) -> NewData {
        let (at, dir, path) = (shared.at, self.dir(), &*shared.path);
        let (payload, mss) = (i64::from(segment.payload_bytes), self.stream.mss.bytes());
        let end = start + payload;
        self.window.catch_up(at.time, path.leg(1 - dir));
        let known = self.window.known;
        let data = Data {
            at,
            end,
            payload,
            flight: end - known.ack.max(1),
            full: self.stream.mss.is_full(payload, self.last_data.map_or(0, |last| last.payload)),
            pushed: segment.has(PSH | FIN),
            window_full: self.window.stops_at(end, mss, path.leg(1 - dir), path.rtt(), at),
        };
        self.data_frames += 1;
        self.short_frames += u32::from(!data.full);
        let previous = self.last_data.replace(data);
        // Data that comes by before the ACK can have reached the sender is not its effect.
        let reaction = path.leg(1 - dir) * 3 / 4 - HOST_JITTER..=path.reaction(dir);
        let awaited = self.delayed_ack.take().filter(|ack| !peer_sent_last && reaction.contains(&(at.time - ack.time)));
        let released = awaited.is_some();
        self.end_lost_ack_stall(at.time, path.rtt(), "acked", shared.tables);
        match (previous, awaited) {
            (None, _) => self.first_data = at,
            (Some(last), Some(ack)) => self.waited_for_ack(&last, ack, shared.budget, path.leg(dir)),
            _ => {}
        }
        NewData {
            data,
            start,
            previous,
            known,
            released,
            prompted: at.time - known.time <= path.reaction(dir),
            peer_sent_last,
            recovering: self.is_recovering(),
            queueing: path.current_rtt(dir) > path.rtt() + path.rtt() / 4 + HOST_JITTER,
            from_syn: self.stream.isn().is_some(),
            mss,
            rtt: path.rtt(),
            rtt_known: path.measured_rtt().is_some(),
        }
    }

    fn waited_for_ack(&mut self, last: &Data, ack: Moment, budget: &mut Budget, leg: Nanos) {
        let replaceable = |cause: Cause| cause.is_quiet() || cause == Cause::Transfer;
        budget.rebook((last.at.time + leg, ack.time), replaceable, Cause::DelayedAck, self.dir());
        budget.rebook((ack.time, Nanos::MAX), Cause::is_quiet, Cause::Transfer, self.dir());
        let waits = self.ack_waits.get_or_insert_with(|| Box::new(AckWaits { first: last.at, ..AckWaits::default() }));
        waits.count += 1;
        waits.small += u32::from(!last.full);
        waits.last = ack.time;
    }

    /// Takes the peer's ACK of this side's data. Returns the round-trip sample and the bytes acknowledged.
    pub fn acknowledge(&mut self, segment: &Segment, ack: i64, shared: &mut Shared) -> (Option<Nanos>, i64) {
        let (at, dir) = (shared.at, self.dir());
        let (rtt, leg, mss) = (shared.path.current_rtt(dir), shared.path.leg(dir), self.stream.mss.bytes());
        let (was_closed, prompt) = (self.window.is_closed(), self.awaits_prompt_ack());
        if ack > self.stream.acked && self.stall.is_some() {
            if !self.stream.sacked.is_empty() {
                self.check_overdue(at.time, rtt, shared.budget);
            }
            self.end_stall(at.time, rtt, "acked", shared.tables);
        }
        let acknowledged = self.stream.acknowledge(ack, segment, leg, at);
        if let Some((sample, flight)) = acknowledged.sample {
            let delay = sample - leg;
            let delayed = !prompt && (MIN_ACK_DELAY..=MAX_ACK_DELAY + MIN_ACK_DELAY).contains(&delay);
            self.delayed_ack = (delayed && self.stream.outstanding() == 0 && !self.is_window_full()).then_some(at);
            if delay > LATE_ACK && flight <= INITIAL_WINDOW_SEGMENTS * mss && shared.path.measured_leg(dir).is_some() {
                let FlowDirection { flow, dir } = self.direction;
                let late =
                    self.late_acks.get_or_insert_with(|| Box::new(LateAcksRow { flow, dir, ..LateAcksRow::default() }));
                late.acks += 1;
                late.late_s += seconds(delay);
            }
            shared.path.acknowledged(dir, sample, flight, mss, at);
        }
        if ack == self.stream.acked {
            self.window.advertise(ack, segment.window, segment.has(SYN), shared.path.leg(1 - dir), at);
            // A window means nothing to a side that has finished sending, nor in a FIN from one that has stopped reading.
            let finished = self.stream.fin.is_some_and(|fin| ack >= fin) || segment.has(SYN | FIN);
            let field = if finished && segment.window == 0 && !was_closed { u16::MAX } else { segment.window };
            self.window.follow(ack, field, at, self.direction, shared.tables);
        }
        if segment.has(ECE) && !segment.has(SYN) {
            self.bursts.congested();
        }
        if was_closed && !self.window.is_closed() {
            self.stall = None;
        }
        if self.stream.outstanding() > 0 {
            let hole = !self.stream.sacked.is_empty();
            let stall = self.stall.get_or_insert_with(|| Stall::new(at, 0));
            stall.peer_seen(hole, segment.has(FIN), self.window.is_closed(), at);
            self.check_overdue(at.time, rtt, shared.budget);
        }
        if acknowledged.bytes > 0 || segment.payload_bytes == 0 {
            self.last_event = at.time;
        }
        self.follow_recovery(at.time, shared.budget);
        let sample = acknowledged.sample.map(|(sample, _)| sample);
        self.deliveries.follow(self.direction, &self.stream, shared.path, sample, at, shared.tables);
        (sample, acknowledged.bytes)
    }
}
