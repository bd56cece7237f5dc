"""Finds the connections that were not seen to work, whether or not a rule can say why."""

from duckdb import DuckDBPyConnection

from tcpwhy.options import Options
from tcpwhy.rules.engine.sql import BULK_BYTES, FIRST_TIMEOUT_S, MUCH, NOTICEABLE_S

# The most telling first: a connection is recorded in one state only.
STATES = (
    "ignored",
    "too-big",
    "unopened",
    "unacknowledged",
    "hole-open",
    "window-shut",
    "unread",
    "unanswered",
    "half-answered",
    "half-sent",
    "sent-more",
    "login-refused",
    "slowed",
    "left-open",
    "turned-away",
    "one-way",
    "quiet",
    "glimpsed",
)
# A harmless end does not excuse these.
_NOT_ENDINGS = ("half-sent", "sent-more", "slowed")
# Anything can be caught in mid-step by the end of the evidence. What has lasted for a timeout is stuck.
_STUCK_S = FIRST_TIMEOUT_S
# ss does not show requests, only who sent last. A receipt follows its data sooner than this, and a wait that ss
# catches says little unless it is long.
_RECEIPT_MS = 50
_LONG_WAIT_S = 5
# Once or twice, a busy host can hold an ACK up.
_LATE_ACKS = 3
# What a route has to gain before a person notices it.
_SLOWER_S = NOTICEABLE_S
_IS_NO_STREAM = "protocol IS DISTINCT FROM 'websocket' AND protocol IS DISTINCT FROM 'grpc'"
# For how long ss saw the server of the flow `f` send nothing. The capture may have stopped while it went on.
_SILENCE_IN_SS = f"""(
    SELECT arg_max(if(time_s - silent_ms / 1000 > f.end_s + {NOTICEABLE_S}, 0, time_s - f.end_s), time_s) FROM (
        -- `ss -i` leaves out a time of zero.
        SELECT conn, time_s, coalesce(if(side = 0, lastrcv_ms, lastsnd_ms), if(cwnd IS NULL, NULL, 0)) AS silent_ms
        FROM private.changes
    ) c WHERE c.conn = f.conn
)"""


def _open_requests(has_sockets: bool) -> str:
    """A capture ends with its last packet, so only ss or other traffic shows for how long nothing followed."""
    return f"""
        SELECT conn, if(has_begun, 'half-answered', 'unanswered'), age_s >= {_STUCK_S}, 0, age_s, NULL
        FROM (
            SELECT conn, exchanges, has_begun,
                greatest(watched_until_s - end_s, {_SILENCE_IN_SS if has_sockets else "NULL"}) AS age_s
            FROM private.flows f JOIN (
                SELECT flow, bool_and(answer_s IS NOT NULL) AS has_begun FROM private.requests
                WHERE outcome = 'open' AND expects_answer AND NOT waits_on_purpose
                    AND if(answer_s IS NULL, decoded OR protocol = 'tls', decoded AND {_IS_NO_STREAM})
                GROUP BY flow
            ) USING (flow) WHERE two_way
        ) WHERE age_s >= {_STUCK_S} OR (exchanges = 0 AND NOT has_begun)
    """


def _if_usual_at_its_server(found: str) -> str:
    """`found` has the `conn`, `state` and `age_s` of connections whose state says something only if many share it.

    One that is left open can be a slow handler, and a few among many a FIN that the capture missed. One that is turned
    away can be a browser's spare connection.
    """
    return f"""
        SELECT conn, state, true, 0, age_s, NULL
        FROM ({found}) JOIN private.connections USING (conn) JOIN (
            SELECT server_address, server_port, count(*) AS served FROM private.connections GROUP BY ALL
        ) USING (server_address, server_port)
        QUALIFY count(*) OVER (PARTITION BY server_address, server_port, state) >= greatest(2, {MUCH} * served)
    """


_HALF_CLOSED_FLOWS = f"""
    SELECT conn, 'left-open' AS state, watched_until_s - end_s AS age_s FROM private.flows
    WHERE two_way AND flow = conn AND first_fin_dir = 0 AND fins = 1 AND NOT reset AND age_s >= {_STUCK_S}
"""
_TURNED_AWAY = """
    SELECT conn, 'turned-away' AS state, NULL AS age_s FROM private.flows
    WHERE two_way AND flow = conn AND first_fin_dir = 1 AND syn_seen AND client_bytes + server_bytes + missed_bytes = 0
"""
_HALF_CLOSED_SOCKETS = f"""
    SELECT conn, 'left-open' AS state, max(age_s) AS age_s FROM (
        SELECT conn, max(time_s) - min(time_s) AS age_s FROM private.changes t
        WHERE state = if(side = 0, 'FIN-WAIT-2', 'CLOSE-WAIT') GROUP BY conn, source, socket
        HAVING count(DISTINCT (data_segs_in, data_segs_out)) = 1
            AND max(dump) = (SELECT max(dump) FROM private.dumps d WHERE d.source = t.source)
    ) WHERE age_s >= {_STUCK_S} GROUP BY conn
"""

