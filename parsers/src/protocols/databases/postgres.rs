//! PostgreSQL's protocol, version 3. A request is all that one ReadyForQuery answers: a query, or up to a Sync.
//! A client that reads its results after a Flush has a request for each Flush that follows an Execute.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::sql::{self, Statements};
use crate::protocols::reader::{Input, Learned, Owner, Reader, Step};
use crate::protocols::request::{Kind, Request, Then};
use crate::protocols::requests::Requests;
use crate::protocols::{CLIENT, Chunk, Protocol, SERVER};

const HEADER_BYTES: usize = 5;
/// The server's own limit.
const MAX_MESSAGE_BYTES: usize = 1 << 30;
const MAX_STARTUP_BYTES: usize = 10_000;
const PROTOCOL_3: u32 = 3;
const CANCEL_REQUEST: u32 = 80877102;
const SSL_REQUEST: u32 = 80877103;
const GSS_REQUEST: u32 = 80877104;

const CLIENT_TYPES: &[u8] = b"QPBEDCSHFXpdcf";
const SERVER_TYPES: &[u8] = b"123ACcDdEGHIKNnRSsTtVvWZ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Clear,
    /// The server says in one byte whether it will encrypt.
    AskedToEncrypt,
    Encrypted,
}

#[derive(Debug, Default)]
pub struct Postgres {
    phase: Phase,
    /// By the hash of their names.
    statements: Statements<u64>,
    /// The request to which the client is still adding messages.
    unsent: Option<u32>,
    /// How many Executes that request has.
    executes: u32,
    /// The open requests that ended with a Flush, each with the number of results that are still to come.
    flushed: VecDeque<(u32, u32)>,
    /// Of the latest Bind.
    bound: Option<&'static str>,
}

fn be32(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().map(|&value| u32::from_be_bytes(value))
}

/// The length and the code of a message without a type, with which a connection begins.
fn startup(bytes: &[u8]) -> Option<(usize, u32)> {
    let (length, code) = (be32(bytes, 0)? as usize, be32(bytes, 4)?);
    let is_known = code >> 16 == PROTOCOL_3 || matches!(code, CANCEL_REQUEST | SSL_REQUEST | GSS_REQUEST);
    (is_known && (8..=MAX_STARTUP_BYTES).contains(&length)).then_some((length, code))
}

/// The type and the whole length of a message.
fn header(dir: usize, bytes: &[u8]) -> Option<(u8, usize)> {
    let (kind, length) = (*bytes.first()?, be32(bytes, 1)? as usize);
    let is_known = [CLIENT_TYPES, SERVER_TYPES][dir].contains(&kind);
    (is_known && (4..=MAX_MESSAGE_BYTES).contains(&length)).then_some((kind, length + 1))
}

/// The strings at the start of a message's body, each of which ends with a zero.
fn string(body: &[u8], index: usize) -> &[u8] {
    body.split(|&byte| byte == 0).nth(index).unwrap_or_default()
}

fn statement_id(name: &[u8]) -> u64 {
    FixedState::default().hash_one(name)
}

/// What a standby sends: CopyData with its position, or with the transactions that it still needs.
fn is_standby_report(chunk: &Chunk) -> bool {
    matches!(chunk.kept, [b'd', 0, 0, 0, 38, b'r', ..] | [b'd', 0, 0, 0, 29, b'h', ..])
}

impl Postgres {
    pub fn recognize(chunk: &Chunk) -> Option<Self> {
        let is_startup = startup(chunk.kept).is_some_and(|(length, _)| length as u64 == chunk.bytes);
        let is_statement = header(CLIENT, chunk.kept).is_some_and(|(kind, length)| {
            let body = &chunk.kept[HEADER_BYTES..];
            match kind {
                b'Q' => sql::first_word(body).is_some(),
                b'P' => sql::first_word(string(body, 1)).is_some(),
                // Describe or Execute follows a Bind. Where that was cut off, the unnamed portal has to do.
                b'B' => match chunk.kept.get(length..).and_then(|next| header(CLIENT, next)) {
                    Some((next, _)) => b"DE".contains(&next),
                    None => chunk.kept.len() < length && (length as u64) < chunk.bytes && body.starts_with(&[0]),
                },
                _ => false,
            }
        });
        (chunk.dir == CLIENT && (is_startup || is_statement || is_standby_report(chunk))).then(Self::default)
    }

