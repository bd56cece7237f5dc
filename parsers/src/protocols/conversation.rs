//! Takes a connection's chunks through its reader, and keeps the reader's place in each direction.

use super::reader::{Input, Learned, Owner, Reader, Step};
use super::recognize::{proxy_header_bytes, recognize};
use super::request::Awaited;
use super::turns::Turns;
use super::{CLIENT, Chunk};
use crate::time::Moment;

/// The most that is held until a reader can tell what it is. Servers refuse larger HTTP heads.
const MAX_HELD_BYTES: usize = 64 * 1024;
/// A protocol is looked for in every chunk that begins a turn, and in this many after a connection's start or a switch.
const CHUNKS_TO_RECOGNIZE: u8 = 8;

/// A reader's place in one direction.
#[derive(Debug, Default)]
struct Place {
    /// The beginning of a part, too short to be read yet, and when it came.
    held: Vec<u8>,
    held_since: Moment,
    /// What is still to come of the present part.
    rest: Option<(u64, Owner)>,
    lost: bool,
}

#[derive(Debug)]
struct Reading {
    reader: Box<dyn Reader>,
    places: [Place; 2],
}

#[derive(Debug, Default)]
pub struct Conversation {
    pub learned: Learned,
    /// When the connection was established, if that was seen.
    pub opened: Option<Moment>,
    reading: Option<Box<Reading>>,
    turns: Turns,
    last_dir: Option<usize>,
    unrecognized_chunks: u8,
}

impl Conversation {
    pub fn awaited(&self) -> Awaited {
        let has_begun = || self.reading.as_ref().is_some_and(|reading| !reading.places[CLIENT].held.is_empty());
        match self.learned.requests.awaited() {
            Awaited::Nobody if has_begun() => Awaited::Client,
            awaited => awaited,
        }
    }

    pub fn take(&mut self, chunk: &Chunk) {
        let new_turn = self.last_dir.replace(chunk.dir) != Some(chunk.dir);
        let mut rest = *chunk;
        while rest.bytes > 0 {
            if self.reading.is_none() && !rest.kept.is_empty() {
                self.recognize(&mut rest, new_turn);
            }
            let Some(mut reading) = self.reading.take() else {
                self.give(rest.bytes, rest.at, Owner::Turns, true, &rest);
                break;
            };
            match self.read(&mut reading, &mut rest, new_turn) {
                None => self.reading = Some(reading),
                Some(next) => self.switch(next, false),
            }
        }
        self.learned.requests.passed(chunk);
    }

    fn recognize(&mut self, chunk: &mut Chunk, new_turn: bool) {
        if !new_turn && self.unrecognized_chunks >= CHUNKS_TO_RECOGNIZE {
            return;
        }
        let is_first = self.unrecognized_chunks == 0;
        if let Some(bytes) = proxy_header_bytes(chunk.kept).filter(|_| is_first && chunk.dir == CLIENT) {
            chunk.skip(bytes);
            if chunk.kept.is_empty() {
                return;
            }
        }
        self.unrecognized_chunks = self.unrecognized_chunks.saturating_add(1);
        if let Some(reader) = recognize(chunk, self.opened.filter(|_| is_first)) {
            self.switch(Some(reader), !is_first || self.opened.is_none());
        }
    }

    /// In mid-connection, the reader's place in each direction has yet to be found.
    fn switch(&mut self, reader: Option<Box<dyn Reader>>, in_mid_connection: bool) {
        let requests = &mut self.learned.requests;
        requests.conclude_unframed(false);
        requests.open.retain(|request| request.decoded);
        self.unrecognized_chunks = 1;
        self.turns = Turns::default();
        self.reading = reader.map(|reader| {
            self.learned.protocol = Some(reader.protocol());
            let place = || Place { lost: in_mid_connection, ..Place::default() };
            Box::new(Reading { reader, places: [place(), place()] })
        });
    }

    /// Consumes the chunk, or as much of it as comes before a switch of protocols.
    fn read(&mut self, reading: &mut Reading, chunk: &mut Chunk, new_turn: bool) -> Option<Option<Box<dyn Reader>>> {
        let (reader, place) = (&mut reading.reader, &mut reading.places[chunk.dir]);
        if place.lost && !chunk.kept.is_empty() {
            place.lost = !reader.resumes(chunk, new_turn, &mut self.learned);
        }
        let whole = *chunk;
        let mut joined = std::mem::take(&mut place.held);
        let (mut bytes, mut at) = (whole.kept, whole.at);
        if !joined.is_empty() {
            joined.extend_from_slice(whole.kept);
            (bytes, at) = (&joined, place.held_since);
        }
        // The bytes that were sent and are not yet given to anybody. `bytes` is what was captured of them.
        let mut unread = bytes.len() as u64 + whole.bytes - whole.kept.len() as u64;
        while unread > 0 && !place.lost {
            if let Some((length, owner)) = place.rest.take() {
                let taken = length.min(unread);
                place.rest = (taken < length).then_some((length - taken, owner));
                self.give(taken, at, owner, taken == length, &whole);
                bytes = bytes.get(taken as usize..).unwrap_or_default();
                (unread, at) = (unread - taken, whole.at);
                continue;
            }
            let cut = unread > bytes.len() as u64;
            let input = Input { dir: whole.dir, bytes, cut, at, chunk: &whole };
            match if bytes.is_empty() { Step::Lost } else { reader.step(&input, &mut self.learned) } {
                Step::Part(length, owner) => place.rest = Some((length.max(1), owner)),
                Step::More if !cut && bytes.len() <= MAX_HELD_BYTES => {
                    (place.held, place.held_since, unread) = (bytes.to_vec(), at, 0);
                }
                Step::More | Step::Lost => place.lost = true,
                Step::Switch(next) => {
                    chunk.skip(whole.bytes.saturating_sub(unread));
                    return Some(next);
                }
            }
        }
        if unread > 0 {
            let owner = reader.unreadable(&whole, unread, &mut self.learned);
            if whole.kept.is_empty() {
                self.learned.requests.note_gap();
            }
            self.give(unread, at, owner, true, &whole);
        }
        chunk.bytes = 0;
        None
    }

    fn give(&mut self, bytes: u64, since: Moment, owner: Owner, ends_part: bool, chunk: &Chunk) {
        if let Some(request) = self.learned.overlooked_request.take() {
            self.give(request.bytes, request.at, Owner::Turns, true, &request);
        }
        let Learned { requests, protocol, .. } = &mut self.learned;
        let (owner, ends_part) = match owner {
            Owner::Turns if bytes > 0 => (self.turns.owner(chunk, bytes, *protocol, requests), true),
            _ => (owner, ends_part),
        };
        if let Owner::Request(number, then) = owner {
            requests.add(number, bytes, since, then, chunk);
            if ends_part {
                requests.end_part(number, chunk.dir, then);
            }
        }
    }
}
