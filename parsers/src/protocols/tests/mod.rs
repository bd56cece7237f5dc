//! Exchanges as lists of writes, and the requests that are read from them.

mod databases;
mod http;
mod tls;

use super::request::Request;
use super::requests::Ending;
use super::{CLIENT, Chunk, Conversation, SERVER};
use crate::time::{MILLISECOND, Moment};

/// What `-s 128` leaves of the payload, with timestamps and Linux's cooked header.
const SHORT_SNAP_BYTES: usize = 56;

/// A direction, the milliseconds since the write before it, and the bytes.
#[derive(Clone)]
struct Write(usize, i64, Vec<u8>);

fn client(bytes: impl AsRef<[u8]>) -> Write {
    Write(CLIENT, 1, bytes.as_ref().to_vec())
}

fn server(bytes: impl AsRef<[u8]>) -> Write {
    Write(SERVER, 1, bytes.as_ref().to_vec())
}

impl Write {
    fn after(self, milliseconds: i64) -> Self {
        Self(self.0, milliseconds, self.2)
    }
}

#[derive(Clone, Copy)]
struct Capture {
    segment_bytes: usize,
    snap_bytes: usize,
    /// The index of a write that the capture lacks.
    missed: Option<usize>,
    from_start: bool,
}

const WHOLE: Capture = Capture { segment_bytes: 1 << 20, snap_bytes: usize::MAX, missed: None, from_start: true };
const SHORT: Capture = Capture { snap_bytes: SHORT_SNAP_BYTES, ..WHOLE };
const LATE: Capture = Capture { from_start: false, ..WHOLE };

fn converse(writes: &[Write], capture: Capture) -> Conversation {
    let mut conversation = Conversation::default();
    conversation.opened = capture.from_start.then(Moment::default);
    let (mut at, mut ends) = (Moment::default(), [if capture.from_start { 1 } else { 5000 }; 2]);
    for (index, Write(dir, gap, bytes)) in writes.iter().enumerate() {
        let (dir, reaction) = (*dir, gap * MILLISECOND);
        at.time += reaction;
        // A protocol is recognized by a whole first segment.
        let is_known = conversation.learned.protocol.is_some();
        for segment in bytes.chunks(if is_known { capture.segment_bytes } else { usize::MAX }) {
            let snap_bytes = if capture.missed == Some(index) { 0 } else { capture.snap_bytes };
            let (kept, bytes) = (&segment[..segment.len().min(snap_bytes)], segment.len() as u64);
            ends[dir] += bytes as i64;
            let (end, ack) = (ends[dir], ends[1 - dir]);
            conversation.take(&Chunk { dir, at, kept, bytes, end, ack, reaction, ..Chunk::default() });
        }
    }
    conversation.learned.requests.close(Ending::Capture, at, 0);
    conversation
}

