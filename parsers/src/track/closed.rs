//! What is kept of a connection that has closed: a tenth of its state, which is enough to place its stragglers.

use super::flow::{FOREIGN_DISTANCE, Seen};
use super::stream::{Kind, Numbering};
use super::tables::{FlowRow, IntervalRow, Tables};
use super::time::{Nanos, seconds};
use crate::segment::{ACK, Endpoint, FIN, RST, SYN, Segment};

#[derive(Debug)]
pub struct Closed {
    pub row: FlowRow,
    pub client: Endpoint,
    pub numbering: [Numbering; 2],
    pub last: Nanos,
}

impl Closed {
    /// None when the segment begins another connection.
    pub fn straggler(&mut self, segment: &Segment, time: Nanos, tables: &mut Tables) -> Option<Seen> {
        let dir = usize::from(segment.from != self.client);
        let own = &self.numbering[dir];
        let foreign = own.peek(segment.seq).is_some_and(|seq| (seq - own.high).abs() > FOREIGN_DISTANCE);
        if segment.has(SYN) && (!segment.has(ACK) || own.peek(segment.seq) != Some(0)) {
            return None;
        }
        if foreign && segment.payload_bytes > 0 && !segment.has(RST) {
            return None;
        }
        let (row, end_s) = (&mut self.row, seconds(time.max(self.last)));
        let repeats = (segment.payload_bytes > 0 || segment.has(SYN | FIN)) && own.peek(segment.seq) < Some(own.high);
        row.segments += 1;
        *[&mut row.client_bytes, &mut row.server_bytes][dir] += i64::from(segment.payload_bytes);
        *[&mut row.client_retransmitted, &mut row.server_retransmitted][dir] += u32::from(repeats);
        if tables.keep_intervals && time > self.last {
            tables.intervals.push(IntervalRow {
                flow: row.flow,
                cause: "closing",
                dir: None,
                start_s: row.end_s,
                end_s,
            });
        }
        row.closing_s += seconds((time - self.last).max(0));
        (row.end_s, self.last) = (end_s, time.max(self.last));
        Some(Seen { dir, kind: if repeats { Kind::Retransmission } else { Kind::Ordinary }, rtt: None, in_flight: 0 })
    }
}
