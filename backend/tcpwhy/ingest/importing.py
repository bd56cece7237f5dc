"""Stores files as an incident and analyzes it, in a way that can be repeated after a crash."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from tcpwhy.errors import UserError
from tcpwhy.ingest.gather import files_in, is_clutter, printable_name
from tcpwhy.ingest.request import InputFile, Options, Progress
from tcpwhy.ingest.stored import bring_up_to_date, record_of
from tcpwhy.isolation import CancelledError
from tcpwhy.store import incidents
from tcpwhy.store.disk import NotFoundError
from tcpwhy.store.folder import Store
from tcpwhy.store.outcomes import WorstFinding, current_outcome
from tcpwhy.store.staging import Staging, check_size

CHUNK_BYTES = 2**20


@dataclass
class Request:
    files: Sequence[InputFile]
    title: str | None
    description: str
    options: Options


@dataclass
class Imported:
    """`new` is false if the same content was stored already. Nothing new is kept of an import that failed."""

    status: Literal["ready", "failed"]
    error: str | None = None
    id: str | None = None
    url: str | None = None
    title: str | None = None
    new: bool = False
    verdict: str | None = None
    worst: WorstFinding | None = None
    warnings: list[str] = field(default_factory=list)


def import_into(
    store: Store, request: Request, *, progress: Progress | None = None, stopping: Callable[[], bool] = lambda: False
) -> Imported:
    """Raises UserError if the files cannot be analyzed."""
    with Staging(store) as staging:
        for name, chunks in contents(request.files, "Storing", progress, stopping):
            staging.begin(name)
            for chunk in chunks:
                staging.write(chunk)
            staging.end()
        incident, new = staging.create(request.title, request.description, record_of(request.options), skip_repeat=True)
    if (earlier := current_outcome(incident)) and earlier.error:
        incidents.outdate(store, incident.id)
    incident, outcome = bring_up_to_date(store, incident.id, progress=progress, stopping=stopping)
    if outcome.error:
        if new:
            with suppress(NotFoundError):
                incidents.delete(store, incident.id)
        raise UserError(outcome.error)
    url = incident.url(store.base_url())
    return Imported(
        "ready", None, incident.id, url, incident.title, new, outcome.verdict, outcome.worst, outcome.warnings
    )


def contents(
    files: Sequence[InputFile], verb: str, progress: Progress | None, stopping: Callable[[], bool]
) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The name and the bytes of each file, with folders opened."""
    plain = list(_without_folders(files))
    if not plain:
        raise UserError(f"There are no files in {', '.join(file.name for file in files)}.")
    total_bytes, done_bytes = sum(file.path.stat().st_size for file in plain), 0
    check_size(total_bytes)

    def chunks(file: InputFile) -> Iterator[bytes]:
        nonlocal done_bytes
        with file.path.open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                if stopping():
                    raise CancelledError
                done_bytes += len(chunk)
                if progress:
                    progress(f"{verb} {file.name}", done_bytes / max(total_bytes, done_bytes))
                yield chunk

    return ((file.name, chunks(file)) for file in plain)


def _without_folders(files: Sequence[InputFile]) -> Iterator[InputFile]:
    for file in files:
        if file.path.is_dir():
            members = (path for name, path in files_in(file.path) if not is_clutter(name))
            yield from (InputFile(path, printable_name(path.name)) for path in members)
        elif file.path.is_file():
            yield file
        else:
            raise UserError(f"{file.name} is neither a file nor a folder.")
