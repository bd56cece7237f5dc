//! IPv4, IPv6 and its extension headers.

use std::net::Ipv4Addr;

use super::cursor::{Cursor, be16, be32, be64, field};
use super::fragments::Fragment;
use super::{Context, Layer, Skip, UDP, icmp, link, tunnel};
use crate::segment::Address;

const HOP_BY_HOP: u8 = 0;
const ICMP: u8 = 1;
const IPV4: u8 = 4;
const IPV6: u8 = 41;
const ROUTING: u8 = 43;
const FRAGMENT: u8 = 44;
const GRE: u8 = 47;
const ESP: u8 = 50;
const AUTHENTICATION: u8 = 51;
const ICMPV6: u8 = 58;
const DESTINATION_OPTIONS: u8 = 60;
const ETHER_IP: u8 = 97;
const L2TP: u8 = 115;
const MPLS: u8 = 137;
const ETHERNET: u8 = 143;

#[inline(always)]
pub fn header(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    if context.quoted_by.is_none() {
        if context.ip_headers > 0 {
            enter_tunnel(context)?;
        }
        context.ip_headers += 1;
    }
    match cursor.peek()? >> 4 {
        4 => v4(cursor, context),
        6 => v6(cursor, context),
        _ => Err(Skip::Malformed),
    }
}

#[inline(always)]
fn enter_tunnel(context: &mut Context) -> Result<(), Skip> {
    if context.ip_headers > context.max_tunnel_depth {
        return Err(Skip::TooDeep);
    }
    for address in [context.from, context.to] {
        context.seen_at(be64(&address.0, 0));
        context.seen_at(be64(&address.0, 8));
    }
    Ok(())
}

#[inline(always)]
fn v4(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    const MORE_FRAGMENTS: u16 = 0x2000;
    const OFFSET: u16 = 0x1fff;
    let header = cursor.take::<20>()?;
    // Segmentation offload and BIG TCP leave the length zero. The record's length then stands.
    if let total_bytes @ 1.. = usize::from(be16(header, 2)) {
        cursor.set_length(total_bytes.checked_sub(header.len()).ok_or(Skip::Malformed)?);
    }
    cursor.skip((usize::from(header[0] & 0x0f) * 4).checked_sub(header.len()).ok_or(Skip::Malformed)?)?;
    let (id, fragment, protocol) = (be16(header, 4), be16(header, 6), header[9]);
    context.from = Ipv4Addr::from(field(header, 12)).into();
    context.to = Ipv4Addr::from(field(header, 16)).into();
    context.ttl = header[8];
    context.ip_id = Some(id);
    let (offset, more) = (usize::from(fragment & OFFSET) * 8, fragment & MORE_FRAGMENTS != 0);
    whole_or_fragment(Fragment { id: id.into(), protocol, offset, more }, context)
}

#[inline(always)]
fn v6(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    let header = cursor.take::<40>()?;
    if let payload_bytes @ 1.. = be16(header, 4) {
        cursor.set_length(payload_bytes.into());
    }
    context.from = Address(field(header, 8));
    context.to = Address(field(header, 24));
    context.ttl = header[7];
    context.ip_id = None;
    Ok(Layer::Protocol(header[6]))
}

#[inline(always)]
fn whole_or_fragment(fragment: Fragment, context: &Context) -> Result<Layer, Skip> {
    match (fragment.offset, fragment.more, context.quoted_by) {
        (0, false, _) | (0, true, Some(_)) => Ok(Layer::Protocol(fragment.protocol)),
        (_, _, Some(_)) => Err(Skip::NotTcp),
        _ => Ok(Layer::Fragment(fragment)),
    }
}

/// Any protocol but TCP.
pub fn payload(protocol: u8, cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    match protocol {
        HOP_BY_HOP | DESTINATION_OPTIONS | ROUTING => {
            let &[next, length] = cursor.take()?;
            let body = cursor.skip(usize::from(length) * 8 + 6)?;
            match protocol {
                ROUTING => context.to = final_destination(body).unwrap_or(context.to),
                DESTINATION_OPTIONS => context.from = home_address(body).unwrap_or(context.from),
                _ => {}
            }
            Ok(Layer::Protocol(next))
        }
        AUTHENTICATION => {
            let &[next, length] = cursor.take()?;
            cursor.skip(usize::from(length) * 4 + 6).and(Ok(Layer::Protocol(next)))
        }
        FRAGMENT => {
            let header = cursor.take::<8>()?;
            let (offset, more) = (usize::from(be16(header, 2) & !7), header[3] & 1 == 1);
            whole_or_fragment(Fragment { id: be32(header, 4), protocol: header[0], offset, more }, context)
        }
        // An error about a tunnel's packet is addressed to the tunnel, and TCP never hears of it.
        _ if context.quoted_by.is_some() => Err(Skip::NotTcp),
        ICMP => icmp::v4(cursor, context),
        ICMPV6 => icmp::v6(cursor, context),
        IPV4 | IPV6 => Ok(Layer::Ip),
        UDP => tunnel::udp(cursor, context),
        GRE => tunnel::gre(cursor, context),
        MPLS => Ok(Layer::EtherType(link::TYPE_MPLS)),
        ETHER_IP => cursor.skip(2).and(Ok(Layer::Ethernet)),
        ETHERNET => Ok(Layer::Ethernet),
        L2TP => Err(Skip::Tunnel("L2TP")),
        ESP => Err(Skip::Encrypted),
        _ => Err(Skip::NotTcp),
    }
}

/// While a routing header has segments left, the packet's destination is only the next stop.
fn final_destination(body: &[u8]) -> Option<Address> {
    let (&[routing_type, segments_left, ..], addresses) = body.split_first_chunk::<6>()?;
    match (routing_type, segments_left) {
        (0 | 2, 1..) => addresses.last_chunk().copied().map(Address),
        (4, 1..) => addresses.first_chunk().copied().map(Address), // RFC 8754 lists the segments last to first
        _ => None,
    }
}

/// The address that a mobile host's TCP uses (RFC 6275, section 6.3).
fn home_address(mut options: &[u8]) -> Option<Address> {
    loop {
        options = match options {
            [0, rest @ ..] => rest,
            [0xc9, 16, rest @ ..] => return rest.first_chunk().copied().map(Address),
            [_, length, rest @ ..] => rest.get(usize::from(*length)..)?,
            _ => return None,
        };
    }
}
