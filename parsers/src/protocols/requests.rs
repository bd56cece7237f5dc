//! The open requests of one connection, and whom it therefore waits for.

use std::collections::VecDeque;

use super::request::{Awaited, Gap, Kind, Outcome, PAUSE, Pauses, Request, Then};
use super::{CLIENT, Chunk, Protocol, SERVER};
use crate::time::{MIN_RTO, Moment, Nanos};

/// Deeper than the pipelines of applications. It bounds memory where the answers were not captured.
const MAX_OPEN: usize = 1 << 14;
/// One message out of turn can be a farewell, or the rest of a slow request.
const OUT_OF_TURN_BY_HABIT: u8 = 2;

/// Later bytes have shown whom a silence waited for.
#[derive(Clone, Copy, Debug)]
pub struct Revision {
    pub span: (Nanos, Nanos),
    pub awaited: Awaited,
}

/// What ends the requests that are still open.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Fin(usize),
    Reset(usize),
    Capture,
}

#[derive(Debug, Default)]
pub struct Requests {
    /// By number.
    pub open: VecDeque<Request>,
    /// The tracker takes these two.
    pub finished: VecDeque<Request>,
    pub revisions: Vec<Revision>,
    /// Answers can come in any order.
    pub multiplexed: bool,
    pub answered: u32,
    /// By direction, the bytes of requests and answers so far.
    pub bytes: [u64; 2],
    /// Inferred messages that the server sent unasked, or that the client sent without waiting for an answer.
    out_of_turn: u8,
    begun: u32,
    last_end: Option<Nanos>,
    server_drained: Nanos,
    /// When the client sent a FIN right behind its data.
    half_closed: Option<Nanos>,
}

impl Requests {
    pub fn oldest(&mut self) -> Option<&mut Request> {
        self.open.front_mut()
    }

    pub fn newest(&mut self) -> Option<&mut Request> {
        self.open.back_mut()
    }

    fn index_of(&self, number: u32) -> Option<usize> {
        if self.open.front()?.number == number {
            return Some(0);
        }
        self.open.binary_search_by_key(&number, |request| request.number).ok()
    }

    pub fn get(&mut self, number: u32) -> Option<&mut Request> {
        self.index_of(number).map(|index| &mut self.open[index])
    }

    pub fn awaited(&self) -> Awaited {
        if !self.multiplexed {
            return self.open.front().map_or(Awaited::Nobody, Request::awaits);
        }
        let is_awaited = |side: &Awaited| self.open.iter().any(|request| request.awaits() == *side);
        [Awaited::Server, Awaited::Client].into_iter().find(is_awaited).unwrap_or_default()
    }

    pub fn note_out_of_turn(&mut self) {
        self.out_of_turn = self.out_of_turn.saturating_add(1);
    }

    /// For when the protocol has been recognized.
    pub fn set_takes_turns(&mut self, takes_turns: bool) {
        self.out_of_turn = if takes_turns { 0 } else { OUT_OF_TURN_BY_HABIT };
    }

    /// If not, what the server sends after the client's data need not be an answer to it.
    pub fn takes_turns(&self) -> bool {
        self.out_of_turn < OUT_OF_TURN_BY_HABIT
    }

    pub fn revise(&mut self, span: (Nanos, Nanos), awaited: Awaited) {
        if span.0 < span.1 {
            self.revisions.push(Revision { span, awaited });
        }
    }

