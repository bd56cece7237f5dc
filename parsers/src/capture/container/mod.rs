//! pcap and pcapng files as a sequence of frames.

mod buffer;
pub mod index;
mod pcap;
mod pcapng;
pub mod writer;

use std::io;
use std::ops::Range;

use super::Error;
use crate::compression::Decompressed;
use buffer::Buffer;
use index::{Bookmark, FrameIndex};

/// The link type of a pcapng block that Wireshark numbers as a frame, though it holds no packet.
pub const NO_PACKET: u16 = u16::MAX;
/// How often the index is asked whether a bookmark is due. Even of the largest frames, this many are read in no time.
const FRAMES_BETWEEN_NOTES: u32 = 256;

/// What a container says about a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope {
    /// None in a simple packet block, which has no stamp, and where the stamp is impossible.
    pub stamp_ns: Option<i64>,
    pub link_type: u16,
    /// The interface and the direction, where the file tells them.
    pub interface: u32,
    /// The length before the snaplen cut it.
    pub wire_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// As Wireshark counts, from 1.
    pub number: u32,
    pub envelope: Envelope,
    pub bytes: &'a [u8],
}

/// Why the frames end.
#[derive(Debug)]
enum Stop {
    End,
    CutShort,
    Damaged(String),
    TooLarge { limit_mb: u64 },
    Unreadable(io::Error),
}

enum Kind {
    Pcap(pcap::Pcap),
    Pcapng(pcapng::Pcapng),
}

impl Kind {
    const PCAP: u64 = 0;
    const PCAPNG: u64 = 1;

    fn layout(&self) -> Vec<u64> {
        match self {
            Self::Pcap(pcap) => [Self::PCAP].into_iter().chain(pcap.layout()).collect(),
            Self::Pcapng(pcapng) => [Self::PCAPNG].into_iter().chain(pcapng.layout()).collect(),
        }
    }

    fn from_layout(layout: &[u64]) -> Option<Self> {
        match layout {
            [Self::PCAP, rest @ ..] => pcap::Pcap::from_layout(rest).map(Self::Pcap),
            [Self::PCAPNG, rest @ ..] => pcapng::Pcapng::from_layout(rest).map(Self::Pcapng),
            _ => None,
        }
    }
}

/// A frame's envelope, and where its bytes lie in the buffer.
type Located = (Envelope, Range<usize>);

pub struct Frames {
    buffer: Buffer,
    kind: Kind,
    count: u32,
    stop: Option<Stop>,
    index: FrameIndex,
}

impl Frames {
    pub fn open(content: Decompressed, max_unpacked_bytes: u64) -> Result<Self, Error> {
        let mut buffer = Buffer::new(content, max_unpacked_bytes);
        let kind = match Self::read_header(&mut buffer) {
            Ok(Some(kind)) => kind,
            Ok(None) => return Err(Error::Foreign),
            Err(Stop::Unreadable(error)) => return Err(error.into()),
            Err(_) => return Err(Error::HeaderCut),
        };
        Ok(Self { buffer, kind, count: 0, stop: None, index: FrameIndex::default() })
    }

    /// `rest` is the file from the bookmark's offset on.
    pub fn resume(rest: Decompressed, bookmark: &Bookmark) -> Result<Self, Error> {
        let kind = Kind::from_layout(&bookmark.layout).ok_or(Error::Foreign)?;
        let buffer = Buffer::new(rest, u64::MAX);
        Ok(Self { buffer, kind, count: bookmark.frames_before, stop: None, index: FrameIndex::default() })
    }

    fn read_header(buffer: &mut Buffer) -> Result<Option<Kind>, Stop> {
        if buffer.peek(4)? == pcapng::MAGIC {
            return Ok(Some(Kind::Pcapng(pcapng::Pcapng::default())));
        }
        Ok(pcap::Pcap::read_header(buffer)?.map(Kind::Pcap))
    }

