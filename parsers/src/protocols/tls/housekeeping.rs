//! Recognizes HTTP/2 inside TLS, and tells its settings, pings, window updates and resets from requests and answers.
//! The sizes here are of the plaintext.

use super::sizes::Record;
use crate::protocols::reader::Learned;
use crate::protocols::request::{Awaited, PAUSE, Request};
use crate::protocols::{CLIENT, Chunk, SERVER};
use crate::time::Moment;

/// An ACK of SETTINGS, or the empty DATA frame that ends a stream.
const EMPTY_FRAME: usize = 9;
pub const WINDOW_UPDATE: usize = 13;
const RST_STREAM: usize = 13;
const PING: usize = 17;
/// gRPC measures the path with a PING behind its window updates, and may put the ACK of its peer's PING with them.
const UPDATES_WITH_PING: [usize; 2] = [WINDOW_UPDATE + PING, 2 * WINDOW_UPDATE + PING];
const PING_WITH_ACK: [usize; 2] = [2 * PING, WINDOW_UPDATE + 2 * PING];
const SETTING_BYTES: usize = 6;
const MAX_SETTINGS: usize = 8;
const PREFACE_BYTES: usize = 24;
/// In mid-connection, this many records in a row of a WINDOW_UPDATE's size, each after much data, show HTTP/2.
const UPDATES_OF_HTTP2: u32 = 4;
const BYTES_WORTH_AN_UPDATE: usize = 4096;

#[derive(Debug, Default)]
pub struct Housekeeping {
    /// All that the client has sent in its opening records.
    opening_bytes: usize,
    may_have_preface: bool,
    /// The request that has the size of a bare preface. It is real if the server answers it.
    preface: Option<u32>,
    updates_in_a_row: [u32; 2],
    /// The server's data since the client's latest window update.
    unreturned_bytes: usize,
    /// The client's latest record had the size of housekeeping, but may have been a request.
    doubtful: Option<Chunk<'static>>,
    /// A side has measured the path, as both ends of gRPC do.
    measures_path: bool,
    /// The client has measured the path since the server's latest record.
    awaits_ping_ack: bool,
    /// The client has done so since the server's latest data. Only new data makes it measure again.
    has_measured_latest_data: bool,
    /// When the client may have cancelled its request. The ACK of the PING that came with the reset will tell.
    maybe_cancelled: Option<Moment>,
}

/// Whether `bytes` are `others` and a SETTINGS frame.
fn has_settings_after(others: usize, bytes: usize) -> bool {
    let settings = bytes.checked_sub(others + EMPTY_FRAME);
    settings.is_some_and(|settings| settings % SETTING_BYTES == 0 && settings / SETTING_BYTES <= MAX_SETTINGS)
}

/// A SETTINGS frame, perhaps with a WINDOW_UPDATE and the ACK of the peer's settings.
fn is_settings(bytes: usize) -> bool {
    [0, EMPTY_FRAME, WINDOW_UPDATE, EMPTY_FRAME + WINDOW_UPDATE].iter().any(|&others| has_settings_after(others, bytes))
}

/// One update for the connection, one for the stream, or both.
fn is_window_update(bytes: usize) -> bool {
    [WINDOW_UPDATE, 2 * WINDOW_UPDATE].contains(&bytes) || UPDATES_WITH_PING.contains(&bytes)
}

fn holds_update(bytes: usize) -> bool {
    is_window_update(bytes) || bytes == WINDOW_UPDATE + 2 * PING
}

fn is_housekeeping(bytes: usize) -> bool {
    is_window_update(bytes) || [EMPTY_FRAME, EMPTY_FRAME + WINDOW_UPDATE, PING].contains(&bytes)
}

/// The client's preface, perhaps with its settings and a WINDOW_UPDATE.
fn is_preface(bytes: usize) -> bool {
    bytes == PREFACE_BYTES || [0, WINDOW_UPDATE].iter().any(|update| has_settings_after(PREFACE_BYTES + update, bytes))
}

