//! Link layers, and the tags between them and IP. The numbers are those of tcpdump.org's list of link types.

use super::cursor::{Cursor, be16, be32, be64};
use super::{Context, Layer, Skip};
use crate::capture::container::NO_PACKET;

const NULL: u16 = 0;
const ETHERNET: u16 = 1;
const PPP: u16 = 9;
/// What raw IP is called on most systems, and on OpenBSD. Old files have these in place of `RAW`.
const DLT_RAW: u16 = 12;
const OPENBSD_DLT_RAW: u16 = 14;
const PPP_HDLC: u16 = 50;
const PPP_ETHER: u16 = 51;
const RAW: u16 = 101;
const CISCO_HDLC: u16 = 104;
const LOOP: u16 = 108;
const LINUX_SLL: u16 = 113;
const IPV4: u16 = 228;
const IPV6: u16 = 229;
const LINUX_SLL2: u16 = 276;

pub const TYPE_IPV4: u16 = 0x0800;
pub const TYPE_IPV6: u16 = 0x86dd;
pub const TYPE_MPLS: u16 = 0x8847;
const TYPE_MPLS_MULTICAST: u16 = 0x8848;
const TYPE_BRIDGED_ETHERNET: u16 = 0x6558;
const TYPE_PPP: u16 = 0x880b;
const TYPE_PPPOE_SESSION: u16 = 0x8864;
const TYPE_MACSEC: u16 = 0x88e5;
const TYPES_VLAN: [u16; 4] = [0x8100, 0x88a8, 0x9100, 0x9200];
/// ARP, wake-on-LAN, DEC MOP, RARP, AppleTalk, AARP, IPX, pause, LACP, PPPoE discovery, EAPOL, Realtek's loop
/// detection, LLDP, HomePlug, PTP, CFM, FCoE, IEEE 1905 and Ethernet loopback: the chatter of any LAN.
const TYPES_WITHOUT_IP: [u16; 19] = [
    0x0806, 0x0842, 0x6002, 0x8035, 0x809b, 0x80f3, 0x8137, 0x8808, 0x8809, 0x8863, 0x888e, 0x8899, 0x88cc, 0x88e1,
    0x88f7, 0x8902, 0x8906, 0x893a, 0x9000,
];
/// Up to here the field is an IEEE 802.3 length.
const MAX_LENGTH_FIELD: u16 = 1500;

#[inline(always)]
pub fn first_layer(link_type: u16, cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    match link_type {
        ETHERNET => Ok(Layer::Ethernet),
        RAW | DLT_RAW | OPENBSD_DLT_RAW | IPV4 | IPV6 => Ok(Layer::Ip),
        NULL | LOOP => loopback(cursor),
        LINUX_SLL => {
            let header = cursor.take::<16>()?;
            cooked(be16(header, 2), header[1].into(), &header[6..14], header[5], context)?;
            Ok(cooked_payload(be16(header, 14)))
        }
        LINUX_SLL2 => {
            let header = cursor.take::<20>()?;
            let interface_and_direction = u64::from(be32(header, 4)) << 8 | u64::from(header[10]);
            cooked(be16(header, 8), interface_and_direction, &header[12..], header[11], context)?;
            Ok(cooked_payload(be16(header, 0)))
        }
        PPP | PPP_HDLC if !matches!(cursor.peek()?, 0x0f | 0x8f) => Ok(Layer::Ppp),
        PPP | PPP_HDLC | CISCO_HDLC => Ok(Layer::EtherType(be16(cursor.take::<4>()?, 2))),
        PPP_ETHER => Ok(Layer::EtherType(TYPE_PPPOE_SESSION)),
        NO_PACKET => Err(Skip::NotTcp),
        _ => Err(Skip::LinkType(link_type)),
    }
}

/// The address family is in the capturing host's byte order, and each system has its own number for IPv6.
#[inline(always)]
fn loopback(cursor: &mut Cursor) -> Result<Layer, Skip> {
    match cursor.take::<4>()? {
        [family, 0, 0, 0] | [0, 0, 0, family] if matches!(family, 2 | 24 | 28 | 30) => Ok(Layer::Ip),
        _ => Err(Skip::NotTcp),
    }
}

