"""## What it finds

The same data sent again and again, with ever longer timeouts, and no ACK for it. In ss, `backoff` rises while a resend
is in flight. Beyond the break, a capture sees none of that data, only a later segment whose sequence number has jumped
over it. A sender that has lost its route or address cannot send at all, and shows only unanswered probes.

## Why it hurts

The connection hangs, and neither application is told. Linux gives up as `tcp_retries2` and `tcp_rto_max_ms` say, by
default after about 925 s. If the path comes back first, the sender notices only at its next timeout, which can be two
minutes away.

## Look-alikes

- If the resends never leave the sender, it is `sack-hole-stuck`.
- If only full-size segments vanish, it is `pmtu-blackhole`; after a long pause, `idle-flow-dropped`.
- A receiver at its memory ceiling drops silently too: see `rcvbuf-runaway`.

## Fix

Find what changed when it began: a route, a firewall rule or its state table, a failover, or the peer's death. Set
`TCP_USER_TIMEOUT` so that the application learns of it in seconds.

## References

RFC 6298; RFC 5482.
"""

from typing import NamedTuple

from tcpwhy.phrases import duration, sentences, size, times
from tcpwhy.rules.engine import kernel
from tcpwhy.rules.engine.accept_queue import FIRST_DATA, FIRST_DATA_IN_SS, FirstData, FirstDataDropped
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Picture, Stretch
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    AT_AN_END,
    BACKED_OFF,
    BACKED_OFF_S,
    EACH_DIRECTION,
    MIN_RTO_S,
    RESENDS_LEAVE,
    SEVERAL_TIMEOUTS,
    frames,
    icmp_errors,
    lines,
    worst,
)

# The first resend is usually a fast one or a probe, and not a timeout. Fewer count only if the wait was this long.
LONG_WAIT_S = 3


class Facts(NamedTuple):
    resends: int | None
    stalled_bytes: int | None
    stalled_s: float | None
    recovered: bool | None
    acks_lost: bool | None
    peer_alive: bool | None
    icmp: str | None
    icmp_from: str | None
    worst_start_s: float | None
    worst_end_s: float | None
    resends_arrive: bool | None
    first_data: FirstData | None
    never_seen: bool | None
    unanswered_probes: int | None


WIRE = f"""
SELECT conn, dir, flow, count(*) {EACH_DIRECTION} AS count, start_s, until_s AS end_s,
    sum(until_s - start_s) {EACH_DIRECTION} AS cost_s, if(outcome = 'acked', 'delay', 'hang') AS harm,
    if(head_resends > {SEVERAL_TIMEOUTS} AND acks_seen, 'certain', 'likely') AS confidence,
    {{
        resends: head_resends, stalled_bytes: outstanding_bytes, stalled_s: until_s - start_s,
        recovered: outcome = 'acked', acks_lost: acks_lost OR answered_further_on,
        peer_alive: peer_last_s > start_s + 1 + 2 * rtt_s,
        worst_start_s: start_s, worst_end_s: until_s,
        resends_arrive: if(abs(position - dir) > {1 - AT_AN_END}, true, NULL)
    }} AS facts,
    {frames(("record", "the stall begins"), ("last_resend_record", "resent, with no answer"))}
FROM (
    SELECT *, if(outcome = 'open', greatest(sender_last_s, peer_last_s), end_s) AS until_s, EXISTS (
        FROM private.tracked_stalls other JOIN private.links l USING (flow)
        WHERE l.conn = s.conn AND other.dir = s.dir AND other.acks_lost
            AND other.start_s <= s.last_resend_s AND s.start_s <= other.last_resend_s
    ) AS answered_further_on
    FROM private.stalls s JOIN (SELECT flow, position FROM private.flows) USING (flow)
)
WHERE NOT window_closed AND (
    head_resends > {SEVERAL_TIMEOUTS}
    OR (head_resends >= 2 AND NOT acks_lost AND outcome != 'acked' AND until_s - start_s >= {LONG_WAIT_S})
) {worst("until_s - start_s")}
"""

# `ss -o` without `-i`, `netstat -o` and /proc/net/tcp show only how often the timer has fired, and not whether the
# resends leave.
TIMER_ONLY = f"""timer = 'on' AND timer_count > {SEVERAL_TIMEOUTS} AND send_q > 0 AND backoff IS NULL AND rtt_ms IS NULL
    AND coalesce(state, '') NOT IN ('SYN-SENT', 'SYN-RECV', 'LISTEN')"""
