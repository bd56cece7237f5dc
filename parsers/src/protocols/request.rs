//! One request, from its first byte to its answer's last.

use compact_str::{CompactString, ToCompactString};

use super::{CLIENT, Chunk, Protocol, SERVER};
use crate::time::{MILLISECOND, Moment, Nanos};

/// An application that is writing an answer does not stop for this long, even on a busy host.
pub const PAUSE: Nanos = 100 * MILLISECOND;
/// Events are mostly smaller than this, and the buffers that a program flushes in mid-answer larger.
const EVENT_BYTES: u64 = 4000;
/// An answer may come as headers, a beginning and the rest. More small pieces than that are a stream of events.
const EVENTS_OF_A_STREAM: u32 = 3;
/// Room for HTTP/2's GOAWAY with a reason, and a closing alert of TLS.
const FAREWELL_BYTES: u64 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    #[default]
    Request,
    /// These two are no requests to a user, but a client waits for them in the same way.
    Login,
    TlsHandshake,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Answered,
    Failed,
    Unanswered,
    #[default]
    Open,
}

/// Whose application has to act next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Awaited {
    #[default]
    Nobody,
    Client,
    Server,
}

impl Awaited {
    pub fn sender_of(dir: usize) -> Self {
        [Self::Client, Self::Server][dir]
    }
}

/// What the end of a part means for its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    /// The same side has more to send.
    Continues,
    /// The other side has to react before this one goes on, as with `100 Continue` or a password challenge.
    Yields,
    /// The client has sent all of it.
    Sent,
    /// The answer may be complete.
    MayEnd,
    /// The answer either ends at once, or is a stream of messages.
    MayStream,
    /// It is over.
    Ends,
}

/// What it means when the server pauses in mid-answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pauses {
    /// The client waits for the rest.
    AreWaits,
    /// The answer is a stream of messages.
    AreOnPurpose,
    #[default]
    MayBeEither,
}

/// Where a gap in the capture first made the reader lose its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    BeforeAnswer,
    InAnswer,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// From 1, in the order in which they began on the connection.
    pub number: u32,
    pub kind: Kind,
    pub protocol: Option<Protocol>,
    pub decoded: bool,
    pub name: Option<CompactString>,
    pub status: Option<CompactString>,
    pub failed: bool,
    pub on_purpose: bool,
    /// False for a message that may need no answer.
    pub expects_answer: bool,
    /// Whether the reader would notice the end of the answer.
    pub framed: bool,
    pub gap: Option<Gap>,

    pub start: Moment,
    /// The client's latest byte, and the first ACK of it.
    pub sent: Moment,
    pub acked: Option<Nanos>,
    pub first_answer: Option<Moment>,
    /// The latest byte of either side, or what ended the wait.
    pub end: Moment,
    /// By direction: the bytes so far, and the sequence number after them.
    pub bytes: [u64; 2],
    pub end_seq: [i64; 2],
    pub is_sent: bool,
    pub awaited: Awaited,

    /// Since the previous request ended. None if another one was still open.
    pub think_time: Option<Nanos>,
    /// When the answers that had to come before its own were complete.
    pub first_in_line: Nanos,
    /// The last moment before its answer at which the server had nothing queued to send.
    pub server_drained: Nanos,

    /// The client's longest silence within the request, with nothing in TCP to hold it back.
    pub client_pause: Nanos,

    pub pause_meaning: Pauses,
    pub pauses: u32,
    small_pieces: u32,
    piece_bytes: u64,
    /// The client is known to have waited through the pauses.
    pub pauses_were_waits: bool,
    /// What was taken for the beginning of the answer may be a session ticket.
    pub may_follow_ticket: bool,

    pub outcome: Outcome,
    /// The direction of the FIN or RST that cut it short.
    pub closed_by: Option<u8>,
}

impl Request {
    pub fn new(number: u32, kind: Kind, protocol: Option<Protocol>, at: Moment) -> Self {
        let is_database = matches!(protocol, Some(Protocol::Redis | Protocol::Postgres | Protocol::Mysql));
        Self {
            number,
            kind,
            protocol,
            expects_answer: true,
            framed: true,
            start: at,
            sent: at,
            end: at,
            awaited: Awaited::Client,
            first_in_line: at.time,
            server_drained: at.time,
            pause_meaning: if is_database { Pauses::AreWaits } else { Pauses::MayBeEither },
            ..Self::default()
        }
    }

