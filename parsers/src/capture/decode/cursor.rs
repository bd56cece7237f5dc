//! Reads headers off the front of a packet, whose end the snaplen may have cut.

use super::Skip;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    kept: &'a [u8],
    position: usize,
    /// The bytes that remain as the packet was sent. Never fewer than `kept`.
    sent_bytes: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(kept: &'a [u8], sent_bytes: usize) -> Self {
        Self { kept, position: 0, sent_bytes: sent_bytes.max(kept.len()) }
    }

    pub fn kept(&self) -> &'a [u8] {
        self.kept
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn sent_bytes(&self) -> usize {
        self.sent_bytes
    }

    /// Believes a header's length field over the record's length, which includes padding and is sometimes wrong.
    #[inline]
    pub fn set_length(&mut self, sent_bytes: usize) {
        self.sent_bytes = sent_bytes;
        self.kept = &self.kept[..sent_bytes.min(self.kept.len())];
    }

    #[inline]
    pub fn peek(&self) -> Result<u8, Skip> {
        self.kept.first().copied().ok_or_else(|| self.shortage(1))
    }

    #[inline]
    pub fn take<const N: usize>(&mut self) -> Result<&'a [u8; N], Skip> {
        let (header, rest) = self.kept.split_first_chunk().ok_or_else(|| self.shortage(N))?;
        *self = Self { kept: rest, position: self.position + N, sent_bytes: self.sent_bytes - N };
        Ok(header)
    }

    /// Passes over bytes that were sent, and returns those of them that were kept.
    #[inline]
    pub fn skip(&mut self, count: usize) -> Result<&'a [u8], Skip> {
        self.sent_bytes = self.sent_bytes.checked_sub(count).ok_or(Skip::Malformed)?;
        let (skipped, rest) = self.kept.split_at(count.min(self.kept.len()));
        self.kept = rest;
        self.position += count;
        Ok(skipped)
    }

    fn shortage(&self, wanted: usize) -> Skip {
        if wanted <= self.sent_bytes { Skip::Snaplen } else { Skip::Malformed }
    }
}

/// A field of a header that has been taken whole.
#[inline]
pub fn field<const N: usize>(header: &[u8], at: usize) -> [u8; N] {
    *header[at..].first_chunk().expect("the header is long enough")
}

#[inline]
pub fn be16(header: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(field(header, at))
}

#[inline]
pub fn be32(header: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(field(header, at))
}

#[inline]
pub fn be64(header: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(field(header, at))
}