TIMER = f"""
SELECT conn, side AS dir, 'hang' AS harm, 'likely' AS confidence, time_s AS start_s, time_s AS end_s,
    {{resends: timer_count, stalled_bytes: send_q}} AS facts, {lines(("line", "it has timed out again and again"))}
FROM private.timeline WHERE {TIMER_ONLY} {worst("line")}
"""

# The count of the `persist` timer is that of the probes since the last answer. That timer also runs when the host
# cannot send, so it is no sign of a shut window unless ss shows one.
PROBES_UNANSWERED = f"""(
    timer = 'persist' AND timer_count > {SEVERAL_TIMEOUTS} AND coalesce(snd_wnd >= mss, backoff IS NULL)
)"""
PROBES = f"""
SELECT conn, side AS dir, 'hang' AS harm, 'likely' AS confidence, time_s AS start_s, time_s AS end_s,
    {{unanswered_probes: timer_count, stalled_bytes: send_q}} AS facts, {lines(("line", "its probes get no answer"))}
FROM private.timeline WHERE {PROBES_UNANSWERED} {worst("line")}
"""

# With a capture at each end, the one at the receiver shows whether the resends of the stall arrive.
BOTH_ENDS = f"""
SELECT conn, dir, {{
    resends_arrive: 2 * min(if(last_resend_s < stalled_s, 0, resent)) FILTER (abs(position - dir) > {1 - AT_AN_END})
        >= max(resent)
}} AS facts
FROM private.paired_transfers
LEFT JOIN (SELECT conn, dir, arg_max(start_s, head_resends) AS stalled_s FROM private.stalls GROUP BY ALL)
    USING (conn, dir)
GROUP BY conn, dir
"""

NEVER_SEEN = f"""
SELECT conn, dir, flow, 'hang' AS harm, 'possible' AS confidence, start_s, end_s, end_s - start_s AS cost_s,
    {{stalled_bytes: bytes, stalled_s: cost_s, peer_alive: true, never_seen: true}} AS facts,
    {frames(("record", "its number has jumped"))}
FROM private.unseen_data WHERE end_s - start_s >= {LONG_WAIT_S}
"""

# A peer that shrank its window answers each resend, so its last ACK is as recent as the resend. A row that was
# trimmed by hand can lack both times.
KERNEL = f"""
SELECT conn, side AS dir, 'hang' AS harm, 'likely' AS confidence,
    {BACKED_OFF_S} AS cost_s, time_s - cost_s AS start_s, time_s AS end_s,
    {{
        resends: backoff, stalled_bytes: send_q - coalesce(notsent, 0), stalled_s: cost_s
    }} AS facts,
    {lines(("line", "resends leave, and nothing answers"))}
FROM private.timeline
WHERE {BACKED_OFF} AND {RESENDS_LEAVE} AND coalesce(lastack_ms > lastsnd_ms + rto_ms / 4, true) {worst("line")}
"""


def _arrive(case: Case[Facts]) -> bool | None:
    facts = case.facts
    if facts.acks_lost or facts.resends_arrive:
        return True
    if facts.never_seen or facts.resends_arrive is False or (facts.icmp and facts.icmp_from != case.receiver.address):
        return False
    return False if case.receiver.capture_saw_it else None


def _fail_fast(case: Case[Facts]) -> str:
    return f"To fail fast, have {case.sender.application} set `TCP_USER_TIMEOUT`."


class PathBroken(Cause[Facts]):
    id = "path-broken"
    claim = "the path to the receiver is broken"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        facts, arrive = case.facts, _arrive(case)
        if arrive:
            return ruled_out(f"The resends reach {case.receiver}.")
        if facts.icmp and arrive is False:
            return shown(f"{facts.icmp_from} answered with ICMP {facts.icmp}.")
        if arrive is False:
            return shown(f"They never reach {case.receiver}.")
        return left_open("Only a capture on the receiver shows whether they arrive.")

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Find what changed between {case.sender} and {case.receiver} at that moment: a route, a firewall or its "
            f"state table, or a failover. {_fail_fast(case)}"
        )


