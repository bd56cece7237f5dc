"""Finds moments that an ss log and the reference both saw. Each is a vote for an offset between their clocks.

A sample's byte count says which packet came last, and its timer says how long ago. That is a *reading*. The same byte
count in a capture, or in an ss log whose clock is settled, is a *mark*.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from duckdb import DuckDBPyConnection

# The busiest sockets of a log carry all that there is to learn, and a few hundred samples of each fix the median.
SOCKETS_PER_SOURCE = 8
SAMPLES_PER_SOCKET = 256
# Without the handshake every reading is tried against every mark, so only those that lasted longest take part.
UNANCHORED_READINGS = 32
UNANCHORED_MARKS = 4096
UNANCHORED_PLACES = 64
# ss runs a little after its stamp is taken, and that delay varies by about this much on a busy host.
STAMP_JITTER_S = 0.1
# The kernel's timers tick at 100 Hz or faster.
TICK_S = 0.01
# Every time zone is a whole number of quarter hours from UTC.
ZONE_STEP_S = 900


class Vote(NamedTuple):
    """The offset is between `low_s` and `high_s`, most likely at `offset_s`.

    Votes with the same `witness` are rival readings of one fact. `way` is "in" or "out" when the vote times one packet
    to or from the socket, and None when it only gives bounds.
    """

    witness: str
    weight: float
    low_s: float
    high_s: float
    offset_s: float
    way: str | None
    rtt_s: float


def prepare(db: DuckDBPyConnection, resolutions_s: Mapping[int, float]) -> None:
    """Takes the readings of these sources. A lone dump without a stamp stands at 0."""
    sources = ", ".join(f"({source}, {resolution_s!r}::DOUBLE)" for source, resolution_s in resolutions_s.items())
    db.execute(f"""
        CREATE TEMP TABLE witnesses AS
        SELECT *, resolution_s + {STAMP_JITTER_S} AS slack_s
        FROM private.sockets JOIN (VALUES {sources}) AS logs(source, resolution_s) USING (source)
        WHERE peer_port IS NOT NULL OR peer_service IS NOT NULL;

        CREATE TEMP TABLE readings AS
        WITH chosen AS (
            FROM witnesses s
            QUALIFY row_number() OVER (PARTITION BY source ORDER BY
                EXISTS (FROM private.flows f WHERE s.local_port IN (f.client_port, f.server_port)
                    AND s.peer_port IN (f.client_port, f.server_port)) DESC,
                EXISTS (FROM witnesses o WHERE o.source <> s.source AND o.local_port + o.peer_port::INT
                    = s.local_port + s.peer_port::INT AND o.local IN (s.local, s.peer)) DESC,
                moves DESC, samples DESC, socket) <= {SOCKETS_PER_SOURCE}
        ), seen AS (
            SELECT socket, slack_s, coalesce(stamp_s, 0) AS stamp_s, coalesce(rtt_ms, 0) / 1000 AS rtt_s, unnest([
                {{way: 'in', quiet_s: lastrcv_ms / 1000, turn: data_segs_in,
                    bytes: coalesce(bytes_received, 0)
                        - coalesce(r.state IN ('CLOSE-WAIT', 'LAST-ACK', 'CLOSING'), false)::INT}},
                {{way: 'out', quiet_s: lastsnd_ms / 1000, turn: data_segs_out,
                    bytes: coalesce(bytes_sent - coalesce(bytes_retrans, 0),
                        if(send_q = 0, coalesce(bytes_acked, 0), NULL))}}
            ], recursive := true)
            FROM private.samples r JOIN chosen USING (socket)
            WHERE coalesce(segs_in, segs_out) IS NOT NULL AND r.state IS DISTINCT FROM 'SYN-SENT'
                AND (dump - first_dump) % (1 + samples // {SAMPLES_PER_SOCKET}) = 0
        )
        SELECT row_number() OVER () AS reading, socket, way, bytes, median(stamp_s - quiet_s) AS stamp_s,
            max(quiet_s) AS quiet_s, median(rtt_s) AS rtt_s, any_value(slack_s) AS slack_s
        FROM seen WHERE bytes IS NOT NULL AND quiet_s IS NOT NULL GROUP BY socket, way, bytes, turn
    """)


def discard(db: DuckDBPyConnection) -> None:
    db.execute("DROP TABLE witnesses; DROP TABLE readings")


def from_captures(db: DuckDBPyConnection) -> dict[int, list[Vote]]:
    pairs = f"""
        pairs AS MATERIALIZED (
            SELECT socket, s.source, slack_s, first_dump, flow, f.side, syn_seen, f.start_s
            FROM witnesses s JOIN ({FLOW_ENDS}) f USING (local, local_port, peer, peer_port)
        )"""
    # A flow's first byte is 1. Before any payload, the timers count from the ACK that completes the handshake.
    marks = """
        SELECT socket, flow AS track, syn_seen AS anchored, if(dir = side, 'out', 'in') AS way,
            sent_seq - fin::INT - 1 AS bytes, time_s, next_s - time_s AS lasts_s
        FROM pairs JOIN private.progress USING (flow)
        WHERE sent AND payload_bytes > 0 AND socket IN (SELECT socket FROM readings)
        UNION ALL
        SELECT socket, flow, true, unnest(['in', 'out']), 0, min(time_s), NULL
        FROM pairs JOIN private.progress USING (flow) WHERE syn_seen AND NOT sent AND dir = side GROUP BY socket, flow
    """
    # A socket that is new in a dump was opened since the dump before.
    births = f"""
        UNION ALL
        SELECT p.source, 'born ' || socket, 1, start_s - now.stamp_s - slack_s,
            start_s - before.stamp_s + {STAMP_JITTER_S}, start_s - (before.stamp_s + now.stamp_s) / 2, NULL, 0
        FROM pairs p
        JOIN private.dumps now ON (now.source, now.dump) = (p.source, first_dump)
        JOIN private.dumps before ON (before.source, before.dump + 1) = (p.source, first_dump)
        WHERE syn_seen AND before.stamp_s <= now.stamp_s AND socket IN (
            SELECT socket FROM pairs GROUP BY source, socket
            QUALIFY row_number() OVER (PARTITION BY source ORDER BY count(*), socket) <= {SAMPLES_PER_SOCKET})
    """
    return _collect(db, f"WITH {pairs}, marks AS MATERIALIZED ({marks}), {MATCHES} {births}")


def from_logs(db: DuckDBPyConnection, offsets_s: Mapping[int, float]) -> dict[int, list[Vote]]:
    """Votes from logs with these offsets that watched the same socket, or its peer."""
    settled = ", ".join(f"({source}, {offset_s!r}::DOUBLE)" for source, offset_s in offsets_s.items())
    marks = f"""
        SELECT s.socket, other.socket AS track, true AS anchored, bytes, NULL::DOUBLE AS lasts_s,
            (other.local_port, other.local) <> (s.local_port, s.local) AS is_peer,
            if(is_peer, if(r.way = 'in', 'out', 'in'), r.way) AS way,
            stamp_s + offset_s + is_peer::INT * if(r.way = 'in', -1, 1) * least_rtt_s / 2 AS time_s
        FROM (SELECT *, min(rtt_s) OVER (PARTITION BY socket) AS least_rtt_s FROM readings) r
        JOIN witnesses other USING (socket)
        JOIN (VALUES {settled}) AS settled(source, offset_s) USING (source)
        JOIN witnesses s ON list_sort([(s.local, s.local_port), (s.peer, s.peer_port)])
            = list_sort([(other.local, other.local_port), (other.peer, other.peer_port)])
        WHERE s.source NOT IN ({", ".join(map(str, offsets_s))})
    """
    return _collect(db, f"WITH marks AS MATERIALIZED ({marks}), {MATCHES}")


# Each flow as either of its sockets would name it.
FLOW_ENDS = """
    SELECT flow, conn, roles_seen, syn_seen, start_s, end_s, unnest([
        {side: 0, local: client_address, local_port: client_port, peer: server_address, peer_port: server_port},
        {side: 1, local: server_address, local_port: server_port, peer: client_address, peer_port: client_port}
    ], recursive := true)
    FROM private.flows
"""

# With the handshake, byte counts are equal or a reading lies between two marks. Without it they differ by an unknown
# base, and a place counts for as many readings as fit it with one base: by half if loosely, in full if to the tick.
MATCHES = f"""
    spans AS (
        SELECT *, lead(bytes) OVER series AS next_bytes, lead(time_s) OVER series AS next_time_s
        FROM marks WHERE anchored WINDOW series AS (PARTITION BY socket, track, way ORDER BY bytes, time_s)
    ), trials AS (
        SELECT socket, track, way, reading, r.bytes - m.bytes AS base, time_s - stamp_s AS offset_s, slack_s, rtt_s
        FROM (FROM readings QUALIFY row_number() OVER (PARTITION BY socket, way ORDER BY quiet_s DESC, reading)
            <= {UNANCHORED_READINGS}) r
        JOIN (FROM marks WHERE NOT anchored QUALIFY row_number() OVER (PARTITION BY socket, way
            ORDER BY lasts_s DESC NULLS FIRST, time_s) <= {UNANCHORED_MARKS}) m USING (socket, way)
        WHERE r.bytes >= m.bytes AND coalesce(lasts_s >= quiet_s - rtt_s - {TICK_S}, true)
    ), places AS (
        SELECT *, count(DISTINCT reading) OVER loosely AS fits,
            (fits + count(DISTINCT reading) OVER closely) / 2 AS weight, median(offset_s) OVER loosely AS middle_s
        FROM trials WINDOW series AS (PARTITION BY socket, track, way, base ORDER BY offset_s),
            loosely AS (series RANGE BETWEEN slack_s PRECEDING AND slack_s FOLLOWING),
            closely AS (series RANGE BETWEEN {TICK_S} PRECEDING AND {TICK_S} FOLLOWING)
    ), fitting AS (
        SELECT socket, way, max(weight) AS weight, middle_s, any_value(slack_s) AS slack_s, median(rtt_s) AS rtt_s,
            abs(middle_s - round(middle_s / {ZONE_STEP_S}) * {ZONE_STEP_S}) <= any_value(slack_s) AS as_stamped
        FROM places WHERE fits > 1 GROUP BY socket, way, middle_s
        QUALIFY row_number() OVER (PARTITION BY socket, way, as_stamped ORDER BY max(weight) DESC, middle_s)
            <= {UNANCHORED_PLACES}
    )
    SELECT source, votes.* EXCLUDE (socket) FROM (
        SELECT socket, 'reading ' || reading, 1::DOUBLE, time_s - stamp_s - slack_s - rtt_s,
            if(r.bytes = m.bytes, time_s, next_time_s) - stamp_s + slack_s + rtt_s,
            time_s - stamp_s
                + if(r.bytes = m.bytes, 0, (next_time_s - time_s) * (r.bytes - m.bytes) / (next_bytes - m.bytes)),
            if(r.bytes = m.bytes, way, NULL), rtt_s
        FROM readings r JOIN spans m USING (socket, way)
        WHERE r.bytes = m.bytes AND coalesce(lasts_s >= quiet_s - rtt_s - {TICK_S}, true)
            OR r.bytes > m.bytes AND r.bytes < next_bytes AND time_s <= next_time_s
        UNION ALL
        SELECT socket, way || socket, weight, middle_s - slack_s - rtt_s, middle_s + slack_s + rtt_s,
            middle_s, way, rtt_s
        FROM fitting
    ) votes JOIN witnesses USING (socket)
"""


def _collect(db: DuckDBPyConnection, query: str) -> dict[int, list[Vote]]:
    votes = defaultdict(list)
    for source, *vote in db.execute(query).fetchall():
        votes[source].append(Vote(*vote))
    return votes
