//! One connection as one vantage sees it: takes each segment through the parts that follow it.

mod booking;
pub mod closed;
mod damage;
mod dialogue;
mod handshake;
mod identity;
pub mod omissions;
mod opening;
mod payload;
mod refusals;
pub mod summary;

use self::damage::Damage;
use self::dialogue::Dialogue;
use self::handshake::Handshake;
use self::identity::Identity;
use self::omissions::Omissions;
use crate::segment::{ACK, Checksum, Endpoint, FIN, Place, RST, SYN, Segment};
use crate::time::{Moment, Nanos, seconds};
use crate::track::application::Application;
use crate::track::budget::Budget;
use crate::track::output::{FlowDirection, Kind, ProgressRow, ResetRow, Tables};
use crate::track::sender::{Sender, Shared};
use crate::track::sequence::duplicates::Fingerprint;
use crate::track::settings::Socket;
use crate::track::timing::path::Path;
use crate::track::timing::progress::Series;

/// What the tracker made of a segment.
#[derive(Clone, Copy, Debug)]
pub struct Classified {
    pub dir: usize,
    pub kind: Kind,
    pub rtt: Option<Nanos>,
    /// The streams took it. They pass over copies, stale segments and resets.
    pub was_followed: bool,
}

#[derive(Debug)]
pub struct Flow {
    pub id: u32,
    pub first: Place,
    /// The client and the server.
    pub ends: [Endpoint; 2],
    pub identity: Identity,
    pub start: Nanos,
    pub last: Nanos,
    pub handshake: Handshake,
    pub senders: [Sender; 2],
    pub path: Path,
    pub dialogue: Dialogue,
    pub application: Application,
    pub budget: Budget,
    pub reset: Option<Box<ResetRow>>,
    pub first_fin_dir: Option<u8>,
    pub options_cut: bool,
    pub checksums_seen: bool,
    /// By direction, then ACKs and segments.
    pub progress: Option<Box<[[Series; 2]; 2]>>,
    pub icmp_errors: u8,
    damage: Option<Box<Damage>>,
    /// Those of the text up to the flow's last segment.
    pub omissions: Omissions,
    /// A new connection has taken its ports.
    pub replaced: bool,
    /// The client has reset the server's SYN-ACK.
    is_aborted: bool,
}

impl Flow {
    pub fn new(id: u32, segment: &Segment, ends: [Endpoint; 2], now: Nanos) -> Self {
        Self {
            id,
            first: segment.place,
            ends,
            identity: Identity::new(segment, ends[0]),
            start: now,
            last: now,
            handshake: Handshake::default(),
            senders: [0, 1].map(|dir| Sender::new(FlowDirection { flow: id, dir })),
            path: Path::default(),
            dialogue: Dialogue::default(),
            application: Application::default(),
            budget: Budget::new(now),
            reset: None,
            first_fin_dir: None,
            options_cut: false,
            checksums_seen: false,
            progress: None,
            icmp_errors: 0,
            damage: None,
            omissions: Omissions::default(),
            replaced: false,
            is_aborted: false,
        }
    }

    /// ss saw the socket of `side`. What it says of the scale and the MSS stands in for a missing handshake.
    pub fn watch(&mut self, side: usize, socket: &Socket, has_syn: bool) {
        self.keep_progress();
        if !has_syn {
            self.senders[1 - side].window.shift = socket.local_shift;
            self.senders[side].window.shift = socket.peer_shift;
            if let Some(mss) = socket.mss {
                self.senders.iter_mut().for_each(|sender| sender.stream.mss.limit(mss));
            }
        }
    }

    pub fn keep_progress(&mut self) {
        self.progress.get_or_insert_default();
    }

    pub fn dir_of(&self, from: Endpoint) -> usize {
        usize::from(from.port != self.ends[0].port || from.address != self.ends[0].address)
    }

    /// Nothing more is to come but stragglers.
    pub fn is_closed(&self) -> bool {
        let finished = |sender: &Sender| sender.stream.fin.is_some_and(|fin| sender.stream.acked >= fin);
        self.reset.is_some() || self.senders.iter().all(finished)
    }

