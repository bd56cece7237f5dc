//! What is kept of a connection that has closed: just enough to place its stragglers.

use super::Classified;
use crate::segment::{ACK, Endpoint, FIN, RST, SYN, Segment};
use crate::time::{Nanos, micros, seconds};
use crate::track::output::{Cause, Kind, SpanRow, StragglersRow, Tables};
use crate::track::sequence::stream::Numbering;

#[derive(Debug)]
pub struct Closed {
    pub flow: u32,
    pub client: Endpoint,
    pub numbering: [Numbering; 2],
    pub last: Nanos,
    pub stragglers: Option<Box<StragglersRow>>,
}

impl Closed {
    /// None when the segment begins another connection.
    pub fn straggler(&mut self, segment: &Segment, time: Nanos, tables: &mut Tables) -> Option<Classified> {
        let dir = usize::from(segment.from != self.client);
        let own = &self.numbering[dir];
        if segment.has(SYN) && (!segment.has(ACK) || own.peek(segment.seq) != Some(0)) {
            return None;
        }
        if own.is_foreign(segment.seq) && segment.payload_bytes > 0 && !segment.has(RST) {
            return None;
        }
        let (flow, start, end) = (self.flow, self.last, time.max(self.last));
        let repeats = (segment.payload_bytes > 0 || segment.has(SYN | FIN)) && own.peek(segment.seq) < Some(own.high);
        let row = self.stragglers.get_or_insert_with(|| Box::new(StragglersRow { flow, ..StragglersRow::default() }));
        row.segments += 1;
        *[&mut row.client_bytes, &mut row.server_bytes][dir] += i64::from(segment.payload_bytes);
        *[&mut row.client_retransmitted, &mut row.server_retransmitted][dir] += u32::from(repeats);
        row.closing_s += seconds(end - start);
        (row.end_s, self.last) = (seconds(end), end);
        if tables.keep_spans && end > start {
            let (cause, start_us, end_us) = (Cause::Closing as u8, micros(start), micros(end));
            tables.spans.push(SpanRow { flow, cause, dir: None, start_us, end_us });
        }
        Some(Classified {
            dir,
            kind: if repeats { Kind::Retransmission } else { Kind::Ordinary },
            rtt: None,
            was_followed: false,
        })
    }

    pub fn finish(&mut self, tables: &mut Tables) {
        if let Some(row) = self.stragglers.take() {
            tables.stragglers.push(*row);
        }
    }
}