    pub fn begin(&mut self, kind: Kind, protocol: Option<Protocol>, at: Moment) -> &mut Request {
        if !self.multiplexed {
            self.conclude_unframed(false);
        }
        if self.open.len() == MAX_OPEN {
            self.finish_at(0);
        }
        self.begun += 1;
        let mut request = Request::new(self.begun, kind, protocol, at);
        // Of HTTP/2, a stream whose end the snap length may have hidden stays open.
        let previous_end = match self.open.back() {
            None => self.last_end,
            Some(open) if open.may_have_ended() => self.last_end.max(Some(open.end.time)),
            Some(_) => None,
        };
        request.think_time = previous_end.map(|end| at.time - end);
        // Answers that come in order may be paired wrongly until none is due any more.
        if !self.multiplexed && self.open.back().is_some_and(|earlier| earlier.gap.is_some()) {
            request.gap = Some(Gap::BeforeAnswer);
        }
        if self.open.is_empty() {
            self.open.reserve_exact(1); // most connections never have two
        }
        self.open.push_back(request);
        self.open.back_mut().expect("it was just added")
    }

    pub fn note_gap(&mut self) {
        for request in self.open.iter_mut().rev().take_while(|request| request.gap.is_none()) {
            request.gap = Some(if request.first_answer.is_some() { Gap::InAnswer } else { Gap::BeforeAnswer });
        }
    }

    /// An answer whose end could not be seen is taken to be complete, and so are those that its bytes may have hidden.
    pub fn conclude_unframed(&mut self, client_reacted: bool) {
        let unframed = self.open.front().filter(|request| request.may_have_ended());
        let Some(end) = unframed.map(|request| request.end) else { return };
        while let Some(request) = self.open.front_mut()
            && (request.first_answer.is_some() || request.sent.time < end.time)
        {
            request.end = end;
            request.complete(client_reacted);
            self.finish_at(0);
        }
    }

    /// A new message begins with this chunk, so an answer whose end could not be seen is complete.
    pub fn conclude_answer(&mut self, chunk: &Chunk) {
        if chunk.dir == CLIENT {
            self.conclude_unframed(chunk.reaction < PAUSE);
        } else if let Some(request) = self.open.front().filter(|request| request.first_answer.is_some()) {
            self.conclude(request.number, false);
        }
    }

    /// Adds bytes of a part to a request, if that is still open. The first of them came at `since`.
    pub fn add(&mut self, number: u32, bytes: u64, since: Moment, then: Then, chunk: &Chunk) {
        let Some(index) = self.index_of(number) else { return };
        self.bytes[chunk.dir] += bytes;
        let request = &mut self.open[index];
        let (before, last, was_on_purpose) = (request.awaited, request.end.time, request.on_purpose);
        if request.first_answer.is_none() {
            request.server_drained = self.server_drained;
        } else if chunk.dir == CLIENT && !self.multiplexed {
            request.first_answer = None; // it answered only an early part of the request
        }
        request.add(bytes, since, then, chunk);
        let (start, sender, is_on_purpose) = (request.start.time, request.awaited, request.on_purpose);
        let is_alone = || self.open.iter().all(|other| other.number == number || other.may_have_ended());
        if is_on_purpose {
            if !was_on_purpose && is_alone() {
                self.revise((start, since.time), Awaited::Nobody);
            }
        } else if sender != before && (sender == Awaited::Server || is_alone()) {
            self.revise((last, since.time), sender);
        }
    }

    pub fn end_part(&mut self, number: u32, dir: usize, then: Then) {
        let Some(index) = self.index_of(number) else { return };
        let request = &mut self.open[index];
        request.end_part(dir, then);
        if then == Then::Ends {
            request.complete(true);
            self.finish_at(index);
        }
    }

    /// Completes a request at its latest byte.
    pub fn conclude(&mut self, number: u32, client_reacted: bool) {
        if let Some(index) = self.index_of(number) {
            self.open[index].complete(client_reacted);
            self.finish_at(index);
        }
    }

    /// It was no request after all.
    pub fn discard(&mut self, number: u32) {
        if let Some(request) = self.index_of(number).and_then(|index| self.open.remove(index)) {
            self.last_end = self.last_end.map(|_| request.end.time);
        }
    }

    /// `dir` gives up one request, and the connection goes on.
    pub fn cancel(&mut self, number: u32, dir: usize, at: Moment) {
        if let Some(index) = self.index_of(number) {
            self.cut_short(index, Some(dir), at);
        }
    }