class AcksLost(Cause[Facts]):
    id = "acks-lost"
    claim = "the receiver's ACKs are lost on the way back"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.acks_lost:
            return shown(f"{case.receiver} acknowledged it each time, so the ACKs are lost on the way back.")
        if case.facts.peer_alive:
            return ruled_out(f"{case.receiver} was still heard from, so its way back works.")
        if _arrive(case) is not None:
            return ruled_out(f"{case.receiver} sent none.")
        return left_open("Only a capture on the receiver shows whether it answers.")

    def remedy(self, case: Case[Facts]) -> str:
        return f"Check the route and the firewalls from {case.receiver} back to {case.sender}. {_fail_fast(case)}"


class ReceiverSilent(Cause[Facts]):
    id = "receiver-silent"
    claim = "the receiving host is down or drops the segments"
    owner = "receiver"
    blame = "kernel"
    settled_by = (Ask("capture", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        arrive = _arrive(case)
        if case.facts.acks_lost:
            return ruled_out("It acknowledges them.")
        if arrive is None:
            return left_open("From the sender, a dead peer and a dead path look the same.")
        if arrive:
            return shown(f"The resends are in the capture on {case.receiver}, which does not answer them.")
        return ruled_out("The segments do not reach it.")

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Check that {case.receiver} was up, and then its firewall (`nft list ruleset`) and its `Drop` counters in "
            "`nstat`."
        )


def describe(case: Case[Facts]) -> Wording:
    facts, sender, receiver = case.facts, case.sender, case.receiver
    stalled_s = facts.stalled_s or case.cost_s
    over = f" over {duration(stalled_s)}" if stalled_s else ""
    # A capture ends with the last resend, and ss can show the wait for the next.
    went_on = case.count == 1 and (case.cost_s or 0) > (stalled_s or 0) + MIN_RTO_S
    if facts.resends is None and facts.never_seen:
        waited = f" in {duration(stalled_s)}" if stalled_s else ""
        seen = f"The sequence numbers of {sender} show that it had sent data, which did not pass the capture{waited}."
    elif facts.resends is None and facts.unanswered_probes:
        seen = (
            f"{sender} cannot send, and {facts.unanswered_probes} probes in a row got no answer. A host that has lost "
            "its route or its address shows the same."
        )
    else:
        seen = f"{sender} resent the same data{f' {times(facts.resends)}' if facts.resends else ''}{over}, in vain."
    return Wording(
        headline=f"what {sender} sends to {receiver} is never acknowledged",
        summary=sentences(
            seen,
            went_on and f"By `ss`, the stall lasted at least {duration(case.cost_s or 0)}.",
            facts.stalled_bytes and f"{size(facts.stalled_bytes)} were held up.",
            "Then it got through." if facts.recovered else kernel.gives_up(sender),
            case.count > 1 and f"This happened {times(case.count)}.",
        ),
        after_the_fix=f"With the fix, `ss -tino` on {sender} shows no `backoff`.",
    )


PICTURE = Picture(
    panels=("sequence", "state", "budget"),
    zoom="worst",
    fit="unacknowledged",
    stretch=Stretch("of resends with no answer"),
)

RULE = Rule(
    id="retransmit-blackhole",
    title="Retransmissions are never answered",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("stalls", WIRE, only_if="head_resends >= 2"),
        Query("timeline", KERNEL, only_if=BACKED_OFF),
        Query("timeline", TIMER, only_if=TIMER_ONLY),
        Query("timeline", PROBES, only_if=PROBES_UNANSWERED),
        Query("unseen_data", NEVER_SEEN),
        Query("paired_transfers", BOTH_ENDS, only_adds=True),
        Query("icmp_errors", icmp_errors(), only_adds=True),
        FIRST_DATA,
        FIRST_DATA_IN_SS,
    ),
    causes=(PathBroken(), AcksLost(), ReceiverSilent(), FirstDataDropped()),
    describe=describe,
    picture=PICTURE,
    judged_by=("timed-packets", "sender-ss"),
    needs="a capture at the sender, or `ss -tino` from the sender",
    confirmed_by=(Ask("sockets", "sender"), Ask("capture", "sender")),
    hides=("packet-loss", "slow-response", "rwnd-limited", "connection-reset"),
)
