"""## What it finds

A server whose application does not accept its connections in time. The kernel completes handshakes by itself and puts
the connections in the listener's queue, where ss shows them with `ino:0`, and in CLOSE-WAIT once the client gives up.
For a listener, Recv-Q is the queue and Send-Q its limit.

A full queue drops new SYNs. It also drops the final ACK and first data of handshakes that were under way, so the server
repeats its SYN-ACK. After a SYN cookie it resets the client's second data segment.

## Why it hurts

Clients wait for seconds or fail, and from their side it looks like loss in the network.

## Look-alikes

- A path that loses the final ACK also makes the server repeat its SYN-ACK. A capture at the client cannot tell the two
  apart, so there the finding is only `possible`.
- With `TCP_DEFER_ACCEPT` a server ignores a final ACK that brings no data, on purpose.

## Fix

Find what keeps the application from calling `accept`. A longer queue helps only against short bursts: raise the
`listen` backlog, which `net.core.somaxconn` caps.

## References

listen(2); RFC 4987 section 3.6.
"""

from typing import NamedTuple

from tcpwhy.phrases import duration, sentences, times
from tcpwhy.rules.engine import kernel
from tcpwhy.rules.engine.accept_queue import OVERFLOWS_COUNTER, SYN_ACK_REPEATED, overflow
from tcpwhy.rules.engine.case import Case, End
from tcpwhy.rules.engine.cause import Cause, Outcome, corroborated, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture, Stretch
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    AT_AN_END,
    FIRST_TIMEOUT_S,
    frames,
    lines,
)

# A program that watches its listener accepts within milliseconds, and a dropped SYN costs this long.
LATE_S = FIRST_TIMEOUT_S


class Facts(NamedTuple):
    unaccepted_s: float | None
    unaccepted_sockets: int | None
    syn_acks: int | None
    sent_bytes: int | None
    overflows: int | None


# An unaccepted socket has neither sent nor been read, so its lastsnd counts from the handshake. With `ss -e` it has
# no inode. Without, the queue is served in order, so it holds the youngest of those sockets.
UNTOUCHED = """(
    state IN ('ESTAB', 'CLOSE-WAIT') AND bytes_sent IS NULL AND bytes_acked IS NULL AND process IS NULL
    AND coalesce(bytes_received, recv_q) = recv_q AND coalesce(inode = 0, lastsnd_ms IS NOT NULL)
)"""
QUEUED = "state = 'LISTEN' AND recv_q > 0"
WAITING = f"""
SELECT conn, 0 AS dir, 'likely' AS confidence, if(bool_or(state = 'CLOSE-WAIT'), 'failure', 'delay') AS harm,
    greatest(max(lastsnd_ms) / 1000, max(time_s) - min(time_s)) AS cost_s,
    max(time_s) - cost_s AS start_s, max(time_s) AS end_s,
    {{unaccepted_s: cost_s}} AS facts, {lines(("max(line)", "no process has accepted it"))}
FROM (
    FROM private.timeline LEFT JOIN (
        SELECT source, dump, local_port, sum(recv_q) AS queued FROM private.timeline WHERE {QUEUED} GROUP BY ALL
    ) USING (source, dump, local_port)
    WHERE {UNTOUCHED} AND conn IS NOT NULL AND (side = 1 OR queued > 0)
    QUALIFY inode = 0 OR row_number() OVER (PARTITION BY source, dump, local_port ORDER BY lastsnd_ms) <= queued
) GROUP BY conn, source, socket HAVING cost_s >= {LATE_S}
"""

FINAL_ACK_IGNORED = f"""
SELECT conn, dir, flow, if(position >= {1 - AT_AN_END}, 'likely', 'possible') AS confidence,
    if(server_heard_s IS NULL, 'failure', 'delay') AS harm,
    established_s AS start_s, coalesce(server_heard_s, f.end_s) AS end_s,
    coalesce(server_heard_s, f.end_s) - established_s AS cost_s,
    {{syn_acks: syn_acks, sent_bytes: client_bytes}} AS facts,
    {frames(("record", "SYN"), ("last_syn_ack_record", "SYN-ACK again, after the final ACK"))}
FROM private.handshakes JOIN (SELECT flow, position, end_s, client_bytes FROM private.flows) f USING (flow)
WHERE {SYN_ACK_REPEATED}
"""

OVERFLOWING = "state = 'LISTEN' AND recv_q > send_q"
LISTENER = f"""
SELECT concat(source, '-', min(line)) AS key, 0 AS dir, any_value(host) AS host, '*' AS client_address,
    local AS server_address, local_port AS server_port, 'likely' AS confidence, 'failure' AS harm,
    min(time_s) AS start_s, max(time_s) AS end_s, {lines(("min(line)", "the accept queue is full"))}
FROM private.timeline WHERE {OVERFLOWING} GROUP BY source, local, local_port
"""

