//! Joins IP fragments. Only a packet's first bytes and its length are kept, so a short snaplen does no harm.

use std::ops::Range;

use foldhash::HashMap;

use super::cursor::Cursor;
use super::{Context, TCP};
use crate::segment::Address;

/// Room for the headers of several tunnels and of TCP.
const HEAD_BYTES: usize = 512;
/// Linux's `ipfrag_time`. After it, the same identification belongs to another packet.
const TIMEOUT_NS: i64 = 30_000_000_000;
/// Fragments of a packet travel together, so only strays ever fill this.
const MAX_WAITING_PACKETS: usize = 4096;
/// A 64 kB packet in fragments of 64 bytes.
const MAX_FRAGMENTS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub id: u32,
    pub protocol: u8,
    pub offset: usize,
    pub more: bool,
}

/// A frame that holds some of a record, and how many of its first bytes are headers and not TCP payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Part {
    pub frame: u32,
    pub header_bytes: usize,
}

/// Copies of a packet seen in two places are joined apart.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    from: Address,
    to: Address,
    id: u32,
    protocol: u8,
    link: u64,
}

struct Piece {
    span: Range<usize>,
    /// One frame, unless this fragment was itself joined from fragments.
    parts: Vec<Part>,
}

pub struct Packet {
    first_stamp_ns: i64,
    head: Vec<u8>,
    /// The parts of `head` that the snaplen kept.
    kept: Vec<Range<usize>>,
    pieces: Vec<Piece>,
    length: Option<usize>,
}

/// How far ranges, sorted by their starts, reach from zero without a gap.
fn reach<'a>(ranges: impl Iterator<Item = &'a Range<usize>>) -> usize {
    ranges.fold(0, |end, range| if range.start <= end { end.max(range.end) } else { end })
}

impl Packet {
    fn new(first_stamp_ns: i64) -> Self {
        Self { first_stamp_ns, head: vec![0; HEAD_BYTES], kept: Vec::new(), pieces: Vec::new(), length: None }
    }

    fn add(&mut self, fragment: &Fragment, cursor: &Cursor, parts: &[Part]) {
        let span = fragment.offset..fragment.offset + cursor.sent_bytes();
        if !fragment.more {
            self.length = Some(span.end);
        }
        if span.start < HEAD_BYTES {
            let kept = span.start..HEAD_BYTES.min(span.start + cursor.kept().len());
            self.head[kept.clone()].copy_from_slice(&cursor.kept()[..kept.len()]);
            self.kept.insert(self.kept.partition_point(|other| other.start <= kept.start), kept);
        }
        let index = self.pieces.partition_point(|other| other.span.start <= span.start);
        self.pieces.insert(index, Piece { span, parts: parts.to_vec() });
    }

    fn is_complete(&self) -> bool {
        self.length.is_some_and(|length| reach(self.pieces.iter().map(|piece| &piece.span)) >= length)
    }

    pub fn head(&self) -> &[u8] {
        &self.head[..reach(self.kept.iter()).min(self.length())]
    }

    pub fn length(&self) -> usize {
        self.length.unwrap_or(0)
    }

    /// Its frames, given that the packet's first `header_bytes` are headers.
    pub fn parts(&self, header_bytes: usize) -> Vec<Part> {
        let of_piece = |piece: &Piece| match piece.parts[..] {
            [part] => {
                let inner_bytes = header_bytes.saturating_sub(piece.span.start).min(piece.span.len());
                vec![Part { header_bytes: part.header_bytes + inner_bytes, ..part }]
            }
            _ => piece.parts.clone(),
        };
        self.pieces.iter().flat_map(of_piece).take(MAX_FRAGMENTS).collect()
    }
}

#[derive(Default)]
pub struct Reassembly {
    waiting: HashMap<Key, Packet>,
    abandoned_fragments: u64,
}

impl Reassembly {
    /// Returns the packet once it is complete.
    pub(super) fn add(
        &mut self,
        fragment: &Fragment,
        cursor: &Cursor,
        context: &Context,
        parts: &[Part],
    ) -> Option<Packet> {
        let key = Key {
            from: context.from,
            to: context.to,
            id: fragment.id,
            protocol: fragment.protocol,
            link: context.link,
        };
        let now_ns = context.place.stamp_ns;
        let mut packet = self.waiting.remove(&key).unwrap_or_else(|| Packet::new(now_ns));
        if now_ns - packet.first_stamp_ns > TIMEOUT_NS || packet.pieces.len() >= MAX_FRAGMENTS {
            self.abandoned_fragments += tcp_fragments(&key, &packet);
            packet = Packet::new(now_ns);
        }
        packet.add(fragment, cursor, parts);
        if packet.is_complete() {
            return Some(packet);
        }
        if self.waiting.len() >= MAX_WAITING_PACKETS {
            self.abandon_older_half();
        }
        self.waiting.insert(key, packet);
        None
    }

    fn abandon_older_half(&mut self) {
        let mut stamps: Vec<i64> = self.waiting.values().map(|packet| packet.first_stamp_ns).collect();
        let median_ns = *stamps.select_nth_unstable(MAX_WAITING_PACKETS / 2).1;
        let older = self.waiting.extract_if(|_, packet| packet.first_stamp_ns <= median_ns);
        self.abandoned_fragments += older.map(|(key, packet)| tcp_fragments(&key, &packet)).sum::<u64>();
    }

    pub fn strays(&self) -> u64 {
        self.abandoned_fragments + self.waiting.iter().map(|(key, packet)| tcp_fragments(key, packet)).sum::<u64>()
    }
}

fn tcp_fragments(key: &Key, packet: &Packet) -> u64 {
    if key.protocol == TCP { packet.pieces.len() as u64 } else { 0 }
}
