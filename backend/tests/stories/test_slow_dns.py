from stories.diagnosis import about, assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, each

from fixtures.scenarios import HANDSHAKE, Story

RULE = "slow-dns"

FIRST, SECOND = "192.0.2.53", "192.0.2.54"
CONNECT = HANDSHAKE + EXCHANGE + CLOSE


def ask(resolver=FIRST, name="shop.test"):
    return f"+0 dns > {resolver} {name} A\n+0 dns > {resolver} {name} AAAA\n"


def resolve(resolver=FIRST, name="shop.test", after_s=0.1, code="NOERROR"):
    return (
        ask(resolver, name) + f"+{after_s} dns < {resolver} {name} A {code}\n+0 dns < {resolver} {name} AAAA {code}\n"
    )


CAUSES = {
    "silent-resolver": Story(ask() + "+5\n" + resolve(SECOND) + CONNECT),
    "query-lost": Story(ask() + f"+.1 dns < {FIRST} shop.test A NOERROR\n+4.9\n" + resolve() + CONNECT),
    "slow-resolver": Story(resolve(after_s=2) + CONNECT),
    "search-list": Story(each(resolve(name="shop.{0}", code="NXDOMAIN"), "abcde") + resolve() + CONNECT),
}


def test_two_questions_side_by_side_cost_their_time_once():
    diagnosis = diagnose(CAUSES["silent-resolver"])
    finding, [connection] = diagnosis.only(RULE), diagnosis.report.connections
    assert (finding.owner, finding.cost_s) == ("client", about(5.1))
    assert (connection.server_name, connection.lookup_s) == ("shop.test", about(5.1))
    assert FIRST in diagnosis.report.verdict


def test_a_question_that_is_never_answered_holds_the_connection_up():
    story = Story(ask() + f"+.1 dns < {FIRST} shop.test A NOERROR\n+4.9\n" + CONNECT)
    assert diagnose(story).only(RULE).cost_s == about(5)


def test_a_name_that_cannot_be_resolved_needs_no_connection():
    finding = diagnose(Story(CONNECT + ask() + "+5\n" + ask())).only(RULE)
    assert (finding.connection, finding.server.address, finding.severity) == (None, FIRST, "warning")


def test_prompt_lookups_and_a_name_that_does_not_exist():
    diagnosis = diagnose(Story(resolve(name="typo.test", code="NXDOMAIN") + "+3\n" + resolve() + CONNECT))
    assert (diagnosis.rules, diagnosis.check(RULE)) == (set(), "clear")


def test_a_later_connection_has_the_name_and_did_not_wait():
    diagnosis = diagnose(Story(resolve(after_s=2) + "+20\n" + CONNECT))
    assert diagnosis.alarms == set()
    assert [(each.server_name, each.lookup_s) for each in diagnosis.report.connections] == [("shop.test", None)]


def test_another_program_that_connects_during_a_lookup_did_not_wait_for_it():
    known = resolve() + "+5\n"
    check = "connection 40001 8081\n" + CONNECT
    story = Story(known + ask() + "+1\n" + check + "+3\n" + resolve(SECOND) + "connection 40002 443\n" + CONNECT)
    assert diagnose(story).only(RULE).server.port == 443


def test_nor_did_one_that_connects_to_another_port_just_after():
    story = Story(resolve(after_s=2) + "connection 40001 443\n+0 > S\nconnection 40002 8081\n+.1 > S\n")
    waits = {each.server.port: each.lookup_s for each in diagnose(story).report.connections}
    assert waits == {443: about(2), 8081: None}


@replays("no-handshake")
def test_replays(replay):
    # Long enough for each file of a ring to hold TCP, without which a file is left out.
    assert_unchanged(Story(ask() + "+5\n" + resolve(SECOND) + HANDSHAKE + EXCHANGE * 6 + CLOSE), replay)
