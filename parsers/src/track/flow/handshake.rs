//! From the first SYN until the connection is established, refused or given up.

use crate::segment::{MAX_SHIFT, Options, Segment};
use crate::seq::Seq;
use crate::time::{Moment, Nanos, seconds};
use crate::track::output::{HandshakeRow, Tables};

const TIMESTAMP_OPTION_BYTES: i64 = 12;

/// What a SYN offers.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    mss: Option<u16>,
    shift: Option<u8>,
    tsval: Option<Seq>,
    cut: bool,
}

impl From<&Options> for Offer {
    fn from(options: &Options) -> Self {
        let tsval = options.timestamps.map(|(tsval, _)| Seq(tsval));
        Self { mss: options.mss, shift: options.window_shift, tsval, cut: options.cut }
    }
}

/// The SYNs of one side.
#[derive(Clone, Copy, Debug)]
pub struct Syns {
    pub first: Moment,
    pub last: Moment,
    pub count: u32,
    offer: Offer,
}

/// Segments of an older connection on the same ports.
#[derive(Clone, Copy, Debug)]
struct Stale {
    first: Moment,
    acks: u32,
    isn_minus_ack: i64,
    timestamp_behind: bool,
    resets: u32,
    first_reset: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Handshake {
    /// The client's SYNs and the server's SYN-ACKs.
    pub syns: [Option<Syns>; 2],
    pub established: Option<Nanos>,
    /// The server's first segment after its SYN-ACK, which shows that it took the final ACK.
    pub server_heard: Option<Nanos>,
    /// The RST that answered a SYN, and its TTL.
    pub refused: Option<Box<(Moment, Option<u8>)>>,
    stale: Option<Box<Stale>>,
}

impl Handshake {
    pub fn seen(&self) -> bool {
        self.syns.iter().any(Option::is_some)
    }

    pub fn under_way(&self) -> bool {
        self.established.is_none() && self.seen()
    }

    /// Returns whether it is a repeat.
    pub fn syn(&mut self, dir: usize, options: &Options, at: Moment) -> bool {
        let offer = Offer::from(options);
        let syns = self.syns[dir].get_or_insert(Syns { first: at, last: at, count: 0, offer });
        *syns = Syns { last: at, count: syns.count + 1, offer, ..*syns };
        syns.count > 1
    }

    /// The first side whose SYN lacks the window scale option.
    pub fn scaling_declined_by(&self) -> Option<usize> {
        self.syns.iter().position(|syns| syns.is_some_and(|syns| syns.offer.shift.is_none() && !syns.offer.cut))
    }

    /// -1 if the SYN of `side` had no such option.
    pub fn offered_shift(&self, side: usize) -> Option<i32> {
        let offer = self.syns[side]?.offer;
        offer.shift.map(i32::from).or((!offer.cut).then_some(-1))
    }

    pub fn syn_tsval(&self) -> Option<u32> {
        Some(self.syns[0]?.offer.tsval?.0)
    }

    /// The shift of the windows that `side` advertises. Scaling is on only if both sides offer it.
    pub fn shift(&self, side: usize) -> Option<u8> {
        if self.scaling_declined_by().is_some() {
            return Some(0);
        }
        let [own, peer] = [side, 1 - side].map(|side| self.syns[side].map(|syns| syns.offer));
        // A SYN-ACK has the option only if the SYN had it.
        own?.shift.filter(|_| side == 1 || peer.is_some()).map(|shift| shift.min(MAX_SHIFT))
    }

    /// Payload in a full segment, once the server has answered.
    pub fn mss(&self) -> Option<i64> {
        let options = if self.syns[1]?.offer.tsval.is_some() { TIMESTAMP_OPTION_BYTES } else { 0 };
        self.syns.iter().filter_map(|syns| syns.as_ref()?.offer.mss).min().map(|mss| i64::from(mss) - options)
    }

    pub fn stale_ack(&mut self, segment: &Segment, isn: Seq, at: Moment) {
        let offered = self.syns[0].and_then(|syns| syns.offer.tsval);
        let echo = segment.options.timestamps.map(|(_, tsecr)| Seq(tsecr));
        let timestamp_behind = offered.zip(echo).is_some_and(|(offered, echo)| offered.since(echo) < 0);
        let isn_minus_ack = isn.since(segment.ack);
        let first = || Stale { first: at, acks: 0, isn_minus_ack, timestamp_behind, resets: 0, first_reset: None };
        self.stale.get_or_insert_with(|| Box::new(first())).acks += 1;
    }

    pub fn stale_reset(&mut self, at: Moment) {
        if let Some(stale) = &mut self.stale {
            stale.resets += 1;
            stale.first_reset.get_or_insert(at.record);
        }
    }

    pub fn finish(&self, flow: u32, watched_until: Nanos, tables: &mut Tables) {
        let Some(syns) = self.syns[0] else { return };
        let syn_acks = self.syns[1].map_or(0, |answers| answers.count);
        let (stale, refused) = (self.stale.as_deref(), self.refused.as_deref());
        if syns.count == 1 && syn_acks <= 1 && self.established.is_some() && stale.is_none() {
            return;
        }
        tables.handshakes.push(HandshakeRow {
            flow,
            dir: 0,
            start_s: syns.first.seconds(),
            record: syns.first.record,
            syns: syns.count,
            last_syn_s: syns.last.seconds(),
            last_syn_record: syns.last.record,
            syn_acks,
            answered_s: self.syns[1].map(|answers| answers.first.seconds()),
            established_s: self.established.map(seconds),
            last_syn_ack_s: self.syns[1].map(|answers| answers.last.seconds()),
            last_syn_ack_record: self.syns[1].map(|answers| answers.last.record),
            server_heard_s: self.server_heard.map(seconds),
            refused_s: refused.map(|(at, _)| at.seconds()),
            refused_record: refused.map(|(at, _)| at.record),
            refused_ttl: refused.and_then(|(_, ttl)| *ttl),
            stale_acks: stale.map_or(0, |stale| stale.acks),
            stale_s: stale.map(|stale| stale.first.seconds()),
            stale_record: stale.map(|stale| stale.first.record),
            isn_minus_stale_ack: stale.map(|stale| stale.isn_minus_ack),
            stale_resets: stale.map_or(0, |stale| stale.resets),
            stale_reset_record: stale.and_then(|stale| stale.first_reset),
            has_timestamps: syns.offer.tsval.is_some(),
            timestamp_behind: stale.is_some_and(|stale| stale.timestamp_behind),
            watched_until_s: seconds(watched_until),
        });
    }
}
