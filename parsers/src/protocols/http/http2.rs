//! HTTP/2 in the clear (RFC 9113), and gRPC on top of it.

use std::collections::BTreeMap;

use super::header_blocks::{HeaderBlocks, Headers};
use super::semantics;
use crate::protocols::reader::{Input, Learned, Owner, Reader, Step};
use crate::protocols::request::{Awaited, Kind, Pauses, Request, Then};
use crate::protocols::{CLIENT, Chunk, Protocol, SERVER};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const HEADER_BYTES: usize = 9;
const WINDOW_UPDATE_BYTES: usize = HEADER_BYTES + 4;
/// Two window updates, a PING and the ACK of another.
const HOUSEKEEPING_BYTES: u64 = 60;
/// Larger frames need the peer's consent, which few give.
const USUAL_MAX_FRAME_BYTES: usize = 16384;
const DEFAULT_WINDOW_BYTES: u32 = 65535;
const MAX_BLOCK_BYTES: usize = 64 * 1024;
/// Streams whose answers the snap length may have hidden are given up when more than this many are open.
const MAX_DOUBTFUL_STREAMS: usize = 64;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PUSH_PROMISE: u8 = 5;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 0x01;
const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;
const SETTINGS_INITIAL_WINDOW_SIZE: [u8; 2] = [0, 4];

const GRPC_PREFIX_BYTES: usize = 5;
/// UNKNOWN, DEADLINE_EXCEEDED, UNIMPLEMENTED, INTERNAL, UNAVAILABLE and DATA_LOSS. The others are the caller's errors.
const GRPC_SERVER_ERRORS: [u16; 6] = [2, 4, 12, 13, 14, 15];
/// By convention, methods that begin so stay open until something happens.
const GRPC_WAITING_METHODS: [&str; 4] = ["Watch", "Subscribe", "Listen", "Poll"];

#[derive(Clone, Copy, Debug)]
struct Frame {
    length: usize,
    kind: u8,
    flags: u8,
    stream: u32,
}

impl Frame {
    fn at(bytes: &[u8]) -> Option<Self> {
        let &[a, b, c, kind, flags, stream @ ..] = bytes.first_chunk::<HEADER_BYTES>()?;
        Some(Self {
            length: u32::from_be_bytes([0, a, b, c]) as usize,
            kind,
            flags,
            stream: u32::from_be_bytes(stream),
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    fn is_plausible(&self) -> bool {
        let on_clients_stream = self.stream % 2 == 1 && self.stream < 1 << 31;
        let has_only = |flags: u8| self.flags & !flags == 0;
        match self.kind {
            _ if self.length > USUAL_MAX_FRAME_BYTES => false,
            DATA => on_clients_stream && has_only(END_STREAM | PADDED) && (self.length > 0 || self.has(END_STREAM)),
            HEADERS => on_clients_stream && self.length > 0 && has_only(END_STREAM | END_HEADERS | PADDED | PRIORITY),
            RST_STREAM => on_clients_stream && self.length == 4 && self.flags == 0,
            SETTINGS => self.stream == 0 && self.length.is_multiple_of(6) && self.flags <= 1,
            PING => self.stream == 0 && self.length == 8 && self.flags <= 1,
            GOAWAY => self.stream == 0 && self.length >= 8 && self.flags == 0,
            WINDOW_UPDATE => self.length == 4 && self.flags == 0 && (self.stream == 0 || on_clients_stream),
            _ => false,
        }
    }

    /// The part of the payload that belongs to a header block.
    fn fragment<'a>(&self, payload: &'a [u8]) -> &'a [u8] {
        let is_padded = self.kind != CONTINUATION && self.has(PADDED);
        let padding = payload.first().filter(|_| is_padded).map_or(0, |&bytes| usize::from(bytes));
        let fields = match self.kind {
            HEADERS if self.has(PRIORITY) => 5,
            PUSH_PROMISE => 4,
            _ => 0,
        };
        let end = self.length.saturating_sub(padding).min(payload.len());
        payload.get(usize::from(is_padded) + fields..end).unwrap_or_default()
    }
}

#[derive(Debug)]
struct Stream {
    request: u32,
    /// What is still to come of the first message of a gRPC answer.
    first_message_rest: Option<u64>,
}

#[derive(Debug, Default)]
struct Side {
    blocks: HeaderBlocks,
    /// The first frame of a header block that goes on, and the block so far.
    unfinished: Option<(Frame, Vec<u8>)>,
    /// The windows that this side offers before the other has sent any data.
    stream_window: Option<u32>,
    connection_window_added: u32,
}

#[derive(Debug, Default)]
pub struct Http2 {
    sides: [Side; 2],
    streams: BTreeMap<u32, Stream>,
    highest_stream: u32,
}

impl Http2 {
    /// In mid-connection, a client's HEADERS frame tells, if what was captured after it is frames too. So does a
    /// segment of nothing but window updates, which is all that the receiver of a long transfer sends.
    pub fn recognize(chunk: &Chunk) -> Option<Self> {
        let frames =
            std::iter::successors(Some(chunk.kept), |bytes| bytes.get(HEADER_BYTES + Frame::at(bytes)?.length..));
        let mut frames = frames.map_while(Frame::at);
        let has_headers = || frames.clone().any(|frame| frame.kind == HEADERS && frame.has(END_HEADERS));
        let updates = frames.clone().take_while(|frame| frame.kind == WINDOW_UPDATE && frame.is_plausible()).count();
        let is_updates = updates > 0 && (updates * WINDOW_UPDATE_BYTES) as u64 == chunk.bytes;
        let is_request = chunk.dir == CLIENT && has_headers() && frames.all(|frame| frame.is_plausible());
        let is_servers_preface = chunk.dir == SERVER
            && chunk.end == chunk.bytes as i64 + 1
            && Frame::at(chunk.kept).is_some_and(|frame| frame.kind == SETTINGS && frame.is_plausible());
        (is_request || is_updates || is_servers_preface || chunk.kept.starts_with(PREFACE)).then(Self::default)
    }

