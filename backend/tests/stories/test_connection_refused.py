import pytest
from stories.diagnosis import assert_unchanged, diagnose, replays
from stories.parts import EXCHANGE, each

from fixtures.scenarios import HANDSHAKE, Story

RULE = "connection-refused"

REFUSED = Story(each("connection {0}\n+.5 > S\n+.05 < R.", range(40000, 40005)))


@pytest.mark.parametrize("at", ["client", "server"])
def test_five_attempts_are_one_group(at):
    diagnosis = diagnose(REFUSED, at=at)
    assert diagnosis.rules == diagnosis.alarms == {RULE}
    assert [finding.owner for finding in diagnosis.report.findings] == ["server"] * 5
    [group] = diagnosis.report.groups
    assert (group.server.port, group.connections, group.of_connections) == (8080, 5, 5)


def test_windows_tries_the_same_syn_three_times():
    diagnosis = diagnose(Story("+.45 > S\n+.05 < R.\n" * 3))
    assert diagnosis.rules == {RULE}
    assert diagnosis.report.totals.connections == 1


def test_a_reset_after_the_handshake():
    assert RULE not in diagnose(Story(HANDSHAKE + EXCHANGE + "+0 < R.")).rules


def test_a_scanner_resets_the_syn_ack():
    assert RULE not in diagnose(Story("0 > S\n+.05 < S.\n+.05 > R")).rules


@replays("no-handshake")
def test_replays(replay):
    assert_unchanged(REFUSED, replay)
