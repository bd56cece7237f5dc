//! Redis and its relatives: RESP2, RESP3 and inline commands.

use crate::protocols::reader::{Input, Learned, Owner, Reader, Step, owner_in_order};
use crate::protocols::request::{Kind, Request, Then};
use crate::protocols::{CLIENT, Chunk, Protocol, SERVER};

const MAX_WORD_BYTES: usize = 32;
const REPLY_TYPES: &[u8] = b"+-:$*_,#!=(%~|>";

const BLOCKING: [&str; 10] =
    ["BLPOP", "BRPOP", "BRPOPLPUSH", "BLMOVE", "BLMPOP", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "WAIT", "WAITAOF"];
/// These block if they have the option BLOCK.
const STREAM_READS: [&str; 2] = ["XREAD", "XREADGROUP"];
/// All that the server sends from then on is their answer.
const ENDLESS: [&str; 3] = ["MONITOR", "SYNC", "PSYNC"];
const LOGINS: [&str; 2] = ["AUTH", "HELLO"];
/// Inline commands are known by name, or any line of text would pass for one. Health checks use these.
const USUAL_INLINE: [&[u8]; 2] = [b"PING\r\n", b"ping\r\n"];

/// A value of which some elements are still to come.
#[derive(Clone, Copy, Debug)]
struct Unfinished {
    request: Option<u32>,
    elements: u64,
}

/// Set by CLIENT REPLY.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Replies {
    #[default]
    On,
    Off,
    SkipNext,
}

#[derive(Debug, Default)]
pub struct Redis {
    unfinished: [Option<Unfinished>; 2],
    replies: Replies,
    /// The command being read is one of `STREAM_READS`, and has had no BLOCK so far.
    lacks_block: bool,
}

/// The first line of an element.
struct Line<'a> {
    kind: u8,
    text: &'a [u8],
    /// With the string that follows it, if it announces one.
    bytes: u64,
    /// How many elements it announces.
    elements: u64,
    string: &'a [u8],
}

/// The error is the step to take.
fn line(bytes: &[u8]) -> Result<Line<'_>, Step> {
    let kind = *bytes.first().ok_or(Step::More)?;
    if !REPLY_TYPES.contains(&kind) {
        return Err(Step::Lost);
    }
    let end = memchr::memchr(b'\n', bytes).ok_or(Step::More)?;
    let text = bytes[1..end].strip_suffix(b"\r").ok_or(Step::Lost)?;
    let mut line = Line { kind, text, bytes: end as u64 + 1, elements: 0, string: &[] };
    if b"$!=*~>%|".contains(&kind) && text != b"-1" {
        let count: u32 = str::from_utf8(text).ok().and_then(|digits| digits.parse().ok()).ok_or(Step::Lost)?;
        let (count, rest) = (u64::from(count), &bytes[end + 1..]);
        match kind {
            b'*' | b'~' | b'>' => line.elements = count,
            b'%' => line.elements = 2 * count,
            b'|' => line.elements = 2 * count + 1, // attributes come before the value that they are about
            _ => (line.bytes, line.string) = (line.bytes + count + 2, &rest[..rest.len().min(count as usize)]),
        }
    }
    Ok(line)
}

/// The element at `index` of the array with which `bytes` begin, in capitals. It is empty unless it is a short word.
fn word(bytes: &[u8], index: u64) -> Result<String, Step> {
    let mut element = line(bytes)?;
    if element.elements <= index {
        return Ok(String::new());
    }
    let mut rest = bytes;
    for _ in 0..=index {
        rest = rest.get(element.bytes as usize..).ok_or(Step::More)?;
        element = line(rest)?;
    }
    match element.bytes as usize {
        length if length > MAX_WORD_BYTES => Ok(String::new()),
        length if length > rest.len() => Err(Step::More),
        _ => Ok(as_word(element.string)),
    }
}

fn as_word(bytes: &[u8]) -> String {
    let is_word = bytes.len() <= MAX_WORD_BYTES && bytes.iter().all(|&b| b.is_ascii_alphabetic() || b"._".contains(&b));
    if is_word { String::from_utf8_lossy(bytes).to_ascii_uppercase() } else { String::new() }
}

fn is_named(request: &Request, test: impl Fn(&str) -> bool) -> bool {
    request.name.as_deref().is_some_and(test)
}

impl Redis {
    /// NATS has the same inline PING, but never as a connection's first data.
    pub fn recognize(chunk: &Chunk, may_be_inline: bool) -> Option<Self> {
        let is_command = chunk.kept.starts_with(b"*") && word(chunk.kept, 0).is_ok_and(|name| !name.is_empty());
        let is_inline = may_be_inline && USUAL_INLINE.contains(&chunk.kept);
        (chunk.dir == CLIENT && (is_command || is_inline)).then(Self::default)
    }

    /// None for a command that gets no answer, or is no request.
    fn begin(&mut self, name: String, input: &Input, learned: &mut Learned) -> Result<Option<u32>, Step> {
        let is_skipped = self.replies == Replies::SkipNext;
        if name == "CLIENT" && word(input.bytes, 1).is_ok_and(|word| word == "REPLY") {
            self.replies = match word(input.bytes, 2)?.as_str() {
                "OFF" => Replies::Off,
                "SKIP" => Replies::SkipNext,
                _ => Replies::On,
            };
        } else if is_skipped {
            self.replies = Replies::On;
        }
        let is_replica_report = name == "REPLCONF" && word(input.bytes, 1).is_ok_and(|word| word == "ACK");
        let is_streaming = learned.requests.oldest().is_some_and(|r| is_named(r, |name| ENDLESS.contains(&name)));
        if is_skipped || self.replies != Replies::On || is_replica_report || is_streaming || name == "QUIT" {
            return Ok(None);
        }
        let word = name.as_str();
        self.lacks_block = STREAM_READS.contains(&word);
        let is_subscription = word.ends_with("SUBSCRIBE") && !word.ends_with("UNSUBSCRIBE");
        let kind = if LOGINS.contains(&word) { Kind::Login } else { Kind::Request };
        let request = learned.requests.begin(kind, Some(Protocol::Redis), input.at);
        request.on_purpose = BLOCKING.contains(&word) || ENDLESS.contains(&word) || is_subscription || self.lacks_block;
        Ok(Some(request.set_name((!name.is_empty()).then(|| name.into())).number))
    }

