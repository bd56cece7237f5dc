"""## What it finds

A device on the path that breaks one of TCP's options:

- it shifts sequence numbers, and corrects each ACK but not the SACK blocks in it, which then lie far from any data;
- it removes or changes the window scale in one SYN, so that the two ends disagree about what a window means.

## Why it hurts

The sender discards such SACK blocks, so every loss costs a timeout and data that had arrived is sent again. With the
wrong scale, a window of 64 kB can be read as 64 bytes, and the transfer crawls.

## Look-alikes

- A block just below its ACK is a D-SACK, which reports a duplicate.
- A device that removes the scale from the first SYN leaves both ends agreeing on small windows. That is `rwnd-limited`.

## Fix

Turn off sequence randomization or option rewriting on the firewall or load balancer, or update it. Until then, turning
the option off on either end avoids the fault.

## References

RFC 2018; RFC 2883; RFC 7323 section 2.2; Honda et al., "Is it still possible to extend TCP?", IMC 2011.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tcpwhy.phrases import counted, sentences, size
from tcpwhy.rules.engine import kernel
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, ruled_out, shown, suspected
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Caption, Picture
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import CAPPED_ROUND_TRIPS, frames, lines, worst

# One such block can be a damaged packet or an edited line. A loss draws an ACK for each segment after it.
SEVERAL_ACKS = 3
NO_SCALE = -1
# A receiver opens its window by a whole segment or not at all (RFC 9293 section 3.8.6.2.2). One that offers less all
# the time, after this many times as much in its SYN, means its number to be scaled.
FAR_SMALLER = 16
# Fewer samples can all fall into a closing window.
ENOUGH_SAMPLES = 4


class Facts(NamedTuple):
    stray_sacks: int | None
    sack_distance_bytes: int | None
    sent_shift: int | None
    arrived_shift: int | None
    unscaled_window_bytes: int | None


SACKS = f"""
SELECT conn, dir, flow, acks AS count, s.start_s, s.end_s, nullif(timeout_s + loss_recovery_s, 0) AS cost_s,
    'threat' AS harm, if(acks >= {SEVERAL_ACKS}, 'certain', 'possible') AS confidence,
    {{stray_sacks: acks, sack_distance_bytes: abs(distance_bytes)}} AS facts,
    {frames(("record", "its SACK block is far from its ACK"))}
FROM private.tracked_stray_sacks s JOIN private.flows USING (flow) {worst("acks")}
"""

# A side's scale is that of its windows, which limit the other side's data. If the server never saw the client's offer,
# it makes none, and both ends agree.
SCALE = f"""
WITH altered AS (
    SELECT conn FROM private.flow_groups JOIN private.tracked_flows USING (flow) GROUP BY conn
    HAVING min(client_offered_shift) < max(client_offered_shift)
        OR min(server_offered_shift) < max(server_offered_shift)
), ends AS (
    SELECT conn, arg_min(f, hop) AS near, arg_max(f, hop) AS far FROM private.flows f SEMI JOIN altered USING (conn)
    WHERE client_offered_shift IS NOT NULL AND server_offered_shift IS NOT NULL GROUP BY conn HAVING count(*) > 1
), offers AS (
    SELECT conn, near AS at_sender, 0 AS dir, far.server_offered_shift AS sent, near.server_offered_shift AS arrived
    FROM ends
    UNION ALL
    SELECT conn, far, 1, near.client_offered_shift, far.client_offered_shift FROM ends
    WHERE far.server_offered_shift != {NO_SCALE}
)
SELECT conn, dir, at_sender.flow AS flow, 'certain' AS confidence, 'threat' AS harm, at_sender.start_s AS start_s,
    at_sender.end_s AS end_s,
    {{sent_shift: sent, arrived_shift: arrived}} AS facts,
    {frames(("at_sender.source::UBIGINT << 32 | at_sender.frame", "the handshake, as the sender saw it"))}
FROM offers WHERE greatest(sent, 0) != greatest(arrived, 0) AND at_sender.client_isn IS NOT NULL
"""


_STOPS_AT_THE_FIELD = f"unscaled_stops >= greatest({CAPPED_ROUND_TRIPS}, segments / 2)"

# One capture: the sender stops at the window's bare number, round trip after round trip.
UNSCALED = f"""
SELECT conn, dir, flow, start_s, end_s, end_s - start_s AS cost_s, 'threat' AS harm,
    round(bytes / unscaled_stops)::BIGINT AS step_bytes,
    if(greatest(syn_window_bytes, window_max_bytes) >= {FAR_SMALLER} * step_bytes, 'likely', 'possible') AS confidence,
    {{unscaled_window_bytes: step_bytes}} AS facts, {frames(("record", "the transfer begins"))}
FROM private.transfers WHERE {_STOPS_AT_THE_FIELD}
"""

# The sender may wait for its persist timer before each sliver. Unlike with a window that is shut, it does go on.
_CRAMPED = "notsent > 0 AND snd_wnd BETWEEN 1 AND mss - 1"
# Each end's ss shows the scale that it applies to the other's windows, and its own.
KERNEL = f"""
WITH ends AS MATERIALIZED (
    SELECT conn, side, any_value(source) AS source, max(line) AS line, min(time_s) AS start_s, max(time_s) AS end_s,
        any_value(snd_wscale) AS applied, any_value(rcv_wscale) AS own, max(snd_wnd) AS window_bytes,
        count(*) AS samples, count_if({_CRAMPED}) AS cramped,
        count(DISTINCT bytes_acked) FILTER ({_CRAMPED}) > 1 OR bool_or({_CRAMPED} AND unacked > 0) AS goes_on
    FROM private.timeline WHERE snd_wscale IS NOT NULL AND state = 'ESTAB' GROUP BY conn, side
)
SELECT sender.conn, sender.side AS dir, sender.start_s, sender.end_s, 'threat' AS harm,
    if(receiver.own IS NULL, 'possible', 'likely') AS confidence,
    {{
        sent_shift: receiver.own, arrived_shift: if(receiver.own IS NULL, NULL, sender.applied),
        unscaled_window_bytes: sender.window_bytes
    }} AS facts,
    {lines(("sender.line", "the window is less than a segment"), source="sender.source")}
