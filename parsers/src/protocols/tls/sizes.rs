//! Tells the application's data from session tickets, closing alerts, pings and HTTP/2's housekeeping, by the size
//! and the place of each encrypted record.

use std::ops::RangeInclusive;

use super::housekeeping::{self, Housekeeping, WINDOW_UPDATE};
use super::{HEADER_BYTES, Handshake, hello};
use crate::protocols::reader::{Learned, Owner};
use crate::protocols::request::{PAUSE, Request};
use crate::protocols::{CLIENT, Chunk, SERVER};

/// The sizes here are of the plaintext.
const ALERT_BYTES: usize = 2;
/// From a bare session id to a ticket that holds the client's certificate.
const TICKET_BYTES: RangeInclusive<usize> = 40..=2500;
/// Tickets, settings and their ACK are among this many first records of a side.
const OPENING_RECORDS: u32 = 8;
/// With this a client names its version of AMQP. No other protocol begins with so little.
const AMQP_HEADER_BYTES: usize = 8;

/// A websocket's pong echoes the ping, and the client's frame has a mask besides.
const MASK_BYTES: usize = 4;
/// A frame's header, and a counter, a time or a short token.
const MAX_PING_BYTES: usize = 2 + 32;

/// An encrypted record, and its place.
pub struct Record<'a> {
    /// In which it began.
    pub chunk: &'a Chunk<'a>,
    pub bytes: usize,
    pub wire_bytes: u64,
    pub is_opening: bool,
    /// The connection's handshake was not captured.
    pub in_late_capture: bool,
    /// If the record before it was the peer's: the size of that, and of the data that the peer sent at one go.
    pub follows: Option<usize>,
    pub peer_turn_bytes: usize,
}

#[derive(Debug, Default)]
pub struct Sizes {
    /// What encryption adds to each record.
    pub overhead: Option<usize>,
    pub client_padding: usize,
    /// The handshake was seen, so that `records` counts from its end.
    from_start: bool,
    has_tickets: bool,
    ticket_bytes: Option<usize>,
    records: [u32; 2],
    /// The direction and the size of the latest record, and the data that its sender has sent without a pause.
    latest: Option<(usize, usize)>,
    turn_bytes: usize,
    /// The latest record came after a pause.
    was_unprompted: bool,
    /// The server has sent something that is neither a ticket nor a greeting of HTTP/2.
    has_answered: bool,
    housekeeping: Housekeeping,
}

impl Sizes {
    pub fn begin(&mut self, handshake: &mut Handshake) {
        self.overhead.get_or_insert(hello::overhead_of(handshake.version));
        (self.from_start, self.has_tickets) = (true, handshake.version == Some("1.3"));
        handshake.carries_http2 = handshake.alpn.as_deref() == Some("h2");
    }

    /// Whose a record is that holds `length` encrypted bytes.
    pub fn owner(&mut self, length: usize, chunk: &Chunk, learned: &mut Learned) -> Owner {
        let record = self.place(length, chunk);
        let (dir, bytes) = (chunk.dir, record.bytes);
        if self.from_start && dir == CLIENT && self.records[CLIENT] == 1 && bytes == AMQP_HEADER_BYTES {
            learned.requests.set_takes_turns(false);
        }
        let is_control = if self.housekeeping.is_http2(&record, self.has_answered, learned) {
            self.housekeeping.takes(&record, learned)
        } else {
            self.is_pong(&record, learned)
        };
        self.was_unprompted = chunk.reaction >= PAUSE;
        if is_control || bytes <= ALERT_BYTES || (dir == SERVER && self.is_ticket(bytes, chunk, learned)) {
            return Owner::Nobody;
        }
        self.has_answered |= if dir == CLIENT {
            // A client that goes on has taken it for an answer, and the next one may well have the same size.
            learned.requests.newest().is_some_and(|request| request.may_follow_ticket && request.first_answer.is_some())
        } else {
            self.ticket_bytes != Some(bytes) && !housekeeping::may_be_greeting(bytes)
        };
        self.turn_bytes += bytes;
        self.housekeeping.passed(&record, learned);
        Owner::Turns
    }

