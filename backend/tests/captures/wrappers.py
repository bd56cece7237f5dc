"""Link types and tunnels. Each entry is a link type, and a function from an IP packet to a frame."""

import struct

from fixtures.scenarios import frames
from fixtures.scenarios.frames import Frame, ethernet, ethertype, udp

ETHERNET, RAW = 1, 101
MAC = bytes.fromhex("020000000001")
VENDOR_MAC = bytes.fromhex("00005e005301")  # Wireshark believes a pseudowire only if it knows the vendors


def outer(payload, protocol, ident=0):
    return ethernet(frames.ip("203.0.113.1", "203.0.113.2", payload, protocol=protocol, ident=ident))


def outer6(payload, protocol):
    return ethernet(frames.ip("2001:db8::1", "2001:db8::2", payload, protocol=protocol))


def kind(packet):
    return ethertype(packet).to_bytes(2)


def is_v6(packet):
    return packet[0] >> 4 == 6


def ppp(packet):
    return (b"\x00\x57" if is_v6(packet) else b"\x00\x21") + packet


def pppoe(packet):
    return struct.pack("!BBHH", 0x11, 0, 7, len(packet) + 2) + ppp(packet)


def label(number, bottom):
    return (number << 12 | bottom << 8 | 64).to_bytes(4)


def vxlan(packet, port=4789, ident=0):
    return outer(udp(50000, port, bytes.fromhex("08000000 00002a00") + ethernet(packet)), 17, ident)


def geneve(payload, protocol):
    return outer6(udp(50000, 6081, b"\x02\x00" + protocol + bytes.fromhex("00002a00 01020301 00000000") + payload), 17)


def gtp(packet, ident=0):
    return outer(udp(2152, 2152, struct.pack("!BBHI", 0x30, 0xFF, len(packet), 7) + packet), 17, ident)


def nflog(packet):
    attribute = struct.pack("<HH", 4 + len(packet), 9) + packet
    return bytes([10 if is_v6(packet) else 2, 0, 0, 0]) + attribute + bytes(-len(attribute) % 4)


def wireless(packet):
    return (
        bytes.fromhex("0000 0800 00000000  0801 0000")
        + 3 * MAC
        + bytes.fromhex("0000 aaaa03000000")
        + kind(packet)
        + packet
    )


NATIVE = {
    "padded ethernet with a checksum": (ETHERNET, lambda p: ethernet(p).ljust(60, b"\0") + b"\xde\xad\xbe\xef"),
    "vlan": (ETHERNET, lambda p: ethernet(b"\x00\x05" + kind(p) + p, 0x8100)),
    "qinq": (ETHERNET, lambda p: ethernet(b"\x00\x05\x81\x00\x00\x06" + kind(p) + p, 0x88A8)),
    "snap": (ETHERNET, lambda p: ethernet(bytes.fromhex("aaaa03000000") + kind(p) + p, len(p) + 8)),
    "mpls": (ETHERNET, lambda p: ethernet(label(100, 0) + label(200, 1) + p, 0x8847)),
    "pseudowire": (ETHERNET, lambda p: ethernet(label(100, 1) + bytes(4) + 2 * VENDOR_MAC + kind(p) + p, 0x8847)),
    "pppoe in qinq": (ETHERNET, lambda p: ethernet(b"\x00\x05\x81\x00\x00\x06\x88\x64" + pppoe(p), 0x88A8)),
    "ppp": (9, lambda p: b"\xff\x03" + ppp(p)),
    "cisco hdlc": (104, lambda p: b"\x0f\x00" + kind(p) + p),
    "raw": (RAW, lambda p: p),
    "bsd loopback": (0, lambda p: (30 if is_v6(p) else 2).to_bytes(4, "little") + p),
    "openbsd loopback": (108, lambda p: (24 if is_v6(p) else 2).to_bytes(4) + p),
    "linux cooked": (113, lambda p: struct.pack("!HHH8s", 4, 1, 6, MAC) + kind(p) + p),
    "ethernet in linux cooked": (113, lambda p: struct.pack("!HHH8sH", 4, 1, 6, MAC, 3) + ethernet(p)),
    "linux cooked v2": (276, lambda p: kind(p) + struct.pack("!HIHBB8s", 0, 2, 1, 4, 6, MAC) + p),
    "ip in ipv4": (ETHERNET, lambda p: outer(p, 41 if is_v6(p) else 4)),
    "ip in ipv6": (ETHERNET, lambda p: outer6(p, 41 if is_v6(p) else 4)),
    "vxlan": (ETHERNET, vxlan),
    "linux vxlan": (ETHERNET, lambda p: vxlan(p, port=8472)),
    "vxlan-gpe": (ETHERNET, lambda p: outer(udp(1, 4790, bytes([12, 0, 0, 1 + is_v6(p), 0, 0, 9, 0]) + p), 17)),
    "geneve with options": (ETHERNET, lambda p: geneve(ethernet(p), b"\x65\x58")),
    "geneve with ip": (ETHERNET, lambda p: geneve(p, kind(p))),
    "gre": (ETHERNET, lambda p: outer(bytes(2) + kind(p) + p, 47)),
    "gre with every field": (ETHERNET, lambda p: outer(b"\xb0\x00" + kind(p) + bytes(12) + p, 47)),
    "nvgre": (ETHERNET, lambda p: outer(bytes.fromhex("20006558 00002a01") + ethernet(p), 47)),
    "erspan 1": (ETHERNET, lambda p: outer(bytes.fromhex("000088be") + ethernet(p), 47)),
    "erspan 2": (ETHERNET, lambda p: outer(bytes.fromhex("100088be 00000001 10010001 00000000") + ethernet(p), 47)),
    "erspan 3": (
        ETHERNET,
        lambda p: outer(bytes.fromhex("100022eb 00000001 20010001 00000000 00000001") + bytes(8) + ethernet(p), 47),
    ),
    "vxlan in gre": (ETHERNET, lambda p: outer(bytes.fromhex("00006558") + vxlan(p), 47)),
}
FOREIGN = {"gtp": (ETHERNET, gtp), "nflog": (239, nflog), "802.11": (127, wireless)}


def wrapped(packets, link_type, wrap, snaplen=65535):
    return frames.pcap([Frame(p.time_ns, wrap(p.data)) for p in packets], link_type=link_type, snaplen=snaplen)


def with_extension_headers(packet, first, headers):
    """An IPv6 packet with headers before TCP. The last of them must name TCP."""
    return (
        packet[:4] + struct.pack("!HB", len(packet) - 40 + len(headers), first) + packet[7:40] + headers + packet[40:]
    )


def fragments(packet, size, ident):
    """An IP packet in pieces of `size` bytes."""
    header_bytes = 40 if is_v6(packet) else 20
    header, body = packet[:header_bytes], packet[header_bytes:]
    pieces = []
    for at in range(0, len(body), size):
        piece, more = body[at : at + size], at + size < len(body)
        if is_v6(packet):
            pieces.append(with_extension_headers(header + piece, 44, struct.pack("!BxHI", packet[6], at | more, ident)))
        else:
            start = header[:2] + struct.pack("!HHH", 20 + len(piece), ident, more << 13 | at // 8) + header[8:10]
            pieces.append(start + frames.checksum(start + header[12:]) + header[12:] + piece)
    return pieces


def fragmented(packets, size, order=list):
    return [Frame(p.time_ns, f) for i, p in enumerate(packets) for f in order(fragments(p.data, size, i + 1))]
