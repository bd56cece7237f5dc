"""The few packets around a finding's evidence, to draw as a ladder diagram."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from tcpwhy.api.charts.evidence import Packet, packet_columns
from tcpwhy.api.charts.track import DUPLICATE, RECORD, Track

NEIGHBOURS = 3
"""Packets shown before and after each piece of evidence."""

MOST_RUNGS = 11
EARLIER_RUNGS = 4
"""Enough of the connection that used the ports before to show how it ended."""


@dataclass
class Rung:
    packet: Packet
    earlier: bool
    skipped_before: int
    last: bool


def ladder(
    db: DuckDBPyConnection, track: Track, earlier: Track, frames: Sequence[tuple[int, int]], *, with_end: bool
) -> list[Rung]:
    """`frames` are (source, frame). Without any on this track, the connection's first packets are shown."""
    records = ",".join(str(source << 32 | frame) for source, frame in frames)
    rows = db.execute(
        f"""
        WITH numbered AS MATERIALIZED (
            SELECT *, row_number() OVER (ORDER BY stamp_ns, source, frame) AS position, count(*) OVER () AS packets
            FROM {track.packets()} WHERE kind != {DUPLICATE}),
        anchors AS (
            SELECT coalesce(list(position), range(1, {MOST_RUNGS})) AS positions
            FROM numbered WHERE list_contains('[{records}]'::BIGINT[], {RECORD})
                OR {with_end} AND position = packets),
        near AS (
            SELECT anchor + step AS position, min(abs(step)) AS distance
            FROM (SELECT unnest(positions) AS anchor FROM anchors), range(-{NEIGHBOURS}, {NEIGHBOURS} + 1) steps(step)
            GROUP BY ALL)
        SELECT {packet_columns(track)}, position - lag(position, 1, 0) OVER (ORDER BY position) - 1,
               position = packets
        FROM (FROM numbered JOIN near USING (position) ORDER BY distance, position LIMIT {MOST_RUNGS})
        ORDER BY position
        """
    ).fetchall()
    tail = db.execute(
        f"""
        SELECT {packet_columns(earlier)} FROM {earlier.packets()} p WHERE p.kind != {DUPLICATE}
        ORDER BY stamp_ns DESC, frame DESC LIMIT {EARLIER_RUNGS}
        """
    ).fetchall()
    return [
        *(Rung(Packet(*row), earlier=True, skipped_before=0, last=False) for row in reversed(tail)),
        *(Rung(Packet(*row[:-2]), earlier=False, skipped_before=row[-2], last=row[-1]) for row in rows),
    ]
