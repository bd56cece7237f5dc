//! IP and TCP headers made from a segment's fields, for segments whose own bytes are not at hand.

use std::net::Ipv6Addr;

use crate::segment::{Options, Segment};

const TCP: u8 = 6;
const USUAL_TTL: u8 = 64;
const MAX_OPTION_BYTES: usize = 40;

/// A raw IP packet without its payload. Checksums are zero, as they are under offload.
pub fn headers(segment: &Segment) -> Vec<u8> {
    let tcp = tcp_header(segment);
    let sent_bytes = tcp.len() + segment.payload_bytes as usize;
    // A length that does not fit is zero, as with BIG TCP.
    let length = |bytes: usize| u16::try_from(bytes).unwrap_or(0).to_be_bytes();
    let ttl = segment.ttl.unwrap_or(USUAL_TTL);
    let (from, to) = (Ipv6Addr::from(segment.from.address.0), Ipv6Addr::from(segment.to.address.0));
    match from.to_ipv4_mapped().zip(to.to_ipv4_mapped()) {
        Some((from, to)) => {
            let (total, id) = (length(20 + sent_bytes), segment.ip_id.unwrap_or(0).to_be_bytes());
            [&[0x45, 0][..], &total, &id, &[0, 0, ttl, TCP, 0, 0], &from.octets(), &to.octets(), &tcp].concat()
        }
        None => [&[0x60, 0, 0, 0][..], &length(sent_bytes), &[TCP, ttl], &from.octets(), &to.octets(), &tcp].concat(),
    }
}

fn tcp_header(segment: &Segment) -> Vec<u8> {
    let options = option_bytes(&segment.options);
    let words = 5 + options.len() as u8 / 4;
    [
        &segment.from.port.to_be_bytes()[..],
        &segment.to.port.to_be_bytes(),
        &segment.seq.0.to_be_bytes(),
        &segment.ack.0.to_be_bytes(),
        &[words << 4, segment.flags],
        &segment.window.to_be_bytes(),
        &[0; 4],
        &options,
    ]
    .concat()
}

fn option_bytes(options: &Options) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(mss) = options.mss {
        bytes.extend([[2, 4], mss.to_be_bytes()].concat());
    }
    if let Some(shift) = options.window_shift {
        bytes.extend([1, 3, 3, shift]);
    }
    if options.sack_permitted {
        bytes.extend([1, 1, 4, 2]);
    }
    if let Some((tsval, tsecr)) = options.timestamps {
        bytes.extend([[1, 1, 8, 10], tsval.to_be_bytes(), tsecr.to_be_bytes()].concat());
    }
    let blocks = options.sacks().len().min((MAX_OPTION_BYTES - bytes.len() - 4) / 8);
    if blocks > 0 {
        bytes.extend([1, 1, 5, 2 + 8 * blocks as u8]);
        bytes.extend(
            options.sacks()[..blocks].iter().flat_map(|(start, end)| [start.0, end.0]).flat_map(u32::to_be_bytes),
        );
    }
    bytes
}
