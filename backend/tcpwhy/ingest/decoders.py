"""Chooses how a capture is read: natively, after conversion by editcap, or through pyshark."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tcpwhy import _native, limits
from tcpwhy.ingest.gather import Source
from tcpwhy.ingest.request import Decoder, Progress


@dataclass(frozen=True)
class Decoding:
    input: _native.CaptureInput | None
    warnings: list[str]


def capture_input(
    source: int, path: Path, file_format: Literal["native", "dissected", "tcpdump-text"]
) -> _native.CaptureInput:
    return _native.CaptureInput(
        source,
        path,
        file_format,
        max_unpacked_bytes=limits.unpacked_bytes(path.stat().st_size),
        max_tunnel_depth=limits.TUNNEL_DEPTH(),
        max_line_bytes=limits.LINE_BYTES(),
    )


def tcpdump_text(source: Source) -> _native.CaptureInput:
    return capture_input(source.id, source.path, "tcpdump-text")


def choose_decoder(source: Source, decoder: Decoder, scratch: Path, progress: Progress | None) -> Decoding:
    native = capture_input(source.id, source.path, "native")
    try:
        found = native.probe(1)
    except ValueError as error:
        return Decoding(None, [f"{source.name} {error}."])
    return Decoding(native, []) if found.segments else Decoding(None, [f"{source.name} holds no TCP."])
