//! Infers requests from who sends when: the client's data counts as a request, and the server's as its answer.

use super::purposes::{Purpose, purpose_of};
use super::reader::Owner;
use super::request::{Awaited, Kind, PAUSE, Then};
use super::requests::Requests;
use super::{CLIENT, Chunk, Protocol, SERVER};
use crate::time::{MILLISECOND, Nanos, SECOND};

/// A sender that is silent for longer has finished its message, unless something shows otherwise.
const PAUSE_IN_MESSAGE: Nanos = SECOND;
/// Protocols acknowledge in band (TLS Finished, HTTP/2 SETTINGS and WINDOW_UPDATE) with this little, this soon.
const RECEIPT_BYTES: u64 = 100;
const RECEIPT_WITHIN: Nanos = 50 * MILLISECOND;
/// What a server sends after a silence is a heartbeat, and not the rest of an answer, if it is smaller than this.
const HEARTBEAT_BYTES: u64 = 64;
/// An answer and the next request are not both this small, but a server's ping and the client's pong are.
const PING_BYTES: u64 = 8;
/// A client that has paused this often without an answer is sending a stream of messages.
const PAUSES_OF_A_STREAM: u32 = 2;

#[derive(Debug, Default)]
pub struct Turns {
    /// The direction and the time of the latest data.
    latest: Option<(usize, Nanos)>,
    /// The client's turn followed the server's data at once.
    immediate: bool,
    /// Long pauses within the client's turn.
    client_pauses: u32,
    /// The server's latest data was small, and came after a silence.
    may_be_pinged: bool,
    /// The open request is a message that may need no answer.
    may_be_confirmed: bool,
    /// By direction: the purpose of the latest data, and whether that filled its segment.
    purposes: [(Option<Purpose>, bool); 2],
}

impl Turns {
    /// Whose the next `bytes` of the application's data are.
    pub fn owner(&mut self, chunk: &Chunk, bytes: u64, protocol: Option<Protocol>, requests: &mut Requests) -> Owner {
        if protocol.is_none() && self.purpose(chunk) == Some(Purpose::OneWay) {
            requests.conclude_unframed(false);
            requests.note_out_of_turn();
            return Owner::Nobody;
        }
        let previous = self.latest.replace((chunk.dir, chunk.at.time));
        let silent_since = previous.filter(|(dir, _)| *dir == chunk.dir).map(|(_, time)| time);
        let paused = silent_since.is_some_and(|time| chunk.at.time - time > PAUSE_IN_MESSAGE) && !chunk.held_back;
        if chunk.dir == SERVER {
            self.may_be_pinged = chunk.bytes <= PING_BYTES && chunk.reaction >= PAUSE;
            return self.answer(chunk, silent_since, paused, requests);
        }
        if previous.is_some_and(|(dir, _)| dir == SERVER) {
            (self.immediate, self.client_pauses) = (chunk.reaction < RECEIPT_WITHIN, 0);
            if self.may_be_pinged && self.immediate && chunk.bytes <= PING_BYTES {
                requests.note_out_of_turn();
            }
            let may_follow_ticket = requests.oldest().is_some_and(|request| request.may_follow_ticket);
            requests.conclude_unframed(chunk.reaction < PAUSE || may_follow_ticket);
        } else if paused {
            self.client_paused(chunk, requests);
        }
        self.request(chunk, bytes, protocol, requests)
    }

    /// Of the message that the chunk begins or continues.
    fn purpose(&mut self, chunk: &Chunk) -> Option<Purpose> {
        let (earlier, had_more) = self.purposes[chunk.dir];
        let purpose = if had_more && (chunk.reaction < PAUSE || chunk.held_back) { earlier } else { purpose_of(chunk) };
        self.purposes[chunk.dir] = (purpose, chunk.full);
        purpose
    }

    /// `silent_since` is the time of the data before it, if that was the server's too.
    fn answer(&self, chunk: &Chunk, silent_since: Option<Nanos>, paused: bool, requests: &mut Requests) -> Owner {
        let Some(request) = requests.newest() else {
            if paused {
                requests.note_out_of_turn();
            } else if let Some(time) = silent_since {
                requests.revise((time, chunk.at.time), Awaited::Server);
            }
            return Owner::Nobody;
        };
        let number = request.number;
        if request.first_answer.is_none() {
            // After a stream of messages, the server sends of its own accord.
            if self.client_pauses >= PAUSES_OF_A_STREAM && chunk.reaction > PAUSE_IN_MESSAGE {
                requests.discard(number);
                return Owner::Nobody;
            }
        } else if paused && chunk.bytes < HEARTBEAT_BYTES && !request.on_purpose {
            requests.conclude(number, false);
            requests.note_out_of_turn();
            return Owner::Nobody;
        }
        request.framed = false;
        // One pause may lie between an answer's head and its body, and more between the buffers of a long one.
        if paused && request.pauses > 0 && request.latest_piece_is_small() {
            requests.note_out_of_turn();
        }
        Owner::Request(number, Then::MayEnd)
    }

    /// One pause may lie within a request. After a receipt, or after another pause, a new message begins.
    fn client_paused(&mut self, chunk: &Chunk, requests: &mut Requests) {
        let Some(request) = requests.newest() else { return };
        let (number, start) = (request.number, request.start.time);
        let was_receipt = self.may_be_confirmed || (self.immediate && request.bytes[CLIENT] < RECEIPT_BYTES);
        self.immediate = false;
        if !was_receipt {
            self.client_pauses += 1;
            requests.note_out_of_turn();
        }
        if was_receipt || self.client_pauses >= PAUSES_OF_A_STREAM {
            requests.discard(number);
            requests.revise((start, chunk.at.time), Awaited::Nobody);
        }
    }

    fn request(&mut self, chunk: &Chunk, bytes: u64, protocol: Option<Protocol>, requests: &mut Requests) -> Owner {
        let is_first = requests.answered == 0;
        let request = match requests.newest() {
            Some(request) => request,
            None => requests.begin(Kind::Request, protocol, chunk.at),
        };
        let is_receipt = self.immediate && request.bytes[CLIENT] + bytes < RECEIPT_BYTES;
        let is_upload = is_first && chunk.at.time - request.start.time > PAUSE_IN_MESSAGE;
        let is_stream = self.client_pauses >= PAUSES_OF_A_STREAM || protocol == Some(Protocol::Websocket);
        let (purpose, _) = self.purposes[CLIENT];
        self.may_be_confirmed = purpose == Some(Purpose::MayBeConfirmed);
        request.on_purpose |= purpose == Some(Purpose::Waits);
        request.expects_answer = request.on_purpose || !(is_receipt || is_upload || is_stream || self.may_be_confirmed);
        Owner::Request(request.number, Then::Sent)
    }
}
