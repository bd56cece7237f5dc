//! Where each connection of a list stands, and the segment that a row with its numbers makes.
//!
//! Wireshark numbers each connection from 0 and scales its windows. The tracker wants what was on the wire, as far as
//! that can be known: a second connection on the same ports must have other numbers, and a window has 16 bits.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::packet::Packet;
use crate::segment::{ACK, Address, Checksum, Endpoint, FIN, MAX_SHIFT, PSH, RST, SYN, Segment};
use crate::seq::Seq;

/// How far a new connection's numbers are put from those of the last on its ports.
const NEW_CONNECTION_DISTANCE: u32 = 1 << 27;
/// So many connections between two hosts are open at once, even from a browser or a pool.
const RECENT_DIRECTIONS: usize = 64;
/// Enough segments to find the one that a retransmission repeats.
const REMEMBERED_SEGMENTS: usize = 64;

/// The sender and the receiver.
pub type Ends = (Endpoint, Endpoint);

/// One direction of a connection, in the list's numbers.
#[derive(Clone, Default)]
pub struct Direction {
    /// The next new sequence number.
    pub next: Option<Seq>,
    /// The peer's highest ACK of this direction.
    pub acked: Option<Seq>,
    /// The start and length of the segments since then.
    pub unacked: VecDeque<(Seq, u32)>,
    /// This sender's latest window that was not zero.
    pub window: Option<u32>,
    /// The payload of a segment that was cut from a longer write.
    pub full_bytes: Option<u32>,
    pub has_fin: bool,
    pub is_reset: bool,
    /// How many omissions the list had before this direction's latest row.
    pub omissions: u32,
    /// The line of its latest row with payload.
    data_line: u32,
    /// Added to its numbers.
    base: u32,
    /// The shift that its SYN offered, once that was seen.
    offered_shift: Option<Option<u8>>,
    scaling: Scaling,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Scaling {
    /// Wireshark may not have seen the handshake.
    #[default]
    Unknown,
    Scaled,
    /// The list has the header's field, although the scale is known.
    Raw,
}

#[derive(Default)]
pub struct Connections {
    directions: HashMap<Ends, Direction>,
    /// The directions from one host to another, the latest to be active last.
    recent: HashMap<[Address; 2], VecDeque<Ends>>,
    /// How many omissions the list has had.
    pub omissions: u32,
}

impl Connections {
    pub fn get(&self, ends: Ends) -> Option<&Direction> {
        self.directions.get(&ends)
    }

    /// The directions from one host to the other, the latest to be active first.
    pub fn between(&self, hosts: [Address; 2]) -> impl Iterator<Item = (Ends, &Direction)> {
        self.recent.get(&hosts).into_iter().flatten().rev().filter_map(|&ends| Some((ends, self.get(ends)?)))
    }

    /// The line of the peer's latest data, if this direction has sent none since.
    pub fn owes_since(&self, (from, to): Ends) -> Option<u32> {
        let peer_line = self.get((to, from))?.data_line;
        (peer_line > self.get((from, to))?.data_line).then_some(peer_line)
    }

    /// The packet has its ports and numbers by now. `later` has the next rows.
    pub fn segment<'a>(&mut self, packet: &Packet, later: impl Iterator<Item = &'a Packet>) -> Segment {
        let (from, to) = packet.ends();
        let mut later =
            later.filter(|other| other.row.has_numbers() && [(from, to), (to, from)].contains(&other.ends()));
        let is_new = !self.directions.contains_key(&(from, to));
        let [mut own, mut peer] =
            [(from, to), (to, from)].map(|ends| self.directions.remove(&ends).unwrap_or_default());
        let (header, flags) = (packet.row.header, packet.flags());
        if flags & SYN != 0 {
            open(packet, &mut own, &mut peer, later.next());
        } else if shows_scaling(packet) || is_new && later.any(shows_scaling) {
            for direction in [&mut own, &mut peer].into_iter().filter(|direction| direction.scaling == Scaling::Unknown)
            {
                direction.scaling = Scaling::Scaled;
            }
        }
        let (seq, ack) = (Seq(header.seq.unwrap_or(0)), header.ack.filter(|_| flags & ACK != 0).map(Seq));
        let mut segment = Segment {
            from,
            to,
            seq: seq + i64::from(own.base),
            ack: ack.map_or(Seq(0), |ack| ack + i64::from(peer.base)),
            flags,
            payload_bytes: header.payload_bytes.unwrap_or(0),
            ttl: packet.row.ttl,
            ip_id: packet.row.ip_id,
            options: header.options,
            checksum: if packet.row.analysis.has_bad_checksum { Checksum::BadTcp } else { Checksum::Unchecked },
            ..Segment::default()
        };
        let shift = i64::from(peer.base);
        for (start, end) in &mut segment.options.sack_blocks[..usize::from(header.options.sack_count)] {
            (*start, *end) = (*start + shift, *end + shift);
        }
        (segment.window, segment.printed.window_shift) = own.window_field(packet, &peer);
        own.send(seq, &segment);
        own.omissions = self.omissions;
        if segment.payload_bytes > 0 {
            own.data_line = packet.row.line;
        }
        peer.is_reset |= own.is_reset;
        ack.filter(|_| flags & RST == 0).inspect(|&ack| peer.acknowledge(ack));
        for (ends, direction) in [((to, from), peer), ((from, to), own)] {
            self.directions.insert(ends, direction);
            let recent = self.recent.entry([ends.0.address, ends.1.address]).or_default();
            recent.retain(|other| *other != ends);
            if recent.len() == RECENT_DIRECTIONS {
                recent.pop_front();
            }
            recent.push_back(ends);
        }
        segment
    }
}

