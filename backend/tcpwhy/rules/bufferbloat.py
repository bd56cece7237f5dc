"""## What it finds

A round-trip time that climbs with the sender's own data in flight, to several times its minimum: the transfer is
filling an oversized queue at the bottleneck. With three or more capture points, `queued_on` names the two between which
the data waited.

## Why it hurts

The transfer gains nothing, and everything that shares the queue waits behind it. Recovery from a loss takes as long as
the queue does.

## Look-alikes

- Delayed ACKs inflate the round trips of small flights, so only samples with at least four segments in flight count.
- A round trip that rises whatever the flight is comes from other traffic or another route. So does one that rises
  all at once and stays up, because a queue fills no faster than the flight grows.
- A sender that writes by its own clock has more in flight when the round trip grows. That is only `possible`.

## Fix

Use a managed queue (`fq_codel` or `cake`) at the bottleneck. If that is not yours, have the sender use BBR or pace
itself below the bottleneck's rate.

## References

RFC 7567; RFC 8290.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tcpwhy.phrases import duration, sentences, size
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, corroborated, left_open, ruled_out, shown
from tcpwhy.rules.engine.legs import stretch
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Caption, Level, Picture
from tcpwhy.rules.engine.rule import Neighbours, Query, Rule, Wording
from tcpwhy.rules.engine.sql import AT_AN_END, FIRST_TIMEOUT_S, frames, lines

# The classic rule sizes a queue at one round trip's data, which doubles the round trip. BBR's start-up nearly
# triples it.
INFLATED = 3
# Ten times what CoDel aims for.
LEAST_QUEUE_MS = 50
# Added delay that a call or an interactive session notices.
NOTICEABLE_QUEUE_MS = 100
# Flight then explains at least a quarter of the round trip's variance.
CORRELATED = 0.5
# Near the receiver there is only one sample for each round trip.
ENOUGH_SAMPLES = 8
# A sender with data waiting fills its segments. It ends on a short one only when it has run out.
FEW_SHORT = 0.04

CONGESTION_CONTROL = "net.ipv4.tcp_congestion_control"


class Facts(NamedTuple):
    rtt_min_ms: float
    rtt_loaded_ms: float
    rtt_max_ms: float
    flight_max_bytes: int | None
    correlation: float | None
    queued_on: dict[str, Any] | None


# The transfer itself loses no time, but whatever shares the queue waits this long in every round trip.
_FINDING = f"""
    conn, dir, start_s, end_s, (most_ms - least_ms) / 1000 AS estimate_s,
    if(loaded_ms - least_ms >= {NOTICEABLE_QUEUE_MS}, 'threat', 'none') AS harm,
    if(correlation >= {CORRELATED} AND had_more, 'likely', 'possible') AS confidence,
    {{rtt_min_ms: least_ms, rtt_loaded_ms: loaded_ms, rtt_max_ms: most_ms, flight_max_bytes: flight,
        correlation: correlation}} AS facts
