//! The client protocol of MySQL and MariaDB. The packets' shapes tell all that is needed, so that it works without
//! the capabilities that were agreed at the login.

use std::collections::VecDeque;

use super::sql::{self, Statements};
use crate::protocols::reader::{Input, Learned, Owner, Reader, Step};
use crate::protocols::request::{Kind, Request, Then};
use crate::protocols::{CLIENT, Chunk, Protocol, SERVER};
use crate::time::Moment;

const HEADER_BYTES: usize = 4;
/// A packet of this length is continued by the next.
const MAX_PAYLOAD_BYTES: usize = 0xff_ffff;
/// The longest OK packet up to its status flags.
const OK_BYTES: usize = 21;
const EOF_BYTES: usize = 5;
const PROTOCOL_10: u8 = 10;

const QUIT: u8 = 0x01;
const INIT_DB: u8 = 0x02;
const QUERY: u8 = 0x03;
const FIELD_LIST: u8 = 0x04;
const PING: u8 = 0x0e;
const CHANGE_USER: u8 = 0x11;
const BINLOG_DUMP: u8 = 0x12;
const PREPARE: u8 = 0x16;
const EXECUTE: u8 = 0x17;
const SEND_LONG_DATA: u8 = 0x18;
const CLOSE: u8 = 0x19;
const RESET_STATEMENT: u8 = 0x1a;
const FETCH: u8 = 0x1c;
const BINLOG_DUMP_GTID: u8 = 0x1e;
const RESET_CONNECTION: u8 = 0x1f;
const BULK_EXECUTE: u8 = 0xfa;

const OK: u8 = 0x00;
const MORE_AUTHENTICATION: u8 = 0x01;
const FAST_AUTHENTICATION_PASSED: u8 = 0x03;
const LOCAL_FILE: u8 = 0xfb;
const EOF: u8 = 0xfe;
const ERROR: u8 = 0xff;
/// MariaDB reports progress as an error of this number.
const PROGRESS: u32 = 0xffff;

const CAN_COMPRESS: u32 = 1 << 5 | 1 << 26;
const CAN_ENCRYPT: u32 = 1 << 11;
const MORE_RESULTS: u32 = 0x08;
const CURSOR_EXISTS: u32 = 0x40;

/// What the server is to send next for a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expected {
    Authentication,
    OnePacket,
    Result,
    Columns(u32),
    /// An EOF may come before the first row.
    FirstRow,
    Rows,
    Prepared(Option<&'static str>),
    Definitions(u32),
    Endless,
}

#[derive(Debug, Default)]
pub struct Mysql {
    /// When the client began to wait for the greeting.
    opened: Option<Moment>,
    /// For each open request, by its number.
    expected: VecDeque<(u32, Expected)>,
    statements: Statements<u32>,
    last_prepared: Option<&'static str>,
    /// In each direction, whose packet the next one continues.
    continued: [Option<Owner>; 2],
    compresses: bool,
    /// All that follows is encrypted or compressed.
    is_opaque: bool,
}

fn little_endian(bytes: &[u8], at: usize, width: usize) -> Option<u32> {
    Some(bytes.get(at..at + width)?.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
}

/// A packet's length, its number within the command, and what was captured of its payload.
fn packet(bytes: &[u8]) -> Option<(usize, u8, &[u8])> {
    let (length, payload) = (little_endian(bytes, 0, 3)? as usize, bytes.get(HEADER_BYTES..)?);
    Some((length, bytes[3], &payload[..payload.len().min(length)]))
}

/// The width of a length-encoded integer.
fn integer_bytes(bytes: &[u8]) -> usize {
    match bytes.first() {
        Some(0xfc) => 3,
        Some(0xfd) => 4,
        Some(0xfe) => 9,
        _ => 1,
    }
}

/// The status flags of an OK or an EOF packet.
fn status_flags(length: usize, payload: &[u8]) -> u32 {
    let after_integer = |at: usize| at + integer_bytes(payload.get(at..).unwrap_or_default());
    let at = if length == EOF_BYTES { 3 } else { after_integer(after_integer(1)) };
    little_endian(payload, at, 2).unwrap_or(0)
}

/// MySQL 8 puts the count of a query's attributes, and the number 1, before its text.
fn query_word(text: &[u8]) -> Option<&'static str> {
    sql::first_word(text.strip_prefix(&[0, 1]).unwrap_or(text))
}

fn is_greeting(sequence: u8, payload: &[u8]) -> bool {
    let has_version = matches!(payload, [PROTOCOL_10, major, b'.' | b'0'..=b'9', ..] if major.is_ascii_digit());
    sequence == 0 && has_version
}

