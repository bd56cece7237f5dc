import pytest
from stories.applications import CLIENT_HELLO, SERVER_HELLO, exchange, get, record, redis, response
from stories.diagnosis import assert_unchanged, diagnose, replays
from stories.parts import CLOSE

from fixtures.scenarios import HANDSHAKE, Story

RULE = "error-responses"


def answering(*statuses):
    return Story(HANDSHAKE + "".join(exchange(get("/a?secret"), response(status)) for status in statuses) + CLOSE)


def alert(description):
    return record(21, bytes([2, description]))


CAUSES = {
    "application-error": answering(500),
    "upstream-fails": answering(200, 500, 502, 502),
    "unavailable": Story(HANDSHAKE + exchange(redis("GET", "k"), b"-LOADING Redis is loading\r\n") + CLOSE),
    "tls-mismatch": Story(HANDSHAKE + exchange(CLIENT_HELLO, alert(70)) + CLOSE),
    "certificate-rejected": Story(HANDSHAKE + exchange(CLIENT_HELLO, SERVER_HELLO) + f"+0 > P. {alert(45)}\n" + CLOSE),
}


def test_the_commonest_error_is_named():
    finding = diagnose(CAUSES["upstream-fails"]).only(RULE)
    assert (finding.owner, finding.count, finding.severity) == ("server", 3, "warning")
    assert "answered GET /a with 502. It failed 3 of its 4 requests" in finding.summary


def test_an_unknown_issuer_can_be_either_ends_fault():
    story = Story(HANDSHAKE + exchange(CLIENT_HELLO, SERVER_HELLO) + f"+0 > P. {alert(48)}\n" + CLOSE)
    finding = diagnose(story).only(RULE)
    assert (finding.cause, finding.confidence) == ("certificate-rejected", "likely")


@pytest.mark.parametrize(("is_login", "rules"), [(True, {RULE}), (False, set())])
def test_a_poolers_refusal_has_the_code_of_a_malformed_statement(is_login, rules):
    request = b"\0\0\0\x0e\0\x03\0\0user\0\0" if is_login else b"Q\0\0\0\x0dselect 1\0"
    story = Story(HANDSHAKE + exchange(request, b"E\0\0\0\x13SFATAL\0C08P01\0\0") + CLOSE)
    diagnosis = diagnose(story)
    assert diagnosis.rules == rules
    if is_login:
        finding = diagnosis.only(RULE)
        assert finding.confidence == "likely"
        assert "the client's credentials" in finding.remedy
        assert "overloaded" not in finding.summary


def test_an_alert_is_named():
    assert "protocol_version" in diagnose(CAUSES["tls-mismatch"]).report.verdict


def test_a_rare_error_is_no_alarm():
    story = Story(
        HANDSHAKE + ("+1\n" + exchange(get("/"), response())) * 100 + exchange(get("/"), response(500)) + CLOSE
    )
    assert diagnose(story).only(RULE).severity == "info"


@pytest.mark.parametrize(
    "story", [answering(404, 401, 304), Story(HANDSHAKE + exchange(redis("INCR", "k"), b"-WRONGTYPE no\r\n") + CLOSE)]
)
def test_a_wrong_request_is_the_callers_affair(story):
    assert diagnose(story).rules == set()


@replays()
def test_replays(replay):
    assert_unchanged(CAUSES["upstream-fails"], replay)
