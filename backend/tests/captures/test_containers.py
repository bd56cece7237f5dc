import bz2
import gzip
import lzma
import struct

import pytest
from captures import containers as c
from captures.outcome import STORY, frames_of, read, story_packets

PCAP = STORY.pcap()
FRAMES = frames_of(PCAP)
HALF = len(FRAMES) // 2


def two_interfaces():
    """Ethernet in nanoseconds, and raw IP in microseconds after an offset, in a big-endian section."""
    offset_s = 1_600_000_000
    head = c.section(">") + c.interface(1, c.option(9, b"\x09", ">"), ">")
    head += c.interface(101, c.option(14, offset_s.to_bytes(8), ">"), ">")
    packets = [
        c.packet(f.time_ns, f.data, order=">")
        if f.data[26:30] == FRAMES[0].data[26:30]
        else c.packet(f.time_ns // 1000 - offset_s * 10**6, f.data[14:], 1, order=">")
        for f in FRAMES
    ]
    return head + b"".join(packets)


def powers_of_two():
    packets = (c.packet(-(-f.time_ns * 2**32 // 10**9), f.data) for f in FRAMES)
    return c.section() + c.interface(1, c.option(9, bytes([0x80 | 32]))) + b"".join(packets)


def obsolete_blocks():
    def body(f):
        return struct.pack("<HHIIII", 0, 7, *divmod(f.time_ns // 1000, 2**32), len(f.data), len(f.data)) + f.data

    return c.section() + c.interface() + b"".join(c.block(c.OBSOLETE_PACKET, body(f)) for f in FRAMES)


FILES = {
    "big-endian": c.pcap(FRAMES, ">"),
    "nanosecond": c.pcap(FRAMES, magic=0xA1B23C4D),
    "big-endian nanosecond": c.pcap(FRAMES, ">", 0xA1B23C4D),
    "modified": c.pcap(FRAMES, magic=0xA1B2CD34),
    "big-endian modified": c.pcap(FRAMES, ">", 0xA1B2CD34),
    "checksum length in the link type": c.pcap(FRAMES, link_type=0x2400_0001),
    "pcapng with comments": c.pcapng(FRAMES, options=c.option(1, b"look") + c.option(2, b"\1\0\0\0")),
    "sections of both byte orders": c.pcapng(FRAMES[:HALF]) + c.pcapng(FRAMES[HALF:], ">"),
    "two interfaces": two_interfaces(),
    "stamps in powers of two": powers_of_two(),
    "obsolete packet blocks": obsolete_blocks(),
    "pcaps joined with cat": c.pcap(FRAMES[:HALF]) + c.pcap(FRAMES[HALF:], ">", 0xA1B23C4D),
    "gzip": gzip.compress(PCAP),
    "gzip in two members": gzip.compress(PCAP[:999]) + gzip.compress(PCAP[999:]),
    "gzip twice": gzip.compress(gzip.compress(PCAP)),
    "zstd": c.zstd(c.pcapng(FRAMES)),
    "xz": lzma.compress(PCAP),
    "bzip2": bz2.compress(PCAP),
}


@pytest.mark.parametrize("name", FILES)
def test_a_container_changes_nothing(name):
    found = read({"misleading.txt": FILES[name]}, decoder="native")
    assert found.packets == story_packets()
    assert found.warnings == []


def test_frames_are_numbered_as_in_wireshark():
    unnumbered, numbered = c.block(4, bytes(4)), c.block(c.CUSTOM, bytes(8))
    head = c.section() + c.interface()
    with_blocks = head + unnumbered + numbered + c.pcapng(FRAMES)[len(head) :]
    assert read(with_blocks).frames == [(1, number + 2) for number in range(len(FRAMES))]


@pytest.mark.parametrize(
    "last_block",
    [
        c.block(c.SIMPLE_PACKET, struct.pack("<I", len(FRAMES[-1].data)) + FRAMES[-1].data),
        c.packet(2**63, FRAMES[-1].data),
    ],
    ids=["simple packet block", "impossible stamp"],
)
def test_a_frame_without_a_stamp_takes_the_one_before(last_block):
    found = read(c.pcapng(FRAMES[:-1]) + last_block)
    assert [packet[0] for packet in found.packets[-2:]] == [FRAMES[-2].time_ns] * 2
    assert f"1 of {len(FRAMES)} frames with no possible stamp" in found.warnings[0]


DROPS_IN_STATISTICS = c.block(c.STATISTICS, bytes(12) + c.option(5, struct.pack("<Q", 17)))
DROPS_BEFORE_A_PACKET = c.packet(FRAMES[-1].time_ns // 1000, FRAMES[-1].data, 0, c.option(4, struct.pack("<Q", 17)))


@pytest.mark.parametrize(
    "blocks",
    [DROPS_IN_STATISTICS, DROPS_BEFORE_A_PACKET, DROPS_BEFORE_A_PACKET + DROPS_IN_STATISTICS],
    ids=["statistics", "epb_dropcount", "both"],
)
def test_drops_that_the_file_records_are_reported(blocks):
    found = read(c.pcapng(FRAMES[:-1]) + blocks)
    assert found.warnings == ["x.pcap lacks packets: the capturing host could not keep up, and dropped 17."]


def test_files_joined_out_of_order_are_reported():
    found = read(c.pcap(FRAMES[-2:]) + c.pcap(FRAMES[:-2]))
    assert found.warnings[0].startswith(
        f"x.pcap goes back in time by {(FRAMES[-1].time_ns - FRAMES[0].time_ns) / 1e9:.1f} s at frame 3"
    )
