"""## What it finds

A sender that stops again and again, with room in TCP's windows, and goes on the moment that an HTTP/2 `WINDOW_UPDATE`
reaches it. Inside TLS the updates are known by their size.

## Why it hurts

HTTP/2 has windows of its own, of 64 kB unless the receiver asks for more. No more than one window is sent in each round
trip, however large TCP's buffers are: 1 MB a second over 60 ms.

## Look-alikes

- A sender that paces itself also stops, but goes on by its own clock and not on an update, and is not reported.
- Inside TLS, a short request can have the size of an update. So where the updates come at the receiver's own pace,
  the finding is only `possible`.

## Fix

Raise the stream's and the connection's initial window in the receiver to the path's rate times its round trip.

## References

RFC 9113 sections 5.2 and 6.9.
"""

from typing import NamedTuple

from tcpwhy.phrases import duration, rate, sentences, share, size, times
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, ruled_out, shown
from tcpwhy.rules.engine.picture import Level, Picture
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import CAPPED_ROUND_TRIPS, MUCH, SENDING_S, frames

# A receiver updates its window only after a good part of it, and no window is smaller than a frame of 16 kB.
BYTES_A_STOP = 4000
# A receiver that reads at once has its update back at the sender within a round trip, and its host's reaction.
PROMPT_ROUND_TRIPS = 1.5
REACTION_S = 0.01


class Facts(NamedTuple):
    stops: int
    stopped_s: float
    transfer_s: float
    rate_bytes_per_s: float
    rtt_ms: float
    window_bytes: int | None
    updates_are_prompt: bool


# The pauses between bursts are no part of the work.
WIRE = f"""
SELECT conn, dir, w.flow, stops AS count, start_s, end_s, stopped_s AS cost_s,
    least(end_s - start_s, stopped_s + sending_s) AS work_s,
    stopped_s / stops <= {PROMPT_ROUND_TRIPS} * coalesce(rtt_ms, 0) / 1000 + {REACTION_S} AS is_prompt,
    CASE WHEN protocol != 'tls' THEN 'certain' WHEN is_prompt THEN 'likely' ELSE 'possible' END AS confidence,
    {{
        stops: stops, stopped_s: stopped_s, transfer_s: work_s, rate_bytes_per_s: bytes / work_s,
        rtt_ms: coalesce(rtt_ms, 0), window_bytes: window_bytes, updates_are_prompt: is_prompt
    }} AS facts,
    {frames(("record", "the sender stops"), ("last_record", "it goes on after the last stop"))}
FROM private.app_windows w
JOIN (SELECT conn, rtt_ms FROM private.connections) USING (conn)
LEFT JOIN (SELECT conn, protocol FROM private.conversations) USING (conn)
LEFT JOIN (SELECT flow, dir, {SENDING_S} AS sending_s FROM private.transfers) USING (flow, dir)
WHERE stops >= {CAPPED_ROUND_TRIPS} AND stopped_s >= {MUCH} * work_s AND bytes >= {BYTES_A_STOP} * stops
"""


def _stop_s(facts: Facts) -> float:
    return facts.stopped_s / facts.stops


def _stop_and_round_trip(facts: Facts) -> str:
    return f"A stop lasts {duration(_stop_s(facts))}, and a round trip {duration(facts.rtt_ms / 1000)}."


class SmallWindow(Cause[Facts]):
    id = "small-window"
    claim = "the receiver's HTTP/2 window is too small for the path"
    owner = "receiver"

    def test(self, case: Case[Facts]) -> Outcome:
        return (shown if case.facts.updates_are_prompt else ruled_out)(_stop_and_round_trip(case.facts))

    def remedy(self, case: Case[Facts]) -> str:
        bytes_for_100_mbit = 100e6 / 8 * case.facts.rtt_ms / 1000
        return (
            f"Raise the HTTP/2 windows of {case.receiver.application}, both the connection's and the stream's "
            f"(`SETTINGS_INITIAL_WINDOW_SIZE`). Each 100 Mbit/s needs {size(bytes_for_100_mbit)} on this path."
        )


class SlowConsumer(Cause[Facts]):
    id = "slow-consumer"
    claim = "the receiver's application reads the stream slowly, and opens the window only as it does"
    owner = "receiver"

    def test(self, case: Case[Facts]) -> Outcome:
        return (ruled_out if case.facts.updates_are_prompt else shown)(_stop_and_round_trip(case.facts))

    def headline(self, case: Case[Facts]) -> str:
        return f"{case.receiver.application} reads its HTTP/2 stream from {case.sender} slowly"

    def remedy(self, case: Case[Facts]) -> str:
        return f"Find what {case.receiver.application} does between its reads. A larger window would only fill as well."


def describe(case: Case[Facts]) -> Wording:
    facts = case.facts
    per_round_trip = facts.rate_bytes_per_s * facts.rtt_ms / 1000
    return Wording(
        headline=f"the HTTP/2 window of {case.receiver} limits what {case.sender} sends",
        summary=sentences(
            f"{case.sender} stopped {times(facts.stops)} until a window update from {case.receiver} reached it, for "
            f"{share(facts.stopped_s, facts.transfer_s)} of {duration(facts.transfer_s)}.",
            f"It sent {rate(8 * facts.rate_bytes_per_s)}, which is {size(per_round_trip)} in a round trip.",
            facts.window_bytes and f"The window that it was offered at first was {size(facts.window_bytes)}.",
            "TCP's own window had room.",
        ),
        after_the_fix="With the fix, the data flows without stops, and the rate rises.",
    )


PICTURE = Picture(
    panels=("sequence", "throughput", "budget"),
    zoom="opening",
    levels=(Level("throughput", "rate_bytes_per_s", "{value} on average, with the stops"),),
)

RULE = Rule(
    id="app-window-limited",
    title="HTTP/2's window limits the transfer",
    text=__doc__,
    facts=Facts,
    queries=(Query("app_windows", WIRE, only_if=f"stops >= {CAPPED_ROUND_TRIPS}"),),
    causes=(SmallWindow(), SlowConsumer()),
    describe=describe,
    picture=PICTURE,
    judged_by=("payload",),
    needs="a capture of both directions, with the first bytes of each segment",
    hides=("sndbuf-limited",),
)
