"""Says whether traffic without an alarm is healthy. That is a claim, and needs the connections seen working."""

from collections.abc import Mapping, Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from tcpwhy.phrases import counted, listed, sentences
from tcpwhy.report import verdicts
from tcpwhy.report.model import Check, Health, SetAside, Source
from tcpwhy.rules.engine.conditions import STATES
from tcpwhy.rules.engine.sql import BULK_BYTES
from tcpwhy.store.analysis import rows

# More would bury the verdict, and each connection has its own.
_DESCRIBED = 2
# A warning with any of these words can be the answer itself, and is repeated in the verdict.
_TELLING_WARNINGS = ("cut short", "ICMP error", "marks as retransmissions")

_PRINTED = {"tcpdump-text", "packet-list"}

_PART_OF_A_TRANSFER = f"""
SELECT conn FROM private.flows WHERE client_bytes + server_bytes > {BULK_BYTES} AND NOT (syn_seen AND fins > 0) LIMIT 1
"""
_CONDITIONS = f"""
SELECT *, count(*) OVER () AS not_working, count_if(is_worrying) OVER () AS worrying
FROM private.conditions JOIN private.connections USING (conn)
ORDER BY is_worrying DESC, state = 'ignored', list_position({list(STATES)}, state), age_s DESC NULLS LAST, conn
LIMIT {_DESCRIBED}
"""
_LARGEST = """
FROM private.connections WHERE conn NOT IN (SELECT conn FROM private.conditions WHERE state = 'ignored')
ORDER BY payload_bytes DESC NULLS LAST, conn LIMIT 1
"""


def without_alarm(
    db: DuckDBPyConnection,
    overall: Mapping[str, Any],
    *,
    has_minor_findings: bool,
    sources: Sequence[Source],
    out_of_scope: str | None,
    trigger_doubt: str | None,
) -> tuple[Health, str]:
    """`overall` has the number of connections, and their time budget if any is `timed`."""
    faults = "no serious fault shows" if has_minor_findings else "no fault shows"
    conditions = rows(db, _CONDITIONS)
    working = overall["connections"] - (conditions[0]["not_working"] if conditions else 0)
    time = overall if overall["timed"] else None
    figures = _figures(db, overall["connections"])
    if (
        doubt := _doubt(conditions, working, time)
        or _mostly_unread(sources, overall)
        or _fragment(db, sources)
        or trigger_doubt
    ):
        return "inconclusive", sentences(
            f"Inconclusive: {faults}, but {doubt}.", figures, _what_to_add(sources, conditions), out_of_scope
        )
    seen = (
        "the connection was"
        if overall["connections"] == 1
        else f"{working:,} of {overall['connections']:,} connections were"
    )
    if working == overall["connections"] > 1:
        seen = f"all {working:,} connections were"
    return "healthy", sentences(
        f"Healthy: {seen} seen to work, and {faults}.",
        time and verdicts.where_the_time_went(time),
        figures,
        out_of_scope,
    )


def _doubt(conditions: list[dict[str, Any]], working: int, time: verdicts.Time | None) -> str | None:
    worrying = [row for row in conditions if row["is_worrying"]]
    if worrying:
        others = worrying[0]["worrying"] - len(worrying)
        more = [f"{counted(others, 'more connection')} may be in trouble too"] if others else []
        return listed([*map(verdicts.what_was_seen, worrying), *more])
    if not conditions and not working:
        return "the evidence holds no connection"
    if not working:
        return f"no connection was seen to work: {verdicts.what_was_seen(conditions[0])}"
    return verdicts.unexplained(time)


def _mostly_unread(sources: Sequence[Source], overall: Mapping[str, Any]) -> str | None:
    unread = sum(source.skipped.get("lines not read", 0) for source in sources)
    if unread > (overall["tcp_segments"] or 0) + overall["samples"]:
        return "most of the text could not be read"
    return None


def _fragment(db: DuckDBPyConnection, sources: Sequence[Source]) -> str | None:
    """Printed packets are cut from something longer, and clear a transfer only if they hold all of it."""
    if all(source.kind in _PRINTED for source in sources) and rows(db, _PART_OF_A_TRANSFER):
        return "these lines hold only a part of a transfer"
    return None


def _what_to_add(sources: Sequence[Source], conditions: list[dict[str, Any]]) -> str | None:
    """For text, which is usually an excerpt of something longer."""
    kinds = {source.kind for source in sources}
    state = conditions[0]["state"] if conditions else None
    if "capture" in kinds or state == "ignored":
        return None
    if kinds & _PRINTED:
        if state == "one-way":
            return "Add the packets of the other direction: filter by `host` and `port`, not by `src` or `dst`."
        return "Add all of the connection's packets, from its SYN until well after the trouble, or the capture itself."
    if "ss" in kinds:
        return "Add `ss -tanimoe` from both ends, taken every second while the trouble lasts."
    return "Add `ss -tanimoe` or a capture, and a second reading of the counters, taken while the trouble lasts."


def _figures(db: DuckDBPyConnection, connections: int) -> str | None:
    for row in rows(db, _LARGEST):
        is_bulk = (row["payload_bytes"] or 0) > BULK_BYTES
        if figures := verdicts.figures(row if is_bulk else row | {"payload_bytes": 0}):
            return f"{'It' if connections == 1 else 'The busiest connection'} {figures}."
    return None


def out_of_scope(
    sources: Sequence[Source], checks: Sequence[Check], set_aside: Sequence[SetAside], warnings: Sequence[str]
) -> str | None:
    """What a verdict without an alarm does not speak for."""
    other_frames = sum(source.skipped.get("not TCP", 0) for source in sources)
    unchecked = sum(check.result == "no-evidence" for check in checks)
    left_out = [
        other_frames and f"{counted(other_frames, 'frame')} of other protocols than TCP",
        unchecked and f"{counted(unchecked, 'check')} that this evidence is not enough for",
        set_aside and f"{counted(sum(each.findings for each in set_aside), 'finding')} set aside",
    ]
    parts = [part for part in left_out if isinstance(part, str)]
    telling = next((warning for warning in warnings if any(words in warning for words in _TELLING_WARNINGS)), None)
    unread = telling or (warnings and "Some of the input was not read, as the warnings say.")
    return sentences(parts and f"Not covered: {listed(parts)}.", unread) or None
