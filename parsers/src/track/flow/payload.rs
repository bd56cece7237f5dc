//! Hands a flow's payload, ACKs and closes to its application layer, and books the silences that they explain.

use super::Flow;
use super::dialogue::Silence;
use crate::protocols::requests::Ending;
use crate::protocols::{CLIENT, Chunk, SERVER};
use crate::segment::Segment;
use crate::time::{Moment, Nanos};
use crate::track::output::{Cause, Tables};
use crate::track::sender::data::NewData;

impl Flow {
    /// `start` is the number of the first payload byte, and `kept` what was captured of them. `new` is None for a
    /// resend or a late segment.
    #[inline]
    pub fn take_payload(
        &mut self,
        dir: usize,
        segment: &Segment,
        kept: &[u8],
        start: i64,
        new: Option<&NewData>,
        at: Moment,
    ) {
        let (own, peer) = (&self.senders[dir].stream, &self.senders[1 - dir].stream);
        if own.isn().is_some() {
            self.application.streams[dir].start_after_syn();
        }
        if peer.isn().is_some() {
            self.application.streams[1 - dir].start_after_syn();
        }
        let bytes = u64::from(segment.payload_bytes);
        let (end, ack, reaction) = (start + bytes as i64, peer.acked, self.dialogue.reaction(at.time));
        let mut chunk = Chunk { dir, at, kept, bytes, end, ack, full: true, held_back: true, reaction };
        self.skip_missed_bytes(1 - dir, at);
        let Some(new) = new else {
            if dir == SERVER && self.path.leg(SERVER) > self.path.leg(CLIENT) {
                self.application.answer_resent(start, at);
            }
            self.application.take(&chunk);
            self.application.revise(at.time, &mut self.budget);
            return self.close_after_fin(dir, at);
        };

        let since = self.dialogue.last_data();
        let span = (since.unwrap_or(Nanos::MIN), at.time);
        if since.is_none() && new.from_syn {
            self.budget.rebook(span, Cause::is_quiet, Cause::app(dir), dir);
            self.application.conversation.opened = self.handshake.established.map(|time| Moment { time, ..at });
        }
        let silence = self.dialogue.data(dir, new, self.path.leg(dir));
        let window_stop = self.application.window_stop(dir, new, ack, &self.path);
        if let Silence::HeldBack(cause) = silence {
            self.budget.rebook(span, Cause::is_quiet, cause, dir);
        }
        (chunk.full, chunk.held_back) =
            (new.data.full, matches!(silence, Silence::HeldBack(_)) || window_stop.is_some());

        let expected = self.application.silence();
        self.application.take(&chunk);
        let cause = self.application.revise(at.time, &mut self.budget).unwrap_or(expected);
        if let Some(stop) = window_stop {
            // The receiver's application sets that window.
            self.budget.rebook(stop, |was| was.is_quiet() || was == Cause::Transfer, Cause::app(1 - dir), dir);
        } else if silence == Silence::Unhindered && cause == Cause::app(dir) {
            self.budget.rebook(span, |was| was == Cause::Transfer, cause, dir);
        }
    }

    /// What was acknowledged and never seen is a gap in the capture.
    #[inline(always)]
    fn skip_missed_bytes(&mut self, dir: usize, at: Moment) {
        let stream = &self.senders[dir].stream;
        let arrived = stream.acked.min(stream.fin.unwrap_or(i64::MAX));
        if !self.application.streams[dir].has_reached(arrived) && stream.ack_seen && self.senders[dir].frames > 0 {
            self.application.arrived(dir, arrived, at);
            self.application.revise(at.time, &mut self.budget);
        }
    }

    /// More of `dir`'s data has been acknowledged.
    #[inline]
    pub fn take_acknowledgment(&mut self, dir: usize, at: Moment) {
        // With no data behind the gap, the ACK may only have been captured before its data.
        let (stream, acked) = (&mut self.application.streams[dir], self.senders[dir].stream.acked);
        if stream.has_hole() {
            self.skip_missed_bytes(dir, at);
        } else if !stream.has_reached(acked) && self.senders[dir].stream.fin.is_none() {
            stream.note_early_ack(acked, at);
        }
        if dir == CLIENT {
            self.application.conversation.learned.requests.acknowledged(acked, at.time);
        }
    }

    /// A FIN counts once the data before it has come.
    pub fn close_after_fin(&mut self, dir: usize, at: Moment) {
        if self.senders[dir].stream.fin.is_some_and(|fin| self.application.streams[dir].has_reached(fin)) {
            self.close_requests(Ending::Fin(dir), at);
        }
    }

    pub fn close_requests(&mut self, ending: Ending, at: Moment) {
        for dir in [CLIENT, SERVER] {
            self.skip_missed_bytes(dir, Moment { time: self.last, ..at });
        }
        self.application.close(ending, at, self.dialogue.reaction(at.time));
    }

    /// Writes the requests and the spans that nothing can change any more.
    #[inline]
    pub fn write_settled(&mut self, tables: &mut Tables) {
        self.application.write_requests(self.senders[SERVER].stream.acked, self.id, &self.budget, &self.path, tables);
        if let Some(spans) = self.budget.old_spans() {
            self.application.keep_shares_of(spans, &self.path);
            self.budget.settle_old(self.id, tables);
        }
    }
}