    fn place<'a>(&mut self, length: usize, chunk: &'a Chunk) -> Record<'a> {
        let padding = if chunk.dir == CLIENT { self.client_padding } else { 0 };
        let bytes = length.saturating_sub(self.overhead_for(length) + padding);
        self.records[chunk.dir] = self.records[chunk.dir].saturating_add(1);
        let previous = self.latest.replace((chunk.dir, bytes));
        let follows = previous.filter(|(sender, _)| *sender != chunk.dir).map(|(_, bytes)| bytes);
        let peer_turn_bytes = if follows.is_some() { self.turn_bytes } else { 0 };
        if follows.is_some() || (chunk.reaction >= PAUSE && !chunk.held_back && bytes <= MAX_PING_BYTES + MASK_BYTES) {
            self.turn_bytes = 0;
        }
        let is_opening = self.from_start && self.records[chunk.dir] <= OPENING_RECORDS;
        Record {
            chunk,
            bytes,
            wire_bytes: (HEADER_BYTES + length) as u64,
            is_opening,
            in_late_capture: !self.from_start,
            follows,
            peer_turn_bytes,
        }
    }

    /// In mid-connection the version is unknown, unless a record has the size of an update in TLS 1.2.
    fn overhead_for(&self, length: usize) -> usize {
        let of_tls12 = hello::overhead_of(Some("1.2"));
        let is_update_of_tls12 = [WINDOW_UPDATE, 2 * WINDOW_UPDATE].map(|bytes| bytes + of_tls12).contains(&length);
        self.overhead.unwrap_or(if is_update_of_tls12 { of_tls12 } else { hello::overhead_of(None) })
    }

    /// Tickets are the server's first records, and all of one size. A single one cannot be told from an answer, unless
    /// it left before the request arrived.
    fn is_ticket(&mut self, bytes: usize, chunk: &Chunk, learned: &mut Learned) -> bool {
        if !self.has_tickets || self.has_answered || !TICKET_BYTES.contains(&bytes) {
            return false;
        }
        let request = learned.requests.newest();
        match self.ticket_bytes {
            Some(ticket_bytes) if ticket_bytes == bytes => {
                request.filter(|request| request.first_answer.is_some()).map(Request::retract_answer);
                true
            }
            Some(_) => false,
            None => {
                self.ticket_bytes = Some(bytes);
                let Some(request) = request.filter(|request| request.end_seq[CLIENT] <= chunk.ack) else { return true };
                request.may_follow_ticket = true;
                false
            }
        }
    }

    /// Whether a record is the pong to a websocket's ping. If the client pinged, that was no request.
    fn is_pong(&self, record: &Record, learned: &mut Learned) -> bool {
        let (Some(ping), dir) = (record.follows, record.chunk.dir) else { return false };
        let (masked, plain) = if dir == CLIENT { (record.bytes, ping) } else { (ping, record.bytes) };
        if masked != plain + MASK_BYTES || plain > MAX_PING_BYTES {
            return false;
        }
        let requests = &mut learned.requests;
        if dir == CLIENT {
            if self.was_unprompted && record.chunk.reaction < PAUSE {
                requests.note_out_of_turn();
            }
            // The ping came unasked, or it was the answer to a request.
            return requests.newest().is_none_or(|request| request.pauses > 0 || plain <= ALERT_BYTES);
        }
        let may_be_websocket = learned.tls.as_ref().is_some_and(|tls| tls.offers_http2 != Some(true));
        let is_ping = record.peer_turn_bytes == ping && may_be_websocket;
        if let Some(number) = requests.newest().filter(|_| is_ping).map(|request| request.number) {
            requests.discard(number);
        }
        is_ping
    }
}
