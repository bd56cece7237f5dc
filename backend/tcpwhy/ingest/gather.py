"""Turns files, folders and archives into numbered sources."""

import contextlib
import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal

from tcpwhy import _native, limits
from tcpwhy.errors import UserError
from tcpwhy.ingest.request import InputFile, Pins, Progress
from tcpwhy.ingest.sniffing import HEAD_BYTES, Kind, kind_of

if TYPE_CHECKING:
    from tcpwhy.ingest.archives import Unpacker

CHUNK_BYTES = 2**20
# What file managers and version control leave in a folder.
CLUTTER = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".git"}


@dataclass(frozen=True)
class Source:
    """`path` is plain, gzip or zstd."""

    id: int
    name: str
    path: Path
    form: Literal["capture", "text"]


@dataclass(frozen=True)
class Gathered:
    sources: list[Source]
    pins: Pins
    warnings: list[str]


@dataclass(frozen=True)
class _Entry:
    """A file on its way to becoming a source. `key` is its key in `Pins`, and `label` names it in messages."""

    path: Path
    name: str
    label: str
    key: str
    depth: int = 0

    def member(self, inner_name: str, path: Path, depth: int) -> "_Entry":
        if not inner_name:
            return replace(self, path=path, depth=depth)
        inner = PurePosixPath(printable_name(inner_name))
        return _Entry(path, inner.name or self.name, f"{self.label}/{inner}", f"{self.key}/{inner}", depth)


def gather(files: Sequence[InputFile], pins: Pins, scratch: Path, progress: Progress | None = None) -> Gathered:
    """Files of no use are left out with a warning. Raises UserError past a limit."""
    gatherer = _Gatherer(files, pins, scratch, progress)
    for position, file in enumerate(files):
        name = printable_name(file.name)
        gatherer.add(_Entry(file.path, PurePosixPath(name).name or name, name, str(position)))
    return Gathered(gatherer.sources, replace(pins, source_ids=gatherer.ids), gatherer.warnings)


class _Gatherer:
    def __init__(self, files: Sequence[InputFile], pins: Pins, scratch: Path, progress: Progress | None) -> None:
        self.sources: list[Source] = []
        self.warnings: list[str] = []
        self.ids = dict(pins.source_ids)
        self._files, self._scratch, self._progress = files, scratch, progress
        self._last_id = max(self.ids.values(), default=0)
        self._keys: set[str] = set()
        self._by_head: defaultdict[bytes, list[_Entry]] = defaultdict(list)
        self._digest = cache(_digest)

    def add(self, entry: _Entry) -> None:
        try:
            if entry.path.is_dir():
                self._add_members(entry, files_in(entry.path), entry.depth)
            else:
                self._add_file(entry if entry.path.is_file() else self._saved(entry))
        except OSError as error:
            self.warnings.append(f"{entry.label} cannot be read: {error.strerror or error}.")

    def _add_file(self, entry: _Entry) -> None:
        content = _native.Decompressed(entry.path)
        head = content.read(HEAD_BYTES)
        try:
            kind = kind_of(head)
        except UserError as complaint:
            self.warnings.append(f"{entry.label} {complaint}")
            return
        if kind == "text" and content.is_compressed:
            _check_unpacked_size(entry)
        if kind == "capture" or kind == "text":
            self._add_source(entry, kind, head)
        else:
            self._unpack(entry, "gzip" if content.is_compressed and kind != "tar" else kind)

    def _add_source(self, entry: _Entry, form: Literal["capture", "text"], head: bytes) -> None:
        for earlier in self._by_head[head]:
            if self._digest(earlier.path) == self._digest(entry.path):
                self.warnings.append(f"{entry.label} has the same content as {earlier.label}, and counts once.")
                return
        if len(self.sources) >= limits.FILES():
            raise limits.too_many_files(entry.label)
        self._by_head[head].append(entry)
        key = entry.key
        while key in self._keys:  # an archive can hold one name twice
            key += "/"
        self._keys.add(key)
        if key not in self.ids:
            self.ids[key] = self._last_id = self._last_id + 1
        self.sources.append(Source(self.ids[key], entry.name, entry.path, form))

    def _unpack(self, entry: _Entry, kind: Kind) -> None:
        if entry.depth >= limits.ARCHIVE_DEPTH():
            raise UserError(
                f"{entry.label} is packed more than {entry.depth} levels deep. "
                f"{limits.ARCHIVE_DEPTH.name} sets the limit."
            )
        if self._progress:
            self._progress(f"Unpacking {entry.name}", None)
        self._add_members(entry, self._unpacker.unpack(entry.path, kind, entry.label), entry.depth + 1)

    def _add_members(self, entry: _Entry, members: list[tuple[str, Path]], depth: int) -> None:
        wanted = [(name, path) for name, path in members if not is_clutter(name)]
        if not wanted and not any(warning.startswith(f"{entry.label} ") for warning in self.warnings):
            self.warnings.append(f"{entry.label} holds no files.")
        for name, path in wanted:
            self.add(entry.member(name, path, depth))

    def _saved(self, entry: _Entry) -> _Entry:
        """A pipe, such as the shell's `<(...)`, can be read only once."""
        with entry.path.open("rb") as pipe:
            copy = self._scratch / f"pipe-{entry.key}"
            with copy.open("wb") as file:
                shutil.copyfileobj(pipe, file)
        return replace(entry, path=copy)

    @cached_property
    def _unpacker(self) -> "Unpacker":
        from tcpwhy.ingest.archives import Unpacker  # tarfile and zipfile take 20 ms to import

        folders = [path for file in self._files if file.path.is_dir() for _, path in files_in(file.path)]
        paths = [*folders, *(file.path for file in self._files), *self._scratch.glob("pipe-*")]
        packed_bytes = sum(path.stat().st_size for path in paths if path.is_file())
        return Unpacker(self._scratch / "unpacked", packed_bytes, self.warnings)


def files_in(folder: Path) -> list[tuple[str, Path]]:
    def refuse(error: OSError) -> None:
        raise OSError(error.errno, f"{error.strerror} ({error.filename})")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name not in CLUTTER]
        found += [path for name in names if (path := Path(parent, name)).is_file()]
        if len(found) > limits.FILES():
            raise limits.too_many_files(str(folder))
    return sorted((path.relative_to(folder).as_posix(), path) for path in found)


def is_clutter(name: str) -> bool:
    return any(part in CLUTTER or part.startswith("._") for part in name.split("/"))


def printable_name(name: str) -> str:
    """A name can hold a terminal's escapes, or bytes that are not UTF-8."""
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in name)


def _chunks(path: Path) -> Iterator[bytes]:
    """The content up to any damage, which its reader reports, or until it is past the limit."""
    content, room = _native.Decompressed(path), limits.unpacked_bytes(path.stat().st_size)
    with contextlib.suppress(OSError):
        while (room >= 0 or not content.is_compressed) and (chunk := content.read(CHUNK_BYTES)):
            room -= len(chunk)
            yield chunk


def _digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    for chunk in _chunks(path):
        digest.update(chunk)
    return digest.digest()


def _check_unpacked_size(entry: _Entry) -> None:
    allowed_bytes = limits.unpacked_bytes(entry.path.stat().st_size)
    if sum(map(len, _chunks(entry.path))) > allowed_bytes:
        raise limits.too_large(entry.label, allowed_bytes)
