"""## What it finds

A RST that cut off a request or data. If its TTL differs from that of the other packets from the same address, something
on the path sent it in that host's name. So it did if a capture on that host has the connection and not the RST.

## Why it hurts

Data in flight is thrown away, and the other side gets `ECONNRESET`.

## Look-alikes

- Many programs end a finished exchange with RST, to avoid TIME-WAIT. That is not reported.
- A client that resets once it has seen enough of an answer, as health checks do, is set aside.
- A RST outside the window is ignored by its receiver, and so by this rule.
- A kernel that no longer has the socket resets with its default TTL, which need not be the one that the socket had.
- A RST that answers the first data after a long pause is `idle-flow-dropped`.
- A client that tires of waiting and resets is `slow-response`.

## Fix

For a host, read its logs at that moment: a crash, a timeout, or a close with unread data. For a middlebox, find the
firewall, proxy or balancer at that many hops.

## References

RFC 9293 section 3.5.2; RFC 2525 section 2.17; RFC 3360.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tcpwhy.phrases import duration, size
from tcpwhy.rules.engine.accept_queue import QueueIsFull, overflow
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.hops import TTL_WOBBLE, is_as_far
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    BULK_BYTES,
    FIRST_TIMEOUT_S,
    NOTICEABLE_S,
    frames,
)

# A TLS close_notify or an HTTP/2 GOAWAY is smaller, and loses nothing when it meets a RST.
FAREWELL_BYTES = 100


class Facts(NamedTuple):
    request_bytes: int | None
    discarded_bytes: int
    abandoned_bytes: int
    after_fin: bool
    ttl: int | None
    usual_ttl: int | None
    from_middlebox: bool | None
    has_ack: bool
    before_any_answer: bool
    idle_before_fin_s: float | None
    missing_further_on: bool | None


# An upload may need no answer, but one that its client has neither paused nor closed was not over.
_RESETS = f"""
SELECT r.* REPLACE (coalesce(request_bytes, if(
    own_data_s IS NULL AND time_s - peer_data_s < {NOTICEABLE_S} AND client_bytes > {BULK_BYTES}, client_bytes, NULL
)) AS request_bytes)
FROM private.resets r JOIN private.tracked_flows USING (flow)
"""
# A kernel that no longer has the socket sends its RST without the ACK flag, and with its own default TTL.
WIRE = f"""
SELECT conn, dir, flow, 'failure' AS harm,
    if(peer_bytes + own_unacked_bytes >= {FAREWELL_BYTES} OR has_other_ttl, 'certain', 'likely') AS confidence,
    coalesce(peer_data_s, time_s) AS start_s, time_s AS end_s,
    {{
        request_bytes: if(unanswered, request_bytes, NULL), discarded_bytes: peer_bytes,
        abandoned_bytes: own_unacked_bytes, after_fin: own_fin, ttl: ttl, usual_ttl: usual_ttl,
        from_middlebox: if(has_other_ttl AND own_fin AND NOT has_ack, NULL, has_other_ttl), has_ack: has_ack,
        before_any_answer: coalesce(time_s - opened_s < {FIRST_TIMEOUT_S} OR peer_bytes > 0 AND opened_s > 0, false),
        idle_before_fin_s: own_fin_s - own_data_s
    }} AS facts,
    {frames(("record", "RST"), ("peer_data_record", "the other side's last data"))}
FROM (
    SELECT *, peer_unacked_bytes + peer_later_bytes AS peer_bytes,
        abs(ttl::INT - usual_ttl) > {TTL_WOBBLE} AS has_other_ttl,
        dir = 1 AND request_bytes IS NOT NULL AND NOT peer_fin AS unanswered
    FROM ({_RESETS})
)
WHERE peer_bytes >= {FAREWELL_BYTES} OR (dir = 1 AND peer_bytes > 0 AND NOT own_fin AND NOT peer_fin)
    OR (NOT own_fin AND NOT peer_fin AND (own_unacked_bytes >= {FAREWELL_BYTES} OR mid_message OR unanswered))
    -- Inside TLS no message has a known end, but a third party that cuts in on flowing data has ended nothing in order.
    OR (NOT own_fin AND NOT peer_fin AND has_other_ttl AND time_s - own_data_s < {NOTICEABLE_S})
