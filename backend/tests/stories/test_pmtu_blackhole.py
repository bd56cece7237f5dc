from stories.diagnosis import about, assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, REQUEST, each, timeouts

from fixtures.scenarios import HANDSHAKE, Story

RULE = "pmtu-blackhole"

START = HANDSHAKE + EXCHANGE + REQUEST
RESENDS = each("+{0} < . 501:1961 lost", timeouts(6))


def server(script):
    return Story(script, at="server", mss=1460)


TAIL_PASSES = server(START + "+0 < . (4380) lost\n+0 < P. (300) acked\n+.1 < . 501:1961 lost\n" + RESENDS)


def test_only_the_short_tail_of_a_response_arrives():
    diagnosis = diagnose(TAIL_PASSES)
    finding = diagnosis.only(RULE)
    assert diagnosis.rules == diagnosis.alarms == {RULE}
    assert (finding.direction, finding.owner) == ("server-to-client", "network")
    assert finding.cost_s == about(19.2, 0.4)
    assert (finding.facts["lost_segment_bytes"], finding.facts["largest_delivered_bytes"]) == (1460, 500)
    assert "mss" in finding.remedy.lower()


def test_the_first_full_segment_vanishes_while_the_peer_is_still_heard():
    story = server(START + "+0 < . (2920) lost\n" + RESENDS + "10 > P. (50) acked")
    assert diagnose(story).only(RULE).direction == "server-to-client"


def test_probing_finds_a_size_that_passes():
    smaller = each("+0 < . {0}:{1} acked", [(501 + 730 * n, 1231 + 730 * n) for n in range(4)])
    story = server(START + "+0 < . (2920) lost\n" + each("+{0} < . 501:1961 lost", timeouts(3)) + "+2.432\n" + smaller)
    assert diagnose(story).only(RULE).cost_s == about(4.6, 0.35)


def test_full_segments_passed_before_the_path_died():
    story = server(
        START + "+0 < . (14600) acked\n+.1 < . (2920) lost\n" + each("+{0} < . 15101:16561 lost", timeouts(6))
    )
    assert diagnose(story).rules == {"retransmit-blackhole"}


def test_path_mtu_discovery_that_works():
    smaller = each("+0 < . {0}:{1} acked", [(501, 1849), (1849, 3197), (3197, 3421)])
    assert not diagnose(server(START + "+0 < . (2920) toobig 1400\n+.001\n" + smaller + "+.1" + CLOSE)).alarms


@replays()
def test_replays(replay):
    assert_unchanged(TAIL_PASSES, replay)
