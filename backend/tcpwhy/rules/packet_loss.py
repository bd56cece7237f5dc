"""## What it finds

Segments that had to be sent again because the first copy never arrived, with the time that went on recovery and on
timeouts. A resend that D-SACK, timestamps or timing show to have been needless does not count.

One capture tells on which side of it the loss was: `lost_before` it, if the first copy never came by, or `lost_after`
it. With captures from both ends, `lost_between` counts the segments that left one and never reached the other. With
more capture points, `lost_on` lists each pair of neighbouring ones between which segments were lost, the worst first.
An interface's drops or errors in the collect script's archive make it a suspect, if they could account for the loss.

## Why it hurts

Each loss cuts the congestion window, and stalls delivery for a round trip. A loss at the end of a burst waits for a
timer.

## Look-alikes

- Reordering, duplicated frames and packets that the capture missed all look like retransmissions in a packet list.
- Data in a SYN that the server declines (Fast Open) is sent again, and was not lost.
- A sender that fills a path finds its limit by overflowing the queue. While a queue stands, the link is busy and
  recovery costs no throughput, so such loss is only `info`. So is a stray drop that it causes its neighbours, and
  any loss that cost little time.
- A capture that cuts packets short shows a damaged one as arriving. Only `TcpInCsumErrors` then clears the receiver.

## Fix

Look for drop counters on the stretch that the finding names: interface errors, full queues, policers, and inside a host
its firewall and backlog.

## References

RFC 2883; RFC 3522; RFC 8985.
"""

import math
from typing import Any, Literal, NamedTuple

from tcpwhy.phrases import counted, duration, sentences, share
from tcpwhy.rules.engine.accept_queue import FIRST_DATA, FirstData, FirstDataDropped
from tcpwhy.rules.engine.below_tcp import LinkCount, LinkCounter, link_counts
from tcpwhy.rules.engine.case import Case, End, Role
from tcpwhy.rules.engine.cause import Cause, Outcome, corroborated, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.legs import stretch
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Caption, Picture
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    AT_AN_END,
    FIRST_TIMEOUT_S,
    GRAVE_S,
    INITIAL_WINDOW_SEGMENTS,
    MUCH,
    NOTICEABLE_S,
    STANDING_QUEUE_MS,
    frames,
    lines,
    stayed_busy,
)

# Congestion control causes some loss by design. Where no time is known, it is a fault from this share of the segments,
# at which Reno's window stays near 12.
NOTABLE_RATE = 0.01
# Not every needless resend is proved so. Where most were, the rest are in doubt, and where nearly all were, so were
# the rest.
NEARLY_ALL_NEEDLESS = 4
# One or two resends on a side of the capture can be the capture's own doing.
SEVERAL = 3
# Slow start overshoots by up to one flight. After that even BBR, which ignores loss, overflows a queue by less than
# this share.
PROBING_RATE = 0.1
# The overshoot is repaired within this many round trips, as the window comes down.
OVERSHOOT_ROUND_TRIPS = 4
# Three rounds of slow start send 70 segments, and fill hardly any path.
FILLING_SEGMENTS = 100
# A correlation that jitter does not give by chance. Other traffic in the same queue keeps it well below 1.
FOLLOWS_THE_FLIGHT = 0.3
# An interface drops about the same share of every connection's packets. One that sends in bursts can lose this many
# times more; beyond that, the interface's drops are a background that does not explain the loss.
BURSTINESS = 10
# Counters of segments that reached a host's TCP and were discarded there.
RECEIVER_DROPS = ("TcpExtTCPRcvQDrop", "TcpExtTCPOFODrop", "TcpExtTCPBacklogDrop", "TcpExtRcvPruned", "TcpExtOfoPruned")


class Facts(NamedTuple):
    lost_segments: int
    segments: int | None
    lost_before: int | None
    lost_between: int | None
    lost_after: int | None
    lost_on: list[dict[str, Any]] | None
    captured_at: Literal["sender", "receiver"] | None
    needless_resends: int | None
    timeouts: int | None
    timeout_s: float | None
    recovery_s: float | None
    none_lost_on_the_wire: bool | None
    after_too_big: bool | None
    after_a_reset: bool | None
    first_data: FirstData | None
    filled_the_path: bool | None


