//! The time for which the ACK number of one direction has stood still while data is outstanding.

use crate::time::{MAX_ACK_DELAY, MIN_RTO, Moment, Nanos, seconds};
use crate::track::output::{FlowDirection, StallRow};
use crate::track::sequence::stream::Stream;

/// What few stalls have.
#[derive(Debug, Default)]
struct Trouble {
    head_resends: u32,
    first_resend_bytes: Option<i64>,
    last_resend: Option<(Moment, i64)>,
    other_resends: u32,
    head_unseen: bool,
    first_sack: Option<Moment>,
    peer_fin: Option<Nanos>,
    window_closed: bool,
}

#[derive(Debug)]
pub struct Stall {
    pub since: Moment,
    /// Nothing at all had passed for this long before `since`.
    pub silence_before: Nanos,
    /// Only the retransmission timer can end it.
    pub timed_out: bool,
    sender_last: Nanos,
    peer_last: Option<Moment>,
    trouble: Option<Box<Trouble>>,
}

impl Stall {
    pub fn new(since: Moment, silence_before: Nanos) -> Self {
        Self { since, silence_before, timed_out: false, sender_last: since.time, peer_last: None, trouble: None }
    }

    /// No ACK takes this long: it leaves room for a queue that doubles, and for a delayed ACK.
    pub fn is_overdue(&self, now: Nanos, rtt: Nanos) -> bool {
        now - self.since.time > 2 * rtt + MAX_ACK_DELAY + MIN_RTO
    }

    pub fn sender_seen(&mut self, now: Nanos) {
        self.sender_last = now;
    }

    /// `bytes` is the size on the wire. `seen` is whether an earlier copy came by here.
    pub fn resent(&mut self, head: bool, bytes: i64, seen: bool, at: Moment) {
        self.sender_last = at.time;
        let trouble = self.trouble.get_or_insert_default();
        if head {
            trouble.head_resends += 1;
            trouble.head_unseen |= !seen;
            trouble.first_resend_bytes.get_or_insert(bytes);
            trouble.last_resend = Some((at, bytes));
        } else {
            trouble.other_resends += 1;
        }
    }

    pub fn peer_seen(&mut self, hole: bool, fin: bool, window_closed: bool, at: Moment) {
        self.peer_last = Some(at);
        if hole || fin || window_closed {
            let trouble = self.trouble.get_or_insert_default();
            trouble.first_sack = trouble.first_sack.or(hole.then_some(at));
            trouble.peer_fin = trouble.peer_fin.or(fin.then_some(at.time));
            trouble.window_closed |= window_closed;
        }
    }

    /// False for an ordinary wait for an ACK.
    #[inline(always)]
    pub fn is_notable(&self, rtt: Nanos, end: Nanos, outcome: &'static str) -> bool {
        end - self.since.time >= MIN_RTO + rtt && (outcome != "acked" || self.trouble.is_some())
    }

    /// Describes the stall from the stream as it was before the end.
    #[cold]
    pub fn row(
        &self,
        direction: FlowDirection,
        stream: &Stream,
        rtt: Nanos,
        end: Nanos,
        outcome: &'static str,
    ) -> StallRow {
        let none = Trouble::default();
        let trouble = self.trouble.as_deref().unwrap_or(&none);
        StallRow {
            flow: direction.flow,
            dir: direction.dir,
            start_s: self.since.seconds(),
            end_s: seconds(end),
            record: self.since.record,
            outcome,
            acks_seen: stream.ack_seen,
            acks_lost: false,
            start_seq: stream.acked,
            outstanding_bytes: stream.outstanding(),
            mss: stream.mss.bytes(),
            rtt_s: seconds(rtt),
            silence_before_s: seconds(self.silence_before),
            head_seen: !trouble.head_unseen && !stream.gaps.contains(stream.acked),
            head_resends: trouble.head_resends,
            first_resend_bytes: trouble.first_resend_bytes,
            last_resend_bytes: trouble.last_resend.map(|(_, bytes)| bytes),
            last_resend_s: trouble.last_resend.map(|(at, _)| at.seconds()),
            last_resend_record: trouble.last_resend.map(|(at, _)| at.record),
            other_resends: trouble.other_resends,
            hole_bytes: stream.hole_bytes(),
            sacked_bytes: stream.sacked.bytes(),
            sacked_end_seq: stream.sacked.end(),
            first_sack_s: trouble.first_sack.map(Moment::seconds),
            first_sack_record: trouble.first_sack.map(|at| at.record),
            peer_last_s: self.peer_last.map(Moment::seconds),
            peer_last_record: self.peer_last.map(|at| at.record),
            peer_fin_s: trouble.peer_fin.map(seconds),
            sender_last_s: seconds(self.sender_last),
            window_closed: trouble.window_closed,
            largest_delivered_bytes: stream.largest_delivered,
        }
    }
}
