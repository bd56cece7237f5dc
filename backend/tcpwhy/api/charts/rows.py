"""Turn the result of a query into dataclasses whose fields are named as its columns."""

from collections.abc import Mapping
from typing import Any, TypeVar

from duckdb import DuckDBPyConnection

T = TypeVar("T")


def as_rows(db: DuckDBPyConnection, shape: type[T], sql: str, parameters: Mapping[str, Any] | None = None) -> list[T]:
    """One `shape` for each row."""
    names, rows = _run(db, sql, parameters)
    return [shape(**dict(zip(names, row, strict=True))) for row in rows]


def as_columns(db: DuckDBPyConnection, shape: type[T], sql: str, parameters: Mapping[str, Any] | None = None) -> T:
    """One `shape` of parallel lists."""
    names, rows = _run(db, sql, parameters)
    return shape(**{name: [row[index] for row in rows] for index, name in enumerate(names)})


def one_row(db: DuckDBPyConnection, sql: str, parameters: Mapping[str, Any] | None = None) -> tuple[Any, ...]:
    """The row of an aggregate query."""
    return db.execute(sql, parameters).fetchall()[0]


def _run(
    db: DuckDBPyConnection, sql: str, parameters: Mapping[str, Any] | None
) -> tuple[list[str], list[tuple[Any, ...]]]:
    result = db.execute(sql, parameters)
    return [column[0] for column in result.description], result.fetchall()
