//! The TCP header and its options.

use super::cursor::{Cursor, be16, be32};
use super::{Context, Skip, TCP, checksum};
use crate::segment::{Checksum, Endpoint, IcmpError, Options, Printed, Record, Segment};
use crate::seq::Seq;

const END: u8 = 0;
const NO_OPERATION: u8 = 1;
const MSS: u8 = 2;
const WINDOW_SCALE: u8 = 3;
const SACK_PERMITTED: u8 = 4;
const SACK: u8 = 5;
const TIMESTAMPS: u8 = 8;

const FIXED_HEADER_BYTES: usize = 20;
const CHECKSUM_OFFSET: usize = 16;

#[inline(always)]
pub fn record(cursor: &mut Cursor, context: &Context) -> Result<Record, Skip> {
    let checksum = match checksum::is_right(cursor, CHECKSUM_OFFSET, TCP, context) {
        _ if context.has_bad_tunnel_checksum => Checksum::BadTunnel,
        Some(true) => Checksum::Good,
        Some(false) => Checksum::BadTcp,
        None => Checksum::Unchecked,
    };
    let ports = cursor.take::<4>()?;
    let from = Endpoint { address: context.from, port: be16(ports, 0) };
    let to = Endpoint { address: context.to, port: be16(ports, 2) };
    if let Some((reporter, kind)) = context.quoted_by {
        cursor.skip(4)?; // RFC 792 promises eight bytes
        return Ok(Record::Icmp(IcmpError { place: context.place, reporter, kind, from, to }));
    }
    let header = cursor.take::<12>()?;
    cursor.skip(4)?; // the checksum and the urgent pointer
    let option_bytes = (usize::from(header[8] >> 4) * 4).checked_sub(FIXED_HEADER_BYTES).ok_or(Skip::Malformed)?;
    let kept_options = cursor.skip(option_bytes)?;
    Ok(Record::Segment(Segment {
        place: context.place,
        from,
        to,
        seq: Seq(be32(header, 0)),
        ack: Seq(be32(header, 4)),
        flags: header[9],
        window: be16(header, 10),
        payload_bytes: cursor.sent_bytes() as u32,
        ttl: Some(context.ttl),
        ip_id: context.ip_id,
        link: (context.link >> 32) as u32,
        options: options(kept_options, kept_options.len() < option_bytes),
        checksum,
        printed: Printed::default(),
    }))
}

#[inline(always)]
fn options(bytes: &[u8], cut: bool) -> Options {
    let none = Options { cut, ..Options::default() };
    // Nearly every segment has none, or timestamps in the layout of RFC 7323, appendix A.
    match bytes {
        [] => none,
        [NO_OPERATION, NO_OPERATION, TIMESTAMPS, 10, value @ ..] if value.len() == 8 => {
            Options { timestamps: Some((be32(value, 0), be32(value, 4))), ..none }
        }
        _ => any_options(bytes, none),
    }
}

#[inline(never)]
fn any_options(mut bytes: &[u8], mut options: Options) -> Options {
    loop {
        let (kind, length, rest) = match bytes {
            [NO_OPERATION, rest @ ..] => {
                bytes = rest;
                continue;
            }
            [kind, length @ 2..=255, rest @ ..] if *kind != END => (*kind, usize::from(*length) - 2, rest),
            _ => return options,
        };
        let (value, rest) = rest.split_at(length.min(rest.len()));
        match (kind, value.len()) {
            (MSS, 2) => options.mss = Some(be16(value, 0)),
            (WINDOW_SCALE, 1) => options.window_shift = Some(value[0]),
            (SACK_PERMITTED, 0) => options.sack_permitted = true,
            (TIMESTAMPS, 8) => options.timestamps = Some((be32(value, 0), be32(value, 4))),
            // The blocks before a cut are still true.
            (SACK, _) => {
                for (block, edges) in options.sack_blocks.iter_mut().zip(value.chunks_exact(8)) {
                    *block = (Seq(be32(edges, 0)), Seq(be32(edges, 4)));
                }
                options.sack_count = (value.len() / 8).min(options.sack_blocks.len()) as u8;
            }
            _ => {}
        }
        bytes = rest;
    }
}
