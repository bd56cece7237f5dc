"""Capture files in the variants that the scenario builder does not write."""

import struct
import subprocess

SECTION, INTERFACE, OBSOLETE_PACKET, SIMPLE_PACKET, STATISTICS, PACKET, CUSTOM = 0x0A0D0D0A, 1, 2, 3, 5, 6, 0xBAD


def pcap(frames, order="<", magic=0xA1B2C3D4, link_type=1):
    ns_per_tick = 1 if magic == 0xA1B23C4D else 1000
    extra = bytes(8) if magic == 0xA1B2CD34 else b""
    parts = [struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, 262144, link_type)]
    for frame in frames:
        seconds, ns = divmod(frame.time_ns, 10**9)
        parts += [struct.pack(f"{order}IIII", seconds, ns // ns_per_tick, *[len(frame.data)] * 2), extra, frame.data]
    return b"".join(parts)


def padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, order="<"):
    length = struct.pack(f"{order}I", 12 + len(padded(body)))
    return struct.pack(f"{order}I", kind) + length + padded(body) + length


def option(code, value, order="<"):
    return struct.pack(f"{order}HH", code, len(value)) + padded(value)


def section(order="<", options=b""):
    return block(SECTION, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1) + options, order)


def interface(link_type=1, options=b"", order="<"):
    return block(INTERFACE, struct.pack(f"{order}HHI", link_type, 0, 0) + options, order)


def packet(ticks, data, interface_id=0, options=b"", order="<"):
    header = struct.pack(f"{order}IIIII", interface_id, *divmod(ticks, 2**32), len(data), len(data))
    return block(PACKET, header + padded(data) + options, order)


def pcapng(frames, order="<", link_type=1, options=b""):
    packets = (packet(frame.time_ns // 1000, frame.data, options=options, order=order) for frame in frames)
    return section(order) + interface(link_type, order=order) + b"".join(packets)


def erf(frames):
    """Ethernet records. A stamp is little-endian, in seconds with 32 bits of fraction."""

    def record(frame):
        header = struct.pack("!BBHHH2x", 2, 4, 18 + len(frame.data), 0, len(frame.data) + 4)
        return (frame.time_ns * 2**32 // 10**9).to_bytes(8, "little") + header + frame.data

    return b"".join(map(record, frames))


def zstd(data):
    """A frame of raw blocks (RFC 8878), which needs no compressor."""
    chunks = [data[at : at + 1000] for at in range(0, len(data), 1000)]
    blocks = ((len(c) << 3 | (i == len(chunks) - 1)).to_bytes(3, "little") + c for i, c in enumerate(chunks))
    return bytes.fromhex("28b52ffd 00 58") + b"".join(blocks)


def converted(content, file_format, folder):
    (folder / "before").write_bytes(content)
    subprocess.run(["editcap", "-F", file_format, folder / "before", folder / "after"], check=True)
    return (folder / "after").read_bytes()
