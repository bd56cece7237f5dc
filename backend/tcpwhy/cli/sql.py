"""Runs the user's SQL and prints the answer. `print_answer` belongs in a child process."""

import csv
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from tcpwhy import settings
from tcpwhy.cli.terminal import printable, table
from tcpwhy.errors import UserError
from tcpwhy.store.analysis import open_analysis

BATCH_ROWS = 10_000
# The rest of the limit is for Python, stacks, and what DuckDB does not count.
SPILL_SHARE = 0.4
ANSWER = "tcpwhy_answer"
AS_TEXT = f"SELECT COLUMNS(*)::VARCHAR FROM {ANSWER}"
AS_JSON = f"SELECT to_json({ANSWER})::VARCHAR FROM {ANSWER}"
# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@")
NUMBER_TYPES = {"float", "double", "decimal"} | {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
}


def check_syntax(query: str) -> None:
    """Refuse a mistyped query before the time for an analysis is spent."""
    try:
        statements = duckdb.extract_statements(query)
    except duckdb.Error as error:
        raise UserError(f"The query failed: {error}") from None
    if not statements:
        raise UserError("The query is empty.")


def print_answer(analysis: Path, query: str, output_format: str, scratch: Path) -> None:
    db = open_analysis(analysis)
    # DuckDB takes `python -c` for an interactive session, and after two seconds draws a bar into the answer.
    db.execute("SET enable_progress_bar = false")
    # DuckDB spills to the disk only at its own limit, which is otherwise most of the machine's memory.
    db.execute(f"SET memory_limit = '{settings.QUERY_MEMORY_LIMIT_MB() * SPILL_SHARE}MiB'")
    db.execute("SET temp_directory = ?", [str(scratch / "spill")])
    try:
        answer = db.sql(query)
        if answer is None:
            raise UserError("The SQL gives no rows: it must end in a query, such as a SELECT.")
        db.register(ANSWER, answer)
        match output_format:
            case "parquet":
                _print_parquet(answer, scratch / "answer.parquet")
            case "json":
                _print_json(db)
            case "csv":
                _print_csv(db, answer)
            case _:
                rows = [["NULL" if cell is None else cell for cell in row] for row in _rows(db, AS_TEXT)]
                print(table(answer.columns, rows, right=_number_columns(answer)))
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        raise UserError(f"The query failed: {error}") from None


def _print_parquet(answer: duckdb.DuckDBPyRelation, path: Path) -> None:
    answer.write_parquet(str(path))
    with path.open("rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer)


def _print_json(db: duckdb.DuckDBPyConnection) -> None:
    separator = "["
    for (text,) in _rows(db, AS_JSON):
        # Written again, as DuckDB leaves NaN and some control characters bare.
        print(separator, json.dumps(json.loads(text, parse_constant=lambda _: None)), sep="\n", end="")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def _print_csv(db: duckdb.DuckDBPyConnection, answer: duckdb.DuckDBPyRelation) -> None:
    numbers = _number_columns(answer)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_inert, answer.columns))
    for row in _rows(db, AS_TEXT):
        writer.writerow(cell if cell is None or i in numbers else _inert(cell) for i, cell in enumerate(row))


def _inert(cell: str) -> str:
    text = printable(cell)
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text


def _number_columns(answer: duckdb.DuckDBPyRelation) -> set[int]:
    return {i for i, column_type in enumerate(answer.types) if column_type.id in NUMBER_TYPES}


def _rows(db: duckdb.DuckDBPyConnection, select: str) -> Iterator[tuple[Any, ...]]:
    db.execute(select)
    while batch := db.fetchmany(BATCH_ROWS):
        yield from batch
