"""## What it finds

A connection on which the handshake and small segments get through, while no full-size segment ever does.

## Why it hurts

A link on the path has a smaller MTU, and the ICMP error that would say so is filtered. Connections open and then hang
at their first large message, typically a TLS certificate or a response body.

## Look-alikes

- If the ICMP error arrives and the sender resends in smaller segments, path MTU discovery has worked.
- If full-size segments had passed before, or small packets between the same hosts are lost too, it is
  `retransmit-blackhole`.

## Fix

Let ICMP "fragmentation needed" and ICMPv6 "packet too big" through, or clamp the MSS where the narrow link begins.
`net.ipv4.tcp_mtu_probing=1` lets a sender recover by itself, after a few seconds.

## References

RFC 1191; RFC 2923; RFC 4821; RFC 8201.
"""

from typing import NamedTuple

from tcpwhy.phrases import duration, sentences, size, times
from tcpwhy.rules.engine import kernel
from tcpwhy.rules.engine.accept_queue import FIRST_DATA, FirstData, FirstDataDropped
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, corroborated, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture, Stretch
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    AT_AN_END,
    BACKED_OFF,
    BACKED_OFF_S,
    BULK_BYTES,
    RESENDS_LEAVE,
    WATCHED_ENOUGH,
    frames,
    lines,
    worst,
)

# IPv6's least MTU less its headers: a smaller segment fits through practically any link.
FITS_ANYWHERE_BYTES = 1208
# A ping of the same size has 8 bytes of header where the segment has 20, and 12 more with timestamps.
PING_EXTRA_BYTES = 12
TIMESTAMP_BYTES = 12


class Facts(NamedTuple):
    lost_segment_bytes: int | None
    largest_delivered_bytes: int | None
    resends: int | None
    recovered_with_bytes: int | None
    reported_mtu: int | None
    icmp_from: str | None
    small_segment_passed: bool | None
    last_resend_bytes: int | None
    has_timestamps: bool | None
    first_data: FirstData | None
    small_lost_elsewhere: bool | None
    large_passed_elsewhere: bool | None


# An ICMP error about a resend shows the fault even where such segments once passed, as before a change of route.
RESEND_WAS_TOO_BIG = """EXISTS (
    FROM private.icmp_errors e
    WHERE (e.conn, e.dir) = (s.conn, s.dir) AND kind = 'too-big' AND time_s BETWEEN s.start_s AND s.end_s
)"""
WIRE = f"""
SELECT conn, dir, flow, s.start_s, s.end_s, least(s.end_s, f.end_s) - s.start_s AS cost_s,
    if(outcome = 'acked', 'delay', 'hang') AS harm,
    if(sacked_bytes > 0 OR outcome = 'acked', 'certain', 'likely') AS confidence,
    {{
        lost_segment_bytes: first_resend_bytes, largest_delivered_bytes: largest_delivered_bytes, resends: head_resends,
        recovered_with_bytes: if(outcome = 'acked', last_resend_bytes, NULL), last_resend_bytes: last_resend_bytes,
        small_segment_passed: nullif(sacked_bytes > 0 OR outcome = 'acked', false), has_timestamps: has_timestamps
    }} AS facts,
    {frames(("first_sack_record", "a small segment got through"), ("last_resend_record", "resent again"))}
FROM private.stalls s JOIN private.flows f USING (flow, conn)
WHERE head_resends >= 2 AND NOT acks_lost AND NOT window_closed
    AND first_resend_bytes > {FITS_ANYWHERE_BYTES}
    AND (acks_seen AND largest_delivered_bytes < first_resend_bytes AND (syn_seen OR sacked_bytes > 0)
        OR {RESEND_WAS_TOO_BIG})
    AND (outcome != 'acked' OR last_resend_bytes < first_resend_bytes)
"""

# At the receiver the large segments never show: there is only a hole, under a small segment.
BEYOND_THE_NARROW_LINK = f"""
SELECT conn, dir, flow, 'hang' AS harm, 'likely' AS confidence, s.start_s, s.end_s, s.end_s - s.start_s AS cost_s,
    {{
        lost_segment_bytes: mss, largest_delivered_bytes: largest_delivered_bytes, small_segment_passed: true,
        has_timestamps: has_timestamps
    }} AS facts,
    {frames(("first_sack_record", "only the small tail arrived"))}
FROM private.stalls s JOIN private.flows USING (flow, conn)
WHERE syn_seen AND outcome != 'acked' AND head_resends = 0 AND NOT head_seen AND abs(position - dir) > 0.5
    AND s.end_s - first_sack_s >= {WATCHED_ENOUGH} AND hole_bytes >= mss AND mss > {FITS_ANYWHERE_BYTES}
    AND largest_delivered_bytes < mss AND sacked_bytes < mss
"""