_FITS = "SELECT (flow, dir) FROM private.rate_limits"
# One quick sample can make any path look queued. A queue of the senders' own follows the flight, or is shared by
# several of their connections, and it drops at its top.
_QUEUE_STOOD = f"""(
    {stayed_busy("loaded_rtt_mean_ms", "least_ms")}
    AND (rtt_flight_correlation >= {FOLLOWS_THE_FLIGHT} OR (flow, dir) IN ({_FITS} WHERE queued AND connections > 1))
    AND ({stayed_busy("rtt_min_ms", "least_ms")} OR (flow, dir) NOT IN ({_FITS} WHERE connections = 1 AND NOT queued))
)"""
_OVERSHOT_ONCE = f"""(
    ({stayed_busy("loaded_rtt_max_ms", "least_ms")} OR NOT syn_seen) AND lost >= {INITIAL_WINDOW_SEGMENTS}
    AND timeouts = 0 AND last_resend_s - first_resend_s <= {OVERSHOOT_ROUND_TRIPS} * loaded_rtt_max_ms / 1000
)"""
# Connections that together held a steady rate behind a queue, for as long as the recovery took, were not slowed by it.
_LINK_STAYED_FULL = f"""(
    SELECT sum(held_s) FILTER (2 * spans_at_rate > spans) FROM private.rate_limits fit
    WHERE (fit.flow, fit.dir) = (lossy.flow, lossy.dir) AND queued AND scope != 'connection' AND connections > 1
        AND coalesce(queue_before_ms, 0) + coalesce(queue_after_ms, 0) >= {STANDING_QUEUE_MS}
    GROUP BY scope ORDER BY ALL DESC LIMIT 1
) >= loss_recovery_s"""
# A capture that began late has not seen the empty path, unless on another connection between the same hosts.
_LOSSY = f"""
SELECT *, coalesce(
    segments >= {FILLING_SEGMENTS} AND (
        {_LINK_STAYED_FULL}
        OR lost <= flight_max_bytes / mss + {PROBING_RATE} * segments AND ({_QUEUE_STOOD} OR {_OVERSHOT_ONCE})
    ),
    false
) AS filled_the_path
FROM (
    SELECT t.*, abs(position - dir) AS from_sender, syn_seen, if(syn_seen, rtt_min_ms, (
        SELECT min(other.rtt_min_ms) FROM private.tracked_transfers other JOIN private.tracked_flows o USING (flow)
        WHERE NOT f.syn_seen AND o.vantage = f.vantage
            AND o.client_address = f.client_address AND o.server_address = f.server_address
    )) AS least_ms
    FROM private.transfers t JOIN private.tracked_flows f USING (flow) WHERE {NEARLY_ALL_NEEDLESS} * lost > needless
) lossy
"""

WIRE = f"""
SELECT conn, dir, flow, lost AS count, first_resend_s AS start_s, last_resend_s AS end_s,
    loss_recovery_s + timeout_s AS cost_s, cost_s + transfer_s + slow_start_s + receive_window_s AS work_s,
    CASE
        WHEN needless >= lost OR NOT acks_seen THEN 'possible' WHEN lost >= {SEVERAL} THEN 'certain' ELSE 'likely'
    END AS confidence,
    if(filled_the_path AND timeout_s < {FIRST_TIMEOUT_S}, 'none', 'delay') AS harm,
    {{
        filled_the_path: filled_the_path,
        lost_segments: lost, segments: segments, lost_before: lost_before, lost_after: lost_after,
        needless_resends: needless, timeouts: timeouts, timeout_s: timeout_s, recovery_s: loss_recovery_s,
        captured_at: CASE
            WHEN from_sender < {AT_AN_END} THEN 'sender' WHEN from_sender > {1 - AT_AN_END} THEN 'receiver'
        END
    }} AS facts,
    {frames(("first_resend_record", "first resend"))}
FROM ({_LOSSY})
"""

