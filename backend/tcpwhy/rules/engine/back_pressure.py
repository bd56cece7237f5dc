"""A proxy reads only as fast as its own peer takes the data. Its unread data is then no fault of its own."""

import json

from duckdb import DuckDBPyConnection

from tcpwhy.rules.engine.sql import BULK_BYTES, SENDING_S
from tcpwhy.rules.engine.symptoms import Symptom

_RULES = ("slow-reader", "zero-window-stall", "rwnd-limited", "app-window-limited")
# The onward connection must have had data waiting for this share of the symptom's time.
_MOST = 0.8
# Buffers hold what has come in and not yet gone out, so the two amounts differ by up to this factor.
_ALIKE = 4

_ONWARD = f"""
WITH symptoms AS (
    SELECT unnest(
        $symptoms::JSON::STRUCT(number INT, conn UINTEGER, dir INT, from_s DOUBLE, to_s DOUBLE)[], recursive := true
    )
), sending AS (
    SELECT conn, dir, bytes, start_s, start_s + {SENDING_S} AS end_s
    FROM private.transfers
    UNION ALL
    SELECT conn, side, max(coalesce(bytes_acked, 0) + send_q), min(time_s) FILTER (notsent > 0),
        max(time_s) FILTER (notsent > 0)
    FROM private.timeline WHERE conn IS NOT NULL GROUP BY conn, side
    UNION ALL
    SELECT conn, 1 - side, max(bytes_received), NULL, NULL
    FROM private.timeline WHERE conn IS NOT NULL GROUP BY conn, side
), stuck AS (
    SELECT unnest($stuck::JSON::STRUCT(conn UINTEGER, dir INT)[], recursive := true)
), programs AS (
    SELECT conn, [any_value(process) FILTER (side = 0), any_value(process) FILTER (side = 1)] AS programs
    FROM private.sockets GROUP BY conn
), directions AS MATERIALIZED (
    SELECT conn, dir, max(bytes) AS bytes, min(s.start_s) AS start_s, max(s.end_s) AS end_s,
        any_value([client_host, server_host]) AS hosts, any_value([client_address, server_address]) AS addresses,
        any_value(c.start_s) AS opened_s, any_value(c.end_s) AS closed_s,
        any_value(programs) AS programs, bool_or(is_critical) IS TRUE AS is_stuck
    FROM sending s JOIN private.connections c USING (conn) LEFT JOIN programs USING (conn)
    LEFT JOIN (SELECT DISTINCT *, true AS is_critical FROM stuck) USING (conn, dir) GROUP BY conn, dir
    HAVING max(bytes) > {BULK_BYTES} OR is_stuck
)
SELECT number, min(onward.conn)
FROM symptoms JOIN directions inward USING (conn, dir)
JOIN directions onward ON onward.dir = inward.dir AND onward.opened_s < to_s AND from_s < onward.closed_s
WHERE onward.conn != inward.conn AND (
        onward.bytes BETWEEN inward.bytes / {_ALIKE} AND inward.bytes * {_ALIKE}
        -- A connection that is stuck passes on next to nothing, while the buffers before it fill up.
        OR onward.is_stuck AND onward.bytes < inward.bytes AND private.is_loopback(inward.addresses[1])
    )
    -- Loopback is always the faster leg, even where the onward data waits above TCP, as for an HTTP/2 window.
    AND (private.is_loopback(inward.addresses[1])
        OR onward.start_s < to_s AND from_s < onward.end_s
            AND least(to_s, onward.end_s) - greatest(from_s, onward.start_s) >= {_MOST} * (to_s - from_s))
    AND NOT private.is_loopback(onward.addresses[1])
    -- Where ss names both programs, the one that reads is the one that sends on.
    AND coalesce(inward.programs[2 - inward.dir] = onward.programs[1 + inward.dir], true)
    AND coalesce(
        inward.hosts[2 - inward.dir] = onward.hosts[1 + inward.dir],
        inward.addresses[2 - inward.dir] = onward.addresses[1 + inward.dir] OR private.is_loopback(inward.addresses[1])
    )
GROUP BY number
"""


def hide_back_pressure(db: DuckDBPyConnection, symptoms: list[Symptom]) -> None:
    """A finding on the onward connection, if there is one, is their cause."""
    unread = [each for each in symptoms if each.rule in _RULES and each.conn is not None and not each.is_hidden]
    if not unread:
        return
    asked = [
        {"number": number, "conn": each.conn, "dir": each.dir, "from_s": each.start_s, "to_s": each.end_s}
        for number, each in enumerate(unread)
    ]
    alarms = {(each.conn, each.dir): each for each in symptoms if each.is_alarm and not each.is_hidden}
    stuck = [{"conn": each.conn, "dir": each.dir} for each in symptoms if each.severity == "critical"]
    for number, onward in db.execute(_ONWARD, {"symptoms": json.dumps(asked), "stuck": json.dumps(stuck)}).fetchall():
        symptom = unread[number]
        symptom.is_hidden, symptom.explained_by = True, alarms.get((onward, symptom.dir))
