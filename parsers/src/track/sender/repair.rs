//! How a sender repairs loss: its resends, fast recovery, timeouts, and the stalls that they end.

use super::stall::Stall;
use super::{Sender, Shared};
use crate::time::{MILLISECOND, MIN_RTO, Moment, Nanos};
use crate::track::budget::Budget;
use crate::track::output::{Cause, Kind, StallRow, Tables};

/// The shortest tail loss probe timer (RFC 8985) in common use.
const MIN_PROBE_TIMER: Nanos = 2 * MILLISECOND;

/// From the first SACK of a hole until all that was outstanding at its resend is acknowledged.
#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    since: Nanos,
    until_seq: Option<i64>,
    lost_before: u32,
}

impl Sender {
    pub fn is_recovering(&self) -> bool {
        self.recovery.is_some_and(|recovery| recovery.until_seq.is_some())
    }

    /// Where the ACKs were not captured, a sender still shows what it got: it resends the lowest byte that it has no ACK
    /// for, and after a timeout it sends nothing new until one comes.
    pub fn infer_progress(&mut self, start: i64, kind: Kind, shared: &mut Shared) {
        let timed_out = self.stall.as_ref().is_some_and(|stall| stall.timed_out);
        if kind == Kind::Retransmission && start > self.stream.acked.max(1) {
            self.end_stall(self.last_event, 0, "acked", shared.tables);
            self.stream.acked = start;
        } else if kind == Kind::Ordinary && timed_out {
            self.end_stall(shared.at.time, 0, "acked", shared.tables);
        }
    }

    pub fn resent(&mut self, start: i64, payload: i64, seen: bool, lost_before: u32, shared: &mut Shared) {
        let (at, dir) = (shared.at, self.dir());
        self.bursts.congested();
        let was_acked = self.stream.ack_seen && start + payload <= self.stream.acked;
        let head = was_acked || (start..start + payload).contains(&self.stream.acked.max(1));
        let stall = match &mut self.stall {
            Some(stall) if !was_acked => stall,
            Some(_) => return,
            None => &mut **self
                .lost_ack_stall
                .get_or_insert_with(|| Box::new(Stall::new(Moment { time: self.last_event, ..at }, 0))),
        };
        // Fast recovery follows an ACK within a round trip and a quarter. After a longer silence, a timer fired.
        let rtt = shared.path.current_rtt(dir);
        let timer = if shared.path.measured_rtt().is_some() { rtt + rtt / 2 + MIN_PROBE_TIMER } else { MIN_RTO / 2 };
        let timed_out = at.time - self.last_event > timer;
        if timed_out || !was_acked {
            stall.resent(head, payload.min(self.stream.mss.bytes()), seen, at);
        }
        if timed_out {
            self.timeouts += 1;
            stall.timed_out |= head;
            shared.budget.rebook((self.last_event, at.time), yields_to_loss, Cause::Timeout, dir);
        }
        if self.stream.lost() > lost_before {
            let recovery = self.recovery.get_or_insert(Recovery { since: at.time, until_seq: None, lost_before });
            if recovery.until_seq.is_none() {
                shared.budget.rebook((recovery.since, at.time), yields_to_loss, Cause::LossRecovery, dir);
                recovery.until_seq = Some(self.stream.high);
            }
        }
    }

    pub fn follow_recovery(&mut self, now: Nanos, budget: &mut Budget) {
        let (hole, lost) = (!self.stream.sacked.is_empty(), self.stream.lost());
        let over = |recovery: &mut Recovery| recovery.until_seq.map_or(!hole, |seq| self.stream.acked >= seq);
        if let Some(recovery) = self.recovery.take_if(over)
            && recovery.until_seq.is_some()
            && lost <= recovery.lost_before
        {
            // Every resend turned out to be needless.
            budget.rebook((recovery.since, now), |cause| cause == Cause::LossRecovery, Cause::Transfer, self.dir());
        }
        // Under constant reordering there is always some hole, so only the one that stalls the ACK now counts.
        if hole && !self.is_recovering() {
            let since = self.stall.as_ref().map_or(now, |stall| stall.since.time);
            let recovery = self.recovery.get_or_insert(Recovery { since: now, until_seq: None, lost_before: lost });
            (recovery.since, recovery.lost_before) = (recovery.since.max(since), lost);
        }
    }

    /// Data that stays unacknowledged this long waits for the timer, whether or not a resend is seen.
    pub fn check_overdue(&mut self, now: Nanos, rtt: Nanos, budget: &mut Budget) {
        let dir = self.dir();
        let newly = |stall: &&mut Stall| !stall.timed_out && stall.is_overdue(now, rtt);
        if let Some(stall) = self.stall.as_mut().filter(newly).filter(|_| self.stream.ack_seen) {
            stall.timed_out = true;
            budget.rebook((stall.since.time + rtt, now), yields_to_loss, Cause::Timeout, dir);
        }
    }

    #[inline(always)]
    pub fn end_lost_ack_stall(&mut self, end: Nanos, rtt: Nanos, outcome: &'static str, tables: &mut Tables) {
        if let Some(stall) = self.lost_ack_stall.take().filter(|stall| stall.is_notable(rtt, end, outcome)) {
            let row = stall.row(self.direction, &self.stream, rtt, end, outcome);
            tables.stalls.push(StallRow { acks_lost: true, ..row });
        }
    }

    #[inline(always)]
    pub fn end_stall(&mut self, end: Nanos, rtt: Nanos, outcome: &'static str, tables: &mut Tables) {
        if let Some(stall) = self.stall.as_ref().filter(|stall| stall.is_notable(rtt, end, outcome)) {
            tables.stalls.push(stall.row(self.direction, &self.stream, rtt, end, outcome));
        }
        self.stall = None;
    }
}

fn yields_to_loss(cause: Cause) -> bool {
    !matches!(cause, Cause::Handshake | Cause::ZeroWindow | Cause::Timeout)
}
