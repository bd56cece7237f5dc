//! Websockets' frames (RFC 6455). Pings, pongs and the close are set aside, and the messages go by turns.

use crate::protocols::reader::{Input, Learned, Owner, Reader, Step};
use crate::protocols::{CLIENT, Chunk, Protocol, SERVER};

const FIRST_CONTROL_OPCODE: u8 = 8;
const MASK_BYTES: u64 = 4;

#[derive(Debug)]
pub struct Websocket;

fn frame(dir: usize, bytes: &[u8]) -> Step {
    let [first, second, rest @ ..] = bytes else { return Step::More };
    let (opcode, is_masked) = (first & 0x0f, second & 0x80 != 0);
    // Only clients mask, and only one reserved bit has a use (compression).
    if !matches!(opcode, 0..=2 | 8..=10) || first & 0x30 != 0 || is_masked != (dir == CLIENT) {
        return Step::Lost;
    }
    let (header_bytes, payload_bytes) = match second & 0x7f {
        126 => (4, rest.first_chunk().map(|&length| u16::from_be_bytes(length).into())),
        127 => (10, rest.first_chunk().map(|&length| u64::from_be_bytes(length))),
        length => (2, Some(length.into())),
    };
    let Some(payload_bytes) = payload_bytes else { return Step::More };
    let owner = if opcode < FIRST_CONTROL_OPCODE { Owner::Turns } else { Owner::Nobody };
    Step::Part(payload_bytes.saturating_add(header_bytes + MASK_BYTES * u64::from(is_masked)), owner)
}

impl Websocket {
    /// In mid-connection, by a server's frame of text that fills its segment.
    pub fn recognize(chunk: &Chunk) -> Option<Self> {
        const WHOLE_TEXT: u8 = 0x81;
        const TEXT_THAT_TELLS: std::ops::Range<usize> = 4..12;
        let is_text =
            chunk.kept.get(TEXT_THAT_TELLS).is_some_and(|text| text.iter().all(|b| (b' '..=b'~').contains(b)));
        (chunk.dir == SERVER && is_text && chunk.kept[0] == WHOLE_TEXT && fills_segment(chunk)).then_some(Self)
    }
}

fn fills_segment(chunk: &Chunk) -> bool {
    matches!(frame(chunk.dir, chunk.kept), Step::Part(bytes, _) if bytes == chunk.bytes)
}

impl Reader for Websocket {
    fn protocol(&self) -> Protocol {
        Protocol::Websocket
    }

    fn step(&mut self, input: &Input, _: &mut Learned) -> Step {
        frame(input.dir, input.bytes)
    }

    /// Two bytes prove little, so the frame must also fill its segment exactly.
    fn resumes(&mut self, chunk: &Chunk, _: bool, _: &mut Learned) -> bool {
        fills_segment(chunk)
    }

    fn unreadable(&mut self, _: &Chunk, _: u64, _: &mut Learned) -> Owner {
        Owner::Turns
    }
}
