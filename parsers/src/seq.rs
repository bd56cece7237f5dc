//! TCP sequence numbers, which wrap at 2^32 and so have no plain order.

use std::ops::Add;

/// A sequence number as it is on the wire. It has no `Ord` on purpose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seq(pub u32);

impl Seq {
    /// The signed distance from `earlier`, the short way round (RFC 1982).
    pub fn since(self, earlier: Seq) -> i64 {
        i64::from(self.0.wrapping_sub(earlier.0) as i32)
    }
}

impl Add<i64> for Seq {
    type Output = Seq;

    fn add(self, bytes: i64) -> Seq {
        Seq(self.0.wrapping_add(bytes as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distance_crosses_the_wrap() {
        assert_eq!(Seq(5).since(Seq(u32::MAX - 4)), 10);
        assert_eq!(Seq(u32::MAX - 4).since(Seq(5)), -10);
        assert_eq!(Seq(3) + -4, Seq(u32::MAX));
    }
}
