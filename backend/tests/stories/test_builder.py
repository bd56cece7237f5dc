"""The scenario builder itself, as Wireshark reads its files."""

import subprocess

import pytest

from fixtures.scenarios import HANDSHAKE, Replay, Story

ONE_LOSS = Story(f"""
    {HANDSHAKE}
    +0    > . (2000) acked
    +0    > . (1000) lost
    +0    > P. (1000) acked
    +.15  ss client
    +.2   > . 2001:3001 acked
""")


@pytest.mark.parametrize("replay", [Replay(), Replay(ipv6=True, wrap=True)], ids=["ipv4", "ipv6-wrap"])
def test_tshark_sees_the_story(tmp_path, replay):
    capture, _ = ONE_LOSS.write(tmp_path, replay)
    fields = ["tcp.seq", "tcp.len", "tcp.ack", "tcp.options.sack_le", "tcp.checksum.status", "tcp.analysis.rto"]
    command = ["tshark", "-nr", capture, "-o", "tcp.check_checksum:true", "-Tfields", *(f"-e{name}" for name in fields)]
    rows = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]
    good_checksum = "1"
    assert rows[-3] == ["1", "0", "2001", "3001", good_checksum, ""]
    assert rows[-2][:2] == ["2001", "1000"]
    assert float(rows[-2][-1]) == pytest.approx(0.35, abs=0.001)
    assert rows[-1] == ["1", "0", "4001", "", good_checksum, ""]


def test_ss_follows_the_packets():
    words = ONE_LOSS.ss("client", Replay(mapped=True)).splitlines()[2:]
    assert words[0].startswith("ESTAB 0 2000 [::ffff:192.0.2.10]:40000 [::ffff:198.51.100.20]:8080")
    assert {"bytes_sent:4000", "bytes_acked:2001", "lastsnd:150", "unacked:2", "sacked:1"} <= set(words[1].split())


@pytest.mark.parametrize(("script", "cause"), [("0 > . 100 acked", "0 > . 100 acked"), ("0 ss client cwdn:3", "cwdn")])
def test_a_slip_in_a_story_is_an_error(script, cause):
    with pytest.raises(ValueError, match=cause):
        Story(script).pcap()
