"""The analysis of one incident: a DuckDB database that is written once and can always be rebuilt."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tcpwhy import _native

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

CAUSES = tuple(_native.CAUSES)
PACKET_KINDS = tuple(_native.PACKET_KINDS)
"""The tracker's tables hold a cause or a kind as its index here."""
CAUSE_COLUMNS = {cause: f"{cause.replace('-', '_')}_s" for cause in CAUSES}
DIRECTIONS = ("client-to-server", "server-to-client")

# With DuckDB's default blocks the smallest analysis would take megabytes, but only they can hold bit-packed numbers.
_SMALL_BLOCK_BYTES, _BLOCK_BYTES = 2**14, 2**18
_SMALL_INPUT_BYTES = 10_000_000
# Tables beyond this go to the disk. With what Python and the parsers hold, the process then stays under a gigabyte.
_MEMORY = "700MB"
# DuckDB 2.0 takes a left join with an empty table to have no rows, and then drops a LIMIT above it and gets EXISTS
# wrong. Many views here are such joins.
_UNSOUND_OPTIMIZER = "statistics_propagation"
# An analysis needs no extension that is not built in, and must never fetch one.
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "disabled_optimizers": _UNSOUND_OPTIMIZER,
}
# Bit-packing wins for nearly every column, so trying the other methods only takes time. And a view that a query reads
# twice is quicker to scan twice than to keep.
_QUICKLY = f"""
SET enable_progress_bar = false; SET force_compression = 'bitpacking';
SET disabled_optimizers = '{_UNSOUND_OPTIMIZER},common_subplan';
"""


def create_analysis(path: Path | None, spill: Path, input_bytes: int) -> "DuckDBPyConnection":
    """In memory when there is no path. What does not fit in memory goes to the folder `spill`."""
    import duckdb  # it takes most of a short command's time, and those that only manage the store do without it

    block_bytes = _SMALL_BLOCK_BYTES if input_bytes < _SMALL_INPUT_BYTES else _BLOCK_BYTES
    config = {**_CONFIG, "temp_directory": str(spill), "memory_limit": _MEMORY, "default_block_size": block_bytes}
    db = duckdb.connect(path or ":memory:", config=config)
    db.execute(_QUICKLY + _script("tables.sql"))
    return db


@contextmanager
def disk_errors() -> Iterator[None]:
    """Raises OSError for DuckDB's failures to write."""
    try:
        yield
    except Exception as error:
        import duckdb

        if isinstance(error, duckdb.IOException | duckdb.FatalException | duckdb.TransactionException):
            raise OSError(str(error).rpartition(": ")[2]) from error
        raise


def declare_findings(db: "DuckDBPyConnection") -> None:
    db.execute(_script("findings.sql"))


def publish_views(db: "DuckDBPyConnection") -> None:
    db.execute(_script("views.sql") + _script("samples.sql") + _script("applications.sql"))


def create_database(path: Path) -> "DuckDBPyConnection":
    """An empty one, to which analyses can be attached."""
    import duckdb

    return duckdb.connect(path, config=_CONFIG)


def open_analysis(path: Path) -> "DuckDBPyConnection":
    import duckdb

    return duckdb.connect(path, read_only=True, config=_CONFIG)


def rows(db: "DuckDBPyConnection", sql: str, parameters: object = None) -> list[dict[str, Any]]:
    result = db.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
