from pathlib import Path
from typing import Literal, TypeAlias

class ArrowTable:
    def __len__(self) -> int: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

class CaptureSummary:
    frames: int
    segments: int
    foreign_frames: int
    span_ns: tuple[int, int] | None
    skipped: dict[str, int]
    warnings: list[str]

class CaptureInput:
    source: int
    def __init__(
        self,
        source: int,
        path: Path,
        format: Literal["native", "dissected", "tcpdump-text"],
        *,
        max_unpacked_bytes: int,
        max_tunnel_depth: int,
        max_line_bytes: int,
    ) -> None: ...
    def starting_at(self, first_stamp_ns: int | None) -> CaptureInput: ...
    def probe(self, segments: int) -> CaptureSummary: ...

class Decompressed:
    is_compressed: bool
    def __init__(self, path: Path) -> None: ...
    def read(self, size: int) -> bytes: ...

# Sender's address and port, receiver's address and port, TTL and link.
_Route: TypeAlias = tuple[bytes, int, bytes, int, int | None, int]
# Source, stamp in nanoseconds, whether it was sent again, and route.
_Sighting: TypeAlias = tuple[int, int, bool, _Route]

class Survey:
    def add(self, input: CaptureInput) -> tuple[CaptureSummary, list[_Route], list[tuple[_Sighting, _Sighting]]]: ...
