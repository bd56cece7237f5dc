import pytest
from stories.diagnosis import assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, FULL_LISTENER, REQUEST, extended, flights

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


@pytest.mark.parametrize(("pause_s", "rules"), [(0.06, {RULE}), (5, set())])
def test_a_long_upload_that_had_all_arrived_was_cut_off_unless_its_client_had_paused(pause_s, rules):
    story = Story(HANDSHAKE + "+0 > . (500000) over 3 acked\n+3 > P. (1000) acked\n" + f"+{pause_s} < R.", rtt_s=0.01)
    assert diagnose(story).rules == rules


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


@pytest.mark.parametrize(
    "reset", ["< R 1000000000:1000000000", "< R 5000:5000"], ids=["outside the window", "inside it"]
)
def test_a_reset_that_its_receiver_ignores(reset):
    story = Story(START + "+0 > . (10000) acked\n+0 " + reset + "\n+.1\n" + flights(">", *range(11, 30)) + CLOSE)
    assert (diagnose(story).rules, diagnose(story).report.health) == (set(), "healthy")


CLOSED_EARLIER = Story(HANDSHAKE + EXCHANGE + "+5 < F. acked\n+2 > P. (100) dropped\n+.05 < R")


def test_a_kernels_own_reset_has_its_default_ttl():
    script = "0 > S\n+.05 < S. ttl 255\n+.05 > P. (100)\n+.05 < P. (500) ttl 255 acked\n+5 < F. ttl 255 acked\n"
    finding = diagnose(Story(script + "+2 > P. (100) dropped\n+.05 < R")).only(RULE)
    assert (finding.owner, finding.cause) == ("server", "closed-earlier")
    assert "after 5 s without a request" in finding.summary


def counters(on_close, on_data):
    lines = f"host server TcpExtTCPAbortOnClose +{on_close}", f"host server TcpExtTCPAbortOnData +{on_data}"
    return extended(UNANSWERED, *lines, at="server")


CAUSES = {
    "closed-earlier": CLOSED_EARLIER,
    "closed-unread": counters(1, 0),
    "aborted": counters(0, 1),
    "no-socket": Story(START + "+2 > P. (100) dropped\n+.05 < R"),
    "middlebox": Story(START + "+0 > P. (100) lost\n+0 < R ttl 255"),
    "accept-queue": Story(FULL_LISTENER + HANDSHAKE + "+0 > P. (1800) dropped\n+.05 < R"),
}
