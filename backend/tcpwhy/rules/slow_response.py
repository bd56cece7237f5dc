"""## What it finds

A request that the server's kernel acknowledged at once, and that its application answered late or never, or stopped
answering halfway. Late is half a second, or a quarter of a second and twenty times the service's usual time. Logins
count too. Where the protocol cannot be read, what the client sent last counts as the request.

## Why it hurts

It is the commonest reason for "the network is slow", and the ACK proves that the network had done its part.

## Look-alikes

- Blocking commands, subscriptions, event streams and the usual forms of long polling wait on purpose, and are not
  reported. Inside TLS a long poll looks the same as a slow answer, unless it comes back empty again and again.
- A download that comes in many even steps is paced on purpose, and is not reported.
- Where the protocol cannot be read, a message that expects no answer looks like an unanswered request, and data that
  the server pushes looks like the rest of an answer. Those are only `possible`, unless the same server answered
  others, or the client went on as soon as the data came. On a connection whose sides do not take turns, such as a
  message broker's, every wait is only `possible`.

## Fix

Look at the server's own timing for that request: its queue of work, its locks, and what it calls in turn.

## References

RFC 9293 section 3.8.6.3, for how soon an ACK must come.
"""

from typing import Any, NamedTuple

from tcpwhy.phrases import counted, duration, sentences, size
from tcpwhy.rules.engine.accept_queue import QueueIsFull
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture, Stretch
from tcpwhy.rules.engine.requests import ACKNOWLEDGED_AT_ONCE, DATABASES, ENDING, REQUESTS, STILL_WAITING_S, Ending
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import frames

# No delayed ACK, and no single resend of the answer, takes this long.
LATE_S = 0.5
# Where people stop feeling that they are being served, and where short client timeouts begin.
SLOW_S = 1
# A shorter wait is late if it is this many times the service's usual one, judged by at least this many answers. It
# must still be longer than a lost answer's resend: this time, and two round trips.
UNUSUAL = 20
USUAL_ANSWERS = 10
UNUSUAL_S = 0.25
# A limit on the rate lets data go at least once a second, in more steps than this.
PACING_STEP_S = 1.2
PACING_STEPS = 2
# A wait is a time on the wire less a round trip, so one shorter than this is within the error.
MEASURABLE_S = 0.001
# A long poll that had nothing to tell ends with one of these, after no less than this time.
EMPTY_STATUSES = ("204", "304", "408")
LONG_POLL_S = 5
# A blocking command of Redis that timed out gets 3 or 5 bytes, to which TLS 1.3 adds 22 and TLS 1.2 adds 29. Workers
# wait for a second at least, and Redis looks at its timeouts ten times a second.
EMPTY_ANSWER_BYTES = tuple(plain + added for plain in (3, 5) for added in (0, 22, 29))
POLL_S = 0.95
TIMER_SLACK_S = 0.15
POLLS_OF_A_WORKER = 3


class Facts(NamedTuple):
    longest_s: float
    outcome: Ending
    request_bytes: int
    exchanges: int
    quickest_s: float | None
    worst_start_s: float
    worst_end_s: float
    unseen_bytes: int | None
    usual_s: float | None
    request_name: str | None
    protocol: str | None
    status: str | None
    is_get: bool
    is_login: bool
    in_mid_answer: bool
    empty_polls: int | None
    is_out_of_turn: bool | None
    met_gap: bool
    lost_segments: int | None
    ends_in_mid_burst: bool | None
    longest_at_server_s: float | None


_IS_PACED = f"""
    coalesce(protocol NOT IN {DATABASES}, true) AND pauses > {PACING_STEPS} AND stall_s < {PACING_STEP_S} * pauses
"""
_CLIENT_SURELY_WAITED = """CASE
    WHEN is_out_of_turn AND NOT decoded THEN false
    -- Inside TLS the turns pair requests and answers, and a gap does not upset them.
    WHEN met_gap AND protocol != 'tls' THEN false
    WHEN in_mid_answer THEN pauses_were_waits
    WHEN protocol = 'websocket' THEN false
    ELSE decoded OR answer_s IS NOT NULL OR ((answers > 0 OR carries_http) AND outcome != 'open')
END"""
# A late body follows one pause, and further requests follow it. Other late data was probably sent unasked.
_LOOKS_PUSHED = """CASE
    WHEN in_mid_answer THEN is_out_of_turn OR pauses > 1 OR number = last_number
    ELSE protocol = 'websocket' AND is_out_of_turn
END"""