fn shows_scaling(packet: &Packet) -> bool {
    packet.row.analysis.fills_window || packet.row.header.window.is_some_and(|window| window > u16::MAX.into())
}

/// Takes a SYN. `answer` is the connection's next row.
fn open(syn: &Packet, own: &mut Direction, peer: &mut Direction, answer: Option<&Packet>) {
    let (header, analysis) = (&syn.row.header, &syn.row.analysis);
    let is_repeat = own.offered_shift.is_some() && own.next == header.seq.map(|seq| Seq(seq) + 1) && !own.has_fin;
    let is_first = syn.flags() & ACK == 0;
    if !is_repeat || is_first && analysis.reuses_ports && !analysis.is_behind {
        // An ACK of the old connection is relative to the new SYN, and so shows how far apart the two are.
        let stale = answer.filter(|answer| is_first && answer.ends() != syn.ends() && answer.flags() == ACK);
        let stale_ack = stale.and_then(|stale| stale.row.header.ack).filter(|&ack| ack != 1);
        let is_relative = header.seq == Some(0);
        own.restart(match (own.acked.or(own.next).filter(|_| is_relative), stale_ack) {
            (Some(old), Some(stale_ack)) => old.0.wrapping_sub(stale_ack),
            (Some(_), None) => NEW_CONNECTION_DISTANCE,
            (None, _) => 0,
        });
        if is_first && let Some(old) = peer.next {
            // Such an ACK has sequence number 1, wherever the old connection stood.
            peer.restart(if is_relative { old.0.wrapping_sub(1) } else { 0 });
        }
    }
    own.offered_shift = Some(header.options.window_shift.map(|shift| shift.min(MAX_SHIFT)));
    (own.scaling, peer.scaling) = (Scaling::Scaled, Scaling::Scaled);
}

impl Direction {
    fn restart(&mut self, distance: u32) {
        *self = Self { base: self.base.wrapping_add(distance), ..Self::default() };
    }

    /// The header's field, and its shift where the list shows the window in bytes and lacks the SYNs' options.
    fn window_field(&mut self, packet: &Packet, peer: &Direction) -> (u16, Option<u8>) {
        let header = &packet.row.header;
        let agreed_shift = self.offered_shift.zip(peer.offered_shift).and_then(|(own, peer)| peer.and(own));
        let Some(bytes) = header.window.or(header.window_field.map(u32::from)).or(self.window) else {
            return (u16::MAX, None);
        };
        self.window = Some(bytes).filter(|&bytes| bytes != 0).or(self.window);
        if header.window.is_none() && header.window_field.is_some() {
            self.scaling = Scaling::Raw;
        }
        let fitting_shift = (u32::BITS - bytes.leading_zeros()).saturating_sub(u16::BITS) as u8;
        let field = |shift: u8| (bytes >> shift) as u16;
        if packet.flags() & SYN != 0 || self.scaling != Scaling::Scaled {
            return (field(fitting_shift), None);
        }
        match agreed_shift.filter(|&shift| shift >= fitting_shift) {
            Some(shift) if bytes.trailing_zeros() >= shift.into() || header.window.is_none() => {
                (field(shift), Some(shift))
            }
            Some(_) if fitting_shift == 0 => {
                self.scaling = Scaling::Raw;
                (field(0), None)
            }
            _ => (field(fitting_shift), Some(fitting_shift)),
        }
    }

    fn send(&mut self, seq: Seq, segment: &Segment) {
        self.is_reset |= segment.has(RST);
        self.has_fin |= segment.has(FIN);
        let end = seq + i64::from(segment.payload_bytes) + i64::from(segment.has(SYN | FIN));
        if segment.has(RST) || self.next.is_some_and(|next| end.since(next) <= 0) {
            return;
        }
        self.next = Some(end);
        if segment.payload_bytes > 0 {
            if self.unacked.len() == REMEMBERED_SEGMENTS {
                self.unacked.pop_front();
            }
            self.unacked.push_back((seq, segment.payload_bytes));
        }
        if segment.payload_bytes > 1 && !segment.has(PSH | FIN) {
            self.full_bytes =
                Some(self.full_bytes.map_or(segment.payload_bytes, |bytes| bytes.min(segment.payload_bytes)));
        }
    }

    fn acknowledge(&mut self, ack: Seq) {
        if self.acked.is_none_or(|acked| ack.since(acked) > 0) {
            self.acked = Some(ack);
        }
        // While a SYN is unanswered, an ACK can be the old connection's.
        let is_opening = self.offered_shift.is_some() && self.next == Some(Seq(1)) && ack.since(Seq(1)).abs() > 1 << 20;
        if is_opening {
            self.acked = None;
        } else if self.next.is_none_or(|next| ack.since(next) > 0) {
            self.next = Some(ack);
        }
        self.unacked.retain(|&(start, bytes)| (start + i64::from(bytes)).since(ack) > 0);
    }
}
