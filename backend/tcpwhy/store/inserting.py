"""Writes rows that Python made into a private table."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def insert_rows(db: "DuckDBPyConnection", table: str, rows: Sequence[Mapping[str, object]]) -> None:
    """The rows have the same keys, which name columns. One JSON text is far quicker to hand over than each cell."""
    if rows:
        columns = ", ".join(f'"{name}"' for name in rows[0])
        typed = (
            f"cast_to_type(?::JSON, (SELECT list(row) FROM (SELECT {columns} FROM private.{table}) row WHERE false))"
        )
        select = f"SELECT unnest(row) FROM (SELECT unnest({typed}) AS row)"
        db.execute(f"INSERT INTO private.{table} ({columns}) {select}", [json.dumps(rows)])
