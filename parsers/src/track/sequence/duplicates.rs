//! Frames that the capture holds twice: a mirrored port, or `-i any` on a bridge, bond or router.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::segment::{SYN, Segment};
use crate::time::{MILLISECOND, Nanos};

/// Copies follow their originals closely, at worst a burst apart.
const REMEMBERED: usize = 8;
/// Below any retransmission timeout, so that a sender's own resend is never taken for a copy.
const COPY_WITHIN: Nanos = 150 * MILLISECOND;
/// With no IP id and no second link to tell by, only an immediate repeat is a copy.
const BLIND_COPY_WITHIN: Nanos = MILLISECOND / 5;
/// After this many copies on a second link, it is taken to repeat the first.
const COPIES_OF_A_MIRROR: u8 = 3;

/// What tells one transmission from another. The TTL is left out: a router's copy has a lower one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fingerprint {
    hash: u32,
    link: u32,
    time: Nanos,
}

impl Fingerprint {
    pub fn of(segment: &Segment, time: Nanos) -> Self {
        let (tsval, tsecr) = segment.options.timestamps.unwrap_or_default();
        let sack = segment.options.sacks().first().map_or(0, |(start, end)| start.0 ^ end.0.rotate_left(16));
        let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let window_and_id = u32::from(segment.window) << 16 | u32::from(segment.ip_id.unwrap_or(0));
        // The payload's length leaves the highest byte free.
        let flags_and_length = u32::from(segment.flags) << 24 | segment.payload_bytes;
        let numbers = (joined(segment.seq.0, segment.ack.0), joined(tsval, tsecr));
        let hash = FixedState::default().hash_one((numbers, joined(window_and_id, flags_and_length), sack));
        Self { hash: hash as u32 | 1, link: segment.link, time }
    }
}

/// The latest frames of one direction.
#[derive(Debug, Default)]
pub struct Duplicates {
    recent: [Fingerprint; REMEMBERED],
    next: u8,
    mirror_link: u32,
    mirror_copies: u8,
    pub count: u32,
}

impl Duplicates {
    /// `original` is the first transmission of the same data, if it is still outstanding. `is_new` is whether the
    /// segment carries a sequence or ACK number that has not been seen.
    pub fn is_copy(
        &mut self,
        segment: &Segment,
        fingerprint: Fingerprint,
        original: Option<Fingerprint>,
        is_new: bool,
    ) -> bool {
        // Offload can cut the same bytes differently on the second link, so its frames need not match one for one.
        let mirrored = self.mirror_copies >= COPIES_OF_A_MIRROR && fingerprint.link == self.mirror_link;
        let resegmented = original.is_some_and(|original| {
            let within = if original.link == fingerprint.link { BLIND_COPY_WITHIN } else { COPY_WITHIN };
            self.count > 0 && fingerprint.time - original.time <= within
        });
        let copy = !is_new && (self.repeats(segment, fingerprint, original) || mirrored || resegmented);
        if is_new && fingerprint.link == self.mirror_link {
            self.mirror_copies = self.mirror_copies.saturating_sub(1); // the route may have moved there
        }
        if copy {
            self.count += 1;
        } else {
            self.recent[usize::from(self.next)] = fingerprint;
            self.next = (self.next + 1) % REMEMBERED as u8;
        }
        copy
    }

    fn repeats(&mut self, segment: &Segment, fingerprint: Fingerprint, original: Option<Fingerprint>) -> bool {
        let same = self.recent.iter().chain(&original).filter(|earlier| earlier.hash == fingerprint.hash);
        let Some(&earlier) = same.max_by_key(|earlier| earlier.time) else { return false };
        let elapsed = fingerprint.time - earlier.time;
        if elapsed > COPY_WITHIN {
            return false;
        }
        if earlier.link != fingerprint.link {
            let earlier_copies = if fingerprint.link == self.mirror_link { self.mirror_copies } else { 0 };
            (self.mirror_link, self.mirror_copies) =
                (fingerprint.link, (earlier_copies + 1).min(2 * COPIES_OF_A_MIRROR));
            return true;
        }
        // Duplicate ACKs are alike by nature, so they count only where data is known to be doubled too.
        let repeatable = segment.payload_bytes == 0 && !segment.has(SYN) && self.count == 0;
        segment.ip_id.is_some_and(|id| id != 0) || (elapsed <= BLIND_COPY_WITHIN && !repeatable)
    }
}