    pub fn set_name(&mut self, name: Option<CompactString>) -> &mut Self {
        (self.name, self.decoded) = (name, true);
        self
    }

    pub fn set_status(&mut self, status: impl ToCompactString, failed: bool) {
        (self.status, self.failed) = (Some(status.to_compact_string()), failed);
    }

    /// Its answer has begun, and the end of that may have passed unseen.
    pub fn may_have_ended(&self) -> bool {
        !self.framed && self.first_answer.is_some()
    }

    /// It may have needed no answer, and the server has sent little, and only now that it closes.
    pub fn got_only_farewell(&self, closed: Nanos) -> bool {
        let came_with_close = |at: Moment| closed - at.time < PAUSE && at.time - self.sent.time >= PAUSE;
        !self.expects_answer && self.bytes[SERVER] < FAREWELL_BYTES && self.first_answer.is_some_and(came_with_close)
    }

    /// Whom the connection waits for on this request's account.
    pub fn awaits(&self) -> Awaited {
        if self.on_purpose { Awaited::Nobody } else { self.awaited }
    }

    /// Adds bytes of a part. The first of them came at `since`.
    pub fn add(&mut self, bytes: u64, since: Moment, then: Then, chunk: &Chunk) {
        let dir = chunk.dir;
        if dir == CLIENT {
            if !chunk.held_back {
                self.client_pause = self.client_pause.max(since.time - self.end.time).max(chunk.at.time - since.time);
            }
            (self.sent, self.acked) = (chunk.at, None);
        } else if then != Then::Yields {
            if self.first_answer.is_some() && since.time - self.end.time >= PAUSE && !chunk.held_back {
                self.pause();
            }
            self.first_answer.get_or_insert(since);
            self.piece_bytes += bytes;
        }
        self.bytes[dir] += bytes;
        self.end_seq[dir] = chunk.end;
        self.end = if chunk.at.time >= self.end.time { chunk.at } else { self.end };
        self.awaited = Awaited::sender_of(dir);
    }

    pub fn end_part(&mut self, dir: usize, then: Then) {
        self.is_sent |= then == Then::Sent;
        if then == Then::MayStream {
            self.pause_meaning = Pauses::AreOnPurpose;
        }
        self.awaited = match then {
            Then::Continues if dir == SERVER && self.is_sent => Awaited::Server,
            Then::Continues => Awaited::Client,
            Then::Yields => Awaited::sender_of(1 - dir),
            Then::Sent if self.expects_answer => Awaited::Server,
            Then::Sent | Then::MayEnd | Then::MayStream | Then::Ends => Awaited::Nobody,
        };
    }

    /// Of the answer since its latest pause.
    pub fn latest_piece_is_small(&self) -> bool {
        self.piece_bytes < EVENT_BYTES
    }

    pub fn pause(&mut self) {
        self.pauses += 1;
        self.small_pieces += u32::from(self.latest_piece_is_small());
        self.piece_bytes = 0;
        self.on_purpose |= match self.pause_meaning {
            Pauses::AreWaits => false,
            Pauses::AreOnPurpose => true,
            Pauses::MayBeEither => self.small_pieces >= EVENTS_OF_A_STREAM,
        };
    }

    /// What was taken for the beginning of the answer was something else.
    pub fn retract_answer(&mut self) {
        (self.first_answer, self.end, self.awaited, self.framed) = (None, self.sent, Awaited::Server, true);
        (self.bytes[SERVER], self.piece_bytes, self.pauses, self.small_pieces) = (0, 0, 0, 0);
    }

    /// `awaited_by_client` is whether something shows that the client waited for the answer's last byte.
    pub fn complete(&mut self, awaited_by_client: bool) {
        self.outcome = if self.failed { Outcome::Failed } else { Outcome::Answered };
        self.pauses_were_waits |=
            self.pause_meaning == Pauses::AreWaits || (awaited_by_client && self.small_pieces <= 1);
    }
}
