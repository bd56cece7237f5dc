//! ICMP errors (RFC 792, RFC 1191 and RFC 4443). The packet that one quotes is decoded like any other.

use super::cursor::{Cursor, be16, be32};
use super::{Context, Layer, Skip};
use crate::segment::IcmpKind;

pub(super) fn v4(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    let header = cursor.take::<8>().or(Err(Skip::NotTcp))?;
    quote(v4_kind(header[0], header[1], be16(header, 6).into()), context)
}

pub(super) fn v6(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    let header = cursor.take::<8>().or(Err(Skip::NotTcp))?;
    quote(v6_kind(header[0], header[1], be32(header, 4)), context)
}

pub fn v4_kind(message_type: u8, code: u8, mtu: u32) -> Option<IcmpKind> {
    match (message_type, code) {
        (3, 4) => Some(IcmpKind::TooBig { mtu }),
        (3, 9 | 10 | 13) => Some(IcmpKind::Prohibited),
        (3, _) => Some(IcmpKind::Unreachable),
        (11, _) => Some(IcmpKind::TimeExceeded),
        _ => None,
    }
}

pub fn v6_kind(message_type: u8, code: u8, mtu: u32) -> Option<IcmpKind> {
    match (message_type, code) {
        (1, 1 | 5 | 6) => Some(IcmpKind::Prohibited),
        (1, _) => Some(IcmpKind::Unreachable),
        (2, _) => Some(IcmpKind::TooBig { mtu }),
        (3, _) => Some(IcmpKind::TimeExceeded),
        _ => None,
    }
}

fn quote(kind: Option<IcmpKind>, context: &mut Context) -> Result<Layer, Skip> {
    context.quoted_by = Some((context.from, kind.ok_or(Skip::NotTcp)?));
    Ok(Layer::Ip)
}