# What passed a capture point twice was lost after it. That count falls from the sender to the receiver.
BOTH_ENDS = """
SELECT conn, dir, {
    lost_before: arg_max(lost_before, (lost_after, -lost_before::BIGINT)),
    lost_between: max(lost_after) - min(lost_after), lost_after: min(lost_after)
} AS facts
FROM private.paired_transfers GROUP BY conn, dir
"""

BETWEEN_POINTS = """
WITH several_points AS (SELECT conn FROM private.paired_transfers WHERE hop > 2),
losses AS (
    SELECT conn, unnest([
        {dir: 0, sent: from_source, missed: to_source, segments: lost_client_segments},
        {dir: 1, sent: to_source, missed: from_source, segments: lost_server_segments}
    ], recursive := true) FROM private.legs_of(several_points)
), labels AS (SELECT DISTINCT id, label FROM private.sources)
SELECT conn, dir, {lost_on: list({after: a.label, before: b.label, segments: segments} ORDER BY segments DESC)} AS facts
FROM losses JOIN labels a ON a.id = sent JOIN labels b ON b.id = missed WHERE segments > 0 GROUP BY conn, dir
"""

# With one sample, the socket's whole life counts. SYNs are resent before any data has been.
KERNEL = f"""
SELECT conn, side AS dir, missing AS count, start_s, end_s, missing * rtt_ms / 1000 AS estimate_s,
    -- Connections between the same hosts share their queue.
    bool_or(stayed_busy) OVER (PARTITION BY source, peer) AND missing <= flight + {PROBING_RATE} * segments
        AS filled_the_path,
    CASE
        -- A capture measures what ss can only estimate.
        WHEN filled_the_path OR conn IN (SELECT conn FROM private.transfers WHERE dir = side AND acks_seen AND lost > 0)
            THEN 'none'
        WHEN missing >= {NOTABLE_RATE} * segments AND estimate_s >= {NOTICEABLE_S} THEN 'threat' ELSE 'none'
    END AS harm,
    if(doubtful, 'possible', 'likely') AS confidence,
    {{lost_segments: missing, segments: segments, needless_resends: needless, filled_the_path: filled_the_path}}
        AS facts,
    {lines(("line", "retrans has risen"))}
FROM (
    SELECT conn, side, source, min(time_s) FILTER (retrans_total > 0) AS start_s,
        arg_max(time_s, (coalesce(retrans_total, 0), -line::BIGINT)) AS end_s,
        arg_max(line, (coalesce(retrans_total, 0), -line::BIGINT)) AS line, max(rtt_ms) AS rtt_ms,
        coalesce(max(dsack_dups), 0) - if(count(*) > 1, min(coalesce(dsack_dups, 0)), 0) AS needless,
        max(retrans_total) - if(count(*) > 1, min(coalesce(retrans_total, 0)), 0) - needless AS missing,
        max(coalesce(data_segs_out, segs_out)) - if(count(*) > 1, min(coalesce(data_segs_out, segs_out)), 0)
            AS segments,
        max(unacked) AS flight, any_value(peer) AS peer,
        {stayed_busy("median(rtt_ms) FILTER (unacked >= 4)", "min(minrtt_ms)")} AND count(backoff) = 0
            AND count(*) > 1 AS stayed_busy,
        needless >= missing OR max(coalesce(reord_seen, reordering)) > missing OR min(pmtu - advmss) < 40
            OR (max(reord_seen) > 0 AND needless >= {MUCH} * (needless + missing)) AS doubtful
    FROM private.timeline WHERE coalesce(state, '') NOT IN ('SYN-SENT', 'SYN-RECV', 'LISTEN') AND socket IN (
        SELECT socket FROM private.timeline WHERE retrans_total > 0
            AND coalesce(bytes_retrans > 0, bytes_sent IS NULL AND coalesce(bytes_acked > 1, segs_out IS NULL))
    ) GROUP BY conn, side, source, socket
) WHERE {NEARLY_ALL_NEEDLESS} * missing > needless AND missing > 0
"""