# Or not even that: only an empty segment gets through, whose number has jumped over the data. A resend would have come
# by then.
NEVER_SEEN = f"""
SELECT conn, dir, flow, 'hang' AS harm, 'likely' AS confidence, start_s, end_s, end_s - start_s AS cost_s,
    {{largest_delivered_bytes: largest_delivered_bytes, small_segment_passed: true}} AS facts,
    {frames(("record", "its number has jumped"))}
FROM (SELECT *, 0 AS rtt_s FROM private.unseen_data)
WHERE bytes > {FITS_ANYWHERE_BYTES} AND largest_delivered_bytes <= {FITS_ANYWHERE_BYTES}
    AND end_s - start_s >= {WATCHED_ENOUGH}
"""

# An ICMP error about the other direction gives the path's MTU, so a hole need only be too large for that.
NARROW_THE_OTHER_WAY = f"""
SELECT conn, dir, flow, 'hang' AS harm, 'likely' AS confidence, start_s, end_s, end_s - start_s AS cost_s,
    {{largest_delivered_bytes: nullif(largest_delivered_bytes, 0), small_segment_passed: true, reported_mtu: mtu}}
        AS facts,
    {frames(("first_sack_record", "only a small segment arrived"), ("icmp_record", "ICMP: too big, the other way"))}
FROM private.stalls JOIN (
    SELECT conn, 1 - dir AS dir, min(mtu) AS mtu, min(record) AS icmp_record
    FROM private.icmp_errors WHERE kind = 'too-big' GROUP BY ALL
) USING (conn, dir)
WHERE outcome != 'acked' AND head_resends = 0 AND NOT head_seen AND end_s - first_sack_s >= {WATCHED_ENOUGH}
    AND hole_bytes > mtu AND greatest(largest_delivered_bytes, sacked_bytes) < mtu
"""

KERNEL = f"""
SELECT conn, side AS dir, 'hang' AS harm, if(sacked > 0, 'likely', 'possible') AS confidence,
    {BACKED_OFF_S} AS cost_s, time_s - cost_s AS start_s, time_s AS end_s,
    {{lost_segment_bytes: mss, resends: backoff, small_segment_passed: sacked > 0, has_timestamps: ts}} AS facts,
    {lines(("line", "no full segment was ever acknowledged"))}
FROM private.timeline
WHERE {BACKED_OFF} AND {RESENDS_LEAVE} AND mss > {FITS_ANYWHERE_BYTES} AND send_q >= mss AND segs_out > 0
    AND coalesce(bytes_acked, 0) < mss AND coalesce(sacked, 0) <= 1 {worst("line")}
"""

# How the other connections between the same two hosts fared. A capture on the server has all of that host's addresses.
OTHER_CONNECTIONS = f"""
WITH paths AS (
    SELECT conn, flow, hash(vantage, client_address, if(position > {1 - AT_AN_END}, '', server_address)) AS path
    FROM (
        SELECT * REPLACE (avg(position) OVER (PARTITION BY vantage, server_address) AS position) FROM private.flows
    )
), small_losses AS (
    SELECT path, min(start_s) AS from_s, max(end_s) AS to_s FROM (
        SELECT flow, start_s, last_resend_s AS end_s FROM private.stalls
        WHERE head_resends >= 2 AND first_resend_bytes <= {FITS_ANYWHERE_BYTES}
        UNION ALL
        SELECT flow, start_s, last_syn_s FROM private.handshakes WHERE syns > 2 AND syn_acks > 0
    ) JOIN paths USING (flow) GROUP BY path
), large_deliveries AS (
    SELECT path, dir, min(end_s) AS first_s FROM private.transfers JOIN paths USING (flow)
    WHERE acks_seen AND resent = 0 AND mss > {FITS_ANYWHERE_BYTES} AND bytes > 2 * {BULK_BYTES} GROUP BY path, dir
)
SELECT s.conn, dir, {{
    small_lost_elsewhere: bool_or(from_s < s.end_s AND s.start_s < to_s),
    large_passed_elsewhere: bool_or(first_s < s.start_s)
}} AS facts
FROM private.stalls s JOIN paths USING (flow) LEFT JOIN small_losses USING (path)
LEFT JOIN large_deliveries USING (path, dir) WHERE head_resends >= 2 GROUP BY s.conn, dir
"""

TOO_BIG = f"""
SELECT conn, dir, {{reported_mtu: min(mtu), icmp_from: min(reporter)}} AS facts,
    {frames(("min(record)", "ICMP: too big"))}
FROM private.icmp_errors WHERE kind = 'too-big' GROUP BY conn, dir
"""


def _probing(case: Case[Facts]) -> str | None:
    if case.facts.recovered_with_bytes:
        return None
    return kernel.change(case.sender, "net.ipv4.tcp_mtu_probing", "1")


def _size_matters(facts: Facts) -> bool:
    return bool(facts.small_segment_passed or facts.icmp_from)