    fn begin_connection(&mut self, input: &Input, learned: &mut Learned) -> Step {
        let Some((length, code)) = startup(input.bytes) else {
            return if input.bytes.len() < 8 { Step::More } else { Step::Lost };
        };
        if code >> 16 != PROTOCOL_3 {
            self.phase = if code == CANCEL_REQUEST { Phase::Clear } else { Phase::AskedToEncrypt };
            return Step::part(length, Owner::Nobody);
        }
        let login = learned.requests.begin(Kind::Login, Some(Protocol::Postgres), input.at).set_name(None);
        Step::part(length, Owner::Request(login.number, Then::Sent))
    }

    fn client_message(&mut self, kind: u8, body: &[u8], input: &Input, learned: &mut Learned) -> Owner {
        let requests = &mut learned.requests;
        let continuing =
            |request: Option<&mut Request>, then| request.map_or(Owner::Nobody, |r| Owner::Request(r.number, then));
        match kind {
            b'X' => return Owner::Nobody,
            b'p' => return continuing(requests.oldest(), Then::Sent),
            b'd' => return continuing(requests.oldest(), Then::Continues),
            b'c' | b'f' => return continuing(requests.oldest(), Then::Sent),
            // The server ignores these during COPY FROM, which drivers end with another Sync.
            b'S' | b'H' if self.unsent.is_none() && requests.newest().is_some_and(is_copy) => return Owner::Nobody,
            b'H' if self.unsent.is_none() => return Owner::Nobody,
            _ => {}
        }
        let number = match self.unsent.filter(|&number| requests.get(number).is_some_and(|request| request.framed)) {
            Some(number) => number,
            None => {
                self.executes = 0;
                requests.begin(Kind::Request, Some(Protocol::Postgres), input.at).set_name(None).number
            }
        };
        let Some(request) = requests.get(number) else { return Owner::Nobody };
        match kind {
            b'Q' => request.name = sql::first_word(body).map(Into::into),
            b'P' => {
                self.bound = sql::first_word(string(body, 1));
                self.statements.prepare(statement_id(string(body, 0)), self.bound);
                // The snap length may hide the Bind that follows. An unnamed statement always has one.
                let is_bound = input.cut && string(body, 0).is_empty();
                name_by(request, if is_bound { self.bound } else { Some("PREPARE") });
            }
            b'B' => {
                self.bound = self.statements.word(&statement_id(string(body, 1)));
                name_by(request, self.bound);
            }
            b'E' => {
                self.executes = self.executes.saturating_add(1);
                name_by(request, self.bound);
            }
            b'C' if body.starts_with(b"S") => self.statements.close(&statement_id(string(&body[1..], 0))),
            _ => {}
        }
        let then = match kind {
            b'Q' | b'S' | b'F' => Then::Sent,
            b'H' if self.executes > 0 => {
                self.forget_finished(requests);
                self.flushed.push_back((number, self.executes));
                Then::Sent
            }
            b'H' => Then::Yields,
            _ => Then::Continues,
        };
        self.unsent = (then != Then::Sent).then_some(number);
        Owner::Request(number, then)
    }

    fn forget_finished(&mut self, requests: &mut Requests) {
        while self.flushed.front().is_some_and(|&(number, _)| requests.get(number).is_none()) {
            self.flushed.pop_front();
        }
    }

    /// Whether a message of the server's is the last for the oldest request, if that ended with a Flush.
    fn ends_flushed(&mut self, kind: u8, requests: &mut Requests) -> bool {
        self.forget_finished(requests);
        let oldest = requests.oldest().map(|request| request.number);
        let Some((_, results)) = self.flushed.front_mut().filter(|(number, _)| Some(*number) == oldest) else {
            return false;
        };
        // CommandComplete, PortalSuspended and EmptyQueryResponse.
        *results = results.saturating_sub(b"CsI".contains(&kind).into());
        *results == 0 || kind == b'E'
    }

    /// After an error, the server skips all messages up to the Sync.
    fn drop_skipped(&mut self, requests: &mut Requests) {
        self.forget_finished(requests);
        while let Some(&(number, _)) = self.flushed.front()
            && requests.oldest().is_some_and(|request| request.number == number)
        {
            requests.discard(number);
            self.flushed.pop_front();
        }
    }

    fn server_message(&mut self, kind: u8, body: &[u8], learned: &mut Learned) -> Owner {
        if kind == b'Z' {
            self.drop_skipped(&mut learned.requests);
        }
        let ends_flushed = self.ends_flushed(kind, &mut learned.requests);
        match answered_by(kind, body, learned) {
            Owner::Request(number, _) if ends_flushed => Owner::Request(number, Then::Ends),
            owner => owner,
        }
    }
}

