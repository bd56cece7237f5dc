//! Messages of protocols that have no reader, whose first bytes show that they are no ordinary request or answer.

use super::{CLIENT, Chunk, SERVER};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The server is to hold its answer until it has news.
    Waits,
    /// It answers nothing, and no answer is due.
    OneWay,
    /// An answer is due only if the client has asked for confirmations.
    MayBeConfirmed,
}

/// Of the message with which a chunk begins. None for any other message.
pub fn purpose_of(chunk: &Chunk) -> Option<Purpose> {
    if chunk.dir == CLIENT && (waits_in_kafka(chunk) || waits_in_mongodb(chunk.kept)) {
        return Some(Purpose::Waits);
    }
    let is_one_way = is_one_way_in_mqtt(chunk) || is_one_way_text(chunk) || is_notification_of_zookeeper(chunk);
    purpose_in_amqp(chunk).or(is_one_way.then_some(Purpose::OneWay))
}

/// A request begins with its size, its kind, its version, a number, and the length of the client's name.
fn waits_in_kafka(chunk: &Chunk) -> bool {
    const FETCH: u8 = 1;
    const JOIN_GROUP: u8 = 11;
    let &[0, a, b, c, 0, FETCH | JOIN_GROUP, 0, 0..32, _, _, _, _, 0, name_bytes, ref rest @ ..] = chunk.kept else {
        return false;
    };
    let bytes = 4 + u64::from(u32::from_be_bytes([0, a, b, c]));
    let is_whole = bytes == chunk.bytes || (chunk.full && bytes > chunk.bytes);
    is_whole && rest.iter().take(name_bytes.into()).all(|byte| (b' '..=b'~').contains(byte))
}

/// An OP_MSG with the flag `exhaustAllowed` and the command `hello`, by which every driver watches its server.
fn waits_in_mongodb(bytes: &[u8]) -> bool {
    const OP_MSG_WITH_EXHAUST_ALLOWED: &[u8] = b"\xdd\x07\0\0\0\0\x01\0";
    const COMMAND_AT: usize = 26;
    let command = bytes.get(COMMAND_AT..).unwrap_or_default();
    // As far as it was captured.
    let is_command = |name: &str| name.bytes().zip(command).all(|(letter, byte)| letter.eq_ignore_ascii_case(byte));
    bytes.get(12..20) == Some(OP_MSG_WITH_EXHAUST_ALLOWED) && (is_command("hello") || is_command("ismaster"))
}

/// A frame of AMQP 0-9-1 begins with its type, its channel and its size.
fn purpose_in_amqp(chunk: &Chunk) -> Option<Purpose> {
    const METHOD: u8 = 1;
    const CONTENT_HEADER: u8 = 2;
    const BASIC: u8 = 60;
    const PUBLISH: u8 = 40;
    const DELIVER: u8 = 60;
    const ACK: u8 = 80;
    const REJECT: u8 = 90;
    const NACK: u8 = 120;
    const HEARTBEAT: &[u8] = b"\x08\0\0\0\0\0\0\xce";
    let method = match *chunk.kept {
        [METHOD, _, _, 0, 0, _, _, 0, BASIC, 0, method, ..] => method,
        [CONTENT_HEADER, _, _, 0, 0, _, _, 0, BASIC, 0, 0, ..] => [PUBLISH, DELIVER][chunk.dir],
        _ => return (chunk.kept == HEARTBEAT).then_some(Purpose::OneWay),
    };
    match (chunk.dir, method) {
        (CLIENT, PUBLISH) => Some(Purpose::MayBeConfirmed),
        (CLIENT, ACK | REJECT | NACK) | (SERVER, DELIVER) => Some(Purpose::OneWay),
        _ => None,
    }
}

/// After its size, it has -1 in place of the numbers of a request and of a transaction.
fn is_notification_of_zookeeper(chunk: &Chunk) -> bool {
    chunk.dir == SERVER && chunk.kept.starts_with(&[0, 0]) && chunk.kept.get(4..16) == Some(&[0xff; 12])
}

/// A packet begins with its type and its size, which has seven bits in each byte. A topic begins with its length.
fn is_one_way_in_mqtt(chunk: &Chunk) -> bool {
    const PUBLISH_AT_MOST_ONCE: u8 = 0x30;
    const RETAINED: u8 = PUBLISH_AT_MOST_ONCE | 1;
    const PUBACK: u8 = 0x40;
    const PUBCOMP: u8 = 0x70;
    match *chunk.kept {
        [PUBACK | PUBCOMP, size @ 2..=4, ..] => chunk.dir == CLIENT && chunk.bytes == 2 + u64::from(size),
        [PUBLISH_AT_MOST_ONCE | RETAINED, size @ ..0x80, 0, ..] => chunk.bytes == 2 + u64::from(size),
        [PUBLISH_AT_MOST_ONCE | RETAINED, low @ 0x80..=0xff, high @ ..0x80, 0, ..] => {
            chunk.bytes == 3 + u64::from(low & 0x7f) + (u64::from(high) << 7)
        }
        _ => false,
    }
}

/// The commands of NATS, and memcached's `noreply`.
fn is_one_way_text(chunk: &Chunk) -> bool {
    let begins_with = |words: &[&str]| words.iter().any(|word| chunk.kept.starts_with(word.as_bytes()));
    if chunk.dir == SERVER {
        return begins_with(&["MSG ", "HMSG ", "PING\r\n"]);
    }
    let first_line = &chunk.kept[..memchr::memchr(b'\r', chunk.kept).unwrap_or(0)];
    begins_with(&["PUB ", "HPUB ", "SUB ", "UNSUB ", "PONG\r\n"]) || first_line.ends_with(b" noreply")
}