#[inline(always)]
fn cooked(device_type: u16, place: u64, address: &[u8], address_bytes: u8, context: &mut Context) -> Result<(), Skip> {
    // On these devices the protocol field is no EtherType.
    match device_type {
        770 => return Err(Skip::Tunnel("Frame Relay")),
        803 => return Err(Skip::Tunnel("802.11")),
        824 => return Err(Skip::NotTcp), // netlink
        _ => {}
    }
    context.seen_at(place);
    // The bytes after the address are whatever was in memory.
    let unused_bits = 8 * u32::from(8u8.saturating_sub(address_bytes));
    context.seen_at(be64(address, 0).checked_shr(unused_bits).unwrap_or(0));
    Ok(())
}

/// tcpdump.org gives protocol 3 no meaning. Wireshark reads a whole Ethernet frame after it.
#[inline]
fn cooked_payload(protocol: u16) -> Layer {
    const ETH_P_ALL: u16 = 3;
    if protocol == ETH_P_ALL { Layer::Ethernet } else { Layer::EtherType(protocol) }
}

#[inline(always)]
pub fn ethernet(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    let header = cursor.take::<14>()?;
    context.seen_at(be64(header, 0));
    context.seen_at(be32(header, 8).into());
    Ok(Layer::EtherType(be16(header, 12)))
}

#[inline]
pub fn ether_type(ether_type: u16, cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    match ether_type {
        TYPE_IPV4 | TYPE_IPV6 => Ok(Layer::Ip),
        _ if TYPES_VLAN.contains(&ether_type) => {
            let tag = cursor.take::<4>()?;
            context.seen_at((be16(tag, 0) & 0x0fff).into());
            Ok(Layer::EtherType(be16(tag, 2)))
        }
        TYPE_MPLS | TYPE_MPLS_MULTICAST => mpls(cursor, context),
        TYPE_PPPOE_SESSION => cursor.skip(6).and(Ok(Layer::Ppp)),
        TYPE_PPP => Ok(Layer::Ppp),
        TYPE_BRIDGED_ETHERNET => Ok(Layer::Ethernet),
        TYPE_MACSEC => Err(Skip::Encrypted),
        0..=MAX_LENGTH_FIELD => match cursor.take::<8>() {
            // LLC with a SNAP header that carries an EtherType (RFC 1042)
            Ok(header @ [0xaa, 0xaa, 0x03, 0, 0, 0, ..]) => Ok(Layer::EtherType(be16(header, 6))),
            _ => Err(Skip::NotTcp),
        },
        _ if TYPES_WITHOUT_IP.contains(&ether_type) => Err(Skip::NotTcp),
        _ => Err(Skip::EtherType(ether_type)),
    }
}

/// Nothing names what follows the labels, so routers too go by its first four bits (RFC 4928).
fn mpls(cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    const BOTTOM_OF_STACK: u32 = 0x100;
    loop {
        let entry = be32(cursor.take::<4>()?, 0);
        context.seen_at((entry >> 12).into());
        if entry & BOTTOM_OF_STACK != 0 {
            break;
        }
    }
    match cursor.peek()? >> 4 {
        4 | 6 => Ok(Layer::Ip),
        0 => cursor.skip(4).and(Ok(Layer::Ethernet)), // a pseudowire's control word (RFC 4385)
        1 => Err(Skip::NotTcp),
        _ => Ok(Layer::Ethernet),
    }
}

/// The address and control bytes, and the protocol's first byte, may be left out (RFC 1661, sections 6.5 and 6.6).
pub fn ppp(cursor: &mut Cursor) -> Result<Layer, Skip> {
    if cursor.peek()? == 0xff {
        cursor.skip(2)?;
    }
    let protocol = if cursor.peek()? & 1 == 1 { cursor.take::<1>()?[0].into() } else { be16(cursor.take::<2>()?, 0) };
    match protocol {
        0x21 | 0x57 => Ok(Layer::Ip),
        0x0281 => Ok(Layer::EtherType(TYPE_MPLS)),
        0x2d | 0x2f | 0x3d => Err(Skip::Tunnel("compressed or multilink PPP")),
        0xfd => Err(Skip::Encrypted),
        _ => Err(Skip::NotTcp),
    }
}
