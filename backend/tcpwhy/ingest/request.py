"""What an analysis is asked to do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Decoder = Literal["auto", "native", "pyshark"]

Progress = Callable[[str, float | None], None]
"""Called with what is being done, and the share of it that is done (0 to 1) where that is known."""


@dataclass(frozen=True)
class InputFile:
    """A file, an archive or a folder. `name` is what the user calls it."""

    path: Path
    name: str


@dataclass(frozen=True)
class Options:
    """The user's choices. `since_s` and `until_s` are epoch seconds on the reference clock."""

    decoder: Decoder = "auto"
    interval_s: float | None = None
    since_s: float | None = None
    until_s: float | None = None
    addresses: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()
    clock_offsets_s: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Pins:
    """What an earlier analysis of the same incident decided, and links depend on.

    `source_ids` maps a file's position among the inputs and its path inside an archive to its source's number. The
    files of a series share one, and stand in their order.
    """

    source_ids: Mapping[str, int] = field(default_factory=dict)
    reference_source: int | None = None