    #[inline(always)]
    pub fn next_frame(&mut self) -> Option<Frame<'_>> {
        if self.stop.is_some() {
            return None;
        }
        let located = match &mut self.kind {
            Kind::Pcap(pcap) => pcap.next_frame(&mut self.buffer),
            Kind::Pcapng(pcapng) => pcapng.next_frame(&mut self.buffer),
        };
        match located {
            Ok((envelope, range)) => {
                self.count = self.count.saturating_add(1);
                if self.count.is_multiple_of(FRAMES_BETWEEN_NOTES) {
                    self.note_place();
                }
                Some(Frame { number: self.count, envelope, bytes: self.buffer.taken(range) })
            }
            Err(stop) => {
                self.stop = Some(stop);
                None
            }
        }
    }

    #[cold]
    fn note_place(&mut self) {
        if let Some(offset) = self.buffer.offset() {
            self.index.note(self.count, offset, || self.kind.layout());
        }
    }

    /// The index of what was read, if that began at the start of the file.
    pub fn take_index(&mut self) -> FrameIndex {
        std::mem::take(&mut self.index)
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn bytes_read(&self) -> u64 {
        self.buffer.bytes_read()
    }

    /// Packets that the capturing host says it could not keep up with.
    pub fn dropped_packets(&self) -> u64 {
        match &self.kind {
            Kind::Pcap(_) => 0,
            Kind::Pcapng(pcapng) => pcapng.dropped_packets(),
        }
    }

    /// Why the frames ended before the file did.
    pub fn trouble(&self) -> Option<String> {
        let place = match self.count {
            0 => "before its first frame".to_owned(),
            count => format!("after frame {count}"),
        };
        Some(match self.stop.as_ref()? {
            Stop::End => return None,
            Stop::CutShort | Stop::Damaged(_) if self.buffer.has_only_crlf() => format!(
                "is damaged {place}: every line feed in it follows a carriage return, so it was copied as text \
                 (FTP in ASCII mode, ssh -t, docker exec -t). Copy it again in binary mode"
            ),
            Stop::CutShort => format!("is cut short {place}: it was still being written, or the copy is incomplete"),
            Stop::Damaged(what) => format!("is damaged {place} ({what}), and the rest was not read"),
            Stop::TooLarge { limit_mb } => format!(
                "unpacks to more than {limit_mb} MB, and was not read {place}. Unpack it first, or raise \
                 TCPWHY_MAX_UNPACKED_MB and TCPWHY_MAX_UNPACK_RATIO"
            ),
            Stop::Unreadable(error) => format!("is damaged {place} ({error}), and the rest was not read"),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum ByteOrder {
    #[default]
    Little,
    Big,
}

impl ByteOrder {
    fn from_layout(word: u64) -> Self {
        if word == Self::Big as u64 { Self::Big } else { Self::Little }
    }

    /// The caller has checked the length.
    #[inline(always)]
    fn u32(self, bytes: &[u8], at: usize) -> u32 {
        let field = *bytes[at..].first_chunk().expect("the header is long enough");
        match self {
            Self::Little => u32::from_le_bytes(field),
            Self::Big => u32::from_be_bytes(field),
        }
    }

    /// The first four 32-bit fields. The caller has checked the length.
    #[inline(always)]
    fn words(self, bytes: &[u8]) -> [u32; 4] {
        let words: [[u8; 4]; 4] = *bytes.as_chunks().0.first_chunk().expect("the header is long enough");
        match self {
            Self::Little => words.map(u32::from_le_bytes),
            Self::Big => words.map(u32::from_be_bytes),
        }
    }

    fn u64(self, bytes: &[u8]) -> Option<u64> {
        let field = *bytes.first_chunk()?;
        Some(match self {
            Self::Little => u64::from_le_bytes(field),
            Self::Big => u64::from_be_bytes(field),
        })
    }

    /// Two 16-bit fields that were read as one word, in file order.
    fn halves(self, word: u32) -> (u32, u32) {
        match self {
            Self::Little => (word & 0xffff, word >> 16),
            Self::Big => (word >> 16, word & 0xffff),
        }
    }
}
