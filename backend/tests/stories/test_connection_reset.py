import pytest
from stories.diagnosis import assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, REQUEST, flights

from fixtures.scenarios import HANDSHAKE, Story

RULE = "connection-reset"

START = HANDSHAKE + EXCHANGE * 2
UNANSWERED = Story(START + REQUEST + "+.2 < R.")


@pytest.mark.parametrize("at", ["client", "server"])
def test_the_server_resets_instead_of_answering(at):
    diagnosis = diagnose(UNANSWERED, at=at)
    finding = diagnosis.only(RULE)
    assert diagnosis.rules == diagnosis.alarms == {RULE}
    assert (finding.owner, finding.count) == ("server", 1)
    assert (finding.facts["request_bytes"], finding.facts["from_middlebox"]) == (100, False)


def test_a_reset_cuts_off_an_upload():
    finding = diagnose(Story(START + flights(">", 10, 20) + "+0 > . (40000) dropped\n+.05 < R")).only(RULE)
    assert finding.owner == "server"


def test_a_reset_with_another_ttl_is_a_middleboxs():
    finding = diagnose(Story(START + "+0 > P. (100) lost\n+0 < R ttl 255")).only(RULE)
    assert finding.owner == "network"
    assert "TTL" in finding.summary
    assert (finding.facts["ttl"], finding.facts["usual_ttl"]) == (249, 58)


LOOK_ALIKES = {
    "the client closes with a reset": "+.1 > R.",
    "the server closes with a reset": "+5 < R.",
    "a reset after both fins": CLOSE + "+.05 < R",
    "a goodbye meets a closed socket": "+0 > F.\n+.05 < P. (24)\n+0 < F.\n+.05 > R",
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alike(name):
    assert not diagnose(Story(START + LOOK_ALIKES[name])).rules


@replays()
def test_replays(replay):
    assert_unchanged(UNANSWERED, replay)