# For each table, a query of: conn, state, is_worrying, dir, age_s, bytes.
_QUERIES = {
    "icmp_errors": """
        SELECT conn, 'too-big', true, dir, NULL, min(mtu) FROM private.icmp_errors e WHERE kind = 'too-big'
        GROUP BY conn, dir HAVING max(time_s) >= (SELECT max(end_s) FROM private.flows f WHERE f.conn = e.conn)
    """,
    "handshakes": f"""
        SELECT conn, 'unopened', refused_s > 0 OR syns > 1 OR (answered_s IS NULL AND age_s >= {_STUCK_S}),
            0, age_s, NULL
        FROM (SELECT *, watched_until_s - start_s AS age_s FROM private.handshakes) WHERE established_s IS NULL
    """,
    "stalls": f"""
        SELECT conn, 'unacknowledged', head_resends > 0 OR hole_bytes > 0 OR end_s - start_s >= {_STUCK_S}, dir,
            end_s - start_s, outstanding_bytes
        FROM private.stalls SEMI JOIN (FROM private.flows WHERE fins < 2) USING (flow)
        WHERE outcome = 'open' AND acks_seen
    """,
    # A capture ends with its last packet. If that asks for missing data, any silence after it does not show.
    "transfers": """
        SELECT conn, 'hole-open', true, dir, NULL, hole_bytes FROM private.transfers SEMI JOIN (
            FROM private.tracked_flows WHERE end_s >= watched_until_s AND fins < 2 AND NOT (reset OR replaced)
        ) USING (flow) WHERE hole_bytes > 0
    """,
    "closed_windows": f"""
        SELECT conn, 'window-shut', end_s - start_s >= {_STUCK_S}, dir, end_s - start_s, NULL
        FROM private.closed_windows WHERE NOT reopened
    """,
    "requests": f"""
        SELECT conn, if(decoded, 'half-sent', 'sent-more'), true, 0, max(client_pause_s), NULL FROM private.requests
        WHERE client_pause_s >= {_STUCK_S} AND kind = 'request' AND NOT waits_on_purpose AND {_IS_NO_STREAM}
        GROUP BY conn, decoded
        UNION ALL
        -- An old Redis refuses HELLO, and goes on.
        SELECT conn, 'login-refused', true, 0, NULL, NULL FROM private.requests
        WHERE kind = 'login' AND outcome = 'failed' AND name IS DISTINCT FROM 'HELLO'
    """,
    "late_acks": f"""
        SELECT conn, 'slowed', true, dir, late_s / acks, NULL
        FROM private.late_acks JOIN private.connections USING (conn)
        QUALIFY sum(acks) OVER (PARTITION BY client_address, server_address) >= {_LATE_ACKS}
    """,
    # A connection that opens and closes in good order has worked, even without data.
    "flows": f"""
        SELECT conn,
            CASE WHEN NOT two_way THEN 'one-way' WHEN client_bytes = 0 THEN 'quiet' ELSE 'unanswered' END,
            if(two_way, client_bytes > 0 AND age_s >= {_STUCK_S}, client_bytes + server_bytes > {BULK_BYTES}),
            0, age_s, client_bytes + server_bytes
        FROM (SELECT *, watched_until_s - end_s AS age_s FROM private.flows)
        SEMI JOIN private.connections USING (flow)
        WHERE NOT two_way OR (
            server_bytes = 0 AND fins < 2 AND NOT (reset AND syn_seen) AND client_bytes <= {BULK_BYTES}
            AND (client_bytes = 0 OR coalesce(end_s - start_s < age_s + {_STUCK_S}, true))
        )
        UNION ALL
        -- Short connections between the same two hosts show a change of the path from one to the next.
        SELECT conn, 'slowed', true, 0, (rtt_ms - least_ms) / 1000, NULL
        FROM (FROM private.flows WHERE rtt_ms > 1000 * {_SLOWER_S} AND syn_seen AND two_way) JOIN (
            SELECT vantage, client_address, server_address, min(rtt_ms) AS least_ms FROM private.tracked_flows
            WHERE two_way AND (syn_seen OR to_client_ms + to_server_ms > 0) GROUP BY ALL
        ) USING (vantage, client_address, server_address)
        WHERE rtt_ms > least_ms + 1000 * {_SLOWER_S}
        QUALIFY count(*) OVER (PARTITION BY vantage, client_address, server_address) > 1
        UNION ALL {_if_usual_at_its_server(f"{_HALF_CLOSED_FLOWS} UNION ALL {_TURNED_AWAY}")}
    """,
    "timeline": f"""
        SELECT conn, condition, condition NOT IN ('quiet', 'glimpsed'), if(condition = 'unread', 1 - side, side),
            CASE condition WHEN 'unread' THEN lastrcv_ms WHEN 'quiet' THEN least(lastsnd_ms, lastrcv_ms)
                WHEN 'unacknowledged' THEN lastack_ms WHEN 'slowed' THEN rtt_ms - least_ms ELSE lastsnd_ms END / 1000,
            if(condition = 'unread', recv_q, send_q)
        FROM (
            SELECT conn, side, lastsnd_ms, lastrcv_ms, lastack_ms, recv_q, send_q, rtt_ms,
                min(minrtt_ms) OVER (PARTITION BY t.source, peer) AS least_ms, CASE
                WHEN t.state = 'SYN-SENT' THEN if(coalesce(retrans_total, backoff) > 0, 'unopened', 'glimpsed')
                WHEN timer = 'persist' AND backoff > 0 THEN 'window-shut'
                WHEN send_q > 0 AND t.state != 'SYN-RECV'
                    AND (backoff > 0 OR least(lastack_ms, lastsnd_ms) >= 1000 * {_STUCK_S} + coalesce(rto_ms, 0))
                    THEN 'unacknowledged'
                WHEN recv_q > 1 AND lastrcv_ms >= 1000 * {_LONG_WAIT_S} THEN 'unread'
                WHEN side = 0 AND t.state = 'ESTAB' AND lastsnd_ms >= 1000 * {_LONG_WAIT_S}
                    AND if(bytes_received > 0, lastrcv_ms > lastsnd_ms + {_RECEIPT_MS},
                        life.samples > 1 AND bytes_acked BETWEEN 2 AND {BULK_BYTES}) THEN 'unanswered'
                WHEN life.samples > 1 AND rtt_ms > least_ms + 1000 * {_SLOWER_S} AND coalesce(unacked < 4, true)
                    THEN 'slowed'
                WHEN moved_bytes = 0 THEN if(life.samples > 1, 'quiet', 'glimpsed')
            END AS condition
            FROM private.changes t JOIN private.socket_lives life ON life.socket = t.socket AND last_dump = dump
            JOIN private.socket_activity USING (conn, side)
            SEMI JOIN (FROM private.connections WHERE segments = 0 OR payload_bytes = 0) USING (conn)
        ) WHERE condition IS NOT NULL
            AND (condition NOT IN ('quiet', 'glimpsed') OR conn NOT IN (SELECT conn FROM private.flows))
        UNION ALL {_if_usual_at_its_server(_HALF_CLOSED_SOCKETS)}
    """,
}
_IGNORED = """
    SELECT conn, 'ignored', false, 0, NULL, NULL FROM private.connections
    WHERE list_has_any($ports::INTEGER[], [client_port, server_port])
        OR list_has_any($addresses::VARCHAR[], [client_address, server_address, backend_address, nat_address])
"""


