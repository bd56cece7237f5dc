//! From a frame's bytes to its innermost TCP header or DNS message, one layer at a time.

mod checksum;
mod cursor;
mod fragments;
pub(super) mod icmp;
mod ip;
mod link;
mod skip;
mod tcp;
mod tunnel;

pub use fragments::Part;
pub use skip::Skip;

use super::container::Frame;
use crate::segment::{Address, Datagram, Endpoint, IcmpKind, Place, Record};
use cursor::Cursor;
use fragments::{Fragment, Reassembly};

/// IP's numbers for the protocols.
const TCP: u8 = 6;
const UDP: u8 = 17;

/// What the bytes under the cursor are.
#[derive(Clone, Copy, Debug)]
enum Layer {
    Ethernet,
    EtherType(u16),
    /// IPv4 or IPv6, as its first byte says.
    Ip,
    Ppp,
    /// An IP protocol number.
    Protocol(u8),
    Fragment(Fragment),
    /// The payload of a UDP datagram from and to these ports.
    Dns(u16, u16),
}

/// What the layers so far have said.
#[derive(Clone, Copy, Default)]
struct Context {
    place: Place,
    from: Address,
    to: Address,
    ttl: u8,
    ip_id: Option<u16>,
    /// Becomes `Segment::link`.
    link: u64,
    ip_headers: u32,
    max_tunnel_depth: u32,
    has_bad_tunnel_checksum: bool,
    /// Inside an ICMP error: who sent it, and what it says.
    quoted_by: Option<(Address, IcmpKind)>,
}

impl Context {
    #[inline]
    fn seen_at(&mut self, mark: u64) {
        const ODD_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
        self.link = (self.link.rotate_left(23) ^ mark).wrapping_mul(ODD_MULTIPLIER);
    }
}

/// Ends at a TCP header, a DNS message or a fragment.
#[inline(always)]
fn walk(mut layer: Layer, cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    // Nearly every frame is plain IP and TCP, which take half the work in a straight line.
    if let Layer::Ethernet = layer {
        layer = link::ethernet(cursor, context)?;
    }
    if let Layer::Ip | Layer::EtherType(link::TYPE_IPV4 | link::TYPE_IPV6) = layer {
        layer = ip::header(cursor, context)?;
    }
    if let Layer::Protocol(TCP) = layer {
        return Ok(layer);
    }
    // The loop works on copies, so that the originals can stay in the processor's registers.
    let (mut further, mut learned) = (*cursor, *context);
    let last = walk_any_layers(layer, &mut further, &mut learned);
    (*cursor, *context) = (further, learned);
    last
}

#[inline(never)]
fn walk_any_layers(mut layer: Layer, cursor: &mut Cursor, context: &mut Context) -> Result<Layer, Skip> {
    loop {
        layer = match layer {
            Layer::Ethernet => link::ethernet(cursor, context)?,
            Layer::EtherType(ether_type) => link::ether_type(ether_type, cursor, context)?,
            Layer::Ppp => link::ppp(cursor)?,
            Layer::Ip => ip::header(cursor, context)?,
            Layer::Protocol(TCP) | Layer::Dns(..) | Layer::Fragment(_) => return Ok(layer),
            Layer::Protocol(protocol) => ip::payload(protocol, cursor, context)?,
        };
    }
}

#[inline(always)]
fn record(last: Layer, cursor: &mut Cursor, context: &Context) -> Result<Record, Skip> {
    let Layer::Dns(from, to) = last else { return tcp::record(cursor, context) };
    let (from, to) = (Endpoint { address: context.from, port: from }, Endpoint { address: context.to, port: to });
    Ok(Record::Datagram(Datagram { place: context.place, from, to }))
}

/// Decodes one file's frames in order. It keeps the IP fragments that wait for the rest of their packet.
pub struct Decoder {
    max_tunnel_depth: u32,
    reassembly: Reassembly,
    latest: Part,
    /// Empty unless the latest frame was a fragment.
    parts: Vec<Part>,
}

impl Decoder {
    pub fn new(max_tunnel_depth: u32) -> Self {
        Self { max_tunnel_depth, reassembly: Reassembly::default(), latest: Part::default(), parts: Vec::new() }
    }

    /// Hands the record and its captured payload to `take`, which spares it being copied on the way to its place.
    #[inline(always)]
    pub fn decode<T>(&mut self, frame: &Frame, place: Place, take: impl FnOnce(Record, &[u8]) -> T) -> Result<T, Skip> {
        let mut cursor = Cursor::new(frame.bytes, frame.envelope.wire_bytes as usize);
        let mut context = Context { place, max_tunnel_depth: self.max_tunnel_depth, ..Context::default() };
        context.seen_at(frame.envelope.interface.into());
        let layer = link::first_layer(frame.envelope.link_type, &mut cursor, &mut context);
        let found = layer.and_then(|layer| walk(layer, &mut cursor, &mut context));
        self.parts.clear();
        if let Ok(Layer::Fragment(fragment)) = found {
            self.parts.push(Part { frame: place.frame, header_bytes: cursor.position() });
            return self.reassemble(fragment, cursor, context).map(|(record, payload)| take(record, &payload));
        }
        let taken =
            found.and_then(|last| record(last, &mut cursor, &context).map(|record| take(record, cursor.kept())));
        self.latest = Part { frame: place.frame, header_bytes: cursor.position() };
        taken
    }

    /// As in Wireshark, the frame that completes a packet stands for it.
    #[cold]
    fn reassemble(
        &mut self,
        fragment: Fragment,
        cursor: Cursor,
        mut context: Context,
    ) -> Result<(Record, Vec<u8>), Skip> {
        let packet = self.reassembly.add(&fragment, &cursor, &context, &self.parts).ok_or(Skip::Fragment)?;
        let mut cursor = Cursor::new(packet.head(), packet.length());
        let found = walk(Layer::Protocol(fragment.protocol), &mut cursor, &mut context);
        if let Ok(Layer::Fragment(fragment)) = found {
            self.parts = packet.parts(cursor.position());
            return self.reassemble(fragment, cursor, context);
        }
        let record = found.and_then(|last| record(last, &mut cursor, &context));
        self.parts = packet.parts(cursor.position());
        Ok((record?, cursor.kept().to_vec()))
    }

    /// The frames that made up the last packet.
    pub fn parts(&self) -> &[Part] {
        if self.parts.is_empty() { std::slice::from_ref(&self.latest) } else { &self.parts }
    }

    /// Fragments of TCP segments whose other fragments have not come.
    pub fn stray_fragments(&self) -> u64 {
        self.reassembly.strays()
    }
}
