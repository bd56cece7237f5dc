//! Joins what the applications said to what TCP did: feeds the payload to the protocols' readers, lets the open
//! requests say whom each silence waited for, and gives each request its share of the time budget.

mod reassembly;
pub mod rows;
mod shares;
mod windows;

use std::collections::BTreeMap;

use self::reassembly::Reassembly;
use self::shares::{Circumstances, Share};
use self::windows::AppWindow;
use crate::protocols::dns::lookups::Origin;
use crate::protocols::request::{Awaited, Kind, Outcome, Request};
use crate::protocols::requests::Ending;
use crate::protocols::{CLIENT, Chunk, Conversation, SERVER};
use crate::time::{Moment, Nanos};
use crate::track::budget::{Budget, Span};
use crate::track::output::{Cause, FlowDirection, Tables};
use crate::track::sender::data::NewData;
use crate::track::timing::path::Path;

/// A finished request is kept until its answer is acknowledged, but no more of them than this.
const MAX_UNACKNOWLEDGED: usize = 1024;

#[derive(Debug, Default)]
pub struct Application {
    pub conversation: Conversation,
    pub streams: [Reassembly; 2],
    pub origin: Option<Box<Origin>>,
    windows: Option<Box<[AppWindow; 2]>>,
    /// By request: its share of the spans that the budget has already settled.
    early_shares: BTreeMap<u32, Share>,
    pub quickest_answer: Option<Nanos>,
}

pub fn cause_of(awaited: Awaited) -> Cause {
    match awaited {
        Awaited::Nobody => Cause::Idle,
        Awaited::Client => Cause::ClientApp,
        Awaited::Server => Cause::ServerApp,
    }
}

impl Application {
    /// What a silence means, as far as is known before it ends.
    #[inline]
    pub fn silence(&self) -> Cause {
        cause_of(self.conversation.awaited())
    }

    /// The size of the request that the server has yet to answer.
    pub fn request_bytes(&self) -> Option<i64> {
        let is_waiting = |request: &&Request| request.awaits() == Awaited::Server && request.first_answer.is_none();
        self.conversation.learned.requests.open.iter().find(is_waiting).map(|request| request.bytes[CLIENT] as i64)
    }

    pub fn take(&mut self, chunk: &Chunk) {
        self.streams[chunk.dir].add(chunk, &mut |chunk| self.conversation.take(chunk));
        if std::mem::take(&mut self.conversation.learned.window_update) {
            self.windows.get_or_insert_default()[1 - chunk.dir].updated(chunk.end, chunk.at.time);
        }
    }

    /// The bytes of `dir` before `seq` have arrived, whether or not they were captured.
    pub fn arrived(&mut self, dir: usize, seq: i64, at: Moment) {
        let early_ack = self.streams[dir].early_ack().filter(|&(ack, _)| ack >= seq);
        self.streams[dir].skip_to(seq, dir, at, &mut |chunk| self.conversation.take(chunk));
        if let Some((_, acked)) = early_ack {
            let awaited = self.conversation.awaited();
            let requests = &mut self.conversation.learned.requests;
            requests.revise((acked.time, at.time), awaited);
            if dir == CLIENT {
                requests.acknowledged(seq, acked.time);
            }
        }
    }

    /// The silence that an update of an HTTP/2 window has just ended.
    pub fn window_stop(&mut self, dir: usize, new: &NewData, ack: i64, path: &Path) -> Option<(Nanos, Nanos)> {
        let peer_bytes = self.conversation.learned.requests.bytes[1 - dir];
        self.windows.as_mut()?[dir].data(new, ack, path.leg(1 - dir), peer_bytes)
    }

    /// Books what the latest bytes have shown about earlier silences. Returns the cause of that which ends `now`.
    #[inline]
    pub fn revise(&mut self, now: Nanos, budget: &mut Budget) -> Option<Cause> {
        if self.conversation.learned.requests.revisions.is_empty() { None } else { self.rebook(now, budget) }
    }

    fn rebook(&mut self, now: Nanos, budget: &mut Budget) -> Option<Cause> {
        let mut latest = None;
        for revision in self.conversation.learned.requests.revisions.drain(..) {
            let cause = cause_of(revision.awaited);
            budget.rebook(
                revision.span,
                |was| was.is_quiet() && (was, cause) != (Cause::Closing, Cause::Idle),
                cause,
                0,
            );
            latest = Some(cause).filter(|_| revision.span.1 == now).or(latest);
        }
        latest
    }

