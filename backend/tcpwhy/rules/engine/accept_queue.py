"""A full accept queue as the cause of other rules' symptoms: it looks like loss, a reset or a slow answer."""

from typing import Any, Literal

from tcpwhy.phrases import counted
from tcpwhy.rules.engine.case import Case, End
from tcpwhy.rules.engine.cause import Cause, Outcome, corroborated, left_open, ruled_out, suspected
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.rule import Query
from tcpwhy.rules.engine.sql import AT_AN_END, FIRST_TIMEOUT_S

OVERFLOWS_COUNTER = "TcpExtListenOverflows"
# A SYN-ACK that merely crossed the final ACK comes within a round trip, and not after a timeout.
SYN_ACK_REPEATED = f"last_syn_ack_s - established_s >= {FIRST_TIMEOUT_S} / 2"

# For the rules whose symptom is data that had to be sent again: whether it was a connection's first, and what hints
# that a full queue dropped it.
FirstData = Literal["no-hint", "syn-ack-repeated", "ignored-on-arrival", "several-at-once"]
_HINTS: dict[FirstData, str] = {
    "syn-ack-repeated": "The server repeated its SYN-ACK, so it had not taken the final ACK either.",
    "ignored-on-arrival": "The connection's first data reached the server, which ignored it.",
    "several-at-once": "Several connections lost their first data at once, and nothing else was lost.",
}
_FIRST_DATA_LOST = "lost > 0 AND dir = 0 AND lowest_resent_seq <= 1"
FIRST_DATA = Query(
    "transfers",
    f"""
    SELECT conn, dir, {{first_data: CASE
        WHEN conn IN (SELECT conn FROM private.handshakes WHERE {SYN_ACK_REPEATED}) THEN 'syn-ack-repeated'
        WHEN position >= {1 - AT_AN_END} AND lost_after > 0 THEN 'ignored-on-arrival'
        WHEN bool_and(is_first) OVER server AND count(*) OVER (
            server ORDER BY first_resend_s RANGE BETWEEN {FIRST_TIMEOUT_S} PRECEDING AND {FIRST_TIMEOUT_S} FOLLOWING
        ) > 1 THEN 'several-at-once'
        ELSE 'no-hint'
    END}} AS facts
    FROM (
        SELECT t.*, position, server_address, {_FIRST_DATA_LOST} AND syn_seen AS is_first
        FROM private.transfers t JOIN (SELECT flow, position, server_address, syn_seen FROM private.flows) USING (flow)
        WHERE lost > 0
    ) WINDOW server AS (PARTITION BY server_address) QUALIFY is_first
    """,
    only_if=_FIRST_DATA_LOST,
    only_adds=True,
)
# The SYN counts as one acknowledged byte.
_FIRST_DATA_UNACKED = "bytes_acked = 1 AND backoff > 0 AND state = 'ESTAB'"
FIRST_DATA_IN_SS = Query(
    "timeline",
    f"""
    SELECT DISTINCT conn, side AS dir, {{first_data: 'no-hint'}} AS facts FROM private.timeline
    WHERE side = 0 AND {_FIRST_DATA_UNACKED}
    """,
    only_if=_FIRST_DATA_UNACKED,
    only_adds=True,
)


def overflow(server: End) -> Outcome:
    """Whether the server's accept queue was dropping packets."""
    listener, overflows = server.listener, server.rise(OVERFLOWS_COUNTER)
    if listener and listener.overflowed:
        waiting = counted(listener.waiting_max, "connection")
        return corroborated(
            f"Its listener had {waiting} waiting, with a backlog of {listener.backlog}.", listener.cited
        )
    if overflows == 0:
        return ruled_out(f"`ListenOverflows` did not rise on {server}.")
    if listener and listener.drops == 0:
        return ruled_out("Its listener dropped nothing at the time.")
    if overflows and listener and listener.drops:
        return corroborated(f"`ListenOverflows` rose by {overflows:,}, and this listener dropped packets at the time.")
    if overflows and server.capture_saw_it:
        return corroborated(f"`ListenOverflows` rose by {overflows:,} on {server}, where the packets did arrive.")
    if overflows:
        return suspected(f"`ListenOverflows` rose by {overflows:,} on {server}, which counts all of its listeners.")
    if listener and listener.samples and listener.backlog and 2 * listener.waiting_max <= listener.backlog:
        return ruled_out(f"Its listener held at most {listener.waiting_max:,} of {listener.backlog:,} connections.")
    return left_open(f"Nothing here shows the accept queue of {server.endpoint} at that time.")


class QueueIsFull(Cause[Any]):
    """A rule adds what its own symptom says for or against it."""

    id = "accept-queue"
    claim = "the server's accept queue was full"
    owner = "server"
    settled_by: tuple[Ask, ...] = (Ask("listeners", "server"), Ask("counters", "server"))
    rule = "accept-queue-full"
    is_look_alike = True

    def test(self, case: Case[Any]) -> Outcome:
        return overflow(case.server)


class FirstDataDropped(QueueIsFull):
    """For a rule that has the query `FIRST_DATA`, and its fact."""

    def test(self, case: Case[Any]) -> Outcome:
        first_data: FirstData | None = case.facts.first_data
        if not case.from_client or (first_data is None and case.is_captured):
            return ruled_out("A full queue drops only a client's first data.")
        queue = overflow(case.server)
        if first_data is None:
            return queue if queue.state == "ruled-out" else left_open("Only a capture shows which data was lost.")
        return suspected(_HINTS[first_data]) if queue.state == "open" and first_data in _HINTS else queue