    fn finish_at(&mut self, index: usize) {
        let Some(request) = (if index == 0 { self.open.pop_front() } else { self.open.remove(index) }) else { return };
        let is_answered = matches!(request.outcome, Outcome::Answered | Outcome::Failed);
        self.answered += u32::from(is_answered && request.kind == Kind::Request);
        self.last_end = Some(request.end.time);
        if let Some(next) = self.open.front_mut().filter(|_| !self.multiplexed) {
            next.first_in_line = next.first_in_line.max(request.end.time);
        }
        if self.finished.is_empty() {
            self.finished.reserve_exact(1);
        }
        self.finished.push_back(request);
    }

    /// Takes note of a chunk whose parts have been added.
    pub fn passed(&mut self, chunk: &Chunk) {
        if chunk.dir == SERVER && !chunk.full {
            self.server_drained = chunk.at.time;
        }
    }

    /// The server's kernel has acknowledged the client's data up to `ack`.
    pub fn acknowledged(&mut self, ack: i64, now: Nanos) {
        for request in self.open.iter_mut().rev().take_while(|request| request.acked.is_none()) {
            request.acked = (request.end_seq[CLIENT] <= ack).then_some(now);
        }
    }

    /// `reaction` is how long the closing side had had the other's latest data.
    pub fn close(&mut self, ending: Ending, at: Moment, reaction: Nanos) {
        let closed_by = match ending {
            Ending::Fin(dir) | Ending::Reset(dir) => Some(dir),
            Ending::Capture => None,
        };
        if let Some(receipt) = self.open.back().filter(|request| request.got_only_farewell(at.time))
            && closed_by == Some(SERVER)
        {
            let (number, start) = (receipt.number, receipt.start.time);
            self.discard(number);
            self.revise((start, at.time), Awaited::Nobody);
        }
        if !self.multiplexed {
            // A server that closes right behind late data may be saying goodbye, unless all before it was a ticket.
            let is_whole_answer = |request: &Request| {
                request.may_follow_ticket && (closed_by == Some(CLIENT) || at.time - request.end.time < PAUSE)
            };
            let client_reacted = closed_by == Some(CLIENT) && reaction < PAUSE;
            self.conclude_unframed(client_reacted || self.open.front().is_some_and(is_whole_answer));
        }
        let Some(newest) = self.open.back() else { return };
        // A FIN right behind a request only says that the request is complete.
        if matches!(ending, Ending::Fin(CLIENT)) && at.time - newest.sent.time < MIN_RTO {
            self.half_closed = Some(at.time);
            return;
        }
        // With the server's close right behind that, the data was a farewell or an upload, unless a reader knows better.
        if !newest.decoded && self.half_closed.is_some() && reaction < MIN_RTO {
            self.open.pop_back();
        }
        while !self.open.is_empty() {
            self.cut_short(0, closed_by, at);
        }
    }

    fn cut_short(&mut self, index: usize, closed_by: Option<usize>, at: Moment) {
        let request = &mut self.open[index];
        let has_answer = request.first_answer.is_some();
        if request.may_have_ended() {
            request.complete(false);
            return self.finish_at(index);
        }
        // Nothing shows that it went unanswered: it may need no answer, or the snap length may have hidden one.
        let was_due = request.expects_answer && request.framed;
        if !has_answer && !was_due {
            self.open.remove(index);
            return;
        }
        if has_answer && at.time - request.end.time >= PAUSE {
            request.pause();
            request.pauses_were_waits = request.pause_meaning == Pauses::AreWaits;
        }
        (request.end, request.closed_by) = (at, closed_by.map(|dir| dir as u8));
        request.outcome = match closed_by {
            _ if request.failed => Outcome::Failed,
            None => Outcome::Open,
            // That is how a stream ends.
            Some(_) if has_answer && request.on_purpose => Outcome::Answered,
            Some(_) => Outcome::Unanswered,
        };
        self.finish_at(index);
    }
}