    /// Near the server, an answer that is lost further on is complete only with its last resend.
    pub fn answer_resent(&mut self, seq: i64, at: Moment) {
        let finished = self.conversation.learned.requests.finished.iter_mut();
        for request in finished.filter(|request| request.end_seq[SERVER] > seq && request.closed_by.is_none()) {
            request.end = at;
        }
    }

    pub fn close(&mut self, ending: Ending, at: Moment, reaction: Nanos) {
        self.conversation.learned.requests.close(ending, at, reaction);
    }

    fn circumstances(&self, path: &Path) -> Circumstances {
        Circumstances { multiplexed: self.conversation.learned.requests.multiplexed, leg: path.leg(CLIENT) }
    }

    /// Takes note of spans that the budget is about to forget.
    pub fn keep_shares_of(&mut self, spans: &[Span], path: &Path) {
        let (requests, circumstances) = (&self.conversation.learned.requests, self.circumstances(path));
        let Some(until) = spans.last().map(|span| span.end) else { return };
        let open = requests.open.iter().map(|request| (request, until));
        let all = open.chain(requests.finished.iter().map(|request| (request, request.end.time)));
        let mut shares = BTreeMap::new();
        for (request, end) in all.filter(|(request, _)| request.start.time < until) {
            let mut share = self.early_shares.remove(&request.number).unwrap_or_default();
            spans.iter().for_each(|span| share.add(span, request, end, circumstances));
            shares.insert(request.number, share);
        }
        self.early_shares = shares;
    }

    /// Writes the finished requests whose answers the client has acknowledged, which it has up to `ack`.
    #[inline]
    pub fn write_requests(&mut self, ack: i64, flow: u32, budget: &Budget, path: &Path, tables: &mut Tables) {
        while let finished = &mut self.conversation.learned.requests.finished
            && finished.front().is_some_and(|first| first.end_seq[SERVER] <= ack || finished.len() > MAX_UNACKNOWLEDGED)
            && let Some(request) = finished.pop_front()
        {
            self.write_request(request, flow, budget, path, tables);
        }
    }

    fn write_request(&mut self, request: Request, flow: u32, budget: &Budget, path: &Path, tables: &mut Tables) {
        let (end, circumstances) = (request.end.time, self.circumstances(path));
        let mut share = self.early_shares.remove(&request.number).unwrap_or_default();
        for span in budget.spans_since(request.start.time).iter().take_while(|span| span.start < end) {
            share.add(span, &request, end, circumstances);
        }
        // An open request lasts until the capture ends, and the budget only until the connection's last packet.
        if let Some(tail) = budget.tail(end, cause_of(request.awaited)) {
            share.add(&tail, &request, end, circumstances);
        }
        if request.on_purpose {
            share.make_idle();
        }
        match (request.kind, request.outcome) {
            (Kind::TlsHandshake, Outcome::Answered) => {
                self.conversation.learned.tls_handshake_time.get_or_insert(end - request.start.time);
            }
            (Kind::Request, Outcome::Answered | Outcome::Failed) if !request.on_purpose => {
                self.quickest_answer =
                    Some(self.quickest_answer.map_or(share.wait, |quickest| quickest.min(share.wait)));
            }
            _ => {}
        }
        tables.requests.push(rows::request_row(flow, request, &share));
    }

    /// `two_way` is whether both directions were captured. If not, nobody knows what went unanswered.
    pub fn finish(&mut self, flow: u32, two_way: bool, budget: &Budget, path: &Path, tables: &mut Tables) {
        if !two_way {
            self.conversation.learned.requests.finished.retain_mut(|request| {
                (request.outcome, request.end, request.awaited) = (Outcome::Open, request.sent, Awaited::Nobody);
                request.decoded
            });
        }
        self.write_requests(i64::MAX, flow, budget, path, tables);
        let learned = &mut self.conversation.learned;
        for (window, dir) in self.windows.iter().flat_map(|windows| windows.iter()).zip(0..) {
            if let Some(row) = window.row(FlowDirection { flow, dir }, learned.windows[usize::from(dir)]) {
                tables.app_windows.push(row);
            }
        }
        if let Some(row) = rows::conversation_row(flow, learned, self.origin.take().map(|origin| *origin)) {
            tables.conversations.push(row);
        }
    }
}
