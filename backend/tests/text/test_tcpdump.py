"""tcpdump prints the project's own captures, and the text must give what the capture gives."""

import os
import subprocess
import textwrap
from functools import cache

import pytest
from captures.outcome import STORY
from captures.wrappers import ETHERNET, kind, with_extension_headers, wrapped
from text.reading import read, recording

from fixtures.scenarios import REPLAYS
from fixtures.scenarios.frames import ethernet

COLUMNS = ["dir", "seq", "payload_bytes", "ack", "window_field", "window_shift", "flags", "kind", "sack_edges"]


def printed(pcap, flags):
    command = ["tcpdump", *flags.split(), "-r", "-"]
    return subprocess.run(
        command, input=pcap, capture_output=True, check=True, env=os.environ | {"TZ": "UTC"}
    ).stdout.decode()


def essence(reading):
    packets = [tuple(packet[column] for column in COLUMNS) for packet in reading.packets]
    return packets, [(finding.rule, finding.count) for finding in reading.report.findings]


def times_ns(reading):
    return [packet["stamp_ns"] - reading.packets[0]["stamp_ns"] for packet in reading.packets]


@cache
def captured(name, judged=False):
    [pcap] = [content for file, content in recording(name).items() if ".pcap" in file]
    return pcap, read(pcap, judged)


@pytest.mark.parametrize(
    "flags", ["-n", "-nn -S", "-n -tt -v", "-n -ttt", "-n -tttt -e -#", "-n -ttttt -X", "-n -vv -A --nano"]
)
def test_flags_change_nothing(flags):
    pcap, capture = captured("loss-of-small-responses")
    text = read(printed(pcap, flags))
    assert (essence(text), times_ns(text), text.report.warnings) == (essence(capture), times_ns(capture), [])


@pytest.mark.parametrize(
    "name", ["syn-fin-wait2-one-second", "syn-half-open-at-server-ipv6", "sack-stuck-midstream", "pmtu-ok-icmp-arrives"]
)
@pytest.mark.parametrize("flags", ["-nv", "-nvS"])
def test_recordings_give_the_same_findings(name, flags):
    pcap, capture = captured(name, judged=True)
    assert essence(read(printed(pcap, flags), judged=True)) == essence(capture)


IPV6 = STORY.ip_packets(REPLAYS["ipv6"])
LAYERS = {
    "addresses that end like flags": lambda p: bytes.fromhex("0242ac1100e3 0242ac1100ee") + kind(p) + p,
    "hop-by-hop": lambda p: ethernet(with_extension_headers(p, 0, bytes([6, 0, 1, 4, 0, 0, 0, 0]))),
}


@pytest.mark.parametrize("flags", ["-ne", "-nv", "-nev"])
@pytest.mark.parametrize("name", LAYERS)
def test_the_layers_below_tcp_change_nothing(name, flags):
    pcap = wrapped(IPV6, ETHERNET, LAYERS[name])
    text, capture = read(printed(pcap, flags)), read(pcap)
    assert (essence(text), text.report.warnings) == (essence(capture), [])
    assert text.report.connections[0].server == capture.report.connections[0].server


def test_packets_that_tcpdump_gave_up_on_are_reported():
    lines = [
        "10:00:00.000000 IP 192.0.2.1.40000 > 192.0.2.2.80: Flags [S], seq 1000, win 9, length 0",
        "10:00:00.100000 IP bad-len 0",
        "10:00:00.200000 IP6 2001:db8::1 > 2001:db8::2: [|tcp]",
    ]
    [warning] = read("\n".join(lines)).report.warnings
    assert warning.startswith("x.txt was not read in full at lines 2, 3: tcpdump did not decode")


REWRAPS = {
    "mail": lambda line: textwrap.fill(line, 72, initial_indent="> ", subsequent_indent="> ", break_on_hyphens=False),
    "a terminal": lambda line: "\n".join(line[at : at + 80] for at in range(0, len(line), 80)),
}


@pytest.mark.parametrize("rewrap", REWRAPS)
@pytest.mark.parametrize("flags", ["-n", "-nve", "-nt"])
def test_wraps_change_nothing(rewrap, flags):
    pcap, _ = captured("syn-half-open-at-server-ipv6")
    text = printed(pcap, flags)
    assert essence(read("\n".join(map(REWRAPS[rewrap], text.splitlines())))) == essence(read(text))


def test_an_ss_log_aligns_to_printed_packets():
    files = recording("idle-lan-harmless")
    reading = read({"tcpdump": printed(files["client.pcap"], "-n"), "ss": files["client-ss.txt"]})
    first_packet_s = reading.source("tcpdump").start_s
    assert (reading.source("ss").clock_basis, reading.report.totals.connections) == ("traffic", 1)
    assert reading.samples[0]["time_s"] == pytest.approx(first_packet_s, abs=1)


def test_host_names_are_kept():
    [connection] = read("IP a.example.40000 > b.example.https: Flags [S], seq 1, win 9, length 0").report.connections
    assert (connection.client.address, connection.server.address, connection.server.port) == (
        "a.example",
        "b.example",
        443,
    )


def test_a_packet_that_is_cut_off_is_reported():
    ends = "10:00:00.000000 IP 192.0.2.1.40000 > 192.0.2.2.80"
    reading = read(f"{ends}: Flags [S], seq 1000, win 9, length 0\n{ends}: Flags [S], seq 10")
    assert len(reading.packets) == 1
    assert "x.txt was not read in full at line 2" in reading.report.warnings[0]