    /// Both FINs are acknowledged, and the flow's past gives no reason to expect a copy, a late original or a D-SACK.
    pub fn awaits_nothing(&self) -> bool {
        let is_done = |Sender { stream, duplicates, .. }: &Sender| {
            let untroubled = || duplicates.count == 0 && stream.resends.is_none() && stream.gaps.missed_bytes == 0;
            stream.fin.is_some_and(|fin| stream.acked > fin) && untroubled()
        };
        self.senders.iter().all(is_done) && self.reset.is_none()
    }

    /// Both sides have said that they are done, or it never opened.
    pub fn is_over(&self) -> bool {
        let ending = self.senders.iter().all(|sender| sender.stream.fin.is_some());
        ending || self.reset.is_some() || self.handshake.under_way()
    }

    /// Whether a segment on these ports begins another connection.
    pub fn is_superseded_by(&self, segment: &Segment) -> bool {
        if !segment.has(SYN) {
            return segment.payload_bytes > 0
                && !segment.has(RST)
                && !self.handshake.under_way()
                && self.is_over()
                && self.senders[self.dir_of(segment.from)].stream.numbering(None).is_foreign(segment.seq);
        }
        let dir = self.dir_of(segment.from);
        match self.senders[dir].stream.isn() {
            Some(isn) if isn == segment.seq => false,
            Some(_) if dir == 0 => true,
            // A server can answer a repeated SYN with a new number, and both ends can open at once.
            _ if self.handshake.under_way() => false,
            _ => !segment.has(ACK) || self.senders[1 - dir].stream.peek(segment.ack) != Some(1),
        }
    }

    /// `kept` is what was captured of the payload.
    pub fn segment(&mut self, segment: &Segment, kept: &[u8], time: Nanos, tables: &mut Tables) -> Classified {
        let dir = self.dir_of(segment.from);
        let at = Moment::new(segment.place, time.max(self.last));
        let fingerprint = Fingerprint::of(segment, at.time);
        let silence = at.time - self.last;
        self.book_until(at.time);
        self.senders[dir].frames += 1;
        self.options_cut |= segment.options.cut;
        self.checksums_seen |= segment.checksum != Checksum::Unchecked && segment.payload_bytes > 0;
        self.last = at.time;
        let seen = |kind| Classified { dir, kind, rtt: None, was_followed: false };
        if self.is_copy(dir, segment, fingerprint) {
            return seen(Kind::Duplicate);
        }
        self.senders[dir].payload_bytes += i64::from(segment.payload_bytes);
        if self.is_stale(dir, segment, at) {
            return seen(Kind::Stale);
        }
        if segment.has(RST) {
            self.take_reset(dir, segment, at, tables);
            return seen(Kind::Ordinary);
        }
        let repeated_syn = self.follow_handshake(dir, segment, at);
        if let Some(shift) = segment.printed.window_shift {
            self.senders[1 - dir].window.shift = Some(shift);
        }
        let mut seen = self.follow_streams(dir, segment, kept, fingerprint, at, silence, tables);
        self.note_damage(dir, segment, at);
        if repeated_syn {
            seen.kind = Kind::Retransmission;
        }
        self.senders[dir].resent_frames += u32::from(seen.kind == Kind::Retransmission);
        self.write_settled(tables);
        seen
    }