FROM ends sender LEFT JOIN ends receiver ON receiver.conn = sender.conn AND receiver.side != sender.side
WHERE sender.applied = 0 AND receiver.own IS DISTINCT FROM 0
    AND sender.goes_on AND sender.cramped >= greatest({ENOUGH_SAMPLES}, sender.samples / 2)
"""


class SackNotShifted(Cause[Facts]):
    id = "sack-not-shifted"
    claim = "a device shifts sequence numbers, and leaves the SACK blocks as they were"
    owner = "network"
    blame = "network"

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.stray_sacks:
            return shown("No receiver reports data that was never sent, so the ACK and its block were shifted apart.")
        return ruled_out("The SACK blocks fit the data.")

    def remedy(self, case: Case[Facts]) -> str:
        return sentences(
            f"Turn off sequence number randomization on the firewall or load balancer between {case.client} and "
            f"{case.server}, or update it. Until then, do without SACK.",
            kernel.change(case.sender, "net.ipv4.tcp_sack", "0"),
        )


class ScaleChanged(Cause[Facts]):
    id = "scale-changed"
    claim = "a device removes or changes the window scale in a SYN"
    owner = "network"
    blame = "network"

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.sent_shift is not None:
            return shown("The two ends have different scales for the same windows.")
        if case.facts.unscaled_window_bytes:
            return suspected("No ordinary receiver keeps offering less than a segment, so it means it to be scaled.")
        return ruled_out("No two captures disagree about a window scale.")

    def remedy(self, case: Case[Facts]) -> str:
        return sentences(
            f"Make the firewall or load balancer between {case.client} and {case.server} pass the window scale option "
            "unchanged. Until then, do without scaling, which limits a window to 64 kB.",
            kernel.change(case.client, "net.ipv4.tcp_window_scaling", "0"),
        )


def _scale(shift: int | None) -> str:
    return "no window scale" if shift is None or shift == NO_SCALE else f"a window scale of {2**shift:,}"


def describe(case: Case[Facts]) -> Wording:
    facts, sender, receiver = case.facts, case.sender, case.receiver
    if facts.stray_sacks:
        return Wording(
            headline=f"the SACK blocks that {receiver} sends to {sender} are garbled on the way",
            summary=f"In {counted(facts.stray_sacks, 'ACK')} from {receiver}, the SACK block lies "
            f"{size(facts.sack_distance_bytes or 0)} from the acknowledged number. {sender} cannot use such a block, "
            "and repairs each loss only after a timeout.",
            after_the_fix=f"With the fix, `TcpExtTCPSACKDiscard` in `nstat -az` stops rising on {sender}.",
        )
    syn = "SYN-ACK" if case.from_client else "SYN"
    if facts.sent_shift is None:
        seen = f"{sender} takes the window of {receiver} to be {size(facts.unscaled_window_bytes or 0)}."
    else:
        seen = (
            f"The {syn} of {receiver} left with {_scale(facts.sent_shift)}, and reached {sender} with "
            f"{_scale(facts.arrived_shift)}."
        )
    return Wording(
        headline=f"the window scale of {receiver} is changed on the way, so {sender} misreads every window",
        summary=seen,
        after_the_fix="With the fix, `ss -ti` shows the same two numbers in `wscale` on both ends, in opposite order.",
    )


def _window_caption(facts: Mapping[str, Any]) -> str | None:
    if facts["sent_shift"] is None:
        return None
    lost_shift = max(facts["sent_shift"], 0) - max(facts["arrived_shift"], 0)
    meant = f"{2**lost_shift:,} times that" if lost_shift > 0 else f"1/{2**-lost_shift:,} of that"
    return f"The sender reads a window of {{value}}, where the receiver means {meant}"


PICTURE = Picture(
    panels=("sequence", "flight"),
    zoom="connection",
    stretch=None,
    captions=(Caption("flight", "receive-window", "middle", _window_caption),),
)

RULE = Rule(
    id="options-mangled",
    title="A middlebox breaks SACK or window scaling",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("stray_sacks", SACKS),
        Query("paired_transfers", SCALE),
        Query("transfers", UNSCALED, only_if=_STOPS_AT_THE_FIELD),
        Query("timeline", KERNEL, only_if="snd_wscale = 0 AND snd_wnd < mss"),
    ),
    causes=(SackNotShifted(), ScaleChanged()),
    describe=describe,
    picture=PICTURE,
    judged_by=("both-directions",),
    needs="a capture at the sender for SACK, and for the window scale one with the SYNs, or `ss -tin` from both ends",
    confirmed_by=(Ask("counters", "sender"), Ask("capture", "sender")),
    hides=(
        "rwnd-limited",
        "sack-hole-stuck",
        "retransmit-blackhole",
        "zero-window-stall",
        "slow-reader",
        "nagle-delayed-ack",
        "slow-tls-handshake",
    ),
    explains=("packet-loss",),
    counters=("TcpExtTCPSACKDiscard",),
)