# Read once, the counter may have risen at any time since the host started. It then counts only if it stands out
# against the connections that were accepted.
STANDS_OUT = 0.01
COUNTER = f"""
SELECT concat(source, '-', line) AS key, 0 AS dir, host, '*' AS client_address, '*' AS server_address,
    if(rise > 0, 'likely', 'possible') AS confidence, 'failure' AS harm, first_s AS start_s, last_s AS end_s,
    {{overflows: coalesce(rise, last)}} AS facts, {lines(("line", "listen queue overflows"))}
FROM private.counters overflows WHERE name = '{OVERFLOWS_COUNTER}' AND last > 0
    AND NOT EXISTS (FROM private.connections WHERE overflows.host IN (client_host, server_host))
    AND coalesce(rise > 0, last >= {STANDS_OUT} * (
        SELECT coalesce(max(last), 0) FROM private.counters WHERE host = overflows.host AND name = 'TcpPassiveOpens'
    ))
"""


def _waited_s(case: Case[Facts]) -> float:
    listener = case.server.listener
    return max(case.facts.unaccepted_s or 0, listener.stood_still_s if listener else 0)


def _were_queued(facts: Facts) -> bool:
    return bool(facts.unaccepted_s or facts.unaccepted_sockets)


def _is_capped(server: End) -> bool | None:
    """Whether the listener's backlog is the most that `net.core.somaxconn` allows."""
    limit = server.number("net.core.somaxconn")
    backlog = server.listener.backlog if server.listener else None
    return None if limit is None or backlog is None else backlog >= limit


def _burst(case: Case[Facts]) -> Outcome:
    """Whether the queue overflowed though the application kept accepting."""
    queue = overflow(case.server)
    if _waited_s(case) >= LATE_S or case.facts.unaccepted_sockets:
        return ruled_out("The application stopped accepting, which a queue of any length only postpones.")
    return queue if queue.state != "suspected" else left_open(queue.why)


