"""Puts notes on the clock and the connection ids of the present analysis."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from tcpwhy.errors import UserError
from tcpwhy.report.connections import present_id, resolve
from tcpwhy.store.notes import StoredNote


@dataclass
class Note:
    """`time_s` is on the reference clock. It is null if the note has no moment, or its source is not analyzed."""

    id: str
    text: str
    author: str
    created_s: float
    connection: str | None
    source: int | None
    time_s: float | None
    view: str


def placed(notes: list[StoredNote], db: DuckDBPyConnection | None) -> list[Note]:
    """Without an analysis, notes can still be read but have no time."""
    offsets_s = _clock_offsets_s(db) if db and notes else {}
    return [
        Note(
            note.id,
            note.text,
            note.author,
            note.created_s,
            (db and note.connection and present_id(db, note.connection)) or note.connection,
            note.source,
            note.stamp_s + offsets_s[note.source] if note.stamp_s is not None and note.source in offsets_s else None,
            note.view,
        )
        for note in notes
    ]


def anchor(
    db: DuckDBPyConnection, connection: str | None, source: int | None, time_s: float | None
) -> tuple[int | None, float | None]:
    """A source, and `time_s` on that source's own clock: by default the connection's source, or the reference."""
    if connection is not None and resolve(db, connection) is None:
        raise UserError(f"The incident has no connection {connection!r}.")
    offsets_s = _clock_offsets_s(db)
    if source is not None and source not in offsets_s:
        raise UserError(f"The incident has no source {source}.")
    if time_s is None:
        return source, None
    if source is None:
        source = int(connection.partition("-")[0]) if connection else next(iter(offsets_s))
    return source, time_s - offsets_s[source]


def _clock_offsets_s(db: DuckDBPyConnection) -> dict[int, float]:
    """The reference comes first."""
    query = "SELECT id, coalesce(clock_offset_s, 0) FROM private.sources ORDER BY clock_basis <> 'reference', id"
    return dict(db.execute(query).fetchall())
