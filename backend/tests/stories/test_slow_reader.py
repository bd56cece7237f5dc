import pytest
from stories.diagnosis import about, assert_unchanged, diagnose, replays
from stories.parts import CLOSE, each, extended

from fixtures.scenarios import Story

RULE = "slow-reader"

OPEN = "0 set server win:20480\n0 > S\n+.002 < S.\n+.002 > .\n"
# The reader empties its buffer ten times a second, on a path that could fill it in 4 ms.
ROUND = "+0 > . (20000)\n+.002 < . win 0\n+.05 {}\n+.046 < . win 20480\n+.002"


def upload(sample=""):
    return Story(OPEN + each(ROUND, [sample] * 40) + CLOSE, rtt_s=0.004)


LAGGING = upload("ss server recv_q:20000 r:39000 rb:40000")


@pytest.mark.parametrize(("evidence", "at"), [("all", None), ("capture", None), ("capture", "server")])
def test_the_window_shuts_for_a_moment_forty_times(evidence, at):
    diagnosis = diagnose(LAGGING, evidence, at)
    finding = diagnosis.only(RULE)
    assert (diagnosis.rules, diagnosis.alarms, finding.owner) == ({RULE}, {RULE}, "server")
    assert (finding.cost_s, finding.facts["closures"]) == (about(4, 0.2), 40)
    assert "SO_RCVBUF" not in finding.remedy


def test_the_receivers_ss_alone_shows_it():
    finding = diagnose(LAGGING, "ss").only(RULE)
    assert (finding.severity, finding.cost_s, finding.cause) == ("warning", None, "reader-lags")


def test_a_moment_of_back_pressure():
    assert not diagnose(Story(OPEN + each(ROUND, [""] * 5) + CLOSE, rtt_s=0.004)).rules


def test_a_reader_that_stops_for_seconds_is_a_stall():
    story = Story(OPEN + each(ROUND, [""] * 10 + ["\n+3"]) + CLOSE, rtt_s=0.004)
    assert diagnose(story).rules == {"zero-window-stall"}


def absorbed(recv_q):
    """A megabyte comes in five seconds, to a buffer that could hold all of it."""
    step = "+0 > . (50000) over .2 acked\n+.25 ss server recv_q:{0} r:{0} rb:4000000"
    return Story("0 > S\n+.002 < S.\n+.002 > .\n" + each(step, map(recv_q, range(1, 21))) + CLOSE, rtt_s=0.004)


@pytest.mark.parametrize("evidence", ["all", "ss"])
def test_a_reader_that_stops_while_a_large_buffer_takes_all(evidence):
    diagnosis = diagnose(absorbed(lambda step: 50_000 * step), evidence)
    finding = diagnosis.only(RULE)
    assert (diagnosis.alarms, finding.owner, finding.cause) == ({RULE}, "server", "reader-lags")
    assert (finding.facts["stopped_s"], finding.facts["unread_bytes"]) == (about(4.75, 0.1), 1_000_000)
    assert "stopped reading for" in diagnosis.report.verdict


def test_a_reader_that_empties_the_buffer_twice_a_second_has_not_stopped():
    assert not diagnose(absorbed(lambda step: 50_000 * (step % 2))).rules


CAUSES = {"reader-lags": LAGGING, "small-buffer": extended(upload("ss server rb:40000"), at="server")}


@replays()
def test_replays(replay):
    assert_unchanged(LAGGING, replay)