ALL_ARRIVED = f"""
SELECT conn, dir,
    {{none_lost_on_the_wire: {NEARLY_ALL_NEEDLESS} * lost <= needless AND resent + reordered > 0}} AS facts
FROM private.transfers
"""

# The resends follow the router's errors within a few timeouts.
TOO_BIG = f"""
SELECT conn, dir,
    {{after_too_big: min(first_resend_s) >= min(time_s) AND max(last_resend_s) <= max(time_s) + {GRAVE_S}}} AS facts
FROM private.transfers JOIN private.icmp_errors USING (conn, dir) WHERE kind = 'too-big' GROUP BY conn, dir
"""

# An end that has been reset takes no more data, and the other may not know.
AFTER_A_RESET = """
SELECT conn, t.dir, {after_a_reset: min(first_resend_s) >= min(time_s)} AS facts
FROM private.transfers t JOIN private.resets USING (conn) WHERE lost > 0 GROUP BY conn, t.dir
"""


def _places(facts: Facts) -> dict[str, int | None]:
    """How many were lost inside the sender, on the path and inside the receiver, where the captures can tell."""
    before, after = facts.lost_before, facts.lost_after
    if facts.lost_between is not None:
        is_at_sender = facts.captured_at == "sender"
        path = facts.lost_between + (0 if is_at_sender else before or 0)
        return {"sender": before if is_at_sender else None, "path": path, "receiver": after}
    if facts.captured_at == "sender":
        return {"sender": before, "path": None if after else 0, "receiver": None if after else 0}
    if facts.captured_at == "receiver":
        return {"sender": None if before else 0, "path": None if before else 0, "receiver": after}
    return {"sender": None if before != 0 else 0, "path": None, "receiver": None if after != 0 else 0}


def _is_much(lost: int | None, facts: Facts) -> bool:
    return lost is not None and lost >= max(SEVERAL, MUCH * facts.lost_segments)


def _receiver_drops(receiver: End) -> int | None:
    rises = [rise for name in RECEIVER_DROPS if (rise := receiver.rise(name)) is not None]
    return sum(rises) if rises else None


def _at_the_interface(case: Case[Facts], role: Role, counter: LinkCounter) -> LinkCount | None:
    """An interface lies between its host's capture and the path. It also counts the packets of other connections and
    protocols, so it raises only a suspicion, and none where the captures place the losses elsewhere."""
    if _places(case.facts)["path"] == 0 or case.facts.lost_on:
        return None
    least_share = case.facts.lost_segments / (case.facts.segments or math.inf) / BURSTINESS
    links = link_counts(case.end(role), counter)
    return next((link for link in links if _is_much(link.packets, case.facts) and link.share >= least_share), None)


def _dropped_on_arrival(case: Case[Facts]) -> LinkCount | None:
    return _at_the_interface(case, "receiver", "rx_dropped")


def _dropped_on_leaving(case: Case[Facts]) -> LinkCount | None:
    return _at_the_interface(case, "sender", "tx_dropped")


class OnThePath(Cause[Facts]):
    id = "on-the-path"
    claim = "a link, queue or policer on the path drops them"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "receiver"), Ask("capture", "sender"))

    def test(self, case: Case[Facts]) -> Outcome:
        facts, lost = case.facts, _places(case.facts)["path"]
        if lost and (_dropped_on_arrival(case) or _dropped_on_leaving(case)):
            return left_open(f"{lost:,} went missing between the captures, where the hosts' own interfaces lie too.")
        if lost:
            return shown(f"{lost:,} left {case.sender} and never reached the capture at {case.receiver}.")
        if lost == 0 and facts.lost_segments >= SEVERAL:
            return ruled_out("The captures place every loss inside a host.")
        if link := _at_the_interface(case, "receiver", "rx_errors"):
            return suspected(f"{link.interface} on {case.receiver} counted {counted(link.packets, 'receive error')}.")
        return left_open("One capture tells only on which side of it they were lost.")

    def remedy(self, case: Case[Facts]) -> str:
        if link := _at_the_interface(case, "receiver", "rx_errors"):
            return (
                f"Check the cable, transceiver and switch port of {link.interface} on {case.receiver}, which counted "
                f"{counted(link.packets, 'receive error')}."
            )
        way = ", and ".join(map(stretch, case.facts.lost_on or [])) or f"from {case.sender} to {case.receiver}"
        return f"Check the error and drop counters of the links, queues and policers {way}."