/// What a server sends before its first answer.
pub fn may_be_greeting(bytes: usize) -> bool {
    is_settings(bytes) || bytes == WINDOW_UPDATE
}

/// A client's PING with a window update has the size of a short query, so it does not count.
fn acknowledges_ping(record: &Record) -> bool {
    let is_ping = |bytes| bytes == PING || (record.chunk.dir == CLIENT && bytes == WINDOW_UPDATE + PING);
    record.bytes == PING && record.chunk.reaction < PAUSE && record.follows.is_some_and(is_ping)
}

fn unanswered(learned: &mut Learned) -> Option<&mut Request> {
    learned.requests.newest().filter(|request| request.first_answer.is_none())
}

fn cancel(at: Moment, learned: &mut Learned) {
    if let Some(request) = unanswered(learned) {
        request.expects_answer = true;
        let number = request.number;
        learned.requests.cancel(number, CLIENT, at);
    }
}

impl Housekeeping {
    /// Whether the connection carries HTTP/2. If this record is the first to show it, takes back what was inferred from
    /// the housekeeping before it. `has_answered` is whether the server has sent more than tickets and greetings.
    pub fn is_http2(&mut self, record: &Record, has_answered: bool, learned: &mut Learned) -> bool {
        let (dir, bytes, before) = (record.chunk.dir, record.bytes, self.opening_bytes);
        if dir == CLIENT && record.is_opening {
            self.opening_bytes += bytes;
            self.may_have_preface |= is_preface(self.opening_bytes);
        }
        let handshake = learned.tls.get_or_insert_default();
        if handshake.carries_http2 || handshake.offers_http2 == Some(false) {
            return handshake.carries_http2;
        }
        let updates = &mut self.updates_in_a_row[dir];
        let follows_data = record.peer_turn_bytes >= BYTES_WORTH_AN_UPDATE;
        *updates = if is_window_update(bytes) { *updates + u32::from(follows_data) } else { 0 };
        let opens_http2 = record.is_opening
            && match dir {
                CLIENT => bytes == EMPTY_FRAME && before >= PREFACE_BYTES + EMPTY_FRAME,
                _ => handshake.offers_http2 == Some(true) && !has_answered && is_settings(bytes),
            };
        // Other protocols can have the size of a PING by chance.
        let has_pinged = acknowledges_ping(record) && (record.in_late_capture || self.may_have_preface);
        if !(opens_http2 || *updates >= UPDATES_OF_HTTP2 || has_pinged) {
            return false;
        }
        handshake.carries_http2 = true;
        let requests = &mut learned.requests;
        requests.set_takes_turns(true);
        let Some(request) = requests.newest() else { return true };
        let number = request.number;
        let ping_wire_bytes = record.wire_bytes + record.follows.unwrap_or(0) as u64 - bytes as u64;
        let is_only_ping = request.bytes[1 - dir] == ping_wire_bytes;
        if opens_http2 {
            if is_preface(before) {
                request.retract_answer();
                (request.expects_answer, request.awaited, self.preface) = (false, Awaited::Nobody, Some(number));
            } else if !has_answered {
                request.retract_answer();
            }
        } else if has_pinged && is_only_ping {
            if dir == SERVER {
                requests.discard(number);
            } else {
                request.retract_answer();
            }
        }
        true
    }

    /// Whether a record of HTTP/2 belongs to no request.
    pub fn takes(&mut self, record: &Record, learned: &mut Learned) -> bool {
        let has_ping = |bytes| [WINDOW_UPDATE + PING, WINDOW_UPDATE + 2 * PING].contains(&bytes);
        self.measures_path |= record.bytes == PING && record.follows.is_some_and(has_ping);
        if record.chunk.dir == CLIENT {
            (record.is_opening && is_preface(self.opening_bytes)) || self.takes_clients(record, learned)
        } else {
            (record.is_opening && is_settings(record.bytes)) || self.takes_servers(record, learned)
        }
    }