fn is_copy(request: &mut Request) -> bool {
    request.name.as_deref() == Some("COPY")
}

/// Of several statements, the first that does some work names the request.
fn name_by(request: &mut Request, word: Option<&'static str>) {
    let is_prelude = match request.name.as_deref() {
        None | Some("PREPARE") => true,
        Some(name) => {
            ["BEGIN", "START", "SET", "SAVEPOINT"].contains(&name) && word.is_some_and(|word| word != "PREPARE")
        }
    };
    if is_prelude {
        request.name = word.map(Into::into);
    }
}

fn answered_by(kind: u8, body: &[u8], learned: &mut Learned) -> Owner {
    let Some(request) = learned.requests.oldest() else { return Owner::Nobody };
    let field = |code: u8| body.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(&[code]));
    let then = match kind {
        // A notification, a notice or a changed setting can come at any time.
        b'A' | b'N' | b'S' => return Owner::Nobody,
        b'Z' => Then::Ends,
        b'E' => {
            let is_state = |state: &&[u8]| state.len() == 5 && state.iter().all(u8::is_ascii_alphanumeric);
            request.set_status(String::from_utf8_lossy(field(b'C').filter(is_state).unwrap_or(b"ERROR")), true);
            if field(b'S') == Some(b"FATAL") || field(b'V') == Some(b"FATAL") { Then::Ends } else { Then::Continues }
        }
        // Any challenge but AuthenticationOk and SASLFinal, and the call for the data of COPY FROM.
        b'R' if !matches!(be32(body, 0), Some(0 | 12)) => Then::Yields,
        b'G' => Then::Yields,
        b'W' => {
            request.on_purpose = true; // replication
            Then::Continues
        }
        _ => Then::Continues,
    };
    Owner::Request(request.number, then)
}

impl Reader for Postgres {
    fn protocol(&self) -> Protocol {
        Protocol::Postgres
    }

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step {
        match (self.phase, input.dir, input.bytes[0]) {
            (Phase::Encrypted, ..) => return Step::Switch(None),
            (Phase::AskedToEncrypt, SERVER, answer @ (b'N' | b'S' | b'G')) => {
                self.phase = if answer == b'N' { Phase::Clear } else { Phase::Encrypted };
                return Step::Part(1, Owner::Nobody);
            }
            (_, CLIENT, 0) => return self.begin_connection(input, learned),
            _ if input.bytes.len() < HEADER_BYTES => return Step::More,
            _ => {}
        }
        let Some((kind, length)) = header(input.dir, input.bytes) else { return Step::Lost };
        let is_read = [b"QPBC".as_slice(), b"ER"][input.dir].contains(&kind);
        if is_read && input.bytes.len() < length.min(sql::WANTED_BYTES) && !input.cut {
            return Step::More;
        }
        let body = &input.bytes[HEADER_BYTES..length.min(input.bytes.len())];
        match input.dir {
            CLIENT => Step::part(length, self.client_message(kind, body, input, learned)),
            _ => Step::part(length, self.server_message(kind, body, learned)),
        }
    }

    fn resumes(&mut self, chunk: &Chunk, new_turn: bool, learned: &mut Learned) -> bool {
        /// Five bytes prove little, so the message must be of a modest length.
        const MAX_PLAUSIBLE_BYTES: usize = 1 << 20;
        let kind =
            header(chunk.dir, chunk.kept).filter(|(_, length)| *length < MAX_PLAUSIBLE_BYTES).map(|(kind, _)| kind);
        let resumes = match (chunk.dir, kind) {
            (CLIENT, None) => startup(chunk.kept).is_some(),
            (CLIENT, Some(kind)) => new_turn || b"QPBSc".contains(&kind) || is_standby_report(chunk),
            (_, None) => self.phase != Phase::Clear,
            (_, Some(kind)) => new_turn || kind == b'A' || chunk.kept[HEADER_BYTES..].starts_with(b"SFATAL"),
        };
        if resumes && (chunk.dir == CLIENT || !new_turn) {
            learned.requests.conclude_answer(chunk);
            // What was cut off ended with a Flush, if its answer had no ReadyForQuery.
            let answered = learned.requests.oldest().filter(|request| request.first_answer.is_some());
            if let Some(number) = answered.map(|request| request.number)
                && kind.is_some_and(|kind| chunk.dir == CLIENT && b"QPBEDCS".contains(&kind))
            {
                learned.requests.conclude(number, true);
            }
            self.unsent = self.unsent.filter(|_| kind == Some(b'S'));
        }
        resumes
    }
}