"""
_BLOATED = f"loaded_ms >= greatest({INFLATED} * least_ms, least_ms + {LEAST_QUEUE_MS})"

# Data in a queue before the capture point has not come by yet, so only a capture at the sender sees the whole flight.
WIRE = f"""
SELECT {_FINDING}, flow, {frames(("loaded_rtt_max_record", "the longest round trip"))}
FROM (
    SELECT *, rtt_min_ms AS least_ms, loaded_rtt_mean_ms AS loaded_ms, loaded_rtt_max_ms AS most_ms,
        if(abs(position - dir) < {AT_AN_END}, flight_max_bytes, NULL) AS flight, rtt_flight_correlation AS correlation,
        -- A sender that goes by its own clock also has more in flight when the round trip grows, for whatever reason.
        short_segments <= {FEW_SHORT} * segments AS had_more
    FROM private.transfers JOIN (SELECT flow, position FROM private.flows) USING (flow)
    WHERE loaded_samples >= {ENOUGH_SAMPLES} AND rtt_flight_correlation >= {CORRELATED}
        AND 2 * loaded_rtt_step_ms < loaded_rtt_mean_ms - rtt_min_ms
) WHERE {_BLOATED}
"""

# The leg that holds most of the longest wait that any point timed, if it lies between two points.
BETWEEN_POINTS = f"""
WITH several_points AS (SELECT conn FROM private.paired_transfers WHERE hop > 2),
waits AS (
    SELECT conn, unnest([
        {{dir: 0, entered: from_source, drained: to_source, queue_ms: client_queue_ms}},
        {{dir: 1, entered: to_source, drained: from_source, queue_ms: server_queue_ms}}
    ], recursive := true) FROM private.legs_of(several_points)
), longest AS (
    FROM waits QUALIFY queue_ms >= {LEAST_QUEUE_MS} AND 2 * queue_ms > sum(queue_ms) OVER (PARTITION BY conn, dir)
), labels AS (SELECT DISTINCT id, label FROM private.sources)
SELECT conn, dir, {{queued_on: {{after: a.label, before: b.label, queue_ms: queue_ms}}}} AS facts
FROM longest JOIN labels a ON a.id = entered JOIN labels b ON b.id = drained
"""

# Samples of a queue that is always full vary too little to correlate, so they leave it possible.
KERNEL = f"""
SELECT {_FINDING}, {lines(("line", "the longest round trip"))}
FROM (
    SELECT conn, side AS dir, source, arg_max(line, rtt_ms) AS line, min(time_s) AS start_s, max(time_s) AS end_s,
        min(minrtt_ms) AS least_ms, avg(rtt_ms) AS loaded_ms, max(rtt_ms) AS most_ms, max(unacked * mss) AS flight,
        if(count(*) > 2 AND isfinite(corr(unacked, rtt_ms)), corr(unacked, rtt_ms), NULL) AS correlation,
        -- A sender that goes by its own clock has a segment waiting only for a moment, as the round trip changes.
        2 * count(*) FILTER (notsent >= mss) >= count(*) OR count(bytes_sent) = 0 AS had_more
    FROM private.timeline WHERE unacked >= 4 AND backoff IS NULL AND minrtt_ms > 0 GROUP BY conn, side, source, socket
) WHERE {_BLOATED}
"""


def _waits_in_the_sender(case: Case[Facts]) -> bool | None:
    socket, flight = case.sender.socket, case.facts.flight_max_bytes
    if socket is None or socket.below_tcp_bytes is None or not flight:
        return None
    return 2 * socket.below_tcp_bytes >= flight


def _follows_the_flight(facts: Facts) -> bool | None:
    return None if facts.correlation is None else facts.correlation >= CORRELATED


def _bottleneck(facts: Facts) -> str:
    return f"the bottleneck {stretch(facts.queued_on)}" if facts.queued_on else "the bottleneck"


def _managed_queue(place: str) -> str:
    return f"Give {place} a managed queue: on Linux, the `fq_codel` discipline, or `cake` with the link's rate."


class OwnData(Cause[Facts]):
    id = "own-data"
    claim = "this transfer fills an oversized queue at the path's bottleneck"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if _waits_in_the_sender(case):
            return ruled_out("Most of the flight has not left the sender.")
        if _follows_the_flight(case.facts):
            return shown("It rose with the sender's own flight, so the extra data only stands in a queue.")
        if (case.facts.correlation or 0) <= -CORRELATED:
            return ruled_out("The round trip is longest when the flight is smallest.")
        return left_open("The samples do not show whether this transfer or other traffic fills the queue.")

    def headline(self, case: Case[Facts]) -> str:
        added = duration((case.facts.rtt_loaded_ms - case.facts.rtt_min_ms) / 1000)
        return f"data from {case.sender} fills an oversized queue, which adds {added} of delay"

    def remedy(self, case: Case[Facts]) -> str:
        sender = case.sender
        algorithm = (sender.socket and sender.socket.congestion_control) or sender.setting(CONGESTION_CONTROL) or ""
        bbr = "" if algorithm.startswith("bbr") else f", or use BBR there: `sysctl -w {CONGESTION_CONTROL}=bbr`"
        return sentences(
            _managed_queue(_bottleneck(case.facts)),
            f"If it is not yours, cap the rate of {sender} with `SO_MAX_PACING_RATE`{bbr}.",
        )


class OtherTraffic(Cause[Facts]):
    id = "other-traffic"
    claim = "other traffic fills a queue on the path"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if _waits_in_the_sender(case) or _follows_the_flight(case.facts):
            return ruled_out("The delay comes and goes with this sender's own data.")
        if (case.facts.correlation or 0) <= -CORRELATED:
            return shown("The round trip is longest when this sender's flight is smallest.")
        return left_open("The samples do not show whether this transfer or other traffic fills the queue.")

    def remedy(self, case: Case[Facts]) -> str:
        return _managed_queue(_bottleneck(case.facts))


class LocalQueue(Cause[Facts]):
    id = "local-queue"
    claim = "the queue is in the sending host's own interface"
    owner = "sender"
    blame = "kernel"
    settled_by = (Ask("sockets", "sender"),)

    def test(self, case: Case[Facts]) -> Outcome:
        in_the_sender = _waits_in_the_sender(case)
        if in_the_sender:
            return corroborated("Most of the flight waits below TCP in the sender (`t` in ss).")
        if in_the_sender is False:
            return ruled_out("Little waits below TCP in the sender (`t` in ss).")
        if case.sender.capture_saw_it:
            return ruled_out("The delay was measured from a capture, which sees a packet after the host's own queue.")
        return left_open("Only `t` in `ss -m` on the sender shows what waits in its own queue.")

    def remedy(self, case: Case[Facts]) -> str:
        return _managed_queue(f"the interface of {case.sender} that shows a backlog in `tc -s qdisc`")


def describe(case: Case[Facts]) -> Wording:
    facts, sender = case.facts, case.sender
    least_s, loaded_s = facts.rtt_min_ms / 1000, facts.rtt_loaded_ms / 1000
    return Wording(
        headline=f"a queue between {sender} and {case.receiver} adds {duration(loaded_s - least_s)} of delay",
        summary=sentences(
            f"The round trip between {sender} and {case.receiver} is {duration(least_s)} when the path is empty.",
            f"With up to about {size(facts.flight_max_bytes)} in flight" if facts.flight_max_bytes else "Under load",
            f"it averaged {duration(loaded_s)} and reached {duration(facts.rtt_max_ms / 1000)}.",
            facts.queued_on and f"The data waited {stretch(facts.queued_on)}.",
        ),
        after_the_fix=f"During a transfer, the first hop whose delay rises in `mtr` is behind the queue. With the fix, "
        f"`rtt` in `ss -tin` on {sender} stays near {duration(least_s)}.",
    )


def _flight_caption(facts: Mapping[str, Any]) -> str | None:
    return "The delay follows the sender's own flight" if (facts["correlation"] or 0) >= CORRELATED else None


PICTURE = Picture(
    panels=("rtt", "flight", "throughput"),
    zoom="connection",
    stretch=None,
    captions=(
        Caption("rtt", "packet-rtt", "highest", "{value} with the queue at its longest", fallback="kernel-rtt"),
        Caption("flight", "in-flight", "highest", _flight_caption),
    ),
    levels=(Level("rtt", "rtt_min_ms", "{value} on the empty path; the rest is queue"),),
    labels_evidence=False,
)

RULE = Rule(
    id="bufferbloat",
    title="An oversized queue inflates the round trip",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("transfers", WIRE, only_if=f"loaded_rtt_mean_ms >= {INFLATED} * rtt_min_ms"),
        Query("timeline", KERNEL, only_if=f"unacked >= 4 AND rtt_ms >= {LEAST_QUEUE_MS}"),
        Query("paired_transfers", BETWEEN_POINTS, only_if="hop > 2", only_adds=True),
    ),
    causes=(OwnData(), OtherTraffic(), LocalQueue()),
    describe=describe,
    picture=PICTURE,
    judged_by=("both-directions", "sender-ss-series"),
    needs="a capture of both directions, or repeated `ss -tin` samples from the sender",
    hides=("rwnd-limited",),
    explains=("packet-loss",),
    # A queue that holds packets for longer than a timeout sets off the timers of all connections that share it.
    explains_neighbours=Neighbours(
        ("syn-unanswered", "packet-loss"),
        of_the_same="client",
        only_if=lambda facts: facts.rtt_max_ms >= 1000 * FIRST_TIMEOUT_S,
        only_delays=True,
    ),
)
