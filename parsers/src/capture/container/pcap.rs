//! The classic pcap format. Its record header is read here and not by `pcap-parser`, because nothing in the format
//! marks damage: each field must be judged before the length is believed.

use super::{Buffer, ByteOrder, Envelope, Located, Stop};

const MICROSECOND_MAGIC: u32 = 0xa1b2_c3d4;
const NANOSECOND_MAGIC: u32 = 0xa1b2_3c4d;
/// Kuznetzov's format, whose records add an interface, a protocol and a packet type.
const MODIFIED_MAGIC: u32 = 0xa1b2_cd34;

const MAJOR_VERSION: u32 = 2;

const FILE_HEADER_BYTES: usize = 24;
const RECORD_HEADER_BYTES: usize = 16;
const MODIFIED_RECORD_HEADER_BYTES: usize = 24;
/// Twice the largest packet that BIG TCP makes.
const MAX_FRAME_BYTES: u32 = 1 << 20;
const NS_PER_S: i64 = 1_000_000_000;

pub struct Pcap {
    order: ByteOrder,
    ns_per_tick: i64,
    record_header_bytes: usize,
    link_type: u16,
}

/// Every magic number begins with the same two bytes, in one order or the other.
#[inline(always)]
fn may_be_magic(word: &[u8]) -> bool {
    matches!(word, [0xa1, 0xb2, _, _] | [_, _, 0xb2, 0xa1])
}

impl Pcap {
    /// None when the file is not a pcap.
    pub fn read_header(buffer: &mut Buffer) -> Result<Option<Self>, Stop> {
        for order in [ByteOrder::Little, ByteOrder::Big] {
            let (ns_per_tick, record_header_bytes) = match order.u32(buffer.peek(4)?, 0) {
                MICROSECOND_MAGIC => (1000, RECORD_HEADER_BYTES),
                NANOSECOND_MAGIC => (1, RECORD_HEADER_BYTES),
                MODIFIED_MAGIC => (1000, MODIFIED_RECORD_HEADER_BYTES),
                _ => continue,
            };
            if order.halves(order.u32(buffer.peek(8)?, 4)).0 != MAJOR_VERSION {
                return Ok(None);
            }
            let header = buffer.take(FILE_HEADER_BYTES)?;
            // The field's upper half describes the frame check sequence.
            let link_type = order.u32(buffer.taken(header), 20) as u16;
            return Ok(Some(Self { order, ns_per_tick, record_header_bytes, link_type }));
        }
        Ok(None)
    }

    /// For a bookmark.
    pub fn layout(&self) -> [u64; 4] {
        [self.order as u64, self.ns_per_tick as u64, self.record_header_bytes as u64, self.link_type.into()]
    }

    pub fn from_layout(layout: &[u64]) -> Option<Self> {
        let [order, ns_per_tick, record_header_bytes, link_type] = layout.try_into().ok()?;
        Some(Self {
            order: ByteOrder::from_layout(order),
            ns_per_tick: ns_per_tick as i64,
            record_header_bytes: record_header_bytes as usize,
            link_type: link_type as u16,
        })
    }

    #[inline(always)]
    pub fn next_frame(&mut self, buffer: &mut Buffer) -> Result<Located, Stop> {
        // Files joined with `cat` have file headers between records.
        while may_be_magic(buffer.peek(4)?)
            && let Some(next_file) = Self::read_header(buffer)?
        {
            *self = next_file;
        }
        let header = buffer.peek(self.record_header_bytes)?;
        let [seconds, ticks, kept_bytes, wire_bytes] = self.order.words(header);
        let fraction_ns = i64::from(ticks) * self.ns_per_tick;
        if kept_bytes.max(wire_bytes) > MAX_FRAME_BYTES {
            return Err(Stop::Damaged(format!("the next one claims {} bytes", kept_bytes.max(wire_bytes))));
        }
        // Some writers carry into the seconds late, so a little over one second is not damage.
        if fraction_ns >= 2 * NS_PER_S {
            return Err(Stop::Damaged("the next one has an impossible stamp".into()));
        }
        if seconds == 0 && kept_bytes == 0 && wire_bytes == 0 {
            return Err(Stop::Damaged("zeros follow".into()));
        }
        let interface = match self.record_header_bytes {
            MODIFIED_RECORD_HEADER_BYTES => self.order.u32(header, 16) << 8 | u32::from(header[22]),
            _ => 0,
        };
        let stamp_ns = Some(i64::from(seconds) * NS_PER_S + fraction_ns);
        let record = buffer.take(self.record_header_bytes + kept_bytes as usize)?;
        let envelope = Envelope { stamp_ns, link_type: self.link_type, interface, wire_bytes };
        Ok((envelope, record.start + self.record_header_bytes..record.end))
    }
}