class InsideTheReceiver(Cause[Facts]):
    id = "inside-the-receiver"
    claim = "the receiving host drops them after they arrive"
    owner = "receiver"
    blame = "kernel"
    settled_by = (Ask("capture", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        facts, host = case.facts, case.receiver
        lost, drops = _places(facts)["receiver"], _receiver_drops(host)
        damage = Damaged().test(case)
        if damage.state == "shown":
            return ruled_out("They were damaged before they arrived.")
        if _is_much(lost, facts) and damage.state == "open":
            return suspected(f"{lost:,} reached the capture at {host}, and were not taken.")
        if _is_much(lost, facts):
            return shown(f"{lost:,} reached the capture at {host}, so they were lost inside that host.")
        if link := _dropped_on_arrival(case):
            dropped = f"{link.interface} on {host} dropped {counted(link.packets, 'packet')} meanwhile"
            return suspected(f"{dropped}, which can happen before a capture sees them.")
        if lost is not None:
            return ruled_out(f"{'Hardly any' if lost else 'None'} of the first copies reached {host}.")
        if _is_much(drops, facts):
            return suspected(f"TCP on {host} discarded {counted(drops or 0, 'segment')} meanwhile.")
        return left_open(f"Only a capture on {host} shows whether they arrive.")

    def remedy(self, case: Case[Facts]) -> str:
        if link := _dropped_on_arrival(case):
            return (
                f"On {case.receiver}, see in `ethtool -S {link.interface}` why it drops packets. If its ring is full, "
                "enlarge that with `ethtool -G`."
            )
        return (
            f"Look inside {case.receiver}: at its firewall (`nft list ruleset`), and in `nstat` for `Drop` and `Prune` "
            "counters."
        )


class Damaged(Cause[Facts]):
    id = "damaged"
    claim = "they are damaged on the way, and fail their checksum"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "receiver"),)
    rule = "bad-checksum"

    def test(self, case: Case[Facts]) -> Outcome:
        host, lost = case.receiver, _places(case.facts)["receiver"]
        errors = host.rise("TcpInCsumErrors")
        if lost is not None and 2 * lost < case.facts.lost_segments:
            return ruled_out(f"Most of the first copies never reached {host}.")
        if errors is None:
            return left_open("A capture that cuts packets short cannot check them, but `TcpInCsumErrors` counts them.")
        if errors and errors >= MUCH * case.facts.lost_segments:
            return corroborated(f"`TcpInCsumErrors` rose by {errors:,} on {host}.")
        return ruled_out(f"`TcpInCsumErrors` {'hardly rose' if errors else 'did not rise'} on {host}.")

    def remedy(self, case: Case[Facts]) -> str:
        return f"Look for the link or device that counts CRC errors between {case.sender} and {case.receiver}."


