//! TLS 1.0 to 1.3: the handshake as far as it is in the clear, and after it the sizes of the records.

mod hello;
mod housekeeping;
mod sizes;

use self::sizes::Sizes;
use super::reader::{Input, Learned, Owner, Reader, Step};
use super::request::{Kind, Then};
use super::{CLIENT, Chunk, Protocol, SERVER};

const HEADER_BYTES: usize = 5;
/// 2^14, and the most that encryption may add.
const MAX_RECORD_BYTES: usize = 16384 + 2048;

const CHANGE_CIPHER_SPEC: u8 = 20;
const ALERT: u8 = 21;
const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;

/// With its header.
const CHANGE_CIPHER_SPEC_BYTES: u64 = 6;

const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;
const FATAL: u8 = 2;

/// What TLS 1.3 adds to a record: its true type and a tag.
const TLS13_OVERHEAD: usize = 17;
/// An encrypted Finished of TLS 1.3, with SHA-256 and with SHA-384, and an encrypted alert.
const FINISHED_BYTES: [usize; 2] = [36 + TLS13_OVERHEAD, 52 + TLS13_OVERHEAD];
/// Java pads each record of TLS 1.3 with this much.
const JAVAS_PADDING: usize = 16;
const ALERT_BYTES: usize = 2 + TLS13_OVERHEAD;

/// What a handshake showed.
#[derive(Debug, Default)]
pub struct Handshake {
    pub version: Option<&'static str>,
    /// The server's choice. TLS 1.3 hides it, unless the client offered only one.
    pub alpn: Option<String>,
    pub resumed: Option<bool>,
    /// The server asked for another ClientHello, which costs a round trip.
    pub retried: bool,
    /// False also if the cipher was not captured.
    uses_sha256: bool,
    /// None if the offer was not captured.
    pub offers_http2: Option<bool>,
    /// The records' sizes show HTTP/2, or the handshake does.
    pub carries_http2: bool,
    /// The direction of a fatal alert that ended the handshake.
    pub alert_dir: Option<u8>,
}

impl Handshake {
    pub fn carries_http(&self) -> bool {
        self.carries_http2 || self.offers_http2 == Some(true) || self.alpn.as_deref() == Some("http/1.1")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Until the server has answered the ClientHello.
    Hello,
    /// The server's first flight, up to the client's reply.
    ServerFlight,
    /// The client has sent ChangeCipherSpec, and its next record tells the version.
    ClientChangedCipher,
    /// TLS 1.3: the client's certificate, up to its Finished.
    ClientCertificate,
    /// TLS 1.2: the client has sent its key, and the server's Finished is yet to come.
    KeyExchanged,
    Established,
}

#[derive(Debug)]
pub struct Tls {
    phase: Phase,
    /// The number that the handshake has among the requests.
    handshake: Option<u32>,
    sizes: Sizes,
    /// In each direction: whose the latest record was, and whether its sender may have written more with it.
    latest: [(Owner, bool); 2],
    /// The sequence number after the chunk in which each direction's latest record began.
    latest_chunk: [i64; 2],
}

/// The type and the length of a record's content.
fn header(bytes: &[u8]) -> Option<(u8, usize)> {
    let &[kind @ CHANGE_CIPHER_SPEC..=APPLICATION_DATA, 3, 0..=4, high, low] = bytes.first_chunk()? else {
        return None;
    };
    let length = usize::from(u16::from_be_bytes([high, low]));
    (1..=MAX_RECORD_BYTES).contains(&length).then_some((kind, length))
}

impl Tls {
    pub fn recognize(chunk: &Chunk) -> Option<Self> {
        let (kind, _) = header(chunk.kept)?;
        let hello = [CLIENT_HELLO, SERVER_HELLO][chunk.dir];
        let is_hello = kind == HANDSHAKE && chunk.kept.get(HEADER_BYTES) == Some(&hello);
        Some(Self {
            phase: if is_hello { Phase::Hello } else { Phase::Established },
            handshake: None,
            sizes: Sizes::default(),
            latest: [(Owner::Turns, false); 2],
            latest_chunk: [0; 2],
        })
    }

    fn of_handshake(&self, then: Then) -> Owner {
        self.handshake.map_or(Owner::Nobody, |number| Owner::Request(number, then))
    }

    fn establish(&mut self, version: &'static str, learned: &mut Learned) -> Owner {
        let handshake = learned.tls.get_or_insert_default();
        handshake.version.get_or_insert(version);
        self.phase = Phase::Established;
        self.sizes.begin(handshake);
        self.of_handshake(Then::Ends)
    }

    fn fail(&mut self, dir: usize, alert: String, learned: &mut Learned) -> Owner {
        learned.tls.get_or_insert_default().alert_dir = Some(dir as u8);
        if let Some(handshake) = self.handshake.and_then(|number| learned.requests.get(number)) {
            handshake.set_status(alert, true);
        }
        self.phase = Phase::Established;
        self.of_handshake(Then::Ends)
    }

