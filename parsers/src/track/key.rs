//! What finds a segment's flow.

use std::hash::{Hash, Hasher};

use crate::segment::Endpoint;

/// Both addresses and both ports, whichever way the segment goes.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Key {
    /// Each address is in halves, which need no padding.
    addresses: [[u64; 2]; 2],
    ports: u32,
}

impl Key {
    #[inline(always)]
    pub fn of(from: Endpoint, to: Endpoint) -> Self {
        let ordered = |end: Endpoint| (end.port, u128::from_ne_bytes(end.address.0));
        let (from, to) = (ordered(from), ordered(to));
        let (low, high) = if from < to { (from, to) } else { (to, from) };
        let halves = |address: u128| [address as u64, (address >> 64) as u64];
        Self { addresses: [halves(low.1), halves(high.1)], ports: u32::from(low.0) << 16 | u32::from(high.0) }
    }
}

/// Word by word, as they were just written. Reading them in wider pieces would have to wait for the writes.
impl PartialEq for Key {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let words = self.addresses.as_flattened().iter().zip(other.addresses.as_flattened());
        self.ports == other.ports && { words }.all(|(own, others)| own == others)
    }
}

/// As three numbers, which is far quicker than as a run of bytes.
impl Hash for Key {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        for [low, high] in self.addresses {
            state.write_u128(u128::from(high) << 64 | u128::from(low));
        }
        state.write_u32(self.ports);
    }
}