"""


# A capture nearer to the RST's sender that went on running, and saw no such RST.
MISSING_FURTHER_ON = f"""
SELECT r.conn, r.dir, {{missing_further_on: true}} AS facts
FROM private.resets r JOIN private.flows near USING (flow) JOIN private.flows far ON far.conn = r.conn
WHERE if(r.dir = 1, far.hop > near.hop, far.hop < near.hop) AND far.two_way AND far.missed_bytes = 0
    AND far.start_s < time_s - {NOTICEABLE_S} AND far.watched_until_s > time_s + {NOTICEABLE_S}
    AND NOT EXISTS (FROM private.tracked_resets own WHERE (own.flow, own.dir) = (far.flow, r.dir))
"""


def _forged(case: Case[Facts]) -> Outcome:
    facts, host = case.facts, case.sender
    if facts.missing_further_on:
        return shown(f"It is not in the capture nearer to {host}, so something on the way sent it.")
    if facts.ttl is None or facts.usual_ttl is None:
        if host.capture_saw_it:
            return ruled_out(f"The RST is in the capture on {host}.")
        return left_open("The evidence does not have the RST's TTL, or none to compare it with.")
    if facts.from_middlebox is False:
        return ruled_out(f"The RST has the TTL of the other packets from {host}.")
    ttls = f"Its TTL was {facts.ttl}, where that host's packets have {facts.usual_ttl}"
    if not facts.has_ack and is_as_far(facts.ttl, facts.usual_ttl) and facts.ttl < facts.usual_ttl:
        return ruled_out(f"{ttls}, but that is its kernel's default, after the same number of hops.")
    if facts.from_middlebox is None:
        return left_open(f"{ttls}, but it had closed, and its kernel then answers with its default TTL.")
    return shown(f"{ttls}, so a middlebox sent it.")


def _is_not_the_hosts_own(case: Case[Facts]) -> Outcome | None:
    if _forged(case).state == "shown":
        return ruled_out(f"The RST did not come from {case.sender}.")
    if case.facts.after_fin:
        return ruled_out(f"{case.sender} had closed in good order.")
    return None


class ClosedEarlier(Cause[Facts]):
    id = "closed-earlier"
    claim = "one side had closed the connection, and the other went on sending"
    owner = "sender"

    def test(self, case: Case[Facts]) -> Outcome:
        facts = case.facts
        if not facts.after_fin:
            return ruled_out(f"{case.sender} had sent no FIN.")
        if _forged(case).state == "shown":
            return ruled_out(f"The RST did not come from {case.sender}.")
        is_timeout = (facts.idle_before_fin_s or 0) >= NOTICEABLE_S
        idle = f" after {duration(facts.idle_before_fin_s or 0)} without a request" if is_timeout else ""
        return shown(f"It had closed its end{idle}, and {case.receiver} went on sending.")

    def headline(self, case: Case[Facts]) -> str:
        return f"{case.receiver} sent on a connection that {case.sender.application} had closed"

    def remedy(self, case: Case[Facts]) -> str:
        idle_s = case.facts.idle_before_fin_s or 0
        if case.from_client or idle_s < NOTICEABLE_S:
            return f"Read the log of {case.sender.application} for why it closed before the other side had finished."
        return (
            f"Have {case.client.application} drop idle connections sooner than the {duration(idle_s)} that "
            f"{case.server} allows, and retry on a reset."
        )


class Aborted(Cause[Facts]):
    id = "aborted"
    claim = "the application aborted the connection, as `SO_LINGER` of 0 does"
    owner = "sender"
    settled_by = (Ask("counters", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        aborts = case.sender.rise("TcpExtTCPAbortOnData")
        if other := _is_not_the_hosts_own(case):
            return other
        if not case.facts.has_ack:
            return ruled_out("A socket that aborts sets the ACK flag in its RST, and this one has none.")
        if aborts == 0:
            return ruled_out("`TCPAbortOnData` did not rise.")
        if aborts and not case.sender.rise("TcpExtTCPAbortOnClose"):
            return shown(f"`TCPAbortOnData` rose by {aborts:,} on {case.sender}.")
        return left_open("The RST came from a socket that was being closed.")

    def headline(self, case: Case[Facts]) -> str:
        return f"{case.sender.application} aborted the connection in mid-exchange"

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Read the log of {case.sender.application} at that moment for a timeout or an error, after which it "
            "closes with `SO_LINGER` at 0."
        )


class ClosedUnread(Cause[Facts]):
    id = "closed-unread"
    claim = "the application crashed or closed with data still unread"
    owner = "sender"
    settled_by = (Ask("counters", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        closes = case.sender.rise("TcpExtTCPAbortOnClose")
        if other := _is_not_the_hosts_own(case):
            return other
        if closes == 0:
            return ruled_out("`TCPAbortOnClose` did not rise.")
        if closes and not case.sender.rise("TcpExtTCPAbortOnData"):
            return shown(f"`TCPAbortOnClose` rose by {closes:,} on {case.sender}.")
        if not case.facts.has_ack:
            return ruled_out("A socket that is closed sets the ACK flag in its RST, and this one has none.")
        return left_open("The RST came from a socket that was being closed.")

    def headline(self, case: Case[Facts]) -> str:
        return f"{case.sender.application} closed the connection without reading its data"

    def remedy(self, case: Case[Facts]) -> str:
        return f"Read the log of {case.sender.application} at that moment for a crash, or a request that it refused."


class NoSocket(Cause[Facts]):
    id = "no-socket"
    claim = "the host no longer knew the connection, after a restart or a failover"
    owner = "sender"
    blame = "kernel"

    def test(self, case: Case[Facts]) -> Outcome:
        if other := _is_not_the_hosts_own(case):
            return other
        if case.facts.has_ack:
            return ruled_out("The RST has the ACK flag, so it came from a socket.")
        if case.facts.before_any_answer:
            return left_open("The host had no socket for a connection that it had only just opened.")
        outcome = suspected if _forged(case).state == "open" else shown
        return outcome("The RST has no ACK flag, as from a host that has no socket for what it receives.")

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Check whether {case.sender} restarted, or its address or its balancer moved to another host, just then."
        )


class FullQueue(QueueIsFull):
    def test(self, case: Case[Facts]) -> Outcome:
        if not case.facts.before_any_answer:
            return ruled_out("The server had already taken the connection.")
        if case.facts.has_ack and case.server.setting("net.ipv4.tcp_abort_on_overflow") != "1":
            return ruled_out("The RST has the ACK flag, so it came from a socket.")
        queue = overflow(case.server)
        if queue.state == "open" and _forged(case).state != "shown":
            return suspected(
                "The server reset the first data after its own SYN-ACK, as a full queue does after a cookie."
            )
        return queue


class Middlebox(Cause[Facts]):
    id = "middlebox"
    claim = "something on the path sent the RST in the host's name"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        return _forged(case)

    def headline(self, case: Case[Facts]) -> str:
        return f"something on the path reset the connection in the name of {case.sender}"

    def remedy(self, case: Case[Facts]) -> str:
        return f"Find the firewall, proxy or balancer between {case.receiver} and {case.sender}, and read its log."


def describe(case: Case[Facts]) -> Wording:
    facts, host, peer = case.facts, case.sender, case.receiver
    if facts.request_bytes:
        cut = f"a request of {size(facts.request_bytes)} was unanswered"
    elif facts.discarded_bytes:
        cut = f"{size(facts.discarded_bytes)} from {peer} were on their way"
    else:
        cut = "a message was only partly delivered"
    return Wording(
        headline=f"a RST from {host} cut off an exchange",
        summary=f"A RST from the address of {host} ended the connection while {cut}.",
        after_the_fix=f"With the fix, `TcpEstabResets` in `nstat` on {peer} stops rising.",
    )


def _reset_note(facts: Mapping[str, Any]) -> str:
    if facts["from_middlebox"]:
        return f"TTL {facts['ttl']}, where the {{sender}}'s packets have {facts['usual_ttl']}"
    return "the {sender} had closed" if facts["after_fin"] else "the {sender} resets"


PICTURE = Picture(panels=("sequence", "budget"), figure=Ladder(waits="none", reset=_reset_note), zoom="connection")

RULE = Rule(
    id="connection-reset",
    title="A reset cut off an exchange",
    text=__doc__,
    facts=Facts,
    queries=(Query("resets", WIRE), Query("resets flow_groups", MISSING_FURTHER_ON, only_adds=True)),
    causes=(ClosedEarlier(), ClosedUnread(), Aborted(), NoSocket(), Middlebox(), FullQueue()),
    describe=describe,
    picture=PICTURE,
    judged_by=("packets",),
    checked_on="connections",
    needs="a capture",
)