class IcmpFiltered(Cause[Facts]):
    id = "icmp-filtered"
    claim = "a link has a smaller MTU, and the ICMP error that says so does not come back"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.icmp_from:
            return ruled_out("The ICMP error is in the capture.")
        if case.sender.capture_saw_it and _size_matters(case.facts):
            return shown("A link has a smaller MTU, and no ICMP error in the capture told the sender.")
        return left_open("Only a capture on the sender that includes ICMP shows whether the error arrives.")

    def remedy(self, case: Case[Facts]) -> str:
        return sentences(
            f"Let ICMP type 3 code 4 and ICMPv6 type 2 reach {case.sender}, or clamp the MSS on the router where the "
            "narrow link or tunnel begins.",
            _probing(case),
        )


class IcmpIgnored(Cause[Facts]):
    id = "icmp-ignored"
    claim = "the ICMP error comes back, and a firewall at or near the sender discards it"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        mtu = case.facts.reported_mtu
        if case.facts.icmp_from:
            said = f"gave the path's MTU as {mtu}" if mtu else "said that the segment is too big"
            why = f"An ICMP error from {case.facts.icmp_from} {said}, but the sender did not act on it."
            return corroborated(why) if not case.sender.capture_saw_it else shown(why, owner="sender")
        if case.sender.capture_saw_it:
            return ruled_out("The capture on the sender has no such error.")
        return left_open("Only a capture on the sender that includes ICMP shows whether the error arrives.")

    def remedy(self, case: Case[Facts]) -> str:
        return sentences(
            f"Let ICMP type 3 code 4 and ICMPv6 type 2 through the firewall of {case.sender} and any in front of it.",
            _probing(case),
        )


class EverythingLost(Cause[Facts]):
    id = "everything-lost"
    claim = "nothing gets through any more, whatever its size"
    owner = "network"
    rule = "retransmit-blackhole"
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        facts = case.facts
        if _size_matters(facts):
            return ruled_out("A small packet got through afterwards.")
        if facts.last_resend_bytes and facts.last_resend_bytes <= FITS_ANYWHERE_BYTES:
            return shown(f"A resend of only {size(facts.last_resend_bytes)} was lost too.")
        if facts.small_lost_elsewhere:
            return shown("Other connections between these hosts lost small packets at the same time.")
        if facts.large_passed_elsewhere:
            return suspected("Other connections between these hosts had carried full segments before.")
        return left_open("No small segment was tried after the large ones.")


def _ping(case: Case[Facts]) -> str | None:
    segment_bytes = case.facts.lost_segment_bytes
    if segment_bytes is None:
        return None
    ping_bytes = segment_bytes + PING_EXTRA_BYTES + (TIMESTAMP_BYTES if case.facts.has_timestamps else 0)
    return (
        f"On {case.sender}, `ping -c 3 -M do -s {ping_bytes} {case.receiver}` sends a packet of the same size: lower "
        "the size until it is answered."
    )


def describe(case: Case[Facts]) -> Wording:
    facts, sender, receiver = case.facts, case.sender, case.receiver
    passed = "small packets"
    if facts.largest_delivered_bytes and facts.largest_delivered_bytes != facts.lost_segment_bytes:
        passed = f"segments of up to {size(facts.largest_delivered_bytes)}"
    lost = f"none of {size(facts.lost_segment_bytes)}" if facts.lost_segment_bytes else "none of the large ones"
    resent = f", though it was resent {times(facts.resends)}" if facts.resends else ""
    return Wording(
        headline=f"full-size segments from {sender} to {receiver} vanish while small ones pass",
        summary=sentences(
            f"From {sender} to {receiver}, {passed} got through, but {lost}{resent}.",
            not facts.lost_segment_bytes and "The sender's later sequence numbers show that it had sent them.",
            case.cost_s and f"The connection hung for {duration(case.cost_s)}.",
            facts.recovered_with_bytes and f"It recovered by probing with {size(facts.recovered_with_bytes)}.",
        ),
        after_the_fix=sentences(
            _ping(case), "With the fix, `pmtu` or `mss` in `ss -tin` drops to what the path carries."
        ),
    )


PICTURE = Picture(
    panels=("sequence", "state", "budget"),
    figure=Ladder(crosses_out_unanswered=True),
    stretch=Stretch("with no full-size segment arriving"),
)

RULE = Rule(
    id="pmtu-blackhole",
    title="Full-size segments vanish",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("stalls", WIRE, only_if="head_resends >= 2"),
        Query("stalls", BEYOND_THE_NARROW_LINK, only_if="hole_bytes > 0 AND head_resends = 0 AND outcome != 'acked'"),
        Query("stalls icmp_errors", NARROW_THE_OTHER_WAY),
        Query("unseen_data", NEVER_SEEN),
        Query("timeline", KERNEL, only_if=BACKED_OFF),
        Query("icmp_errors", TOO_BIG, only_adds=True),
        Query("stalls", OTHER_CONNECTIONS, only_adds=True),
        FIRST_DATA,
    ),
    causes=(IcmpFiltered(), IcmpIgnored(), EverythingLost(), FirstDataDropped()),
    describe=describe,
    picture=PICTURE,
    judged_by=("both-directions", "sender-ss"),
    needs="a capture of both directions, best at the sender",
    hides=("retransmit-blackhole", "sack-hole-stuck", "packet-loss", "slow-response", "connection-reset"),
)
