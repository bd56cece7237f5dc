"""Requests, each with its share of the time budget."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from tcpwhy.report.connections import resolve
from tcpwhy.report.findings import rounded
from tcpwhy.report.model import Endpoint, Outcome, Request
from tcpwhy.report.services import time_of
from tcpwhy.store.analysis import rows

Sort = Literal["start", "duration"]

# Those of a 32-bit number.
_MAX_DIGITS = 10
_SORT_KEYS: dict[Sort, str] = {"start": "start_s", "duration": "end_s - start_s"}


@dataclass(frozen=True)
class Choice:
    """Which requests. What is None does not narrow them."""

    service: str | None = None
    conn: int | None = None
    number: int | None = None
    since_s: float | None = None
    until_s: float | None = None
    min_duration_s: float | None = None
    max_duration_s: float | None = None
    outcome: Outcome | None = None
    waits_on_purpose: bool | None = None
    search: str | None = None


_CONDITIONS = {
    "service": "conn IN (SELECT conn FROM private.service_connections WHERE service = $service)",
    "conn": "conn = $conn",
    "number": "number = $number",
    "since_s": "start_s >= $since_s",
    "until_s": "start_s <= $until_s",
    "min_duration_s": "end_s - start_s >= $min_duration_s",
    "max_duration_s": "end_s - start_s <= $max_duration_s",
    "outcome": "outcome = $outcome",
    "waits_on_purpose": "waits_on_purpose = $waits_on_purpose",
    "search": "contains(lower(concat_ws(' ', name, status)), lower($search))",
}

_CHOSEN = """
FROM private.requests
WHERE kind = 'request' AND conn NOT IN (SELECT conn FROM private.connections WHERE NOT has_time) {conditions}
"""

_REQUESTS = """
WITH chosen AS MATERIALIZED (
    {chosen} ORDER BY {order} LIMIT $limit OFFSET $offset
), first AS (
    SELECT conn, min(number) AS number FROM private.requests
    WHERE kind = 'request' AND conn IN (SELECT conn FROM chosen) GROUP BY conn
)
SELECT chosen.*, c.id AS connection, client_address, client_port, server_address, server_port,
    first.number IS NOT NULL AS is_first, c.handshake_s AS connect_s, lookup_s, tls_handshake_s,
    (SELECT id FROM private.connections upstream WHERE upstream.conn = upstream_conn) AS upstream_connection
FROM chosen
JOIN private.connections c USING (conn)
LEFT JOIN private.conversations USING (conn)
LEFT JOIN first USING (conn, number)
LEFT JOIN private.upstream_requests USING (conn, number)
"""


def requests(
    db: DuckDBPyConnection,
    choice: Choice,
    sort: Sort = "start",
    *,
    descending: bool | None = None,
    limit: int = 100,
    offset: int = 0,
) -> list[Request]:
    """Unless `descending` says otherwise, the earliest or the slowest come first."""
    chosen, given = _chosen(choice)
    descending = sort == "duration" if descending is None else descending
    order = f"{_SORT_KEYS[sort]} {'DESC' if descending else 'ASC'}, conn, number"
    query = f"FROM ({_REQUESTS.format(chosen=chosen, order=order)}) ORDER BY {order}"
    return [_request(row) for row in rows(db, query, given | {"limit": limit, "offset": offset})]


def count_requests(db: DuckDBPyConnection, choice: Choice) -> int:
    chosen, given = _chosen(choice)
    return int(rows(db, f"SELECT count(*) AS total {chosen}", given)[0]["total"])


def _chosen(choice: Choice) -> tuple[str, dict[str, Any]]:
    """SQL for the requests, and its parameters."""
    given = {name: value for name, value in asdict(choice).items() if value is not None}
    return _CHOSEN.format(conditions="".join(f" AND {_CONDITIONS[name]}" for name in given)), given


def slowest_requests(db: DuckDBPyConnection, limit: int) -> list[Request]:
    has_any = rows(db, "SELECT true FROM private.tracked_requests LIMIT 1")
    return requests(db, Choice(waits_on_purpose=False), "duration", limit=limit) if has_any else []


def find_request(db: DuckDBPyConnection, request_id: str) -> Request | None:
    """An id is that of the connection, and the request's number on it."""
    connection_id, _, number = request_id.rpartition(".")
    conn = resolve(db, connection_id)
    if conn is None or not (number.isascii() and number.isdecimal() and len(number) <= _MAX_DIGITS):
        return None
    return next(iter(requests(db, Choice(conn=conn, number=int(number)))), None)


def _request(row: dict[str, Any]) -> Request:
    time = time_of(row)
    before = row if row["is_first"] else {}
    return Request(
        id=f"{row['connection']}.{row['number']}",
        connection=row["connection"],
        client=Endpoint(row["client_address"], row["client_port"]),
        server=Endpoint(row["server_address"], row["server_port"]),
        protocol=row["protocol"],
        basis="decoded" if row["decoded"] else "inferred",
        name=row["name"],
        status=row["status"],
        outcome=row["outcome"],
        waits_on_purpose=row["waits_on_purpose"],
        start_s=round(row["start_s"], 6),
        sent_s=round(row["sent_s"], 6),
        answer_s=rounded(row["answer_s"]),
        end_s=round(row["end_s"], 6),
        duration_s=round(row["end_s"] - row["start_s"], 6),
        request_bytes=row["request_bytes"],
        response_bytes=row["response_bytes"],
        time=time,
        main_cause=max(time, key=time.__getitem__) if any(time.values()) else "unknown",
        upstream_connection=row["upstream_connection"],
        lookup_s=rounded(before.get("lookup_s")),
        connect_s=rounded(before.get("connect_s") or None),
        tls_handshake_s=rounded(before.get("tls_handshake_s")),
    )
