"""## What it finds

A transfer whose pace the receiving application sets. Unread data takes up its buffer, so the window shrinks, or shuts
for a moment again and again, and opens only as the application reads. In the receiver's ss, Recv-Q is seldom empty.

The receiver's ss also shows a reader that stops for seconds while its buffer is large enough to take all that comes.
The sender then notices nothing, and only Recv-Q grows.

## Why it hurts

The transfer takes as long as the reader does, whatever the path could carry. From the sender's side it looks like a
small window, but a larger buffer changes nothing.

## Look-alikes

- A small buffer that is read at once is `rwnd-limited`, also if `SO_RCVBUF` was set late and the window shrank.
- A window that stays shut for a second or more is `zero-window-stall`.
- A proxy reads only as fast as its own peer takes the data. That is not reported.
- A reader that keeps to a rate on purpose, as a media player does, looks the same.

## Fix

Find what the reader does between its reads, and whether it gets the processor: a container's CPU quota stops it for
part of every 100 ms.

## References

RFC 9293 section 3.8.6.
"""

from typing import NamedTuple

from tcpwhy.phrases import counted, duration, rate, sentences, share, size, times
from tcpwhy.rules.engine.case import Case, End
from tcpwhy.rules.engine.cause import Cause, Outcome, corroborated, left_open, ruled_out, shown
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Caption, Picture
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    BYTES_READ,
    MUCH,
    frames,
    lines,
    worst,
)

# A window that shuts this often is being shut by a reader, and not by one overshoot of a small buffer.
REPEATED_CLOSURES = 4
# Fewer samples can all have caught data between its arrival and a prompt read.
ENOUGH_SAMPLES = 4
# Shorter than this, back-pressure is how TCP is meant to work.
LONG_ENOUGH_S = 1
# A reader that keeps up leaves more than a segment unread in hardly any sample.
SELDOM = 0.25
# Linux's default receive buffer. A reader that leaves more unread would have shut that window.
USUAL_BUFFER_BYTES = 131072


class Facts(NamedTuple):
    closures: int | None
    closed_s: float | None
    busy_s: float | None
    throughput_bps: float | None
    window_max_bytes: int | None
    rtt_ms: float | None
    unread_bytes: int | None
    stopped_s: float | None


WIRE = f"""
SELECT conn, dir, flow, 'likely' AS confidence, start_s, end_s, zero_window_s + receive_window_s AS cost_s,
    busy_s AS work_s,
    {{
        closures: closures, closed_s: zero_window_s, busy_s: busy_s, throughput_bps: 8 * bytes / busy_s,
        window_max_bytes: window_max_bytes, rtt_ms: rtt_min_ms
    }} AS facts,
    {frames(("first_closure", "the window shuts for the first time"))}
FROM (
    SELECT *, zero_window_s + receive_window_s + transfer_s + slow_start_s + loss_recovery_s AS busy_s
    FROM private.transfers
) JOIN (
    SELECT conn, dir, count(*) AS closures, min(record) AS first_closure FROM private.closed_windows GROUP BY ALL
) USING (conn, dir)
WHERE closures >= {REPEATED_CLOSURES} AND cost_s >= greatest({LONG_ENOUGH_S}, {MUCH} * busy_s)
"""

# A buffer that is half full has lost most of its window. The receiver cannot see how long the sender waited.
HALF_FULL = "skmem_r > skmem_rb / 2 AND recv_q > 0"
KERNEL = f"""
SELECT conn, (1 - side)::UTINYINT AS dir, 'likely' AS confidence, min(time_s) AS start_s, max(time_s) AS end_s,
    (end_s - start_s) * avg(({HALF_FULL})::INT) AS estimate_s,
    {{throughput_bps: 8 * (max(bytes_received) - min(bytes_received)) / (end_s - start_s)}} AS facts,
    {lines(("arg_max(line, recv_q)", "unread data fills the buffer"))}
FROM private.timeline WHERE lastrcv_ms < 1000 * {LONG_ENOUGH_S} OR (lastrcv_ms IS NULL AND bytes_received > 0)
GROUP BY conn, side, source, socket
HAVING count_if({HALF_FULL}) >= greatest({ENOUGH_SAMPLES}, count(*) / 2) AND estimate_s >= {LONG_ENOUGH_S}
    AND max({BYTES_READ}) - min({BYTES_READ}) > max(skmem_rb)
"""

# A buffer that grows meanwhile is `rcvbuf-runaway`, and one that fills up ends in `zero-window-stall`.
STOPPED = f"""
SELECT conn, dir, 'likely' AS confidence, start_s, end_s, stopped_s AS estimate_s,
    {{unread_bytes: unread_bytes, stopped_s: stopped_s}} AS facts,
    {lines(("line", "Recv-Q grows, and nothing is read"))}
FROM (
    SELECT conn, (1 - side)::UTINYINT AS dir, source, max(line) AS line, min(time_s) AS start_s, max(time_s) AS end_s,
        end_s - start_s AS stopped_s, max(recv_q) AS unread_bytes
    FROM private.timeline WHERE recv_q > 0 AND bytes_received > 0 AND conn IS NOT NULL
    GROUP BY conn, side, source, socket, {BYTES_READ}
    HAVING count(DISTINCT recv_q) >= {ENOUGH_SAMPLES} AND unread_bytes > {USUAL_BUFFER_BYTES}
        AND stopped_s >= {LONG_ENOUGH_S} AND min(skmem_rb) = max(skmem_rb) AND NOT bool_or(skmem_r >= skmem_rb)
) {worst("stopped_s")}
"""

