//! The size of a full segment on the wire. Offload merges segments, so a frame's length does not tell it.

/// Ethernet's MSS with timestamps, for when nothing says otherwise.
const USUAL: i64 = 1448;
/// IPv6's least MTU less its headers; hardly any path carries less.
const LEAST_LIKELY: i64 = 1200;
const JUMBO: i64 = 9000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Basis {
    Usual,
    Guessed,
    Stated,
}

#[derive(Debug)]
pub struct Mss {
    bytes: i64,
    basis: Basis,
    previous_payload: i64,
}

impl Default for Mss {
    fn default() -> Self {
        Self { bytes: USUAL, basis: Basis::Usual, previous_payload: 0 }
    }
}

impl Mss {
    pub fn bytes(&self) -> i64 {
        self.bytes
    }

    fn learn(&mut self, bytes: i64, basis: Basis) {
        self.bytes = if self.basis == basis { self.bytes.min(bytes) } else { bytes };
        self.basis = basis;
    }

    /// From a SYN's option, from ss or from an ICMP error. The least of them holds.
    pub fn limit(&mut self, bytes: i64) {
        self.learn(bytes.max(1), Basis::Stated);
    }

    /// Full frames are multiples of the MSS, so two of them in a row have it as a divisor.
    pub fn observe(&mut self, payload: i64) {
        if self.basis == Basis::Stated {
            return;
        }
        let (mut divisor, mut rest) = (payload, self.previous_payload);
        if rest >= LEAST_LIKELY {
            while rest != 0 {
                (divisor, rest) = (rest, divisor % rest);
            }
            if (LEAST_LIKELY..=JUMBO).contains(&divisor) {
                self.learn(divisor, Basis::Guessed);
            }
        }
        self.previous_payload = payload;
    }

    pub fn segments(&self, payload: i64) -> i64 {
        (payload + self.bytes() - 1) / self.bytes()
    }

    /// Whether a frame ends on a full segment. Options such as SACK blocks take up to 40 bytes from each, and a path
    /// can have a lower MTU than the SYNs knew of, in which case the size repeats.
    pub fn is_full(&self, payload: i64, previous_payload: i64) -> bool {
        let tail = if payload < self.bytes() { payload } else { i64::from(payload as u32 % self.bytes() as u32) };
        tail == 0
            || tail > self.bytes() - 40
            || (payload == previous_payload && (LEAST_LIKELY..=USUAL).contains(&payload))
    }
}
