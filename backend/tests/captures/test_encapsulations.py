import struct
from ipaddress import ip_address

import pytest
from captures.outcome import STORY, clean, outcome, read, story_packets
from captures.wrappers import ETHERNET, NATIVE, RAW, fragmented, outer, vxlan, with_extension_headers, wrapped

from fixtures.scenarios import PLAIN, REPLAYS, frames
from fixtures.scenarios.frames import Frame, ethernet

IPV6 = REPLAYS["ipv6"]


@pytest.mark.parametrize(("name", "replay"), [(name, (PLAIN, IPV6)[i % 2]) for i, name in enumerate(NATIVE)])
def test_a_link_type_or_tunnel_changes_nothing(name, replay):
    found = read(wrapped(STORY.ip_packets(replay), *NATIVE[name], snaplen=256), decoder="native")
    assert found.packets == story_packets(replay)
    assert found.warnings == []


def test_ipv4_options_are_skipped():
    def with_options(p):
        return b"\x46" + p[1:2] + (len(p) + 4).to_bytes(2) + p[4:20] + b"\x94\x04\x00\x00" + p[20:]

    assert read(wrapped(STORY.ip_packets(), RAW, with_options)).packets == story_packets()


def test_ipv6_extension_headers_are_skipped():
    hop_by_hop, options = bytes([60, 0, 1, 4, 0, 0, 0, 0]), bytes([44, 1, 1, 12]) + bytes(12)
    atomic_fragment, authentication = bytes([51, 0, 0, 0, 0, 0, 0, 1]), bytes([6, 4]) + bytes(22)
    headers = hop_by_hop + options + atomic_fragment + authentication
    capture = wrapped(STORY.ip_packets(IPV6), RAW, lambda p: with_extension_headers(p, 0, headers))
    assert read(capture).packets == story_packets(IPV6)


def test_a_segment_routed_packet_belongs_to_its_final_destination():
    def routed(p):
        stop = ip_address("2001:db8:ffff::1").packed
        return with_extension_headers(p[:24] + stop + p[40:], 43, bytes([6, 4, 4, 1, 1, 0, 0, 0]) + p[24:40] + stop)

    assert read(wrapped(STORY.ip_packets(IPV6), RAW, routed)).packets == story_packets(IPV6)


@pytest.mark.parametrize(("replay", "at"), [(PLAIN, 2), (IPV6, 4)])
def test_a_zero_ip_length_is_taken_from_the_record(replay, at):
    capture = wrapped(STORY.ip_packets(replay), ETHERNET, lambda p: ethernet(p[:at] + bytes(2) + p[at + 2 :]), 128)
    assert read(capture).packets == story_packets(replay)


def test_big_tcp_has_its_full_length():
    header = frames.tcp(("192.0.2.1", 40000), ("192.0.2.2", 80), flags=".", seq=1, ack=1)
    v4, v6 = frames.ip("192.0.2.1", "192.0.2.2", header), frames.ip("2001:db8::1", "2001:db8::2", header)
    jumbo = with_extension_headers(v6, 0, bytes([6, 0, 0xC2, 4]) + (185_028).to_bytes(4))
    packets = [v4[:2] + bytes(2) + v4[4:] + bytes(80_000), jumbo[:4] + bytes(2) + jumbo[6:] + bytes(185_000)]
    found = outcome(frames.pcap([Frame(10**18, p) for p in packets], link_type=RAW))
    assert found.report.totals.payload_bytes == 265_000


@pytest.mark.parametrize(
    ("replay", "size", "order", "snaplen"),
    [(PLAIN, 400, list, 65535), (PLAIN, 8, reversed, 65535), (IPV6, 400, reversed, 65535), (IPV6, 400, list, 128)],
)
def test_fragments_are_joined(replay, size, order, snaplen):
    found = read(wrapped(fragmented(STORY.ip_packets(replay), size, order), ETHERNET, ethernet, snaplen))
    assert found.packets == story_packets(replay)
    assert found.warnings == []


def test_a_tunnels_fragments_are_joined():
    tunnelled = [Frame(p.time_ns, vxlan(p.data)[14:]) for p in STORY.ip_packets()]
    assert read(wrapped(fragmented(tunnelled, 600), RAW, bytes)).packets == story_packets()


def test_fragments_without_their_fellows_are_counted():
    first_only = fragmented(STORY.ip_packets(), 400, lambda pieces: pieces[:1])
    found = read(wrapped(first_only, RAW, bytes))
    full_segments = sum(len(p.data) > 1000 for p in STORY.ip_packets())
    assert found.skipped == {"IP fragment of an incomplete segment": full_segments}
    assert "filter on hosts" in found.warnings[0]


def test_frames_without_a_segment_are_counted_by_reason():
    syn = STORY.ip_packets()[0]
    others = [
        ethernet(bytes(28), 0x0806),
        outer(frames.udp(53, 53, bytes(20)), 17),
        outer(bytes(40), 50),
        ethernet(bytes(40), 0x1234),
        ethernet(b"\x43" + syn.data[1:]),
    ]
    capture = STORY.pcap() + frames.pcap([Frame(STORY.ip_packets()[-1].time_ns, data) for data in others])[24:]
    found = outcome(capture)
    assert found.essence == clean()
    assert found.sources["x.pcap"].skipped == {
        "not TCP": 2,
        "encrypted tunnel": 1,
        "unknown EtherType 0x1234": 1,
        "malformed headers": 1,
    }
    assert len(found.report.warnings) == 2


def test_tunnels_past_the_limit_are_counted(monkeypatch):
    def nested(packet, depth):
        return packet if depth == 0 else nested(outer(packet, 4)[14:], depth - 1)

    monkeypatch.setenv("TCPWHY_MAX_TUNNEL_DEPTH", "3")
    packets = [Frame(p.time_ns, nested(p.data, 3 + (i == 5))) for i, p in enumerate(STORY.ip_packets())]
    found = read(wrapped(packets, RAW, bytes))
    assert found.skipped == {"tunnels nested too deep": 1}
    assert "TCPWHY_MAX_TUNNEL_DEPTH" in found.warnings[0]


def test_a_header_quoted_by_icmp_is_no_segment():
    packets = STORY.ip_packets()
    unreachable = frames.ip("192.0.2.1", "192.0.2.10", struct.pack("!BB6x", 3, 1) + packets[3].data[:28], protocol=1)
    found = read(wrapped([*packets, Frame(packets[-1].time_ns, unreachable)], RAW, bytes))
    assert len(found.packets) == len(packets)
    assert found.skipped == {}
