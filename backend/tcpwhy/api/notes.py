"""The routes of notes."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Annotated

from duckdb import DuckDBPyConnection
from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field

from tcpwhy.api.access import open_to_shares
from tcpwhy.api.dependencies import CurrentIncident, CurrentOutcome, Server, cursor_on
from tcpwhy.api.fields import Body, Label, Page, Prose, Seconds, SourceId, View
from tcpwhy.report.notes import Note, anchor, placed
from tcpwhy.store.disk import NotFoundError, new_id
from tcpwhy.store.notes import StoredNote, editing_notes, notes_of
from tcpwhy.store.outcomes import database_of

router = APIRouter(prefix="/api/v1/incidents/{incident_id}/notes", tags=["Notes"])


class NoteChanges(Body):
    text: Annotated[Prose, Field(min_length=1)]


class NewNote(NoteChanges):
    """With `time_s`, on the reference clock, the note is pinned to that moment of `source`, and moves with it."""

    author: Label = ""
    connection: Label | None = None
    source: SourceId | None = None
    time_s: Seconds | None = None
    view: View = ""


def _database(
    incident: CurrentIncident, outcome: CurrentOutcome, server: Server
) -> Iterator[DuckDBPyConnection | None]:
    with cursor_on(database_of(incident, outcome), server) if outcome and outcome.analysis else nullcontext() as db:
        yield db


DatabaseIfReady = Annotated[DuckDBPyConnection | None, Depends(_database)]


@router.get("")
@open_to_shares()
def list_notes(incident: CurrentIncident, db: DatabaseIfReady) -> Page[Note]:
    """List the notes, oldest first."""
    return Page(placed(notes_of(incident), db), None)


@router.post("", status_code=201)
def add_note(incident_id: str, new: NewNote, db: DatabaseIfReady, server: Server) -> Note:
    """Add a note to the incident, to one of its connections, or to a moment."""
    source = stamp_s = None
    if (new.connection, new.source, new.time_s) != (None, None, None):
        if db is None:
            raise HTTPException(409, "A note can be pinned only while the incident's status is ready.")
        source, stamp_s = anchor(db, new.connection, new.source, new.time_s)
    note = StoredNote(new_id(), new.text, new.author, time.time(), new.connection, source, stamp_s, new.view)
    with editing_notes(server.store, incident_id) as notes:
        notes.append(note)
    return placed([note], db)[0]


@router.patch("/{note_id}")
def change_note(incident_id: str, note_id: str, changes: NoteChanges, db: DatabaseIfReady, server: Server) -> Note:
    """Change a note's text."""
    with editing_notes(server.store, incident_id) as notes:
        note = _find(notes, note_id)
        note.text = changes.text
    return placed([note], db)[0]


@router.delete("/{note_id}", status_code=204)
def delete_note(incident_id: str, note_id: str, server: Server) -> None:
    """Delete a note."""
    with editing_notes(server.store, incident_id) as notes:
        notes.remove(_find(notes, note_id))


def _find(notes: list[StoredNote], note_id: str) -> StoredNote:
    for note in notes:
        if note.id == note_id:
            return note
    raise NotFoundError(f"The incident has no note {note_id!r}.")