class InsideTheSender(Cause[Facts]):
    id = "inside-the-sender"
    claim = "the sending host drops them before they leave"
    owner = "sender"
    blame = "kernel"
    settled_by = (Ask("capture", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        facts, host = case.facts, case.sender
        lost = _places(facts)["sender"]
        if _is_much(lost, facts):
            return shown(f"{lost:,} never reached the capture at {host}, so they did not leave that host.")
        if link := _dropped_on_leaving(case):
            dropped = f"{link.interface} on {host} dropped {counted(link.packets, 'outgoing packet')} meanwhile"
            return suspected(f"{dropped}, which can happen after a capture has seen them.")
        if lost is not None:
            return ruled_out(f"The first copies left {host}.")
        return left_open(f"Only a capture on {host} shows whether they leave.")

    def remedy(self, case: Case[Facts]) -> str:
        if link := _dropped_on_leaving(case):
            return f"On {case.sender}, see in `ethtool -S {link.interface}` and `tc -s qdisc` why it drops packets."
        return (
            f"Look inside {case.sender}: at `tc -s qdisc` and its firewall. If they show nothing, the capture missed "
            "packets."
        )


class NothingLost(Cause[Facts]):
    id = "nothing-lost"
    claim = "the first copies had arrived, as after reordering, or after Fast Open was declined"
    settled_by = (Ask("capture", "sender"),)
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        facts = case.facts
        if facts.none_lost_on_the_wire:
            return shown("The capture shows that the resends were not for lost data.")
        if (facts.needless_resends or 0) > facts.lost_segments:
            return suspected("Most resends are known to have been needless.")
        return ruled_out("The receiver did not report getting them twice.")


class MtuDiscovery(Cause[Facts]):
    id = "mtu-discovery"
    claim = "path MTU discovery lost one flight, by design"
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.after_too_big:
            return shown('The resends follow an ICMP "too big".')
        return ruled_out('No ICMP "too big" was seen just before the resends.')


class AlreadyReset(Cause[Facts]):
    id = "already-reset"
    claim = "the connection had been reset, and the sender did not know"
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.after_a_reset:
            return shown("All the resends came after a reset.")
        return ruled_out("No reset was seen before the resends.")


def _side(facts: Facts) -> str | None:
    if facts.lost_between is not None or not (facts.lost_before or facts.lost_after):
        return None
    if facts.lost_before and facts.lost_after:
        return f"{facts.lost_before:,} were lost before the capture point, and {facts.lost_after:,} after it."
    return f"They were lost {'before' if facts.lost_before else 'after'} the capture point."


def _amount(facts: Facts) -> str:
    """A segment can be lost more than once, so the share is of all that was sent, resends included."""
    if not facts.segments:
        return counted(facts.lost_segments, "segment")
    sent = facts.segments + facts.lost_segments
    return f"{facts.lost_segments:,} of the {sent:,} segments ({share(facts.lost_segments, sent)})"


def describe(case: Case[Facts]) -> Wording:
    facts = case.facts
    return Wording(
        headline=f"segments from {case.sender} to {case.receiver} are being lost",
        summary=sentences(
            f"{_amount(facts)} that {case.sender} sent to {case.receiver} had to be sent again.",
            _side(facts),
            *(f"{leg['segments']:,} of them went missing {stretch(leg)}." for leg in facts.lost_on or []),
            facts.recovery_s and f"Recovery took {duration(facts.recovery_s)}.",
            facts.timeout_s and f"Waiting for timeouts took {duration(facts.timeout_s)}.",
            facts.filled_the_path and "A queue stood meanwhile, so the path was full and recovery did not idle it.",
            facts.needless_resends and f"Another {facts.needless_resends:,} were resent without need.",
        ),
        after_the_fix=f"With the fix, `retrans` in `ss -tin` on {case.sender} stops rising.",
    )


PICTURE = Picture(
    panels=("sequence", "flight", "budget"),
    captions=(Caption("sequence", "retransmission", "middle", "Each triangle is data that was sent again"),),
)

RULE = Rule(
    id="packet-loss",
    title="Packets are being lost",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("paired_transfers", BOTH_ENDS),
        Query("transfers", WIRE, only_if="lost > 0"),
        Query("timeline", KERNEL, only_if="retrans_total > 0"),
        Query("transfers timeline", ALL_ARRIVED, only_adds=True),
        Query("transfers icmp_errors", TOO_BIG, only_adds=True),
        Query("paired_transfers", BETWEEN_POINTS, only_if="hop > 2", only_adds=True),
        Query("transfers resets", AFTER_A_RESET, only_adds=True),
        FIRST_DATA,
    ),
    causes=(
        OnThePath(),
        InsideTheReceiver(),
        InsideTheSender(),
        Damaged(),
        FirstDataDropped(),
        NothingLost(),
        MtuDiscovery(),
        AlreadyReset(),
    ),
    describe=describe,
    picture=PICTURE,
    judged_by=("timed-packets", "sender-ss"),
    needs="a capture, or `ss -tin` from the sender",
)
