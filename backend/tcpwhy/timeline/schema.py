"""Declares every private table of an analysis, and fills the derived ones.

Each file in `tables/` first declares its table, view or macro. The statements after that, if any, fill the table from
earlier ones. A step that has nothing to read is skipped, and its table stays empty. A view
is declared with `defer_binding`, so that one which is never read costs no time.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

from tcpwhy.captures.load import TRACKED
from tcpwhy.store.analysis import CAUSE_COLUMNS, CAUSES, PACKET_KINDS

FILES = (
    # Whose evidence it is, and on which clock
    *("hosts", "source_hosts", "address_hosts", "settings", "counters", "sources", "log_clocks", "dumps"),
    "triggers",
    # The connection of each flow and socket
    *("flow_groups", "socket_lives", "links", "flows", "paired_transfers", "legs_of", "legs"),
    *("sockets", "timeline", "changes", "socket_steps", "connections", "intervals"),
    # What the applications did
    *("lookups", "service_connections", "services", "upstream_requests"),
)
"""What the rules, the report and the pages read. These always exist."""

WORKING_FILES = (
    # Which flows are one connection
    *("same_address_pairs", "handshake_pairs", "sequence_pairs"),
    # Which flows each socket may be, and so the clocks of the ss logs
    *("logs", "flow_ends", "socket_candidates", "last_packets", "translated_sockets", "socket_flows"),
    *("clock_sockets", "readings", "offset_bounds", "captured_sockets", "uncaptured_sockets"),
    # The connections that have several flows, or any socket
    *("merged_flows", "merged_sockets", "budget_sockets", "socket_budgets", "linked_connections"),
    # Which requests a proxy passed on
    *("proxy_ends", "upstream_candidates"),
)
"""Steps on the way to those. A single capture mostly needs none, so they are declared when the first is filled."""

# Text from payload. It reads as null on a cursor that has set the variable `hide_names`.
_PAYLOAD_TEXT = {"requests": "name", "conversations": "server_name"}


def declare(db: DuckDBPyConnection) -> None:
    """The parsers' tables must exist."""
    statements = [
        f"CREATE TYPE private.cause AS ENUM {CAUSES}",
        f"CREATE TYPE private.packet_kind AS ENUM {PACKET_KINDS}",
        f"CREATE MACRO private.budget_columns() AS {list(CAUSE_COLUMNS.values())}",
        _text("macros"),
    ]
    statements += [_episodes_view(name, columns) for name, columns in TRACKED.items() if name != "flows"]
    statements += [_parts(name)[0] for name in FILES]
    db.execute(";\n".join(statements))


def declare_working_tables(db: DuckDBPyConnection) -> None:
    """Does nothing the second time."""
    if db.execute("SELECT getvariable('has_working_tables')").fetchall() != [(True,)]:
        db.execute(";\n".join([*(_parts(name)[0] for name in WORKING_FILES), "SET VARIABLE has_working_tables = true"]))


def derive(db: DuckDBPyConnection, table: str, **variables: float) -> int:
    """Fills a table, and returns the number of its rows. The file reads `variables` with `getvariable`."""
    if table in WORKING_FILES:
        declare_working_tables(db)
    given = "".join(f"SET VARIABLE {name} = {value!r};" for name, value in variables.items())
    [(count,)] = db.execute(given + _parts(table)[1]).fetchall()
    return int(count)


def _episodes_view(name: str, columns: Sequence[str]) -> str:
    """A table of the tracker with each row's connection, and with each event once however many flows saw it."""
    chosen = "if(t.dir = 1, for_server_data, for_client_data)" if "dir" in columns else "for_client_data"
    if name == "resets":
        # A forged RST never passes the end in whose name it comes. Then the flow at the other end stands in.
        chosen += f""" OR (if(t.dir = 1, for_client_data, for_server_data) AND (l.conn, t.dir) NOT IN (
            SELECT (conn, t.dir) FROM private.tracked_resets t JOIN private.links USING (flow) WHERE {chosen}
        ))"""
    text = _PAYLOAD_TEXT.get(name)
    hiding = f"REPLACE (if(getvariable('hide_names'), NULL, t.{text}) AS {text})" if text else ""
    return f"""
        CREATE VIEW private.{name} WITH (defer_binding) AS
        SELECT coalesce(l.conn, t.flow) AS conn, t.* {hiding}
        FROM private.tracked_{name} t LEFT JOIN private.links l USING (flow) WHERE coalesce({chosen}, true)
    """


def _parts(name: str) -> tuple[str, str]:
    declaration, _, filling = _text(name).partition(";\n")
    return declaration, filling


@cache
def _text(name: str) -> str:
    return (Path(__file__).parent / "tables" / f"{name}.sql").read_text(encoding="utf-8")