impl Mysql {
    pub fn recognize(chunk: &Chunk, opened: Option<Moment>) -> Option<Self> {
        let (length, sequence, payload) = packet(chunk.kept)?;
        let is_whole = (HEADER_BYTES + length) as u64 == chunk.bytes;
        let fits = match (chunk.dir, payload) {
            // In place of its greeting, a server can refuse, as with "Too many connections".
            (SERVER, [ERROR, ..]) => is_whole && opened.is_some(),
            (SERVER, _) => is_whole && is_greeting(sequence, payload),
            (_, [QUERY | PREPARE, text @ ..]) => query_word(text).is_some(),
            // The statement, the flags, and a count of iterations that is always 1.
            (_, [EXECUTE, _, _, _, _, _, 1, 0, 0, 0, ..]) => is_whole,
            _ => false,
        };
        (fits && sequence == 0).then(|| Self { opened: opened.filter(|_| chunk.dir == SERVER), ..Self::default() })
    }

    fn begin<'a>(&mut self, kind: Kind, expected: Expected, at: Moment, learned: &'a mut Learned) -> &'a mut Request {
        self.forget_finished(learned);
        let request = learned.requests.begin(kind, Some(Protocol::Mysql), at).set_name(None);
        self.expected.push_back((request.number, expected));
        request
    }

    fn forget_finished(&mut self, learned: &mut Learned) {
        while self.expected.front().is_some_and(|&(number, _)| learned.requests.get(number).is_none()) {
            self.expected.pop_front();
        }
    }

    fn command(&mut self, payload: &[u8], at: Moment, learned: &mut Learned) -> Owner {
        let Some((&command, rest)) = payload.split_first() else { return Owner::Nobody };
        let statement = little_endian(rest, 0, 4).unwrap_or(0);
        let (name, expected) = match command {
            QUERY => (query_word(rest), Expected::Result),
            PREPARE => {
                self.last_prepared = sql::first_word(rest);
                (Some("PREPARE"), Expected::Prepared(self.last_prepared))
            }
            // MariaDB can execute a statement before it has the answer with its number.
            EXECUTE | BULK_EXECUTE if statement == u32::MAX => (self.last_prepared, Expected::Result),
            EXECUTE | BULK_EXECUTE => (self.statements.word(&statement), Expected::Result),
            FETCH => (Some("FETCH"), Expected::Rows),
            FIELD_LIST => (Some("SHOW"), Expected::Rows),
            INIT_DB => (Some("USE"), Expected::OnePacket),
            PING => (Some("PING"), Expected::OnePacket),
            RESET_STATEMENT | RESET_CONNECTION => (Some("RESET"), Expected::OnePacket),
            BINLOG_DUMP | BINLOG_DUMP_GTID => (Some("BINLOG"), Expected::Endless),
            CHANGE_USER => (None, Expected::Authentication),
            CLOSE => {
                self.statements.close(&statement);
                return Owner::Nobody;
            }
            QUIT | SEND_LONG_DATA => return Owner::Nobody,
            _ => (None, Expected::OnePacket),
        };
        let kind = if command == CHANGE_USER { Kind::Login } else { Kind::Request };
        let request = self.begin(kind, expected, at, learned).set_name(name.map(Into::into));
        request.on_purpose = expected == Expected::Endless;
        Owner::Request(request.number, Then::Sent)
    }

    /// A later packet of a login, or of a file for LOAD DATA.
    fn client_goes_on(&mut self, (length, sequence, payload): (usize, u8, &[u8]), learned: &mut Learned) -> Owner {
        const SSL_REQUEST_BYTES: usize = 32;
        let Some(request) = learned.requests.oldest() else { return Owner::Nobody };
        let is_login = request.kind == Kind::Login;
        if is_login && sequence == 1 {
            let capabilities = little_endian(payload, 0, 4).unwrap_or(0);
            self.compresses = capabilities & CAN_COMPRESS != 0;
            self.is_opaque = capabilities & CAN_ENCRYPT != 0 && length == SSL_REQUEST_BYTES;
        }
        let then = match length {
            _ if self.is_opaque => Then::Ends,
            1.. if !is_login => Then::Continues,
            _ => Then::Sent,
        };
        Owner::Request(request.number, then)
    }

    fn server_packet(
        &mut self,
        (length, sequence, payload): (usize, u8, &[u8]),
        at: Moment,
        learned: &mut Learned,
    ) -> Owner {
        let opened = self.opened.take();
        if opened.is_some() || (is_greeting(sequence, payload) && learned.requests.open.is_empty()) {
            self.begin(Kind::Login, Expected::Authentication, opened.unwrap_or(at), learned);
        }
        self.forget_finished(learned);
        let Some(request) = learned.requests.oldest() else { return Owner::Nobody };
        if self.expected.front().is_none_or(|&(number, _)| number != request.number) {
            self.expected.push_front((request.number, Expected::Result)); // the command was not captured
        }
        let expected = &mut self.expected[0].1;
        let first = payload.first().copied();
        let is_last_of_rows = first == Some(EOF) && length < MAX_PAYLOAD_BYTES;
        let is_plain_eof = is_last_of_rows && length == EOF_BYTES;
        let end_of_result = || (status_flags(length, payload) & MORE_RESULTS != 0).then_some(Expected::Result);
        let mut then = Then::Continues;
        let next = match (*expected, first) {
            (_, Some(ERROR)) => match little_endian(payload, 1, 2).unwrap_or(0) {
                PROGRESS => return Owner::Nobody,
                code => {
                    request.set_status(code, true);
                    None
                }
            },
            (Expected::Authentication, Some(OK)) => {
                self.is_opaque = self.compresses;
                None
            }
            (Expected::Authentication, _) => {
                if payload != [MORE_AUTHENTICATION, FAST_AUTHENTICATION_PASSED] {
                    then = Then::Yields;
                }
                Some(Expected::Authentication)
            }
            // It may follow the definitions that ended the request before.
            (Expected::Result | Expected::Prepared(_) | Expected::Definitions(_), _) if is_plain_eof => {
                return Owner::Nobody;
            }
            (Expected::OnePacket, _) => None,
            (Expected::Result, Some(OK)) => end_of_result(),
            (Expected::Result, Some(LOCAL_FILE)) => {
                then = Then::Yields;
                Some(Expected::Result)
            }
            (Expected::Result, _) => Some(columns_announced(payload)),
            (Expected::Columns(2..), _) | (Expected::Definitions(2..), _) => Some(expected.one_fewer()),
            (Expected::Columns(_), _) => Some(Expected::FirstRow),
            (Expected::Definitions(_), _) => None,
            (Expected::FirstRow, _) if is_plain_eof && status_flags(length, payload) & CURSOR_EXISTS == 0 => {
                Some(Expected::Rows)
            }
            (Expected::FirstRow | Expected::Rows, _) if is_last_of_rows => end_of_result(),
            (Expected::FirstRow | Expected::Rows, _) => Some(Expected::Rows),
            (Expected::Prepared(word), _) => {
                self.statements.prepare(little_endian(payload, 1, 4).unwrap_or(0), word);
                let [columns, parameters] = [5, 7].map(|at| little_endian(payload, at, 2).unwrap_or(0));
                (columns + parameters > 0).then_some(Expected::Definitions(columns + parameters))
            }
            (Expected::Endless, _) => Some(Expected::Endless),
        };
        *expected = next.unwrap_or(*expected);
        Owner::Request(request.number, if next.is_some() { then } else { Then::Ends })
    }
}