# A paste has a dump or two. That is too few to show a pace, but a buffer that is full as data comes is a lead.
GLIMPSED = f"""
SELECT conn, (1 - side)::UTINYINT AS dir, 'possible' AS confidence, 'threat' AS harm,
    time_s AS start_s, time_s AS end_s, {{unread_bytes: recv_q}} AS facts,
    {lines(("line", "unread data fills the buffer"))}
FROM private.timeline
WHERE recv_q > skmem_rb / 2 AND lastrcv_ms < 1000 * {LONG_ENOUGH_S} AND conn NOT IN (SELECT conn FROM private.flows)
    AND source IN (SELECT source FROM private.dumps GROUP BY source HAVING count(*) < {ENOUGH_SAMPLES})
{worst("recv_q")}
"""


def reader_lags(receiver: End) -> Outcome:
    """Whether data waited to be read, by the receiver's own samples."""
    socket = receiver.socket
    if socket is None or socket.samples < ENOUGH_SAMPLES or socket.unread_max_bytes is None:
        return left_open(f"Only Recv-Q on {receiver} shows whether data waits to be read.")
    samples = f"{socket.lagging_samples:,} of {counted(socket.samples, 'sample')}"
    if 2 * socket.lagging_samples >= socket.samples:
        return corroborated(f"Data lay unread in Recv-Q in {samples}, up to {size(socket.unread_max_bytes)}.")
    if socket.lagging_samples <= SELDOM * socket.samples:
        return ruled_out(f"It reads at once: data waited in Recv-Q in only {samples}.")
    return left_open(f"Data lay unread in Recv-Q in {samples}.")


def _only_stopped(case: Case[Facts]) -> bool:
    """Nothing shows that the reader held the sender back."""
    return bool(case.facts.stopped_s) and case.facts.throughput_bps is None


def _lags_or_stops(case: Case[Facts]) -> Outcome:
    if case.facts.stopped_s:
        return shown(f"The application read nothing for {duration(case.facts.stopped_s)}, while data kept coming.")
    return reader_lags(case.receiver)


class ReaderLags(Cause[Facts]):
    id = "reader-lags"
    claim = "the receiving application reads more slowly than the data comes"
    owner = "receiver"
    settled_by = (Ask("sockets", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        return _lags_or_stops(case)

    def headline(self, case: Case[Facts]) -> str:
        if _only_stopped(case):
            return f"{case.receiver.application} stopped reading for {duration(case.facts.stopped_s or 0)}"
        return f"{case.receiver.application} reads more slowly than the data comes"

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Find what {case.receiver.application} does between its reads, and whether it is short of processor time "
            "(`nr_throttled` in its cgroup's `cpu.stat`). If it keeps to a rate on purpose, nothing is wrong. A larger "
            "buffer would not help."
        )


class SmallBuffer(Cause[Facts]):
    id = "small-buffer"
    claim = "the application reads at once, and its buffer is too small"
    owner = "receiver"
    settled_by = (Ask("sockets", "receiver"),)
    rule = "rwnd-limited"
    is_look_alike = True

    def test(self, case: Case[Facts]) -> Outcome:
        lags = _lags_or_stops(case)
        if lags.state == "ruled-out":
            return shown(lags.why)
        if lags.state == "shown":
            return ruled_out("Data waits to be read.")
        if case.facts.closures:
            return ruled_out("A buffer that is read at once does not shut its window again and again.")
        return lags


def describe(case: Case[Facts]) -> Wording:
    facts, host = case.facts, case.receiver
    after_the_fix = f"With the fix, Recv-Q in `ss -tn` on {host} stays near zero."
    if _only_stopped(case):
        return Wording(
            headline=f"data from {case.sender} lies unread on {host}",
            summary=f"Recv-Q on {host} grew to {size(facts.unread_bytes or 0)}, and the buffer had room for all of it.",
            after_the_fix=after_the_fix,
        )
    part = (
        f", {share(case.cost_s, facts.busy_s)} of the time in which it had data to send"
        if case.cost_s and facts.busy_s
        else ""
    )
    return Wording(
        headline=f"the receive window of {host} opens more slowly than the data could come",
        summary=sentences(
            f"{case.sender} waited for room in the window of {host} for {duration(case.cost_s)}{part}."
            if case.cost_s
            else f"Unread data kept the receive buffer of {host} more than half full.",
            facts.unread_bytes and f"Its Recv-Q held {size(facts.unread_bytes)} while more was arriving.",
            facts.closures and f"The window shut {times(facts.closures)}, for {duration(facts.closed_s or 0)} in all.",
            facts.throughput_bps and f"The transfer got {rate(facts.throughput_bps)}.",
        ),
        after_the_fix=after_the_fix,
    )


PICTURE = Picture(
    panels=("receive-buffer", "read-rate", "sequence", "budget"),
    captions=(
        Caption("receive-buffer", "queue", "highest", "{value} waits to be read"),
        Caption("read-rate", "read-rate", "middle", "Here the application reads {value}"),
    ),
)

RULE = Rule(
    id="slow-reader",
    title="The reader sets the pace",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("transfers closed_windows", WIRE),
        Query("timeline", KERNEL, only_if=HALF_FULL),
        Query("timeline", STOPPED, only_if=f"recv_q > {USUAL_BUFFER_BYTES}"),
        Query("timeline", GLIMPSED, only_if=HALF_FULL),
    ),
    causes=(ReaderLags(), SmallBuffer()),
    describe=describe,
    picture=PICTURE,
    judged_by=("window-scale", "receiver-ss-series"),
    needs="a capture of both directions with the handshake, or repeated `ss -tinm` samples from the receiver",
    hides=("rwnd-limited", "sndbuf-limited", "nagle-delayed-ack"),
)