    /// `content` is what was captured of the record's `length` bytes.
    fn handshake_record(
        &mut self,
        kind: u8,
        length: usize,
        content: &[u8],
        input: &Input,
        learned: &mut Learned,
    ) -> Owner {
        match (self.phase, input.dir, kind, content) {
            (_, dir, ALERT, &[FATAL, description]) => return self.fail(dir, hello::alert_name(description), learned),
            (_, _, ALERT, _) => return Owner::Nobody,
            (Phase::Hello, CLIENT, HANDSHAKE, [CLIENT_HELLO, ..]) => {
                if self.handshake.is_none() {
                    let handshake = learned.requests.begin(Kind::TlsHandshake, Some(Protocol::Tls), input.at);
                    self.handshake = Some(handshake.set_name(None).number);
                }
                hello::read_client_hello(content, length, learned);
            }
            (Phase::Hello, SERVER, HANDSHAKE, [SERVER_HELLO, ..]) => {
                let handshake = learned.tls.get_or_insert_default();
                if hello::is_retry_request(content) {
                    handshake.retried = true;
                } else {
                    self.sizes.overhead = hello::read_server_hello(content, length, handshake);
                    self.phase = Phase::ServerFlight;
                }
            }
            (Phase::ServerFlight, CLIENT, CHANGE_CIPHER_SPEC, _) => self.phase = Phase::ClientChangedCipher,
            (Phase::ServerFlight, CLIENT, HANDSHAKE, _) => self.phase = Phase::KeyExchanged,
            (Phase::ClientChangedCipher, CLIENT, HANDSHAKE, _) => {
                learned.tls.get_or_insert_default().resumed = Some(true);
                return self.establish("1.2", learned);
            }
            (
                Phase::ServerFlight | Phase::ClientChangedCipher | Phase::ClientCertificate,
                CLIENT,
                APPLICATION_DATA,
                _,
            ) => {
                if length == ALERT_BYTES {
                    return self.fail(CLIENT, "encrypted".into(), learned);
                }
                let is_sha256 = learned.tls.as_ref().is_some_and(|tls| tls.uses_sha256);
                let is_padded = length == FINISHED_BYTES[usize::from(!is_sha256)] + JAVAS_PADDING;
                if is_padded || FINISHED_BYTES.contains(&length) {
                    self.sizes.client_padding = if is_padded { JAVAS_PADDING } else { 0 };
                    return self.establish("1.3", learned);
                }
                self.phase = Phase::ClientCertificate;
            }
            (Phase::KeyExchanged, SERVER, ..) => {
                learned.tls.get_or_insert_default().resumed = Some(false);
                return self.establish("1.2", learned);
            }
            _ => {}
        }
        self.of_handshake(Then::Yields)
    }

    /// A client writes its last flight at once, so what it writes next is no part of the handshake. TLS 1.2 lets it
    /// send data before the server's Finished (False Start).
    fn end_handshake_before(&mut self, kind: u8, chunk: &Chunk, learned: &mut Learned) {
        let (_, has_more) = self.latest[CLIENT];
        let is_new_write = chunk.dir == SERVER || (chunk.end != self.latest_chunk[CLIENT] && !has_more);
        let version = match self.phase {
            Phase::ClientCertificate if is_new_write => "1.3",
            Phase::KeyExchanged if kind == APPLICATION_DATA => "1.2",
            _ => return,
        };
        if let Owner::Request(number, _) = self.establish(version, learned) {
            learned.requests.conclude(number, true);
        }
    }
}

impl Reader for Tls {
    fn protocol(&self) -> Protocol {
        Protocol::Tls
    }

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step {
        let Some((kind, length)) = header(input.bytes) else {
            return if input.bytes.len() < HEADER_BYTES { Step::More } else { Step::Lost };
        };
        let content = &input.bytes[HEADER_BYTES..input.bytes.len().min(HEADER_BYTES + length)];
        let is_read = kind == ALERT || (kind == HANDSHAKE && self.phase == Phase::Hello);
        if is_read && content.len() < length && !input.cut {
            return Step::More;
        }
        self.end_handshake_before(kind, input.chunk, learned);
        let owner = match kind {
            _ if self.phase != Phase::Established => self.handshake_record(kind, length, content, input, learned),
            APPLICATION_DATA => self.sizes.owner(length, input.chunk, learned),
            _ => Owner::Nobody,
        };
        let ends_in_this_chunk = (HEADER_BYTES + length) as u64 <= input.chunk.bytes;
        let is_encrypted_data = kind == APPLICATION_DATA && self.phase == Phase::Established;
        let rest = if is_encrypted_data { Owner::Turns } else { owner };
        self.latest[input.dir] = (rest, input.chunk.full && ends_in_this_chunk);
        self.latest_chunk[input.dir] = input.chunk.end;
        Step::part(HEADER_BYTES + length, owner)
    }

    fn resumes(&mut self, chunk: &Chunk, _: bool, _: &mut Learned) -> bool {
        header(chunk.kept).is_some()
    }

    /// Where the snap length hides a record's header, the bytes count as one record like that before them.
    fn unreadable(&mut self, chunk: &Chunk, bytes: u64, learned: &mut Learned) -> Owner {
        let (latest, had_more) = self.latest[chunk.dir];
        let is_same_write = had_more || chunk.end == self.latest_chunk[chunk.dir] || bytes < chunk.bytes;
        self.latest[chunk.dir].1 = chunk.full;
        if chunk.kept.is_empty() && bytes > CHANGE_CIPHER_SPEC_BYTES {
            let is_tls13 = learned.tls.as_ref().is_some_and(|tls| tls.version == Some("1.3"));
            // The capture has missed a flight of the handshake.
            match (self.phase, chunk.dir) {
                (Phase::Hello, SERVER) => self.phase = Phase::ServerFlight,
                (Phase::ServerFlight | Phase::ClientChangedCipher, CLIENT) if is_tls13 => {
                    return self.establish("1.3", learned);
                }
                (Phase::ServerFlight, CLIENT) => self.phase = Phase::KeyExchanged,
                _ => {}
            }
        }
        match latest {
            _ if self.phase != Phase::Established => self.of_handshake(Then::Yields),
            Owner::Nobody | Owner::Request(..) if is_same_write => Owner::Nobody,
            _ if (bytes < chunk.bytes || chunk.kept.is_empty()) && !chunk.full => {
                self.sizes.owner((bytes as usize).saturating_sub(HEADER_BYTES), chunk, learned)
            }
            _ => Owner::Turns,
        }
    }
}
