import struct

import pytest
from stories.applications import encrypted, exchange, get, redis, response, tls_handshake
from stories.diagnosis import about, assert_unchanged, diagnose, replays
from stories.parts import CLOSE, EXCHANGE, REQUEST, flights

from fixtures.scenarios import HANDSHAKE, Story

RULE = "slow-response"

START = HANDSHAKE + EXCHANGE * 3
LATE = Story(START + (REQUEST + "+6 < P. (500) acked\n+.05" + EXCHANGE) * 2 + CLOSE)


@pytest.mark.parametrize("at", ["client", "server"])
def test_two_requests_are_acknowledged_at_once_and_answered_after_six_seconds(at):
    diagnosis = diagnose(LATE, at=at)
    finding = diagnosis.only(RULE)
    assert diagnosis.alarms == {RULE}
    assert (finding.owner, finding.count, finding.cost_s) == ("server", 2, about(12, 0.21))
    assert finding.facts["longest_s"] == about(6, 0.11)


def test_the_client_gives_up():
    diagnosis = diagnose(Story(START + REQUEST + "+30 > F. acked"))
    assert diagnosis.only(RULE).cost_s == about(30, 0.2)
    assert diagnosis.alarms == {RULE}


LOOK_ALIKES = {
    "a pooled connection": START + ("+20" + EXCHANGE) * 3 + CLOSE,
    "a slow request": START + "+0 > P. (50) acked\n+8" + EXCHANGE + CLOSE,
    "a one-way stream": HANDSHAKE + "+5 > P. (200) acked\n" * 6 + "+5" + CLOSE,
    "the server pushes events": START + "+10 < P. (200) acked\n" * 4 + "+.05" + CLOSE,
    "a farewell after a receipt": START + "+0 > P. (30) acked\n+5 < P. (46)\n+0 < F. acked\n+.05 > F. acked",
    "a long download": START + REQUEST + flights("<", *range(10, 40)) + CLOSE,
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alike(name):
    assert RULE not in diagnose(Story(LOOK_ALIKES[name])).rules


def test_a_response_that_was_sent_at_once_and_lost():
    story = Story(START + REQUEST + "+0 < P. (500) lost\n+1 < P. 1501:2001 lost\n+2 < P. 1501:2001 acked", at="server")
    assert RULE not in diagnose(story).rules


@replays()
def test_replays(replay):
    assert_unchanged(LATE, replay)


def waiting(fields, start=START):
    return Story(
        start + REQUEST + f"+0 set server {fields}\n" + "+1 ss server\n" * 5 + "+1 < P. (500) acked\n+.05" + CLOSE
    )


CAUSES = {
    "slow-work": waiting("recv_q:0"),
    "not-read": waiting("recv_q:100"),
    "accept-queue": waiting("recv_q:100 ino:0", start=HANDSHAKE),
    "answer-lost": Story(START + REQUEST + "+0 < P. (500) lost\n+20 > F. acked"),
    "delayed-on-the-way": (Story(START + REQUEST + "+0 < P. (500) late .8 acked\n+.9" + CLOSE), "both ends"),
    "long-poll": Story(HANDSHAKE + exchange(get("/news"), response(204), 30) * 2 + CLOSE),
}


QUICK = exchange(get("/a"), response()) + "+.5\n"


def test_a_short_wait_is_late_only_among_quick_answers():
    slow = exchange(get("/report?secret"), response(), 0.48)
    finding = diagnose(Story(HANDSHAKE + QUICK * 10 + slow + CLOSE)).only(RULE)
    assert (finding.severity, finding.cost_s) == ("warning", about(0.48))
    assert "acknowledged GET /report at once" in finding.summary
    assert diagnose(Story(HANDSHAKE + slow * 11 + CLOSE)).rules == set()


def test_session_tickets_are_not_the_answer():
    tickets = f"+.05 < P. {encrypted(250)}\n+0 < P. {encrypted(250)} acked\n"
    story = Story(tls_handshake() + f"+0 > P. {encrypted(100)}\n{tickets}+4 < P. {encrypted(500)} acked\n+5" + CLOSE)
    assert diagnose(story).only(RULE).cost_s == about(4, 0.01)


def test_a_body_that_comes_long_after_its_headers():
    story = Story(HANDSHAKE + exchange(get("/a"), response(200, 900)) + "+4 < P. (900) acked\n+5" + CLOSE)
    assert diagnose(story).only(RULE).cost_s == about(4.05, 0.01)


@pytest.mark.parametrize(("client_goes_on_after_s", "alarms"), [(0.05, {RULE}), (5, set())])
def test_without_payload_late_data_was_awaited_if_the_client_goes_on_at_once(client_goes_on_after_s, alarms):
    diagnosis = diagnose(Story(START + f"+4 < P. (900) acked\n+{client_goes_on_after_s}" + EXCHANGE + CLOSE))
    assert diagnosis.alarms == alarms
    assert diagnosis.time["server-app"] == about(4, 0.1)


def test_a_late_body_that_the_client_may_have_waited_for_is_not_called_healthy():
    diagnosis = diagnose(Story(START + "+4 < P. (900) acked\n+5" + EXCHANGE + CLOSE))
    assert (diagnosis.only(RULE).confidence, diagnosis.report.health) == ("possible", "inconclusive")


@pytest.mark.parametrize("then", ["+5" + CLOSE, f"+5 {exchange(encrypted(100), encrypted(300))[2:]}" + CLOSE])
def test_the_wait_behind_a_single_ticket_is_sure(then):
    first = exchange(encrypted(100), encrypted(670)) + f"+3 < P. {encrypted(300)} acked\n"
    assert diagnose(Story(tls_handshake() + first + then)).alarms == {RULE}


@pytest.mark.parametrize(("heartbeats", "confidence"), [(1, "likely"), (2, "possible")])
def test_data_of_a_server_that_also_sends_unasked_need_not_be_an_answer(heartbeats, confidence):
    story = Story(START + "+5 < P. (10) acked\n" * heartbeats + "+1" + REQUEST + "+6 < P. (500) acked\n+5" + CLOSE)
    assert diagnose(story).only(RULE).confidence == confidence


def test_a_client_gives_up_its_first_request_of_http2_inside_tls():
    opening = exchange(encrypted(64), encrypted(27)) + f"+0 > P. {encrypted(9)}\n"
    diagnosis = diagnose(Story(tls_handshake() + opening + f"+0 > P. {encrypted(120)} acked\n+3 > F. acked"))
    assert diagnosis.alarms == {RULE}


@pytest.mark.parametrize(
    ("waits_s", "answer_bytes", "alarms"),
    [((2, 2.1, 2.05), 5, set()), ((2, 3, 4), 5, {RULE}), ((2, 2, 2), 11, {RULE}), ((2,), 5, {RULE})],
)
def test_inside_tls_equal_waits_for_an_empty_answer_are_a_workers_polls(waits_s, answer_bytes, alarms):
    polls = "".join(exchange(encrypted(32), encrypted(answer_bytes), wait_s) for wait_s in waits_s)
    assert diagnose(Story(tls_handshake() + polls + CLOSE)).alarms == alarms


@pytest.mark.parametrize(("last_segments", "confidence"), [("P. (20500)", "likely"), (". (20000)", "possible")])
def test_an_answer_that_breaks_off_in_mid_burst_may_be_lost_on_the_way(last_segments, confidence):
    head = exchange(get("/a"), response(200, 90_000))
    story = Story(HANDSHAKE + head + f"+0 < {last_segments} acked\n+10 > F. acked")
    assert diagnose(story).only(RULE).confidence == confidence


def test_an_answer_that_the_capture_missed_had_come_when_it_was_acknowledged():
    missed = f"+0 > P. {get('/a')}\n+.05 < P. {response()} missed acked\n+5\n"
    diagnosis = diagnose(Story(HANDSHAKE + QUICK + missed + QUICK + CLOSE))
    assert diagnosis.rules == set()
    assert diagnosis.time.get("server-app", 0) < 0.5


@pytest.mark.parametrize(("request_fate", "answer_fate"), [("missed", ""), ("", "missed")])
def test_a_late_answer_is_only_possible_where_the_capture_missed_data(request_fate, answer_fate):
    missed = f"+0 > P. {get('/a')} {request_fate} acked\n+3 < P. {response()} {answer_fate} acked\n+5\n"
    finding = diagnose(Story(HANDSHAKE + QUICK + missed + QUICK + CLOSE)).only(RULE)
    assert (finding.confidence, finding.cost_s) == ("possible", about(3, 0.2))


def test_data_that_goes_missing_later_does_not_explain_a_call_that_was_given_up():
    opening = exchange(encrypted(64), encrypted(27)) + f"+0 > P. {encrypted(9)}\n"
    given_up = f"+1 > P. {encrypted(120)} acked\n+4 > P. {encrypted(13)} acked\n+1\n"
    ending = exchange(encrypted(120), encrypted(300)) + "+0 < P. (40) missed lost\n+0 < ."
    assert diagnose(Story(tls_handshake() + opening + given_up + ending)).alarms == {RULE}


def test_large_pieces_of_one_answer_are_not_sent_out_of_turn():
    story = Story(START + REQUEST + "+2 < P. (8192) acked\n" * 5 + "+.05" + EXCHANGE + CLOSE)
    assert diagnose(story).alarms == {RULE}


ON_PURPOSE = {
    "a blocking command": exchange(redis("BLPOP", "jobs", "30"), b"*-1\r\n", 30),
    "a watch": exchange(get("/pods?watch=true"), response(), 30),
    "a paced download": exchange(get("/a"), response(200, 50_000)) + "+1 < P. (10000) acked\n" * 5,
}


@pytest.mark.parametrize("name", ON_PURPOSE)
def test_a_wait_on_purpose(name):
    assert RULE not in diagnose(Story(HANDSHAKE + ON_PURPOSE[name] + "+.1" + CLOSE)).rules


def rpc_call(program, version, procedure, arguments):
    call = struct.pack(">6I", 7, 0, 2, program, version, procedure) + bytes(16) + arguments
    return struct.pack(">I", 1 << 31 | len(call)) + call


def mongodb(command, padding=0):
    elements = b"\x10" + command + b"\0" + struct.pack("<iB", 1, 0) + bytes(padding)
    return struct.pack("<4IIBI", 25 + len(elements), 1, 0, 2013, 0, 0, 4 + len(elements)) + elements


NFS, FILE_HANDLE = 100003, struct.pack(">I8s", 8, b"handle00")
SMB2_ECHO = struct.pack("<4sHHIHHIIQ32xHH", b"\xfeSMB", 64, 0, 0, 13, 1, 0, 0, 5, 4, 0)
UNREAD_PROTOCOLS = {
    "Kafka ApiVersions": (9092, bytes.fromhex("0000000b 0012 0000 00000001 0001 61")),
    "SMB KeepAlive": (445, struct.pack(">I", len(SMB2_ECHO)) + SMB2_ECHO),
    "NFS GETATTR": (2049, rpc_call(NFS, 3, 1, FILE_HANDLE)),
    # A compound of version 4, with PUTFH and READLINK.
    "NFS READLINK": (2049, rpc_call(NFS, 4, 1, struct.pack(">4I", 0, 0, 2, 22) + FILE_HANDLE + struct.pack(">I", 27))),
    "MongoDB find": (27017, mongodb(b"find")),
    # Only the first segment of a long one.
    "MongoDB insert": (27017, mongodb(b"insert", 5000)[:1000]),
}


@pytest.mark.parametrize("name", UNREAD_PROTOCOLS)
def test_wireshark_names_a_request_of_a_protocol_that_has_no_reader(name):
    port, request = UNREAD_PROTOCOLS[name]
    story = Story(f"connection 40000 {port}\n" + HANDSHAKE + exchange(request, "(500)", 3) + CLOSE, snaplen=1500)
    assert f"acknowledged {name} at once" in diagnose(story).only(RULE).summary


def test_text_in_the_place_of_a_mongodb_command_is_not_shown():
    story = Story("connection 40000 27017\n" + HANDSHAKE + exchange(mongodb(b"secret"), "(500)", 3) + CLOSE)
    assert "acknowledged a request of 38 bytes at once" in diagnose(story).only(RULE).summary
