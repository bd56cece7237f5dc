//! The Internet checksum (RFC 1071) of TCP, and of a tunnel's UDP.

use super::Context;
use super::cursor::{Cursor, be16};
use crate::segment::Address;

/// Whether the checksum at `offset` of the header under the cursor is right. None if it says nothing: the packet is not
/// all there, or the field was left for the network card to fill in.
#[inline(always)]
pub fn is_right(cursor: &Cursor, offset: usize, protocol: u8, context: &Context) -> Option<bool> {
    let packet = Some(cursor.kept()).filter(|kept| kept.len() == cursor.sent_bytes())?;
    let field = Some(be16(packet.get(offset..)?.first_chunk::<2>()?, 0)).filter(|&field| field != 0)?;
    adds_up(packet, field, protocol, [context.from, context.to])
}

#[inline(never)]
fn adds_up(packet: &[u8], field: u16, protocol: u8, [from, to]: [Address; 2]) -> Option<bool> {
    // The ffff in a mapped IPv4 address adds nothing to a ones' complement sum.
    let without_length = sum(&from.0) + sum(&to.0) + u64::from(protocol);
    let pseudo_header = without_length + packet.len() as u64;
    // For its card, Linux puts the sum of the pseudo-header in the field, and Windows that sum without the length.
    let is_unfinished = [fold(pseudo_header), fold(without_length)].contains(&field);
    (!is_unfinished).then(|| fold(pseudo_header + sum(packet)) == u16::MAX)
}

/// Words are added in the machine's order, which the compiler does many at a time, and the result is swapped.
fn sum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    let total: u64 = words.iter().map(|word| u64::from(u32::from_ne_bytes(*word))).sum();
    u16::from_be(fold(total + u64::from(u32::from_ne_bytes(last)))).into()
}

fn fold(mut sum: u64) -> u16 {
    while sum > u16::MAX.into() {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    sum as u16
}