    /// `request` asked for the upgrade from HTTP/1, and so is the first stream.
    pub fn upgraded(request: Option<u32>) -> Self {
        let streams = request.map(|request| (1, Stream { request, first_message_rest: None }));
        Self { streams: streams.into_iter().collect(), highest_stream: 1, ..Self::default() }
    }

    fn header_frame(&mut self, frame: Frame, payload: &[u8], input: &Input, learned: &mut Learned) -> Step {
        let side = &mut self.sides[input.dir];
        let (first, mut block) =
            side.unfinished.take().filter(|_| frame.kind == CONTINUATION).unwrap_or((frame, Vec::new()));
        block.extend_from_slice(frame.fragment(payload));
        let is_cut = payload.len() < frame.length || block.len() > MAX_BLOCK_BYTES;
        if !frame.has(END_HEADERS) && !is_cut {
            side.unfinished = Some((first, block));
            return Step::part(HEADER_BYTES + frame.length, Owner::Nobody);
        }
        let headers = side.blocks.decode(&block);
        if is_cut {
            side.blocks.forget();
        }
        if input.dir == CLIENT && first.kind == HEADERS && first.stream > self.highest_stream {
            self.begin(first.stream, &headers, input, learned);
        }
        let request = self.request_of(first.stream, learned).filter(|_| first.kind == HEADERS);
        let Some(request) = request else { return Step::part(HEADER_BYTES + frame.length, Owner::Nobody) };
        if input.dir == SERVER {
            if headers.status.is_some_and(|status| status < 200) {
                return Step::part(HEADER_BYTES + frame.length, Owner::Nobody);
            }
            describe_answer(request, &headers);
        }
        let (number, is_grpc) = (request.number, request.protocol == Some(Protocol::Grpc));
        if is_grpc {
            learned.protocol = Some(Protocol::Grpc);
        }
        Step::part(HEADER_BYTES + frame.length, self.owner(first, number, input.dir, Then::Continues))
    }