impl Expected {
    fn one_fewer(self) -> Self {
        match self {
            Self::Columns(count) => Self::Columns(count - 1),
            Self::Definitions(count) => Self::Definitions(count - 1),
            other => other,
        }
    }
}

/// After the count, a zero says that the client knows the columns already.
fn columns_announced(payload: &[u8]) -> Expected {
    let width = integer_bytes(payload);
    let count = if width == 1 { little_endian(payload, 0, 1) } else { little_endian(payload, 1, 2) };
    if payload.get(width) == Some(&0) { Expected::FirstRow } else { Expected::Columns(count.unwrap_or(1)) }
}

impl Reader for Mysql {
    fn protocol(&self) -> Protocol {
        Protocol::Mysql
    }

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step {
        if self.is_opaque {
            return Step::Switch(None);
        }
        let Some(packet @ (length, sequence, payload)) = packet(input.bytes) else { return Step::More };
        let wanted = if input.dir == CLIENT { sql::WANTED_BYTES } else { OK_BYTES };
        if payload.len() < length.min(wanted) && (!input.cut || payload.is_empty()) {
            return Step::More;
        }
        let owner = match self.continued[input.dir].take() {
            Some(owner) => owner,
            None if input.dir == SERVER => self.server_packet(packet, input.at, learned),
            // The numbers of a long file's packets wrap around.
            None if sequence == 0 && learned.requests.oldest().is_none_or(|request| !is_loading(request)) => {
                self.command(payload, input.at, learned)
            }
            None => self.client_goes_on(packet, learned),
        };
        self.continued[input.dir] = (length == MAX_PAYLOAD_BYTES).then_some(owner);
        Step::part(HEADER_BYTES + length, owner)
    }

    fn resumes(&mut self, chunk: &Chunk, new_turn: bool, learned: &mut Learned) -> bool {
        let Some((length, sequence, payload)) = packet(chunk.kept) else { return false };
        let fits_segment = chunk.full || (HEADER_BYTES + length) as u64 <= chunk.bytes;
        let is_unasked = chunk.dir == SERVER && sequence == 0 && Self::recognize(chunk, Some(chunk.at)).is_some();
        let is_command = chunk.dir == CLIENT && sequence == 0 && !payload.is_empty();
        let resumes = is_unasked || (new_turn && fits_segment) || (is_command && !chunk.full && fits_segment);
        if resumes && (is_command || is_unasked) {
            learned.requests.conclude_answer(chunk);
        }
        self.continued[chunk.dir] = None;
        resumes
    }
}

fn is_loading(request: &Request) -> bool {
    request.name.as_deref() == Some("LOAD") && request.bytes[SERVER] > 0
}
