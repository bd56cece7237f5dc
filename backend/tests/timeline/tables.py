"""Fills one derived table of an empty analysis from given rows."""

from functools import cache
from pathlib import Path

from tcpwhy.captures.load import declare_tracker_tables
from tcpwhy.options import Options
from tcpwhy.sockets.load import load_texts
from tcpwhy.store.analysis import create_analysis, rows
from tcpwhy.store.inserting import insert_rows
from tcpwhy.timeline import schema

CLIENT, SERVER = "192.0.2.1", "192.0.2.2"
ISN, SERVER_ISN = 3_000_000_000, 1_000_000_000


@cache
def _empty_analysis():
    db = create_analysis(None, Path(), 0)
    load_texts(db, [], Options(), lambda *_: None)
    declare_tracker_tables(db)
    schema.declare(db)
    schema.declare_working_tables(db)
    return db


def derived(table, columns, variables=None, then=None, **inputs):
    """The sorted rows of `table`, which may also be a view. Each keyword is an input table, with its rows."""
    db = _empty_analysis()
    db.execute("BEGIN")
    try:
        for name, given in inputs.items():
            for row in given:
                insert_rows(db, name, [row])
        if not rows(db, "FROM duckdb_views() WHERE schema_name = 'private' AND view_name = ?", [table]):
            schema.derive(db, table, **variables or {})
        if then:
            schema.derive(db, then)
        return db.execute(f"SELECT {columns} FROM private.{table} ORDER BY ALL").fetchall()
    finally:
        db.execute("ROLLBACK")


def flow(number, vantage=1, **columns):
    ends = {"client_address": CLIENT, "client_port": 40000, "server_address": SERVER, "server_port": 80}
    counts = {"segments": 10, "client_bytes": 100, "server_bytes": 5000, "client_retransmitted": 0}
    counts |= {"server_retransmitted": 0, "handshake_s": 0.1, "two_way": True, "roles_seen": True, "syn_seen": True}
    place = {"flow": number, "vantage": vantage, "source": vantage, "frame": number, "start_s": 100.0, "end_s": 110.0}
    return place | ends | counts | {"client_isn": ISN} | columns


def socket(number, source=1, **columns):
    ends = {"local": CLIENT, "local_port": 40000, "peer": SERVER, "peer_port": 80}
    life = {
        "state": "ESTAB",
        "first_state": "ESTAB",
        "samples": 2,
        "first_line": number,
        "first_dump": 1,
        "last_dump": 2,
    }
    return {"socket": number, "source": source, "moves": 1} | ends | life | columns


def far_socket(number, source=2, **columns):
    return socket(number, source, **{"local": SERVER, "local_port": 80, "peer": CLIENT, "peer_port": 40000} | columns)


def life(number, start_s=101.0, end_s=102.0, **columns):
    times = {"start_s": start_s, "end_s": end_s}
    return {"socket": number, "state": "ESTAB", "samples": 2, "first_line": number} | times | columns


def table(text):
    """Rows from a heading and lines of values. A dash is null."""
    names, *lines = (line.split() for line in text.strip().splitlines())
    return [{name: None if word == "-" else word for name, word in zip(names, line, strict=True)} for line in lines]