WIRE = f"""
WITH services AS (
    SELECT service, count(*) AS answers, median(wait_s) AS usual_s, min(wait_s) AS quickest_s FROM {REQUESTS}
    WHERE kind = 'request' AND answer_s IS NOT NULL GROUP BY service
), waits AS (
    -- The time before the answer began, and that within it.
    SELECT *, before_s + within_s AS late_s, within_s > before_s AS in_mid_answer, {ENDING} AS ending,
        answers >= {USUAL_ANSWERS} AND kind = 'request' AND late_s >= {UNUSUAL} * usual_s
            AND late_s >= {UNUSUAL_S} + 2 * coalesce(rtt_ms, 0) / 1000 AS is_unusual
    FROM (
        SELECT *, if({ACKNOWLEDGED_AT_ONCE}, wait_s, 0) AS before_s, if({_IS_PACED}, 0, stall_s) AS within_s
        FROM {REQUESTS} WHERE kind != 'tls-handshake' AND wait_s + stall_s >= {UNUSUAL_S}
    ) LEFT JOIN services USING (service) LEFT JOIN (
        SELECT conn, carries_http, NOT takes_turns AS is_out_of_turn FROM private.conversations
    ) USING (conn)
), late AS (
    SELECT *, if(in_mid_answer, end_s, coalesce(answer_s, end_s)) AS until_s,
        if(in_mid_answer, answer_s, until_s - before_s) AS since_s,
        {_CLIENT_SURELY_WAITED} AS is_sure, NOT is_sure AND {_LOOKS_PUSHED} AS looks_pushed,
        NOT decoded AND response_bytes IN {EMPTY_ANSWER_BYTES} AND late_s >= {POLL_S} AS is_empty_poll,
        count(*) OVER (
            PARTITION BY conn, request_bytes, response_bytes ORDER BY late_s
            RANGE BETWEEN {TIMER_SLACK_S} PRECEDING AND CURRENT ROW
        ) AS like_waits
    FROM waits JOIN (SELECT conn, max(number) AS last_number FROM private.requests GROUP BY conn) USING (conn)
    WHERE if(outcome = 'open', late_s >= {STILL_WAITING_S}, late_s >= {LATE_S} OR is_unusual)
    -- Beside a sure wait, a doubtful one would only blur the figures.
    QUALIFY is_sure OR NOT bool_or(is_sure IS TRUE) OVER (PARTITION BY conn)
)
SELECT conn, 1 AS dir, any_value(flow) AS flow, count(*) AS count, min(since_s) AS start_s,
    max(until_s) AS end_s, sum(late_s) AS cost_s,
    CASE
        WHEN bool_and(looks_pushed IS TRUE) OR bool_or(in_mid_answer AND protocol = 'websocket') THEN 'none'
        WHEN bool_or(ending LIKE '%closed') THEN 'failure'
        WHEN bool_or(late_s >= {SLOW_S} OR is_unusual) THEN 'delay'
        ELSE 'none'
    END AS harm,
    if(bool_or(is_sure), 'likely', 'possible') AS confidence,
    arg_max({{
        longest_s: late_s, outcome: ending, request_bytes: request_bytes, exchanges: exchanges, quickest_s: quickest_s,
        worst_start_s: since_s, worst_end_s: until_s, usual_s: if(answers >= {USUAL_ANSWERS}, usual_s, NULL),
        request_name: name, protocol: protocol, status: status, is_get: starts_with(name, 'GET '),
        is_login: kind = 'login', in_mid_answer: in_mid_answer, empty_polls: if(is_empty_poll, like_waits, NULL),
        is_out_of_turn: is_out_of_turn AND NOT decoded, met_gap: met_gap AND protocol != 'tls'
    }}, late_s) AS facts,
    {
    frames(
        ("arg_max(sent_record, late_s)", "the request ends"),
        ("arg_max_null(if(in_mid_answer OR answer_s IS NULL, end_record, answer_record), late_s)", "the wait ends"),
    )
}
FROM late JOIN (SELECT flow, exchanges FROM private.flows) USING (flow) GROUP BY conn
"""