class NotAccepting(Cause[Facts]):
    id = "not-accepting"
    claim = "the application stopped calling `accept`"
    owner = "server"
    settled_by = (Ask("sockets", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        listener, waited_s = case.server.listener, _waited_s(case)
        if waited_s >= LATE_S and _were_queued(case.facts):
            return corroborated(f"No process took a connection from the queue for {duration(waited_s)}.")
        if waited_s >= LATE_S:
            return corroborated(
                f"The queue never shrank in {duration(waited_s)}, so connections come faster than they are taken."
            )
        if case.facts.unaccepted_sockets:
            return shown(f"{case.facts.unaccepted_sockets:,} connections were given up before any process took them.")
        if listener and listener.samples > 2 and listener.stood_still_s < LATE_S / 2 and (case.cost_s or 0) >= LATE_S:
            return ruled_out("The queue kept draining.")
        return left_open("Only repeated samples of the listener show whether its queue drains.")

    def headline(self, case: Case[Facts]) -> str:
        return f"{case.server.process or 'the application'} on {case.server.endpoint} does not accept its connections"

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Find what keeps {case.server.application} from calling `accept`: workers that are all busy, a blocked "
            "event loop, a pause, or its limit of open files. A longer queue would only postpone the drops."
        )


class SmallBacklog(Cause[Facts]):
    id = "small-backlog"
    claim = "a burst of connections overran the backlog that the application passed to `listen`"
    owner = "server"
    settled_by = (Ask("listeners", "server"), Ask("settings", "server"))

    def test(self, case: Case[Facts]) -> Outcome:
        if _is_capped(case.server):
            return ruled_out("The backlog is as large as `net.core.somaxconn` allows.")
        burst = _burst(case)
        if burst.state == "shown" and _is_capped(case.server) is None:
            return Outcome("suspected", burst.why, cited=burst.cited, is_independent=True)
        return burst

    def remedy(self, case: Case[Facts]) -> str:
        listener, limit = case.server.listener, case.server.number("net.core.somaxconn")
        above = f" above {listener.backlog:,}" if listener and listener.backlog else ""
        allowed = f"allows up to {limit:,}" if limit else "caps it"
        return f"Raise the `listen` backlog of {case.server.application}{above}. `net.core.somaxconn` {allowed}."


class Somaxconn(Cause[Facts]):
    id = "somaxconn"
    claim = "a burst of connections overran a backlog that `net.core.somaxconn` caps"
    owner = "server"
    blame = "settings"
    settled_by = (Ask("settings", "server"), Ask("listeners", "server"))

    def test(self, case: Case[Facts]) -> Outcome:
        is_capped, burst = _is_capped(case.server), _burst(case)
        if is_capped is False:
            return ruled_out(f"`net.core.somaxconn` allows {case.server.number('net.core.somaxconn'):,}.")
        if is_capped is None and burst.state == "shown":
            return left_open("The value of `net.core.somaxconn` is not known.")
        return burst

    def remedy(self, case: Case[Facts]) -> str:
        server, limit = case.server, case.server.number("net.core.somaxconn")
        if limit is None:
            return (
                f"On {server}, raise `net.core.somaxconn` if it equals the listener's Send-Q, and restart the service."
            )
        advice = kernel.change(server, "net.core.somaxconn", str(max(4 * limit, 4096)))
        return f"{advice} Then restart {server.application} with a backlog to match."


class LostOnTheWay(Cause[Facts]):
    id = "lost-on-the-way"
    claim = "the path lost the client's packets"
    owner = "network"
    settled_by = (Ask("counters", "server"), Ask("listeners", "server"), Ask("capture", "server"))
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        queue = overflow(case.server)
        if _were_queued(case.facts) or case.facts.overflows or queue.state == "shown":
            return ruled_out("The server's own state shows that the connections reached it.")
        if queue.state == "ruled-out":
            return shown(queue.why)
        if case.server.capture_saw_it:
            return ruled_out(f"The capture on {case.server} has the client's packets.")
        return left_open("From the client's side, packets that the path loses and that the server drops look the same.")


class DeferredAccept(Cause[Facts]):
    id = "deferred-accept"
    claim = "the server waits for the first data on purpose, with `TCP_DEFER_ACCEPT`"
    is_look_alike = True
    settled_by = (Ask("counters", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.syn_acks is None or case.facts.unaccepted_s or overflow(case.server).state == "shown":
            return ruled_out("That option only ignores a final ACK, and leaves the queue empty.")
        deferred = case.server.rise("TcpExtTCPDeferAcceptDrop")
        if deferred:
            return shown(f"`TCPDeferAcceptDrop` rose by {deferred:,}.")
        if deferred == 0:
            return ruled_out("`TCPDeferAcceptDrop` did not rise.")
        if not case.facts.sent_bytes:
            return suspected("The client had sent no data yet.")
        return left_open("It would ignore the final ACK only until the client's first data.")


def describe(case: Case[Facts]) -> Wording:
    facts, server = case.facts, case.server
    queue = overflow(server)
    place = "a listener on this host" if server.port is None else server.endpoint
    return Wording(
        headline=f"the accept queue of {place} overflows"
        if queue.state == "shown" or facts.overflows
        else f"connections to {place} are not accepted",
        summary=sentences(
            facts.unaccepted_s
            and f"A connection from {case.client} waited in the accept queue of {place} for "
            f"{duration(facts.unaccepted_s)}.",
            facts.syn_acks
            and f"{place} sent its SYN-ACK {times(facts.syn_acks)}, though {case.client} had completed the handshake.",
            facts.overflows and f"Accept queues on this host overflowed {times(facts.overflows)}.",
            facts.overflows and case.confidence == "possible" and "One reading does not show when.",
            not (facts.unaccepted_s or facts.syn_acks or facts.overflows)
            and f"{place} did not take new connections{f' from {case.client}' if case.client.port else ''}.",
            queue.state in ("shown", "suspected") and server.port is not None and queue.why,
        ),
        after_the_fix="With the fix, Recv-Q in `ss -tln` stays near zero, and `ListenOverflows` stops rising.",
    )


PICTURE = Picture(
    panels=("sequence", "state"),
    context="listener",
    figure=Ladder(crosses_out_unanswered=True, reset="the server has no socket for it"),
    stretch=Stretch("without being accepted", covers="cost"),
)

RULE = Rule(
    id="accept-queue-full",
    title="The server does not accept its connections",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("timeline", WAITING, only_if=f"(inode = 0 AND {UNTOUCHED}) OR ({QUEUED})"),
        Query("handshakes", FINAL_ACK_IGNORED, only_if=SYN_ACK_REPEATED),
        Query("timeline", LISTENER, only_if=OVERFLOWING),
        Query("counters", COUNTER, only_if=f"name = '{OVERFLOWS_COUNTER}' AND last > 0"),
    ),
    causes=(NotAccepting(), SmallBacklog(), Somaxconn(), LostOnTheWay(), DeferredAccept()),
    describe=describe,
    picture=PICTURE,
    judged_by=("server-ss",),
    checked_on="connections",
    needs="`ss -tanie` from the server, best repeated",
    hides=(
        "packet-loss",
        "retransmit-blackhole",
        "pmtu-blackhole",
        "connection-reset",
        "slow-response",
        "zero-window-stall",
    ),
    explains=("syn-unanswered",),
    counters=(OVERFLOWS_COUNTER,),
)
