import re

import pytest
from text.reading import read, recording, row

from fixtures.scenarios import HANDSHAKE, REPLAYS, Story

EPOCH = re.compile(r"(?m)^\d{10}")
SINGAPORE_AND_SKEW_S = 8 * 3600 + 37


def ahead(text, seconds):
    return EPOCH.sub(lambda stamp: str(int(stamp[0]) + seconds), text)


def unstamped(text):
    return re.sub(r"(?m)^\d{10}.*\n", "", text)


def story(*writes):
    lines = "".join(f"+{pause_s} > P. ({size}) acked\n" for pause_s, size in writes)
    return Story(f"{HANDSHAKE}\n0 ss client every 0.2\n0 ss server every 0.2\n{lines}+1")


UNEVEN = story((0.3, 3000), (0.7, 1200), (1.3, 5000), (0.5, 800), (0.9, 2600))
STEADY = story(*[(1, 2000)] * 30)


@pytest.mark.parametrize("replay", ["mapped", "wrap", "offload", "no-handshake"])
@pytest.mark.parametrize("at", ["client", "server"])
def test_traffic_finds_the_zone_and_the_skew(replay, at):
    log = ahead(UNEVEN.ss("client", REPLAYS[replay]), SINGAPORE_AND_SKEW_S)
    reading = read({"pcap": UNEVEN.pcap(REPLAYS[replay], at=at), "ss": log})
    source = reading.source("ss")
    assert (source.clock_basis, reading.report.warnings) == ("traffic", [])
    assert abs(source.clock_offset_s + SINGAPORE_AND_SKEW_S) <= source.clock_uncertainty_s < 0.1
    assert reading.report.totals.connections == 1


@pytest.mark.parametrize(
    ("name", "offset_s"),
    [("idle-server-ss-skewed", -8 * 3600 - 4), ("rcvbuf-ok-autotuning", 0), ("idle-ok-cut-by-loss", 0)],
)
def test_recorded_logs_land_on_their_captures(name, offset_s):
    [source] = [source for source in read(recording(name)).report.sources if source.kind == "ss"]
    assert (source.clock_basis, source.clock_offset_s) == ("traffic", pytest.approx(offset_s, abs=0.15))


def test_a_log_without_stamps_lands_where_its_stamps_would_put_it():
    stamped = read({"pcap": UNEVEN.pcap(), "ss": UNEVEN.ss("client")})
    reading = read({"pcap": UNEVEN.pcap(), "ss": unstamped(UNEVEN.ss("client"))})
    assert (reading.source("ss").time_basis, reading.source("ss").clock_basis) == ("timers", "traffic")
    assert reading.column("time_s") == pytest.approx(stamped.column("time_s"), abs=0.02)


def test_a_single_dump_without_a_stamp_is_placed_by_its_timers():
    last_dump = re.split(r"(?m)^(\d{10}\S*)\n", UNEVEN.ss("client"))[-2:]
    reading = read({"pcap": UNEVEN.pcap(), "ss": last_dump[1]})
    assert reading.column("time_s") == pytest.approx([float(last_dump[0])], abs=0.02)


def test_traffic_that_repeats_itself_leaves_the_choice_to_the_stamps():
    replay = REPLAYS["no-handshake"]
    dumps = re.split(r"(?m)^(?=\d{10})", STEADY.ss("client", replay))
    middle = "".join(dumps[50:80])
    agreeing = read({"pcap": STEADY.pcap(replay), "ss": ahead(middle, 3600)})
    assert agreeing.source("ss").clock_offset_s == pytest.approx(-3600, abs=0.02)
    skewed = read({"pcap": STEADY.pcap(replay), "ss": ahead(middle, 100)})
    assert (skewed.source("ss").clock_offset_s, skewed.source("ss").clock_basis) == (0, "stamps")
    assert "in several places" in skewed.report.warnings[0]


def test_two_ends_align_without_a_capture():
    reading = read({"client": UNEVEN.ss("client"), "server": ahead(UNEVEN.ss("server"), SINGAPORE_AND_SKEW_S)})
    client, server = reading.source("client"), reading.source("server")
    assert (client.clock_basis, server.clock_basis, reading.report.totals.connections) == ("reference", "traffic", 1)
    assert server.clock_offset_s == pytest.approx(-SINGAPORE_AND_SKEW_S, abs=0.02)


def test_the_users_offset_wins():
    files = {"pcap": UNEVEN.pcap(), "ss": UNEVEN.ss("client")}
    found, given = read(files), read(files, clock_offsets_s={2: 1.5})
    assert (given.source("ss").clock_offset_s, given.source("ss").clock_basis) == (1.5, "user")
    assert given.column("time_s") == pytest.approx([time_s + 1.5 for time_s in found.column("time_s")], abs=0.02)


@pytest.mark.parametrize(
    ("ahead_s", "basis", "words"), [(0, "stamps", "as they are"), (7200, "none", "2.0 hours after")]
)
def test_when_nothing_matches_both_are_still_shown(ahead_s, basis, words):
    stamp_s = int(EPOCH.match(UNEVEN.ss("client"))[0]) + ahead_s
    reading = read({"pcap": UNEVEN.pcap(), "ss": f"{stamp_s}\n{row(local='203.0.113.1:1234')}"})
    assert (reading.source("ss").clock_offset_s, reading.source("ss").clock_basis) == (0, basis)
    assert reading.report.totals.connections == 2
    [warning] = reading.report.warnings
    assert "No traffic in ss matches the capture" in warning
    assert words in warning
