"""Puts each ss log on the reference clock."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from duckdb import DuckDBPyConnection

from tcpwhy.options import Options, Pins
from tcpwhy.phrases import DAY_S, UNDATED_BEFORE_S, YEARLESS_BEFORE_S
from tcpwhy.sockets.load import TextSource
from tcpwhy.store.inserting import insert_rows
from tcpwhy.timeline.clocks import tally, votes
from tcpwhy.timeline.schema import declare_working_tables, derive

# People start ss and tcpdump by hand, one after the other, so stamps this far apart can still be of one incident.
NEARBY_S = 600

# The tracker keeps the progress of a flow that has a port in common with a socket.
_MAY_BE_BEHIND_NAT = """
FROM private.parsed_sockets ANTI JOIN private.socket_candidates USING (socket)
WHERE peer_port IS NOT NULL AND EXISTS (FROM private.progress) LIMIT 1
"""

Span = tuple[float, float]


class Clock(NamedTuple):
    offset_s: float
    uncertainty_s: float | None
    basis: Literal["reference", "traffic", "stamps", "user", "none"]


@dataclass
class Alignment:
    """`reference_source` is the ss log that sets the clock, and None if a capture does."""

    clocks: dict[int, Clock] = field(default_factory=dict)
    reference_source: int | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class _Traffic:
    """What the traffic said: the outcome of each log's votes, and the logs that share a connection with any file."""

    outcomes: dict[int, tally.Outcome] = field(default_factory=dict)
    sharing: set[int] = field(default_factory=set)


def align_logs(db: DuckDBPyConnection, texts: Sequence[TextSource], options: Options, pins: Pins) -> Alignment:
    """Gives a clock to every ss log."""
    alignment = Alignment()
    logs = {text.source.id: text for text in texts}
    [(has_flows, start_s, end_s, all_anchored)] = db.execute(
        "SELECT count(*) > 0, min(start_s), max(end_s), bool_and(syn_seen) FROM private.tracked_flows"
    ).fetchall()
    has_capture = start_s is not None
    given = options.clock_offsets_s
    settled = {source: Clock(given[source], 0, "user") for source in given.keys() & logs.keys()}
    # tcpdump's text without stamps stands at 0 throughout.
    span: Span | None = (start_s, end_s) if has_capture and end_s > 0 else None
    if not has_capture:
        reference = logs.get(pins.reference_source or 0) or min(logs.values(), key=_fitness_as_reference)
        alignment.reference_source = reference.source.id
        clock = settled.setdefault(reference.source.id, Clock(0, 0, "reference"))
        span = _span(reference, clock.offset_s) if _has_stamps(reference) else None
    shifts_s = {
        source: _date_shift_s(log, span[0]) if span and source != alignment.reference_source else 0
        for source, log in logs.items()
    }
    logs = {source: _shifted(log, shifts_s[source]) for source, log in logs.items()}
    timed = {source: log for source, log in logs.items() if log.time_basis != "none" or log.dumps == 1}
    rows = [{"source": n, "resolution_s": log.resolution_s, "date_shift_s": shifts_s[n]} for n, log in timed.items()]
    declare_working_tables(db)
    insert_rows(db, "logs", rows)
    if has_flows:
        derive(db, "socket_candidates")
        if db.execute(_MAY_BE_BEHIND_NAT).fetchall():
            derive(db, "translated_sockets")

    traffic = _vote(db, timed, settled, span, with_captures=has_capture and span is not None, all_anchored=all_anchored)
    against = "the capture" if has_capture else logs[alignment.reference_source or 0].source.label
    for source, log in logs.items():
        if source not in settled:
            settled[source], warning = _fall_back(log, traffic, span, against)
            alignment.warnings += [warning] if warning else []
    insert_rows(db, "log_clocks", [_clock_row(source, clock) for source, clock in settled.items()])
    alignment.clocks = settled
    return alignment


def _clock_row(source: int, clock: Clock) -> dict[str, object]:
    is_found = clock.basis in ("traffic", "user")
    return {
        "source": source,
        "offset_s": float(clock.offset_s),
        "is_aligned": clock.basis != "none",
        "missing_stamp_s": 0.0 if is_found else None,
    }


def _has_stamps(log: TextSource) -> bool:
    """Whether its times are of a clock, and do not just count from its first dump."""
    return log.time_basis == "stamps" or bool(log.first_stamp_s)


def _span(log: TextSource, offset_s: float) -> Span:
    return (log.first_stamp_s or 0) + offset_s, (log.last_stamp_s or 0) + offset_s


