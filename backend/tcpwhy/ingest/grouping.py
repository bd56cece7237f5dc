"""Which captures were taken at one place, on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import combinations

from tcpwhy.ingest.survey import Capture, Crossing

# The kernel stamps a packet once for all who listen, but one file may have nanoseconds and another microseconds.
SAME_STAMP_NS = 1000
# A cut can fall between a segment and its resend, so a few pairs in one capture's overlap have other stamps.
SAME_STAMP_SHARE = 0.5
# Files with only one host in common continue each other only across a gap this short.
MAX_ROTATION_GAP_NS = 60 * 10**9
# Frames from several processors reach a file slightly out of order, so rotated files can overlap by this much.
MAX_DISORDER_NS = 10**7


class Tie(IntEnum):
    """Why two files belong together, the surest reason first."""

    SAME_FRAMES = 0  # overlapping cuts of one capture
    SAME_LINK = 1  # one follows the other, with the same hosts on the same link
    SAME_HOSTS = 2
    SHARED_CONNECTION = 3  # at the same time, each with its own part: a file for each direction or interface
    ONE_HOST = 4


@dataclass(frozen=True)
class _Traffic:
    """A capture's routes, as the sets that ties are judged by."""

    capture: Capture
    links: set[tuple[tuple[bytes, bytes], int | None, int]]
    distances: set[tuple[tuple[bytes, bytes], int | None]]
    host_pairs: set[tuple[bytes, bytes]]
    senders: set[tuple[bytes, int | None]]
    connections: set[frozenset[tuple[bytes, int]]]

    @classmethod
    def of(cls, capture: Capture) -> "_Traffic":
        routes = capture.routes
        return cls(
            capture,
            links={(route.hosts, route.ttl, route.link) for route in routes},
            distances={(route.hosts, route.ttl) for route in routes},
            host_pairs={route.hosts for route in routes},
            senders={(route.sender, route.ttl) for route in routes},
            connections={route.connection for route in routes},
        )


def chronological(capture: Capture) -> tuple[tuple[int, int], str]:
    return capture.span_ns or (0, 0), capture.source.name


def group(captures: Sequence[Capture]) -> list[list[Capture]]:
    """Joins by the surest ties first, and never brings together two files that were taken in different places."""
    ordered = sorted(captures, key=chronological)
    apart: set[frozenset[Capture]] = set()
    joins = []
    for a, b in combinations(map(_Traffic.of, ordered), 2):
        if _taken_apart(a, b):
            apart.add(frozenset([a.capture, b.capture]))
        elif (tie := _tie(a, b)) is not None:
            joins.append((tie, abs(_gap_ns(a.capture, b.capture)), a.capture, b.capture))

    groups = {capture: [capture] for capture in ordered}
    for _, _, one, other in sorted(joins, key=lambda join: join[:2]):
        first, second = groups[one], groups[other]
        if first is not second and not any(frozenset([x, y]) in apart for x in first for y in second):
            first += second
            groups |= dict.fromkeys(second, first)
    return [sorted(members, key=chronological) for capture, members in groups.items() if members[0] is capture]


def _taken_apart(a: _Traffic, b: _Traffic) -> bool:
    """Text is kept apart from binary captures: it has fewer fields, so their frames cannot be told to be the same."""
    if a.capture.source.form != b.capture.source.form:
        return True
    if crossings := a.capture.crossings.get(b.capture.source.id):
        return not _same_frames(crossings)
    return bool(a.host_pairs & b.host_pairs) and not a.distances & b.distances


def _same_frames(crossings: Sequence[Crossing]) -> bool:
    same = sum(abs(c.lag_ns) < SAME_STAMP_NS and c.here.ttl == c.there.ttl for c in crossings)
    return same > SAME_STAMP_SHARE * len(crossings)


def _gap_ns(earlier: Capture, later: Capture) -> int:
    return later.span_ns[0] - earlier.span_ns[1] if earlier.span_ns and later.span_ns else 0


def _tie(a: _Traffic, b: _Traffic) -> Tie | None:
    gap_ns = _gap_ns(a.capture, b.capture)
    if a.capture.crossings.get(b.capture.source.id):
        return Tie.SAME_FRAMES
    if gap_ns < -MAX_DISORDER_NS:
        return Tie.SHARED_CONNECTION if a.connections & b.connections else None
    if a.links & b.links:
        return Tie.SAME_LINK
    if a.distances & b.distances or (a.connections & b.connections and gap_ns < MAX_ROTATION_GAP_NS):
        return Tie.SAME_HOSTS
    return Tie.ONE_HOST if a.senders & b.senders and gap_ns < MAX_ROTATION_GAP_NS else None