# The requests are read from the capture nearest to the client. This is what one nearer to the server saw.
AT_THE_SERVER = """
SELECT conn, 1 AS dir, {longest_at_server_s: max(wait_s + stall_s)} AS facts
FROM private.tracked_requests JOIN private.links USING (flow)
WHERE for_server_data AND NOT for_client_data GROUP BY conn
"""
LOSSES = """
SELECT conn, dir, {lost_segments: lost, ends_in_mid_burst: ends_in_mid_burst} AS facts
FROM private.transfers WHERE dir = 1
"""
# Data that went missing after a wait had ended is no cause of it.
UNSEEN = f"""
SELECT conn, dir, {{unseen_bytes: bytes}} AS facts FROM private.unseen_data u
SEMI JOIN private.requests r ON r.conn = u.conn AND r.end_s - u.start_s >= {UNUSUAL_S} WHERE dir = 1
"""

_ENDINGS = {
    "answered": "and answered it only after {}",
    "client-closed": "and had not answered when the client gave up after {}",
    "server-closed": "and closed the connection after {} without an answer",
    "open": "and had not answered after {}, when the capture ended",
}


def lay_unread(case: Case[Any]) -> bool | None:
    """Whether the request waited in the server's Recv-Q. None without ss there."""
    socket = case.server.socket
    if socket is None or socket.unread_max_bytes is None:
        return None
    # The finding's time also holds the pauses between its waits.
    span_s = (case.end_s or 0) - (case.start_s or 0)
    samples_in_waits = socket.samples * (min(1, (case.cost_s or 0) / span_s) if span_s else 1)
    return None if round(samples_in_waits) < 2 else 2 * socket.unread_samples >= samples_in_waits