def record_conditions(db: DuckDBPyConnection, tables: set[str], expected: set[int], options: Options) -> None:
    """`expected` has the connections whose failure does no harm."""
    queries = [query for table, query in _QUERIES.items() if table in tables]
    if "requests" in tables:
        queries.append(_open_requests(has_sockets="timeline" in tables))
    parameters: dict[str, object] = {"expected": str(list(expected))}
    if options.ignore_ports or options.ignore_addresses:
        queries.append(_IGNORED)
        parameters |= {"ports": list(options.ignore_ports), "addresses": list(options.ignore_addresses)}
    if queries:
        union = " UNION ALL ".join(f"({query})" for query in queries)
        db.execute(
            f"""
            INSERT INTO private.conditions
            SELECT conn, state,
                coalesce(is_worrying, false)
                    AND (state IN {_NOT_ENDINGS} OR conn NOT IN (SELECT unnest($expected::JSON::UINTEGER[]))),
                dir, age_s, bytes
            FROM ({union}) found(conn, state, is_worrying, dir, age_s, bytes)
            QUALIFY row_number() OVER (
                PARTITION BY conn
                ORDER BY state != 'ignored', is_worrying IS NOT TRUE, list_position({list(STATES)}, state), age_s DESC
            ) = 1
            """,
            parameters,
        )
