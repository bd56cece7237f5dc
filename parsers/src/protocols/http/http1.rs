//! HTTP/1.0 and 1.1 (RFC 9112).

use httparse::Status;

use super::heads::{Fields, RequestHead, ResponseHead};
use super::http2::Http2;
use super::semantics::{self, number};
use super::websocket::Websocket;
use crate::protocols::reader::{Input, Learned, Owner, Reader, Step};
use crate::protocols::request::{Awaited, Kind, Pauses, Request, Then};
use crate::protocols::{CLIENT, Chunk, Protocol, SERVER};

const METHODS: [&str; 9] = ["GET ", "POST ", "PUT ", "HEAD ", "DELETE ", "PATCH ", "OPTIONS ", "CONNECT ", "TRACE "];
const SWITCHING_PROTOCOLS: u16 = 101;

/// What comes next in one direction. The number is that of the request, if the message has one.
#[derive(Clone, Copy, Debug, Default)]
enum Next {
    #[default]
    Head,
    Body(Option<u32>, u64),
    ChunkSize(Option<u32>),
    Trailer(Option<u32>),
    BodyUntilClose,
}

#[derive(Clone, Copy, Debug)]
enum Upgrade {
    Websocket,
    Http2,
    Other,
}

#[derive(Debug, Default)]
pub struct Http1 {
    next: [Next; 2],
    /// The server has agreed to it.
    upgrade: Option<Upgrade>,
}

fn begins_request(bytes: &[u8]) -> bool {
    let is_target = |rest: &[u8]| rest.starts_with(b"/") || rest.starts_with(b"http") || rest.starts_with(b"* HTTP/1");
    let after_method = METHODS.iter().find_map(|method| bytes.strip_prefix(method.as_bytes()));
    let first_line = &bytes[..memchr::memchr(b'\r', bytes).unwrap_or(0)];
    after_method.is_some_and(is_target) || first_line.ends_with(b" HTTP/1.1") || first_line.ends_with(b" HTTP/1.0")
}

/// None if the headers announce no body.
fn body(fields: &Fields, request: Option<u32>) -> Option<Next> {
    if fields.transfer_encoding.is_some_and(|codings| codings.to_ascii_lowercase().ends_with(b"chunked")) {
        return Some(Next::ChunkSize(request));
    }
    let bytes = fields.content_length.and_then(number)?;
    Some(if bytes == 0 { Next::Head } else { Next::Body(request, bytes) })
}

impl Http1 {
    pub fn recognize(chunk: &Chunk) -> Option<Self> {
        let begins = if chunk.dir == CLIENT { begins_request(chunk.kept) } else { chunk.kept.starts_with(b"HTTP/1.") };
        begins.then(Self::default)
    }

    /// A part after which `next` comes.
    fn part(&mut self, dir: usize, bytes: u64, request: Option<u32>, next: Next) -> Step {
        // The body joins its head, so that the reader keeps its place even if none of the body was captured.
        let (bytes, next) = match next {
            Next::Body(_, body_bytes) => (bytes.saturating_add(body_bytes), Next::Head),
            _ => (bytes, next),
        };
        self.next[dir] = next;
        let then = match next {
            Next::Head if dir == CLIENT => Then::Sent,
            Next::Head => Then::Ends,
            _ => Then::Continues,
        };
        Step::Part(bytes, request.map_or(Owner::Nobody, |number| Owner::Request(number, then)))
    }

    fn request_head(&mut self, input: &Input, learned: &mut Learned) -> Step {
        let RequestHead { parsed, method, target, has_version, fields } = RequestHead::read(input.bytes);
        if parsed == Ok(Status::Partial) && !input.cut {
            return Step::More;
        }
        let Some(method) = method.filter(|_| has_version || begins_request(input.bytes)) else {
            return Step::Lost;
        };
        let cut_target = || input.bytes.split(u8::is_ascii_whitespace).nth(1).unwrap_or_default();
        let (is_cut, target) = (target.is_none(), target.map_or_else(cut_target, str::as_bytes));
        let name = semantics::name_of(Some(method), target, is_cut);
        if let Some(host) = fields.host.filter(|_| learned.server_name.is_none()) {
            semantics::name_server(learned, host);
        }
        let request = learned.requests.begin(Kind::Request, Some(Protocol::Http1), input.at).set_name(Some(name));
        request.on_purpose = method == "GET" && semantics::asks_to_wait(target);
        let Ok(Status::Complete(bytes)) = parsed else { return Step::Lost };
        let number = request.number;
        let next = body(&fields, Some(number)).unwrap_or_default();
        if fields.expect.is_some() && !matches!(next, Next::Head) {
            self.next[CLIENT] = next;
            return Step::part(bytes, Owner::Request(number, Then::Yields));
        }
        self.part(CLIENT, bytes as u64, Some(number), next)
    }