    fn inline_command(&mut self, input: &Input, learned: &mut Learned) -> Result<Step, Step> {
        let end = memchr::memchr(b'\n', input.bytes).ok_or(Step::More)?;
        let Some(first) = input.bytes[..end].split(u8::is_ascii_whitespace).find(|word| !word.is_empty()) else {
            return Ok(Step::part(end + 1, Owner::Nobody));
        };
        let name = Some(as_word(first)).filter(|name| !name.is_empty()).ok_or(Step::Lost)?;
        let request = self.begin(name, input, learned)?;
        Ok(Step::part(end + 1, request.map_or(Owner::Nobody, |number| Owner::Request(number, Then::Sent))))
    }

    fn element(&mut self, input: &Input, learned: &mut Learned) -> Result<Step, Step> {
        let dir = input.dir;
        if self.unfinished[dir].is_none() {
            if dir == CLIENT && input.bytes[0] != b'*' {
                return self.inline_command(input, learned);
            }
            let endless = learned.requests.oldest().filter(|r| is_named(r, |name| ENDLESS.contains(&name)));
            if let Some(request) = endless.filter(|_| dir == SERVER) {
                return Ok(Step::part(input.bytes.len(), Owner::Request(request.number, Then::Continues)));
            }
            if let Some(request) = learned.requests.oldest().filter(|_| dir == SERVER && input.bytes[0] == b'-') {
                note_error(request, &input.bytes[1..]);
            }
        }
        let line = line(input.bytes)?;
        let value = match self.unfinished[dir] {
            Some(value) => value,
            None if dir == CLIENT => {
                Unfinished { request: self.begin(word(input.bytes, 0)?, input, learned)?, elements: 1 }
            }
            None => Unfinished { request: answered_by(&line, input.bytes, learned)?, elements: 1 },
        };
        let elements = (value.elements - 1).saturating_add(line.elements);
        self.unfinished[dir] = (elements > 0).then_some(Unfinished { elements, ..value });
        let Some(number) = value.request else { return Ok(Step::Part(line.bytes, Owner::Nobody)) };
        if dir == CLIENT && self.lacks_block {
            // An option that is cut in two could be BLOCK.
            self.lacks_block = line.text != b"5" || !b"BLOCK".starts_with(&line.string.to_ascii_uppercase());
            if let Some(request) = learned.requests.get(number).filter(|_| self.lacks_block && elements == 0) {
                request.on_purpose = false;
            }
        }
        let then = if elements > 0 { Then::Continues } else { [Then::Sent, Then::Ends][dir] };
        Ok(Step::Part(line.bytes, Owner::Request(number, then)))
    }
}

/// An error's first word is its code, if that is in capitals.
fn note_error(request: &mut Request, text: &[u8]) {
    let code = text.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let is_code = (1..=MAX_WORD_BYTES).contains(&code.len()) && code.iter().all(u8::is_ascii_uppercase);
    request.set_status(String::from_utf8_lossy(if is_code { code } else { b"ERR" }), true);
}

/// The request that a reply answers. None for what the server pushes.
fn answered_by(line: &Line, bytes: &[u8], learned: &mut Learned) -> Result<Option<u32>, Step> {
    let Some(request) = learned.requests.oldest() else { return Ok(None) };
    let is_subscribing = is_named(request, |name| name.ends_with("SUBSCRIBE"));
    // In RESP2 pushes are plain arrays, but a subscriber may only subscribe and ping.
    let may_be_push =
        line.kind == b'>' || (line.kind == b'*' && (is_subscribing || is_named(request, |n| n == "PING")));
    if !may_be_push {
        return Ok(Some(request.number));
    }
    let word = word(bytes, 0)?;
    Ok((word == "PONG" || is_named(request, |name| name == word)).then_some(request.number))
}

impl Reader for Redis {
    fn protocol(&self) -> Protocol {
        Protocol::Redis
    }

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step {
        self.element(input, learned).unwrap_or_else(|step| step)
    }

    fn resumes(&mut self, chunk: &Chunk, new_turn: bool, learned: &mut Learned) -> bool {
        let is_push =
            || chunk.kept.starts_with(b">") || word(chunk.kept, 0).is_ok_and(|word| word.ends_with("MESSAGE"));
        let resumes = match line(chunk.kept) {
            _ if chunk.dir == CLIENT => Self::recognize(chunk, true).is_some(),
            Ok(_) => new_turn || is_push(),
            Err(Step::More) => new_turn,
            Err(_) => false,
        };
        if resumes {
            self.unfinished[chunk.dir] = None;
            learned.requests.conclude_answer(chunk);
        }
        resumes
    }

    fn unreadable(&mut self, chunk: &Chunk, bytes: u64, learned: &mut Learned) -> Owner {
        let is_rest_of_value = !chunk.kept.is_empty() && bytes < chunk.bytes;
        match self.unfinished[chunk.dir] {
            Some(Unfinished { request: None, .. }) if is_rest_of_value && chunk.dir == CLIENT => Owner::Nobody,
            _ => owner_in_order(Protocol::Redis, chunk, &mut learned.requests),
        }
    }
}