    fn takes_servers(&mut self, record: &Record, learned: &mut Learned) -> bool {
        let bytes = record.bytes;
        if let Some(at) = self.maybe_cancelled.take().filter(|_| bytes == PING) {
            cancel(at, learned);
        }
        let owes_ack = std::mem::take(&mut self.awaits_ping_ack) && record.chunk.reaction < PAUSE;
        let is_taken = is_housekeeping(bytes) || (owes_ack && PING_WITH_ACK.contains(&bytes));
        learned.window_update |= is_taken && holds_update(bytes);
        is_taken
    }

    fn takes_clients(&mut self, record: &Record, learned: &mut Learned) -> bool {
        let (bytes, is_prompt) = (record.bytes, record.chunk.reaction < PAUSE);
        // gRPC's server knows the deadline too, and may reset the stream first.
        let follows_reset = record.follows == Some(RST_STREAM) && bytes == RST_STREAM;
        if (!is_prompt || follows_reset) && self.may_cancel(record, learned) {
            return true;
        }
        let is_measuring = UPDATES_WITH_PING.contains(&bytes) || PING_WITH_ACK.contains(&bytes);
        let is_taken = match bytes {
            EMPTY_FRAME => is_prompt,
            _ if is_measuring && self.has_measured_latest_data => false,
            _ if PING_WITH_ACK.contains(&bytes) => is_prompt && record.follows.is_some() && self.measures_path,
            _ => is_housekeeping(bytes) && !self.is_short_request(record, learned),
        };
        if is_taken && holds_update(bytes) && self.is_sure_housekeeping(bytes) {
            (learned.window_update, self.unreturned_bytes) = (true, 0);
        }
        if is_taken && is_measuring {
            (self.awaits_ping_ack, self.has_measured_latest_data) = (true, self.measures_path);
        }
        is_taken
    }

    /// A client that has waited in vain resets its stream. Go's adds a PING, to see whether the server is still there.
    fn may_cancel(&mut self, record: &Record, learned: &mut Learned) -> bool {
        match record.bytes {
            _ if unanswered(learned).is_none() => return false,
            RST_STREAM => cancel(record.chunk.at, learned),
            bytes if bytes == RST_STREAM + PING => self.maybe_cancelled = Some(record.chunk.at),
            _ => return false,
        }
        true
    }

    fn is_sure_housekeeping(&self, bytes: usize) -> bool {
        bytes <= WINDOW_UPDATE || self.unreturned_bytes >= BYTES_WORTH_AN_UPDATE
    }

    /// Compressed headers can be as short as housekeeping. With no window to give back, such a record is a request if
    /// the client sends it of its own accord, or if the server answers it at once.
    fn is_short_request(&mut self, record: &Record, learned: &mut Learned) -> bool {
        if self.is_sure_housekeeping(record.bytes) {
            return false;
        }
        let is_unprompted = record.chunk.reaction >= PAUSE && record.bytes != PING;
        if !is_unprompted && unanswered(learned).is_none() {
            self.doubtful = Some(Chunk { kept: &[], bytes: record.wire_bytes, ..*record.chunk });
        }
        is_unprompted
    }

    /// Takes note of a record of the application's data, in any protocol.
    pub fn passed(&mut self, record: &Record, learned: &mut Learned) {
        let is_servers = record.chunk.dir == SERVER;
        if let Some(number) = self.preface.take().filter(|_| !is_servers) {
            learned.requests.discard(number);
        }
        self.has_measured_latest_data &= !is_servers;
        self.unreturned_bytes += if is_servers { record.bytes } else { 0 };
        learned.overlooked_request = self.doubtful.take().filter(|_| is_servers && record.chunk.reaction < PAUSE);
    }
}
