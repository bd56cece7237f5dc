//! Puts one direction's payload in order, without the bytes that came before.

use std::collections::BTreeMap;

use crate::protocols::Chunk;
use crate::time::Moment;

/// What waits behind a hole is limited by the window. Beyond these, the hole is taken for a gap in the capture.
const MAX_WAITING_SEGMENTS: usize = 1 << 14;
const MAX_WAITING_BYTES: usize = 8 << 20;

#[derive(Debug, Default)]
struct Waiting {
    /// Each chunk with its captured bytes, by its first sequence number.
    chunks: BTreeMap<i64, (Chunk<'static>, Vec<u8>)>,
    kept_bytes: usize,
}

#[derive(Debug, Default)]
pub struct Reassembly {
    /// The first sequence number that has not been delivered. Zero before any data.
    next: i64,
    waiting: Option<Box<Waiting>>,
    /// The first ACK of bytes that had not been captured by then, and when it came.
    early_ack: Option<Box<(i64, Moment)>>,
}

impl Reassembly {
    pub fn start_after_syn(&mut self) {
        self.next = self.next.max(1);
    }

    pub fn has_reached(&self, seq: i64) -> bool {
        self.next >= seq || self.next == 0
    }

    pub fn has_hole(&self) -> bool {
        self.waiting.is_some()
    }

    /// If the bytes before `ack` are never captured, it tells by when they had been sent.
    #[cold]
    pub fn note_early_ack(&mut self, ack: i64, at: Moment) {
        if self.early_ack().is_none() {
            self.early_ack = Some(Box::new((ack, at)));
        }
    }

    pub fn early_ack(&self) -> Option<(i64, Moment)> {
        self.early_ack.as_deref().copied().filter(|&(ack, _)| ack > self.next)
    }

    #[inline]
    pub fn add(&mut self, chunk: &Chunk, deliver: &mut impl FnMut(&Chunk)) {
        let start = chunk.end - chunk.bytes as i64;
        if self.next == 0 {
            self.next = start;
        }
        if start > self.next {
            return self.hold(start, chunk, deliver);
        }
        let filled_hole = self.has_hole();
        self.pass(Chunk { held_back: chunk.held_back || filled_hole, ..*chunk }, deliver);
        if filled_hole {
            self.release(Some(chunk.at), deliver);
        }
    }

    fn pass(&mut self, mut chunk: Chunk, deliver: &mut impl FnMut(&Chunk)) {
        if chunk.end > self.next {
            chunk.skip(chunk.bytes.saturating_sub((chunk.end - self.next) as u64));
            self.next = chunk.end;
            deliver(&chunk);
        }
    }

    #[cold]
    fn hold(&mut self, start: i64, chunk: &Chunk, deliver: &mut impl FnMut(&Chunk)) {
        let waiting = self.waiting.get_or_insert_default();
        if waiting.chunks.get(&start).is_none_or(|(earlier, _)| earlier.end < chunk.end) {
            let replaced = waiting.chunks.insert(start, (Chunk { kept: &[], ..*chunk }, chunk.kept.to_vec()));
            waiting.kept_bytes = waiting.kept_bytes + chunk.kept.len() - replaced.map_or(0, |(_, kept)| kept.len());
        }
        if waiting.chunks.len() > MAX_WAITING_SEGMENTS || waiting.kept_bytes > MAX_WAITING_BYTES {
            self.skip_to(start, chunk.dir, chunk.at, deliver);
        }
    }

    /// Delivers what no longer waits. Behind a real hole, the application could read it only when that was `filled`.
    fn release(&mut self, filled: Option<Moment>, deliver: &mut impl FnMut(&Chunk)) {
        while let Some(waiting) = &mut self.waiting {
            let Some(first) = waiting.chunks.first_entry() else {
                self.waiting = None;
                return;
            };
            if *first.key() > self.next {
                return;
            }
            let (chunk, kept) = first.remove();
            waiting.kept_bytes -= kept.len();
            self.pass(Chunk { kept: &kept, at: filled.unwrap_or(chunk.at), ..chunk }, deliver);
        }
    }

    /// All before `seq` has arrived, so what is missing of it was only missed by the capture.
    pub fn skip_to(&mut self, seq: i64, dir: usize, at: Moment, deliver: &mut impl FnMut(&Chunk)) {
        while !self.has_reached(seq) {
            let behind = self.waiting.as_ref().and_then(|waiting| waiting.chunks.first_key_value());
            let (end, at) = behind.map_or((seq, at), |(&start, (chunk, _))| (start.min(seq), chunk.at));
            let early_ack = self.early_ack().filter(|(_, acked)| acked.time < at.time);
            let (end, at) = early_ack.map_or((end, at), |(ack, acked)| (ack.min(end), acked));
            let bytes = (end - self.next) as u64;
            self.pass(Chunk { dir, at, bytes, end, held_back: true, ..Chunk::default() }, deliver);
            self.release(None, deliver);
        }
    }
}