    fn begin(&mut self, stream: u32, headers: &Headers, input: &Input, learned: &mut Learned) {
        if let Some(authority) = &headers.authority {
            semantics::name_server(learned, authority);
        }
        let is_grpc = headers.content_type.as_deref().map_or(learned.protocol == Some(Protocol::Grpc), is_grpc_type);
        let requests = &mut learned.requests;
        if requests.open.len() > MAX_DOUBTFUL_STREAMS
            && let Some(doubtful) = requests.open.iter().find(|request| !request.framed)
        {
            requests.cancel(doubtful.number, SERVER, input.at);
        }
        if self.streams.len() > 2 * requests.open.len() {
            self.streams.retain(|_, stream| requests.get(stream.request).is_some());
        }
        let method = headers.method.as_deref().filter(|method| !is_grpc && method.iter().all(u8::is_ascii_uppercase));
        let method = method.and_then(|method| str::from_utf8(method).ok());
        let name = headers.path.as_deref().map(|path| semantics::name_of(method, path, false));
        let protocol = if is_grpc { Protocol::Grpc } else { Protocol::Http2 };
        let request = requests.begin(Kind::Request, Some(protocol), input.at).set_name(name);
        request.on_purpose = headers.path.as_deref().is_some_and(|path| {
            let last = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            let is_waiting_method = || GRPC_WAITING_METHODS.iter().any(|word| last.starts_with(word.as_bytes()));
            if is_grpc { is_waiting_method() } else { semantics::asks_to_wait(path) }
        });
        self.streams.insert(stream, Stream { request: request.number, first_message_rest: None });
        self.highest_stream = stream;
    }

    fn request_of<'a>(&self, stream: u32, learned: &'a mut Learned) -> Option<&'a mut Request> {
        learned.requests.get(self.streams.get(&stream)?.request)
    }

    /// `otherwise` holds unless the frame ends its stream.
    fn owner(&mut self, frame: Frame, request: u32, dir: usize, otherwise: Then) -> Owner {
        let then = if frame.has(END_STREAM) { [Then::Sent, Then::Ends][dir] } else { otherwise };
        if then == Then::Ends {
            self.streams.remove(&frame.stream);
        }
        Owner::Request(request, then)
    }

    fn data(&mut self, frame: Frame, payload: &[u8], dir: usize, learned: &mut Learned) -> Owner {
        let receiver = &self.sides[1 - dir];
        if let Some(stream_window) = receiver.stream_window {
            let connection_window = DEFAULT_WINDOW_BYTES.saturating_add(receiver.connection_window_added);
            learned.windows[dir].get_or_insert(stream_window.min(connection_window));
        }
        let Some(stream) = self.streams.get_mut(&frame.stream) else { return Owner::Nobody };
        let Some(request) = learned.requests.get(stream.request) else { return Owner::Nobody };
        // Where the compressed headers could not be read, the prefix of a message shows gRPC.
        if request.protocol != Some(Protocol::Grpc) && dir == CLIENT && is_grpc_message(frame, payload) {
            make_grpc(request);
            learned.protocol = request.protocol;
        }
        // A unary call ends right after its one message. So a pause after a whole message shows a stream.
        if dir == SERVER && request.protocol == Some(Protocol::Grpc) {
            let announced = payload.get(1..).and_then(|rest| rest.first_chunk()).map_or(0, |&n| u32::from_be_bytes(n));
            let message_bytes = GRPC_PREFIX_BYTES as u64 + u64::from(announced);
            let rest = stream.first_message_rest.unwrap_or(message_bytes).saturating_sub(frame.length as u64);
            stream.first_message_rest = Some(rest);
            if rest > 0 {
                request.pause_meaning = Pauses::AreWaits;
            }
        }
        let then =
            if dir == SERVER && stream.first_message_rest == Some(0) { Then::MayStream } else { Then::Continues };
        self.owner(frame, request.number, dir, then)
    }

    fn control_frame(&mut self, frame: Frame, payload: &[u8], input: &Input, learned: &mut Learned) {
        let side = &mut self.sides[input.dir];
        let value = |bytes: &[u8]| bytes.first_chunk().map_or(0, |&value| u32::from_be_bytes(value));
        match frame.kind {
            SETTINGS => {
                let window = payload.chunks_exact(6).find(|setting| setting.starts_with(&SETTINGS_INITIAL_WINDOW_SIZE));
                let window = window.map(|setting| value(&setting[2..]));
                side.stream_window = window.or(side.stream_window).or(Some(DEFAULT_WINDOW_BYTES));
            }
            WINDOW_UPDATE => {
                learned.window_update = true;
                if frame.stream == 0 {
                    side.connection_window_added = side.connection_window_added.saturating_add(value(payload));
                }
            }
            RST_STREAM => {
                if let Some(stream) = self.streams.remove(&frame.stream) {
                    learned.requests.cancel(stream.request, input.dir, input.chunk.at);
                }
            }
            _ => {}
        }
    }
}

