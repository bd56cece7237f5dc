import pytest
from stories.diagnosis import assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, FULL_LISTENER, each, extended, flights

from fixtures.scenarios import HANDSHAKE, Story

RULE = "packet-loss"

ONE_LOSS = """
    +0   > . (5000) acked
    +0   > . (1000) {0}
    +0   > . (8000) acked
    +.1  > . {1}:{2} acked
    +0   > . (6000) acked
    +.1  > . (10000) acked
    +.1
"""


def upload(fates, between=""):
    """Each 30 kB loses its sixth segment, which SACKs have resent one round trip later."""
    losses = [(fate, 15_001 + 30_000 * n, 16_001 + 30_000 * n) for n, fate in enumerate(fates)]
    return Story(HANDSHAKE + flights(">", 10) + each(ONE_LOSS, losses) + between + CLOSE + "0.03 ss client every 0.25")


LOSSY = upload(["lost"] * 20)


@pytest.mark.parametrize("at", ["client", "server"])
def test_one_segment_in_thirty_is_lost(at):
    diagnosis = diagnose(LOSSY, "capture", at)
    finding = diagnosis.only(RULE)
    assert diagnosis.rules == diagnosis.alarms == {RULE}
    assert (finding.direction, finding.owner, finding.count) == ("client-to-server", "network", 20)
    assert 1.9 < finding.cost_s < 4.1  # a round trip to notice each loss, and one to repair it
    assert (finding.facts["lost_before"], finding.facts["lost_after"]) == ((0, 20) if at == "client" else (20, 0))
    assert diagnosis.report.totals.retransmitted_segments == 20


def test_the_senders_ss_counts_the_retransmissions():
    assert diagnose(LOSSY, "ss").only(RULE).count == 20


def test_two_captures_prove_where():
    diagnosis = diagnose(upload(["lost"] * 12 + ["dropped"] * 8), "both ends")
    facts = diagnosis.only(RULE).facts
    assert (facts["lost_before"], facts["lost_between"], facts["lost_after"]) == (0, 12, 8)
    assert (diagnosis.report.totals.connections, diagnosis.report.totals.retransmitted_segments) == (1, 20)


def test_lost_responses_wait_for_the_timer():
    tail_loss = "+0 > P. (100)\n+.05 < P. (500) lost\n+0 < .\n+.304 < P. {0}:{1} acked\n+.05"
    script = HANDSHAKE + EXCHANGE + each(tail_loss, [(501 + 500 * n, 1001 + 500 * n) for n in range(8)]) + CLOSE
    finding = diagnose(Story(script, at="server")).only(RULE)
    assert (finding.direction, finding.count) == ("server-to-client", 8)
    assert 8 * 0.2 <= finding.cost_s <= 8 * 0.41


def test_one_loss_in_a_long_transfer_is_no_alarm():
    assert not diagnose(upload(["lost"], flights(">", *range(11, 50)))).alarms


def test_packets_that_only_the_capture_missed():
    gaps = "+0 > . (5000) acked\n+0 > . (2000) missed acked\n+0 > . (8000) acked\n+.1\n" * 20
    assert RULE not in diagnose(Story(HANDSHAKE + flights(">", 10) + gaps + CLOSE)).rules


def test_keepalives():
    story = Story(HANDSHAKE + EXCHANGE + "+15 > . 100:101 acked\n" * 6 + "+1" + CLOSE)
    assert not diagnose(story).rules


@replays()
def test_replays(replay):
    assert_unchanged(LOSSY, replay)


FAST_OPEN = Story("0 > S (300)\n+.05 < S. ack 1\n+.05 > P. 1:301\n+.05 < P. (500) acked\n+.05 ss client\n" + CLOSE)


def test_data_in_a_syn_that_the_server_declines():
    diagnosis = diagnose(FAST_OPEN)
    assert (diagnosis.rules, diagnosis.report.health) == (set(), "healthy")


def test_a_segment_that_is_lost_twice_is_not_200_percent():
    story = Story(HANDSHAKE + "+0 > P. (100) lost\n+.304 > P. 1:101 lost\n+.608 > P. 1:101\n+.05 < P. (500) acked")
    assert "2 of the 3 segments (67%)" in diagnose(story).only(RULE).summary


def test_a_resend_whose_first_copy_precedes_the_capture():
    before = "0 > S missed\n+.05 < S. missed\n+.05 > . missed\n+0 > . (1000) missed lost\n"
    story = Story(before + "+0 > . (8000) acked\n+.1 > . 1:1001 acked\n+.1" + CLOSE)
    diagnosis = diagnose(story)
    assert (diagnosis.report.totals.retransmitted_segments, diagnosis.only(RULE).count) == (1, 1)


def test_the_remedy_covers_each_place_where_packets_were_lost():
    remedy = diagnose(upload(["lost"] * 12 + ["dropped"] * 8), "both ends").only(RULE).remedy
    assert "links, queues and policers" in remedy
    assert "Look inside 198.51.100.20" in remedy


FIRST_DATA_DROPPED = HANDSHAKE + "+0 > P. (100) dropped\n+.304 > P. 1:101\n+.05 < P. (500) acked\n+.05" + CLOSE
SMALLER = each("+0 > . {0}:{1} acked", [(1, 901), (901, 1801), (1801, 2001)])
CAUSES = {
    "on-the-path": (LOSSY, "both ends"),
    "inside-the-receiver": extended(upload(["dropped"] * 20), "host server TcpInCsumErrors +0", at="server"),
    "damaged": extended(upload(["dropped"] * 20), "host server TcpInCsumErrors +20", at="server"),
    "inside-the-sender": upload(["missed lost"] * 20),
    "accept-queue": Story(FULL_LISTENER + FIRST_DATA_DROPPED, at="server"),
    "nothing-lost": FAST_OPEN,
    "mtu-discovery": Story(HANDSHAKE + "+0 > . (2000) toobig 952\n+.001\n" + SMALLER + "+.1" + CLOSE),
    "already-reset": (
        Story(HANDSHAKE + EXCHANGE + "+0 > R. lost\n+0 < P. (500) lost\n+.4 < P. 501:1001 acked"),
        "both ends",
    ),
}
