"""Puts each ss log on the reference clock."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from duckdb import DuckDBPyConnection

from tcpwhy.ingest import tally, votes
from tcpwhy.ingest.request import Options, Pins
from tcpwhy.ingest.samples import TextSource

DAY_S = 86_400
# The text reader puts stamps without a date on the first days of 1970, and those without a year in 1970 to 1973.
UNDATED_BEFORE_S = 30 * DAY_S
YEARLESS_BEFORE_S = 4 * 365 * DAY_S
# People start ss and tcpdump by hand, one after the other, so stamps this far apart can still be of one incident.
NEARBY_S = 600

Span = tuple[float, float]


@dataclass(frozen=True)
class Clock:
    offset_s: float
    uncertainty_s: float | None
    basis: Literal["reference", "traffic", "stamps", "user", "none"]


@dataclass
class Alignment:
    """`reference_source` is the ss log that sets the clock, and None if a capture does."""

    clocks: dict[int, Clock] = field(default_factory=dict)
    reference_source: int | None = None
    warnings: list[str] = field(default_factory=list)


def align_samples(db: DuckDBPyConnection, texts: Sequence[TextSource], options: Options, pins: Pins) -> Alignment:
    """Gives every text a clock, but for those that are only tcpdump's output."""
    alignment = Alignment({text.source.id: Clock(0, None, "none") for text in texts if text.kind == "host-facts"})
    logs = {text.source.id: text for text in texts if text.kind == "ss"}
    if not logs:
        return alignment
    [(start_s, end_s)] = db.execute("SELECT min(start_s), max(end_s) FROM private.flows").fetchall()
    has_capture = start_s is not None
    settled = {
        source: Clock(offset_s, 0, "user") for source, offset_s in options.clock_offsets_s.items() if source in logs
    }
    span: Span | None = (start_s, end_s) if has_capture and end_s > 0 else None
    if not has_capture:
        reference = logs.get(pins.reference_source or 0) or min(logs.values(), key=_fitness_as_reference)
        alignment.reference_source = reference.source.id
        clock = settled.setdefault(reference.source.id, Clock(0, 0, "reference"))
        span = _span(reference, clock.offset_s) if _has_stamps(reference) else None
    for log in logs.values():
        if span and log.source.id != alignment.reference_source:
            _complete_date(db, log, span[0])

    outcomes = _vote(db, logs, settled, has_capture and span is not None)
    for source, log in logs.items():
        if source not in settled:
            settled[source] = _fall_back(log, outcomes.get(source), span, has_capture, alignment.warnings)
        if log.first_stamp_s is None and settled[source].basis in ("traffic", "user"):
            log.first_stamp_s = log.last_stamp_s = 0
            db.execute(f"UPDATE private.dumps SET stamp_s = 0 WHERE source = {source}")
    alignment.clocks |= settled
    return alignment


def _has_stamps(log: TextSource) -> bool:
    """Whether its times are of a clock, and do not just count from its first dump."""
    return log.time_basis == "stamps" or bool(log.first_stamp_s)


def _span(log: TextSource, offset_s: float) -> Span:
    return (log.first_stamp_s or 0) + offset_s, (log.last_stamp_s or 0) + offset_s


def _fitness_as_reference(log: TextSource) -> tuple[bool, bool, bool, int]:
    return log.time_basis == "none", not _has_stamps(log), (log.first_stamp_s or 0) < YEARLESS_BEFORE_S, log.source.id


def _complete_date(db: DuckDBPyConnection, log: TextSource, near_s: float) -> None:
    """Gives stamps without a date, or without a year, the one nearest to the reference."""
    first_s = log.first_stamp_s
    if first_s is None or not _has_stamps(log) or first_s >= YEARLESS_BEFORE_S or near_s < YEARLESS_BEFORE_S:
        return
    shifts_s = [round((near_s - first_s) / DAY_S) * DAY_S]
    if first_s >= UNDATED_BEFORE_S:
        import calendar

        stamped, year = time.gmtime(first_s), time.gmtime(near_s).tm_year
        shifts_s = [calendar.timegm((year + step, *stamped[1:6])) - calendar.timegm(stamped) for step in (-1, 0, 1)]
    shift_s = min(shifts_s, key=lambda shift_s: abs(first_s + shift_s - near_s))
    log.first_stamp_s, log.last_stamp_s = _span(log, shift_s)
    db.execute(f"UPDATE private.dumps SET stamp_s = stamp_s + {shift_s} WHERE source = {log.source.id}")


def _vote(
    db: DuckDBPyConnection, logs: dict[int, TextSource], settled: dict[int, Clock], with_captures: bool
) -> dict[int, tally.Outcome]:
    """Settles what the traffic can: against the captures first, and then against the logs that are settled."""
    if settled.keys() == logs.keys():
        return {}
    [(lone_dumps,)] = db.execute(
        "SELECT list(source) FROM (SELECT source FROM private.dumps GROUP BY source HAVING count(*) = 1)"
    ).fetchall()
    timed = {source: log for source, log in logs.items() if log.time_basis != "none" or source in (lone_dumps or ())}
    if not timed:
        return {}
    votes.prepare(db, {source: log.resolution_s for source, log in timed.items()})
    outcomes: dict[int, tally.Outcome] = {}

    def settle(votes_by_source: dict[int, list[votes.Vote]]) -> bool:
        before = len(settled)
        for source in votes_by_source.keys() - settled.keys():
            outcome = outcomes[source] = tally.count(votes_by_source[source], has_stamps=_has_stamps(logs[source]))
            if outcome.is_settled:
                settled[source] = Clock(round(outcome.offset_s, 6), round(outcome.uncertainty_s, 6), "traffic")
        return len(settled) > before

    if with_captures:
        settle(votes.from_captures(db))
    while settled and timed.keys() - settled.keys():
        if not settle(votes.from_logs(db, {source: clock.offset_s for source, clock in settled.items()})):
            break
    votes.discard(db)
    return outcomes


def _fall_back(
    log: TextSource, outcome: tally.Outcome | None, span: Span | None, has_capture: bool, warnings: list[str]
) -> Clock:
    """The clock of a log that the traffic did not settle."""
    name, reference = log.source.name, "the capture" if has_capture else "the other ss log"
    advice = f"If you know its offset, give it with --clock-offset {log.source.id}=SECONDS."
    if not _has_stamps(log):
        if outcome:
            warnings.append(
                f"{name} has no stamps, and fits {reference} in several places. The best is shown. {advice}"
            )
            return Clock(outcome.offset_s, outcome.uncertainty_s, "traffic")
        if span and log.time_basis != "none":
            warnings.append(
                f"{name} has no stamps, and no traffic in it matches {reference}, so its times count from 0."
            )
        return Clock(0, None, "none")
    if span is None:
        return Clock(0, None, "none")
    first_s, last_s = _span(log, 0)
    gap_s = max(first_s - span[1], span[0] - last_s)
    cause = f"{name} fits {reference} in several places" if outcome else f"No traffic in {name} matches {reference}"
    if gap_s <= NEARBY_S:
        if outcome or has_capture:
            warnings.append(f"{cause}, so its stamps are taken as they are. {advice}")
        return Clock(0, None, "stamps")
    gap = f"{gap_s / 3600:,.1f} hours {'after' if first_s > span[1] else 'before'}"
    warnings.append(f"{cause}, and its stamps are {gap} it: another time zone, or another incident. {advice}")
    return Clock(0, None, "none")