/// Such as `GET /a 200 answered 3ms`. A request without a name goes by its kind.
fn described(request: &Request) -> String {
    let name = request.name.as_deref().unwrap_or(request.kind.into());
    let duration = format!("{}ms", (request.end.time - request.start.time) / MILLISECOND);
    let purpose = request.on_purpose.then_some("on purpose");
    let words = [Some(name), request.status.as_deref(), Some(request.outcome.into()), Some(&duration), purpose];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn read(writes: &[Write], capture: Capture) -> Vec<String> {
    let mut requests = Vec::from(converse(writes, capture).learned.requests.finished);
    requests.sort_by_key(|request| request.number);
    requests.iter().map(described).collect()
}

/// The requests are the same however the bytes are cut into segments, and no damaged byte makes a reader panic.
#[track_caller]
fn assert_read(writes: &[Write], expected: &[&str]) {
    for segment_bytes in [WHOLE.segment_bytes, 1, 7] {
        assert_eq!(read(writes, Capture { segment_bytes, ..WHOLE }), expected, "in segments of {segment_bytes} bytes");
    }
    for (index, Write(_, _, bytes)) in writes.iter().enumerate() {
        for (at, value) in (0..bytes.len().min(SHORT_SNAP_BYTES)).flat_map(|at| [(at, 0), (at, 0xff)]) {
            let mut damaged = writes.to_vec();
            damaged[index].2[at] = value;
            converse(&damaged, WHOLE);
        }
    }
}

#[test]
fn an_unknown_protocol_goes_by_turns() {
    let writes = [client([1; 200]), server([2; 500]).after(30), server([2; 500]), client([1; 200]).after(900)];
    assert_eq!(read(&writes, WHOLE), ["request answered 31ms", "request open 0ms"]);
}

#[test]
fn events_are_a_stream_and_heartbeats_no_part_of_an_answer() {
    let event = server([2; 200]).after(2000);
    let stream = [client([1; 200]), server([2; 200]), event.clone(), event.clone(), event];
    assert_eq!(read(&stream, WHOLE), ["request answered 6001ms on purpose"]);
    let idle = [client([1; 200]), server([2; 200]), server([2; 8]).after(30_000), client([1; 8])];
    assert_eq!(read(&idle, WHOLE), ["request answered 1ms"]);
}

fn takes_turns(writes: &[Write]) -> bool {
    converse(writes, WHOLE).learned.requests.takes_turns()
}

#[test]
fn messages_out_of_turn_show_once_they_recur() {
    let exchange = [client([1; 200]), server([2; 200])];
    let (pushed, heartbeat) = (server([2; 200]).after(2000), server([2; 8]).after(2000));
    let unanswered = [client([1; 200]).after(500), client([1; 200]).after(2000), server([2; 200])];
    let ping = [client([1; 200]), server([2; 6]).after(700), client([1; 6]), server([2; 200])];
    for once in [&[heartbeat][..], &unanswered, &ping] {
        assert!(takes_turns(&[&exchange, once].concat()));
        assert!(!takes_turns(&[&exchange, once, once].concat()));
    }
    let slow_body = [&exchange[..], &[pushed]].concat();
    assert!(takes_turns(&[&slow_body[..], &slow_body, &slow_body].concat()));
}

#[test]
fn a_message_that_needs_no_answer_is_no_request() {
    let messages: [&[u8]; 7] = [
        b"\x01\0\x01\0\0\0\x0d\0\x3c\0\x50\0\0\0\0\0\0\0\x01\0\xce",
        b"\x08\0\0\0\0\0\0\xce",
        b"\x30\x05\0\x01thi",
        b"\x40\x02\0\x07",
        b"PUB orders 2\r\nhi\r\n",
        b"PONG\r\n",
        b"set k 0 0 2 noreply\r\nhi\r\n",
    ];
    for message in messages {
        assert_read(&[client(message), server([2; 200]).after(5000)], &[]);
    }
    let ldap_unlike_mqtt = b"\x30\x05\x02\x01\x01\x42\0";
    assert_read(&[client(ldap_unlike_mqtt), server([2; 200]).after(5000)], &["request answered 5000ms"]);
}

#[test]
fn a_delivery_is_no_answer() {
    let notification = [&[0, 0, 0, 12][..], &[0xff; 12]].concat();
    for delivery in
        [&b"\x01\0\x01\0\0\0\x37\0\x3c\0\x3c"[..], b"\x30\x05\0\x01thi", b"MSG orders 1 2\r\nhi\r\n", &notification]
    {
        assert_read(&[client([1; 200]), server([2; 200]), server(delivery).after(900)], &["request answered 1ms"]);
    }
}

#[test]
fn what_is_published_is_a_request_only_if_it_is_confirmed() {
    let publish = client(b"\x01\0\x01\0\0\0\x0a\0\x3c\0\x28").after(2000);
    let confirmation = server(b"\x01\0\x01\0\0\0\x0d\0\x3c\0\x50").after(3000);
    assert_read(&[publish.clone(), publish.clone()], &[]);
    assert_read(&[publish.clone(), publish, confirmation], &["request answered 3000ms"]);
}

#[test]
fn a_heartbeat_does_not_cut_a_wait_in_two() {
    let writes = [client([1; 200]), client(b"\x08\0\0\0\0\0\0\xce").after(2000), server([2; 200]).after(2000)];
    let requests = converse(&writes, WHOLE).learned.requests.finished;
    assert_eq!(requests[0].first_answer.unwrap().time - requests[0].sent.time, 4000 * MILLISECOND);
}
