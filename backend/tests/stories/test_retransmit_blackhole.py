import pytest
from stories.diagnosis import about, assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, each, timeouts

from fixtures.scenarios import HANDSHAKE, Story

RULE = "retransmit-blackhole"

RESEND = "+{0} > P. 301:401 lost\n+0 set client backoff:{1} rto:{2} timer:on,{2}ms,{1} cwnd:1 lost:1"
PATH_DIES = HANDSHAKE + EXCHANGE * 3 + "+0 > P. (100) lost\n"

BLACK_HOLE = Story(PATH_DIES + each(RESEND, timeouts(6)) + "0.25 ss client every 1")


@pytest.mark.parametrize("evidence", ["all", "capture", "ss"])
def test_six_resends_leave_and_nothing_returns(evidence):
    diagnosis = diagnose(BLACK_HOLE, evidence)
    finding = diagnosis.only(RULE)
    assert diagnosis.rules == diagnosis.alarms == {RULE}
    assert (finding.direction, finding.owner, finding.severity) == ("client-to-server", "network", "critical")
    assert finding.cost_s == about(19.15, 1.5 if evidence == "ss" else 0.35)


def test_a_short_outage():
    story = Story(PATH_DIES + "+.304 > P. 301:401 lost\n+.608 > P. 301:401 acked\n+.1" + CLOSE)
    assert RULE not in diagnose(story).rules


def test_a_capture_that_ends_after_the_first_resend():
    assert RULE not in diagnose(Story(PATH_DIES + "+.304 > P. 301:401\n")).alarms


def test_a_capture_of_one_direction():
    script = HANDSHAKE.replace("S.", "S. missed") + "+1 > P. (100)\n+.05 < . missed\n" * 20
    assert not diagnose(Story(script)).alarms


@replays()
def test_replays(replay):
    assert_unchanged(BLACK_HOLE, replay)