    fn is_copy(&mut self, dir: usize, segment: &Segment, fingerprint: Fingerprint) -> bool {
        let (own, peer) = (&self.senders[dir].stream, &self.senders[1 - dir].stream);
        let payload = i64::from(segment.payload_bytes);
        let start = own.peek(segment.seq);
        let new_data = start.is_none_or(|start| start + payload + i64::from(segment.has(FIN)) > own.high);
        let new_ack = segment.has(ACK) && peer.peek(segment.ack).is_none_or(|ack| ack > peer.acked);
        let original = start.filter(|_| !new_data && payload > 0).and_then(|start| own.first_fingerprint(start));
        let is_new = (new_data || new_ack) && !self.handshake.under_way() && !segment.has(RST | SYN);
        self.senders[dir].duplicates.is_copy(segment, fingerprint, original, is_new)
    }

    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "they are what `segment` has worked out")]
    fn follow_streams(
        &mut self,
        dir: usize,
        segment: &Segment,
        kept: &[u8],
        fingerprint: Fingerprint,
        at: Moment,
        silence: Nanos,
        tables: &mut Tables,
    ) -> Classified {
        let [client, server] = &mut self.senders;
        let bytes = [client.stream.new_bytes, server.stream.new_bytes];
        let (own, peer) = if dir == 0 { (client, server) } else { (server, client) };
        self.path.note_ttl(dir, segment.ttl);
        if let Some(timestamps) = segment.options.timestamps {
            self.path.timestamps(dir, timestamps, bytes, own.stream.mss.bytes(), at);
        }
        let mut shared = Shared { at, silence, path: &mut self.path, budget: &mut self.budget, tables };
        let (mut rtt, mut acked) = (None, 0);
        if segment.has(ACK) {
            let (ack, bulk) = (peer.stream.relative(segment.ack), peer.awaits_prompt_ack() || peer.is_recovering());
            (rtt, acked) = peer.acknowledge(segment, ack, &mut shared);
            if acked > 0 && bulk {
                self.dialogue.promptly_acknowledged(1 - dir, at.time);
            }
        }
        let start = own.stream.relative(segment.seq) + i64::from(segment.has(SYN));
        let peer_sent_last = self.dialogue.last_sender() == Some(1 - dir);
        let (kind, new) = own.send(segment, start, fingerprint, peer_sent_last, &mut shared);
        if acked > 0 {
            self.take_acknowledgment(1 - dir, at);
        }
        if segment.payload_bytes > 0 && kind != Kind::Keepalive {
            self.take_payload(dir, segment, kept, start, new.as_ref(), at);
        }
        if let Some(new) = &new {
            let own = &mut self.senders[dir];
            own.bursts.data(new, &mut self.budget, own.direction, tables);
            if let Some(reset) = self.reset.as_mut().filter(|reset| usize::from(reset.dir) != dir) {
                reset.peer_later_bytes += new.data.payload;
            }
        }
        if segment.has(FIN) {
            self.first_fin_dir.get_or_insert(dir as u8);
            self.close_after_fin(dir, at);
        }
        if self.reset.is_some() && (acked > 0 || (kind == Kind::Ordinary && segment.payload_bytes > 0)) {
            self.reconsider_reset(dir, at.time);
        }
        if self.progress.is_some() {
            if acked > 0 {
                self.note_progress(1 - dir, None, at.time, tables);
            }
            if segment.payload_bytes > 0 || segment.has(SYN | FIN) {
                self.note_progress(dir, Some(segment), at.time, tables);
            }
        }
        Classified { dir, kind, rtt, was_followed: true }
    }

    /// The bytes of each direction that are neither acknowledged nor SACKed.
    pub fn in_flight(&self) -> [i64; 2] {
        self.senders.each_ref().map(|Sender { stream, .. }| (stream.outstanding() - stream.sacked.bytes()).max(0))
    }

    fn note_progress(&mut self, dir: usize, sent: Option<&Segment>, now: Nanos, tables: &mut Tables) {
        let (Some(progress), stream) = (&mut self.progress, &self.senders[dir].stream) else { return };
        let row = ProgressRow {
            flow: self.id,
            dir: dir as u8,
            time_s: seconds(now),
            sent_seq: stream.high,
            sent: sent.is_some(),
            payload_bytes: sent.map_or(0, |segment| segment.payload_bytes),
            fin: sent.is_some_and(|segment| segment.has(FIN)),
            next_s: None,
        };
        progress[dir][usize::from(sent.is_some())].add(now, row, tables);
    }

    /// Ends the stalls and closed windows. They are known to have lasted until `watched_until`.
    pub fn end_waits(&mut self, watched_until: Nanos, outcome: &'static str, tables: &mut Tables) {
        self.write_damage(tables);
        for (dir, sender) in self.senders.iter_mut().enumerate() {
            let rtt = self.path.current_rtt(dir);
            sender.check_overdue(self.last, rtt, &mut self.budget);
            sender.end_stall(watched_until, rtt, outcome, tables);
            sender.end_lost_ack_stall(watched_until, rtt, outcome, tables);
            sender.window.finish(self.last, sender.direction, tables);
        }
    }
}
