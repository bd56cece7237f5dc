//! What a protocol's reader is given, and what it answers.

use std::collections::VecDeque;
use std::fmt::Debug;

use super::dns::Message;
use super::request::{Kind, Then};
use super::requests::Requests;
use super::tls::Handshake;
use super::{CLIENT, Protocol};
use crate::time::{Moment, Nanos};

/// The next bytes of one direction: those of one segment, or a gap in the capture.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chunk<'a> {
    pub dir: usize,
    pub at: Moment,
    /// What the capture holds of it. The snap length cuts off the rest.
    pub kept: &'a [u8],
    pub bytes: u64,
    /// The sequence number after it, and that which it acknowledges.
    pub end: i64,
    pub ack: i64,
    /// The segment was of the largest size, so its sender probably had more.
    pub full: bool,
    /// TCP, and not the application, caused the silence before it.
    pub held_back: bool,
    /// How long its sender had had the other side's latest data.
    pub reaction: Nanos,
}

impl Chunk<'_> {
    pub fn skip(&mut self, bytes: u64) {
        self.kept = self.kept.get(bytes as usize..).unwrap_or_default();
        self.bytes = self.bytes.saturating_sub(bytes);
    }
}

/// The bytes from the start of the next part.
pub struct Input<'a> {
    pub dir: usize,
    /// Never empty.
    pub bytes: &'a [u8],
    /// What follows `bytes` was not captured, so waiting for more is of no use.
    pub cut: bool,
    /// When the first of them came.
    pub at: Moment,
    pub chunk: &'a Chunk<'a>,
}

/// What a part belongs to.
#[derive(Clone, Copy, Debug)]
pub enum Owner {
    /// No request: a ping, a farewell, a message that the server pushes.
    Nobody,
    /// The request of this number, and what the end of the part means for it.
    Request(u32, Then),
    /// It is the application's data, but only the turns can tell which request's.
    Turns,
}

pub enum Step {
    /// The next part has this many bytes, at least one. They need not have come yet.
    Part(u64, Owner),
    /// The bytes at hand do not tell.
    More,
    /// They make no sense, or the part's length was not captured.
    Lost,
    /// From here on, the connection carries another protocol. With None, it is yet to be recognized.
    Switch(Option<Box<dyn Reader>>),
}

impl Step {
    pub fn part(bytes: usize, owner: Owner) -> Self {
        Self::Part(bytes as u64, owner)
    }
}

/// All that the readers have learned of a connection.
#[derive(Debug, Default)]
pub struct Learned {
    pub requests: Requests,
    pub protocol: Option<Protocol>,
    pub server_name: Option<String>,
    pub tls: Option<Box<Handshake>>,
    pub tls_handshake_time: Option<Nanos>,
    /// The HTTP/2 window with which each direction's data began, in bytes.
    pub windows: [Option<u32>; 2],
    /// The latest chunk opened an HTTP/2 window. The tracker takes it.
    pub window_update: bool,
    /// What was taken for housekeeping has turned out to be a request. The conversation takes it.
    pub overlooked_request: Option<Chunk<'static>>,
    /// The tracker takes these too.
    pub dns_messages: VecDeque<Message>,
}

impl Learned {
    /// Keeps the first name, if it is one that a host can have.
    pub fn name_server(&mut self, name: &[u8]) {
        const MAX_NAME_BYTES: usize = 253;
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._".contains(byte);
        if self.server_name.is_none() && (1..=MAX_NAME_BYTES).contains(&name.len()) && name.iter().all(is_allowed) {
            self.server_name = Some(String::from_utf8_lossy(name).to_ascii_lowercase());
        }
    }
}

pub trait Reader: Debug + Send {
    fn protocol(&self) -> Protocol;

    fn step(&mut self, input: &Input, learned: &mut Learned) -> Step;

    /// After the reader lost its place in a direction: whether a part begins with this chunk. If so, it expects that
    /// part. `new_turn` is whether the chunk before it went the other way.
    fn resumes(&mut self, chunk: &Chunk, new_turn: bool, learned: &mut Learned) -> bool;

    /// Whose `bytes` are that cannot be read. By default the protocol answers in order, and so the turns tell.
    fn unreadable(&mut self, chunk: &Chunk, _bytes: u64, learned: &mut Learned) -> Owner {
        owner_in_order(self.protocol(), chunk, &mut learned.requests)
    }
}

/// Whose unreadable bytes are, in a protocol that answers in order.
pub fn owner_in_order(protocol: Protocol, chunk: &Chunk, requests: &mut Requests) -> Owner {
    if chunk.dir == CLIENT {
        let unanswered = requests.newest().filter(|request| request.first_answer.is_none());
        let number = unanswered.map(|request| request.number);
        let number = number.unwrap_or_else(|| requests.begin(Kind::Request, Some(protocol), chunk.at).number);
        return Owner::Request(number, Then::Sent);
    }
    requests.oldest().map_or(Owner::Nobody, |request| {
        request.framed = false;
        Owner::Request(request.number, Then::MayEnd)
    })
}
