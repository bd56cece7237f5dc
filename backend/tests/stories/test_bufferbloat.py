import pytest
from stories.diagnosis import assert_unchanged, diagnose, replays
from stories.parts import each, flights

from fixtures.scenarios import HANDSHAKE, Story

RULE = "bufferbloat"

# 220 kB/s go into a link of 200 kB/s, so the queue grows by 100 ms each second.
RISING = each(
    "{0} ss client rtt:{1}/5 cwnd:{2} notsent:90000", [(n + 0.1, 100 + 91 * n, 22 + 20 * n) for n in range(1, 10)]
)
BLOATED = Story(HANDSHAKE + "+0 > . (2200000) over 10 acked\n" + RISING, bytes_per_s=200_000)


@pytest.mark.parametrize("evidence", ["all", "capture", "ss"])
def test_the_round_trip_grows_with_the_flight(evidence):
    diagnosis = diagnose(BLOATED, evidence)
    finding = diagnosis.only(RULE)
    assert diagnosis.alarms == {RULE}
    assert finding.direction == "client-to-server"
    assert finding.facts["rtt_min_ms"] == pytest.approx(100, abs=6)
    assert finding.facts["rtt_max_ms"] == pytest.approx(1000, rel=0.12)


def test_a_sender_that_keeps_to_the_links_rate():
    assert not diagnose(Story(HANDSHAKE + "+0 > . (1900000) over 10 acked", bytes_per_s=200_000)).rules


def test_a_longer_route_under_the_same_flight():
    story = Story(HANDSHAKE + flights(">", *[10] * 20) + "+0 > P. (10000) late .5 acked\n+.6\n" * 20)
    assert RULE not in diagnose(story).rules


def test_a_longer_route_under_a_sender_that_fills_its_segments_by_its_own_clock():
    story = Story(HANDSHAKE + "+.1 > . (8000) acked\n" * 15 + "+.1 > . (8000) late .4 acked\n" * 60)
    assert RULE not in diagnose(story, "capture").rules


def test_delayed_acks_inflate_the_round_trip():
    calls = each("+0 > P. (100)\n+.02 ss client rtt:{0}/3\n+.021 < .\n+.2", [1, 6, 12, 20, 28, *[41] * 30])
    assert RULE not in diagnose(Story("0 > S\n+.0005 < S.\n+.0005 > .\n" + calls, rtt_s=0.001)).rules


@replays()
def test_replays(replay):
    assert_unchanged(BLOATED, replay)


FALLING = each(
    "+0 > . ({0}000) late {1} acked\n+.05 ss client rtt:{2}/5\n+1.5",
    [(40 - 4 * n, n / 8, 400 + 100 * n) for n in range(8)],
)
CAUSES = {
    "own-data": BLOATED,
    "other-traffic": (Story(HANDSHAKE + FALLING), "ss"),
    "local-queue": (Story(BLOATED.script + "0 set client t:150000", bytes_per_s=200_000), "ss"),
}