def _expected_s(log: TextSource, span: Span | None) -> float | None:
    """The offset if the stamps are right: 0, or whole days if the reference has only times of day."""
    if span is None or not _has_stamps(log):
        return None
    return round((span[0] - (log.first_stamp_s or 0)) / DAY_S) * DAY_S if span[0] < UNDATED_BEFORE_S else 0


def _fitness_as_reference(log: TextSource) -> tuple[bool, bool, bool, int]:
    return log.time_basis == "none", not _has_stamps(log), (log.first_stamp_s or 0) < YEARLESS_BEFORE_S, log.source.id


def _date_shift_s(log: TextSource, near_s: float) -> int:
    """What gives stamps without a date, or without a year, the one nearest to the reference."""
    first_s = log.first_stamp_s
    if first_s is None or not _has_stamps(log) or first_s >= YEARLESS_BEFORE_S or near_s < YEARLESS_BEFORE_S:
        return 0
    shifts_s = [round((near_s - first_s) / DAY_S) * DAY_S]
    if first_s >= UNDATED_BEFORE_S:
        import calendar

        stamped, year = time.gmtime(first_s), time.gmtime(near_s).tm_year
        shifts_s = [calendar.timegm((year + step, *stamped[1:6])) - calendar.timegm(stamped) for step in (-1, 0, 1)]
    return min(shifts_s, key=lambda shift_s: abs(first_s + shift_s - near_s))


def _shifted(log: TextSource, shift_s: int) -> TextSource:
    first_s, last_s = _span(log, shift_s)
    return replace(log, first_stamp_s=first_s, last_stamp_s=last_s) if shift_s else log


def _vote(
    db: DuckDBPyConnection,
    timed: dict[int, TextSource],
    settled: dict[int, Clock],
    span: Span | None,
    *,
    with_captures: bool,
    all_anchored: bool,
) -> _Traffic:
    """Settles what the traffic can: against the captures first, and then against the logs that are settled."""
    traffic = _Traffic()
    if timed.keys() <= settled.keys() or not derive(db, "clock_sockets", stamp_jitter_s=votes.STAMP_JITTER_S):
        return traffic
    derive(db, "readings")

    def settle(votes_by_source: dict[int, list[votes.Vote]]) -> bool:
        before = len(settled)
        for source in votes_by_source.keys() - settled.keys():
            outcome = tally.count(votes_by_source[source], _expected_s(timed[source], span))
            traffic.outcomes[source] = outcome
            if outcome.is_settled:
                settled[source] = _by_traffic(outcome)
        return len(settled) > before

    if with_captures:
        derive(db, "offset_bounds")
        settle(votes.from_captures(db, all_anchored=all_anchored))
    while settled.keys() & timed.keys() and timed.keys() - settled.keys():
        if not settle(votes.from_logs(db, {source: clock.offset_s for source, clock in settled.items()})):
            break
    traffic.sharing = {
        source for (source,) in db.execute("SELECT DISTINCT source FROM private.clock_sockets").fetchall()
    }
    return traffic


def _by_traffic(outcome: tally.Outcome) -> Clock:
    return Clock(round(outcome.offset_s, 6), round(outcome.uncertainty_s, 6), "traffic")


def _fall_back(log: TextSource, traffic: _Traffic, span: Span | None, against: str) -> tuple[Clock, str | None]:
    """The clock of a log that the traffic did not settle, and what to tell the user."""
    name, outcome = log.source.label, traffic.outcomes.get(log.source.id)
    shares = log.source.id in traffic.sharing
    unaligned = Clock(0, None, "none")
    advice = f"If you know its offset, give it with --clock-offset {log.source.id}=SECONDS."
    if outcome:
        cause = f"{name} fits {against} in several places"
    elif shares:
        cause = f"{name} shares a connection with {against}, but nothing in it fixes the time"
    else:
        cause = f"No traffic in {name} matches {against}"

    if outcome and not _has_stamps(log):
        return _by_traffic(outcome), f"{cause} and has no stamps. The best fit is shown. {advice}"
    if span is None or log.time_basis == "none":
        return unaligned, None
    if not _has_stamps(log):
        return unaligned, f"{cause}. It has no stamps, so its times count from 0. {advice}"
    expected_s = _expected_s(log, span) or 0
    first_s, last_s = _span(log, expected_s)
    gap_s = max(first_s - span[1], span[0] - last_s)
    if gap_s > NEARBY_S:
        gap = f"{gap_s / 3600:,.1f} hours {'after' if first_s > span[1] else 'before'}"
        return unaligned, f"{cause}. Its stamps are {gap} that: another time zone, or another incident. {advice}"
    as_stamped = Clock(expected_s, None, "stamps")
    if shares and not outcome and gap_s <= 0:
        return as_stamped, None
    return as_stamped, f"{cause}, so its stamps are taken as they are. {advice}"