    fn response_head(&mut self, input: &Input, learned: &mut Learned) -> Step {
        let ResponseHead { parsed, status, fields } = ResponseHead::read(input.bytes);
        if parsed == Ok(Status::Partial) && !input.cut {
            return Step::More;
        }
        let Some(status) = status else { return Step::Lost };
        let length = if let Ok(Status::Complete(bytes)) = parsed { Some(bytes as u64) } else { None };
        // A head that is cut is taken to fill its segment, where no body can follow.
        let length_without_body = length.unwrap_or(input.chunk.bytes);
        let mut request = learned.requests.oldest();
        let number = request.as_ref().map(|request| request.number);
        let is_method =
            |method| request.as_ref().and_then(|r| r.name.as_ref()).is_some_and(|name| name.starts_with(method));
        let (is_head, is_connect) = (is_method("HEAD "), is_method("CONNECT "));
        if status < 200 && status != SWITCHING_PROTOCOLS {
            let owner =
                request.filter(|r| !r.is_sent).map_or(Owner::Nobody, |r| Owner::Request(r.number, Then::Yields));
            return Step::Part(length_without_body, owner);
        }
        if let Some(request) = &mut request {
            describe_answer(request, status, &fields);
        }
        if status == SWITCHING_PROTOCOLS || (is_connect && status < 300) {
            let upgrade = upgrade_to(status, &fields, length.is_none());
            self.upgrade = Some(upgrade);
            // The answer to a request for HTTP/2 comes on that protocol's first stream.
            let answered = number.filter(|_| !matches!(upgrade, Upgrade::Http2));
            return self.part(SERVER, length_without_body, answered, Next::Head);
        }
        let Some(length) = length else { return Step::Lost };
        let has_no_body = is_head || status == 204 || status == 304;
        let next = if has_no_body { Next::Head } else { body(&fields, number).unwrap_or(Next::BodyUntilClose) };
        // Without the request, a head that comes alone may be the whole answer to HEAD.
        if request.as_ref().is_none_or(|request| !request.decoded) && !has_no_body && length == input.chunk.bytes {
            return Step::Lost;
        }
        // A client that waits for `100 Continue` and gets a final status does not send its body.
        if request.is_some_and(|request| !request.is_sent && request.awaited == Awaited::Server) {
            self.next[CLIENT] = Next::Head;
        }
        self.part(SERVER, length, number, next)
    }

    fn switch(upgrade: Upgrade, learned: &mut Learned) -> Step {
        Step::Switch(match upgrade {
            Upgrade::Websocket => Some(Box::new(Websocket)),
            Upgrade::Http2 => Some(Box::new(Http2::upgraded(learned.requests.oldest().map(|request| request.number)))),
            Upgrade::Other => None,
        })
    }
}

fn describe_answer(request: &mut Request, status: u16, fields: &Fields) {
    semantics::set_status(request, status);
    request.on_purpose |= fields.content_type.is_some_and(semantics::is_stream_type);
    if fields.content_length.is_some() {
        request.pause_meaning = Pauses::AreWaits;
    }
}

fn upgrade_to(status: u16, fields: &Fields, is_cut: bool) -> Upgrade {
    match fields.upgrade.map(<[u8]>::to_ascii_lowercase).as_deref() {
        _ if status != SWITCHING_PROTOCOLS => Upgrade::Other,
        Some(b"websocket") => Upgrade::Websocket,
        Some(b"h2c") => Upgrade::Http2,
        None if is_cut => Upgrade::Websocket, // by far the commonest
        _ => Upgrade::Other,
    }
}

impl Reader for Http1 {
    fn protocol(&self) -> Protocol {
        Protocol::Http1
    }

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step {
        let dir = input.dir;
        if let Some(upgrade) = self.upgrade {
            return Self::switch(upgrade, learned);
        }
        match self.next[dir] {
            Next::Head if b"\r\n".contains(&input.bytes[0]) => Step::Part(1, Owner::Nobody),
            Next::Head if dir == CLIENT => self.request_head(input, learned),
            Next::Head => self.response_head(input, learned),
            Next::Body(request, bytes) => self.part(dir, bytes, request, Next::Head),
            Next::ChunkSize(request) => match httparse::parse_chunk_size(input.bytes) {
                Ok(Status::Complete((line, 0))) => self.part(dir, line as u64, request, Next::Trailer(request)),
                Ok(Status::Complete((line, bytes))) => {
                    self.part(dir, bytes.saturating_add(line as u64 + 2), request, Next::ChunkSize(request))
                }
                Ok(Status::Partial) => Step::More,
                Err(_) => Step::Lost,
            },
            Next::Trailer(request) => match memchr::memchr(b'\n', input.bytes) {
                Some(end @ 0..=1) => self.part(dir, end as u64 + 1, request, Next::Head),
                Some(end) => self.part(dir, end as u64 + 1, request, Next::Trailer(request)),
                None => Step::More,
            },
            Next::BodyUntilClose => Step::Lost,
        }
    }

    fn resumes(&mut self, chunk: &Chunk, _: bool, learned: &mut Learned) -> bool {
        let resumes = self.upgrade.is_some() || Self::recognize(chunk).is_some();
        if resumes {
            self.next[chunk.dir] = Next::Head;
            // The server sends nothing unasked, so the client has waited for all that came before its next request.
            if chunk.dir == CLIENT && self.upgrade.is_none() {
                learned.requests.conclude_unframed(true);
            }
            learned.requests.conclude_answer(chunk);
        }
        resumes
    }
}