class SlowWork(Cause[Facts]):
    id = "slow-work"
    claim = "the application read the request and took long over it"
    owner = "server"
    settled_by = (Ask("sockets", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.in_mid_answer:
            return shown("It had begun its answer.")
        if lay_unread(case) is None:
            return left_open("Only Recv-Q on the server shows whether the request had been read.")
        return ruled_out("The request lay unread.") if lay_unread(case) else shown("It had read the request.")

    def remedy(self, case: Case[Facts]) -> str:
        is_database = case.facts.protocol in ("redis", "postgres", "mysql")
        suspects = (
            "its log of slow statements, and its locks" if is_database else "a lock, a pause, or a slow call of its own"
        )
        return f"Look at what {case.server.application} did at that time: {suspects}."


class NotRead(Cause[Facts]):
    id = "not-read"
    claim = "the application was too busy to read the request"
    owner = "server"
    settled_by = (Ask("sockets", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.in_mid_answer:
            return ruled_out("It had begun its answer.")
        if lay_unread(case) is None:
            return left_open("Only Recv-Q on the server shows whether the request had been read.")
        return shown("The request lay unread in Recv-Q.") if lay_unread(case) else ruled_out("It had read it.")

    def remedy(self, case: Case[Facts]) -> str:
        return f"Find what occupies the workers or the event loop of {case.server.application}, or give it more."


class NeverAccepted(QueueIsFull):
    claim = "the connection was still waiting in the accept queue"
    settled_by = (Ask("sockets", "server"),)

    def has_answered_others(self, case: Case[Any]) -> bool:
        return bool(case.facts.exchanges > 1 or case.facts.in_mid_answer)

    def test(self, case: Case[Any]) -> Outcome:
        socket = case.server.socket
        if socket and socket.samples and socket.unaccepted_samples is not None:
            if 2 * socket.unaccepted_samples > socket.samples:
                return shown("Its socket had no inode, so no process had accepted it.")
            return ruled_out("A process had accepted it.")
        if self.has_answered_others(case):
            return ruled_out("The server had already sent answers on this connection.")
        return left_open("The kernel acknowledges a request before any process has accepted the connection.")


class AnswerLost(Cause[Any]):
    id = "answer-lost"
    claim = "the server answered, and the answer never arrived"
    owner = "network"
    settled_by = (Ask("capture", "server"),)
    rule = "retransmit-blackhole"
    is_look_alike = True

    def test(self, case: Case[Any]) -> Outcome:
        facts = case.facts
        if facts.unseen_bytes and facts.outcome != "answered":
            return shown(f"Its sequence number jumped by {size(facts.unseen_bytes)}, which it had therefore sent.")
        if facts.outcome in ("answered", "server-closed") or case.server.capture_saw_it:
            return ruled_out("No data of the server's is missing.")
        return ruled_out("No segment of the server's shows that it had sent more.")


class DelayedOnTheWay(Cause[Facts]):
    id = "delayed-on-the-way"
    claim = "the answer left in time, and was lost and resent or held up on its way"
    is_look_alike = True
    settled_by = (Ask("capture", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        facts = case.facts
        if facts.longest_at_server_s is not None and facts.longest_at_server_s < min(UNUSUAL_S, facts.longest_s / 2):
            return shown(f"Nearer to the server, no answer took more than {duration(facts.longest_at_server_s)}.")
        if case.server.capture_saw_it:
            return ruled_out("The capture on the server shows the same wait.")
        if facts.in_mid_answer and facts.outcome in ("open", "client-closed") and facts.ends_in_mid_burst:
            return suspected("The last segment that arrived was full and not pushed, so the server had more to send.")
        if facts.longest_s >= SLOW_S:
            return ruled_out("A resend comes sooner.")
        if facts.lost_segments:
            return suspected(f"The connection lost {counted(facts.lost_segments, 'other segment')} of the server's.")
        return left_open("No other loss shows, but near the client a resend looks like a first copy.")


class LongPoll(Cause[Facts]):
    id = "long-poll"
    claim = "the client asked the server to hold the request until something happens"
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        facts = case.facts
        if facts.is_login or facts.protocol in ("redis", "postgres", "mysql"):
            return ruled_out("It is no command that blocks.")
        if facts.empty_polls and facts.empty_polls > 1:
            why = f"{facts.empty_polls:,} like requests waited equally long for an answer too small to hold anything."
            return shown(why) if facts.empty_polls >= POLLS_OF_A_WORKER else suspected(why)
        if facts.longest_s < SLOW_S:
            return ruled_out("A long poll lasts longer.")
        if facts.status in EMPTY_STATUSES and facts.longest_s >= LONG_POLL_S and facts.is_get:
            why = f"It ended with {facts.status}, as a long poll does that had nothing to tell."
            return shown(why) if case.count > 1 else suspected(why)
        return left_open("Only the application knows whether this request is meant to wait.")


def _what_happened(case: Case[Facts]) -> str:
    facts, server, waited = case.facts, case.server.endpoint, duration(case.facts.longest_s)
    request = "a login" if facts.is_login else facts.request_name or f"a request of {size(facts.request_bytes)}"
    if not facts.in_mid_answer:
        return f"{server} acknowledged {request} at once, {_ENDINGS[facts.outcome].format(waited)}."
    rest = "" if facts.outcome == "answered" else " The rest never came."
    return f"{server} began to answer {request}, and then kept the client waiting for {waited}.{rest}"


def _comparison(facts: Facts) -> str | None:
    seconds, which = (facts.quickest_s, "quickest") if facts.usual_s is None else (facts.usual_s, "usual")
    if seconds is None or seconds >= facts.longest_s / 2 or facts.in_mid_answer:
        return None
    took = duration(seconds) if seconds >= MEASURABLE_S else f"under {duration(MEASURABLE_S)}"
    return f"Its {which} answer took {took}."


def describe(case: Case[Facts]) -> Wording:
    server, whose = case.server, "The network had delivered the request, so the time is the server's."
    if case.confidence == "possible":
        whose = "The time is the server's only if the client was waiting, and nothing was held up on the way."
    return Wording(
        headline=f"{server.process or 'the application'} on {server.endpoint} is slow to answer",
        summary=sentences(
            _what_happened(case),
            case.count > 1 and f"{counted(case.count, 'request')} waited, for {duration(case.cost_s or 0)} in all.",
            _comparison(case.facts),
            case.facts.met_gap and "The capture missed data there, so the answer may have come sooner.",
            whose,
            case.facts.is_out_of_turn and "The two do not take turns here, so perhaps no answer was due.",
        ),
        after_the_fix="With the fix, the answer follows the request's ACK at once.",
    )


PICTURE = Picture(
    panels=("sequence", "requests", "budget"),
    context="request",
    figure=Ladder(awaited="the application"),
    zoom="worst",
    stretch=Stretch("waiting for the answer"),
)

RULE = Rule(
    id="slow-response",
    title="The server answers late",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("requests", WIRE, only_if=f"wait_s + stall_s >= {UNUSUAL_S}"),
        Query("requests", AT_THE_SERVER, only_adds=True),
        Query("transfers", LOSSES, only_adds=True),
        Query("unseen_data", UNSEEN, only_adds=True),
    ),
    causes=(SlowWork(), NotRead(), NeverAccepted(), AnswerLost(), DelayedOnTheWay(), LongPoll()),
    describe=describe,
    picture=PICTURE,
    judged_by=("both-directions",),
    needs="a capture of both directions",
    hides=("connection-reset",),
)