fn is_grpc_type(content_type: &[u8]) -> bool {
    content_type.starts_with(b"application/grpc")
}

/// A message begins with a flag for compression, and its length.
fn is_grpc_message(frame: Frame, payload: &[u8]) -> bool {
    let Some(&[0 | 1, length @ ..]) = payload.first_chunk::<GRPC_PREFIX_BYTES>() else { return false };
    u32::from_be_bytes(length) as usize + GRPC_PREFIX_BYTES == frame.length
}

fn make_grpc(request: &mut Request) {
    request.protocol = Some(Protocol::Grpc);
    request.name = request.name.take().map(|name| name.trim_start_matches("POST ").into());
}

fn describe_answer(request: &mut Request, headers: &Headers) {
    if headers.grpc_status.is_some() || headers.content_type.as_deref().is_some_and(is_grpc_type) {
        make_grpc(request);
    }
    let is_grpc = request.protocol == Some(Protocol::Grpc);
    match (headers.grpc_status, headers.status) {
        (Some(status), _) => request.set_status(status, GRPC_SERVER_ERRORS.contains(&status)),
        (None, Some(status)) if !is_grpc || status != 200 => semantics::set_status(request, status),
        _ => {}
    }
    request.on_purpose |= headers.content_type.as_deref().is_some_and(semantics::is_stream_type);
    if headers.has_length {
        request.pause_meaning = Pauses::AreWaits;
    }
}

impl Reader for Http2 {
    fn protocol(&self) -> Protocol {
        Protocol::Http2
    }

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step {
        learned.requests.multiplexed = true;
        if input.bytes.starts_with(&PREFACE[..HEADER_BYTES]) {
            return Step::part(PREFACE.len(), Owner::Nobody);
        }
        let Some(frame) = Frame::at(input.bytes) else { return Step::More };
        if frame.stream >= 1 << 31 || (frame.kind != DATA && frame.length > MAX_BLOCK_BYTES) {
            return Step::Lost;
        }
        let payload = &input.bytes[HEADER_BYTES..];
        let payload = &payload[..payload.len().min(frame.length)];
        let needed = if frame.kind == DATA { frame.length.min(GRPC_PREFIX_BYTES) } else { frame.length };
        if payload.len() < needed && !input.cut {
            return Step::More;
        }
        let owner = match frame.kind {
            HEADERS | PUSH_PROMISE | CONTINUATION => return self.header_frame(frame, payload, input, learned),
            DATA => self.data(frame, payload, input.dir, learned),
            _ => {
                self.control_frame(frame, payload, input, learned);
                Owner::Nobody
            }
        };
        Step::part(HEADER_BYTES + frame.length, owner)
    }

    fn resumes(&mut self, chunk: &Chunk, _: bool, _: &mut Learned) -> bool {
        chunk.kept.starts_with(PREFACE) || Frame::at(chunk.kept).is_some_and(|frame| frame.is_plausible())
    }

    /// Such bytes may hold any frame of any stream. If they are many, they hold the answer that alone is due.
    fn unreadable(&mut self, chunk: &Chunk, bytes: u64, learned: &mut Learned) -> Owner {
        let side = &mut self.sides[chunk.dir];
        side.blocks.forget();
        side.unfinished = None;
        for request in &mut learned.requests.open {
            if chunk.dir == SERVER {
                (request.framed, request.awaited) = (false, Awaited::Nobody);
            } else if !request.is_sent {
                request.end_part(CLIENT, Then::Sent);
            }
        }
        let mut due = learned.requests.open.iter().filter(|request| request.first_answer.is_none());
        match (due.next(), due.next()) {
            (Some(request), None) if chunk.dir == SERVER && bytes > HOUSEKEEPING_BYTES => {
                Owner::Request(request.number, Then::MayEnd)
            }
            _ => Owner::Nobody,
        }
    }
}
