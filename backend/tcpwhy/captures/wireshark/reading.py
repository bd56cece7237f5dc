"""Reads a file through pyshark. Import this only in the child process.

pyshark's packet objects flatten the tree of fields and take 3 ms each to build, so its parsers are replaced by two
that hand over tshark's output as it is. That uses hooks of pyshark 0.6 which are not public.
"""

import asyncio
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any
from xml.etree import ElementTree

from pyshark import FileCapture
from pyshark.tshark.output_parser.base_parser import BaseTsharkOutputParser
from pyshark.tshark.output_parser.tshark_xml import DEL_BAD_XML_CHARS, TsharkXmlParser

Fields = dict[str, list[str]]
"""Every occurrence of each field, outermost first. The names have underscores for dots."""

MAX_COMPLAINT_BYTES = 4096
# Linux's default port for VXLAN, which Flannel and Cilium keep, is assigned to another protocol.
DECODE_AS = {"udp.port==8472": "vxlan"}


@dataclass
class Reading:
    """One run of tshark. `failure` has its complaint once the packets are exhausted, if it failed."""

    tshark: str
    path: Path
    display_filter: str | None = None
    preferences: Mapping[str, str] = field(default_factory=dict)
    frames: int | None = None
    decode_as: Mapping[str, str] = field(default_factory=dict)
    failure: str | None = None
    died: bool = False
    """By a signal, as when memory runs out."""

    def fields(self, names: Sequence[str]) -> Iterator[Fields]:
        parameters = [word for name in names for word in ("-e", name)]
        return filter(None, self._packets(_FieldsParser(), parameters, use_ek=True))

    def trees(self) -> Iterator[ElementTree.Element]:
        """Each packet's PDML."""
        return (tree for (tree,) in self._packets(_TreeParser(), [], use_ek=False))

    def _packets(self, parser: Any, parameters: list[str], *, use_ek: bool) -> Iterator[Any]:
        capture = _Capture(
            self.path,
            keep_packets=False,
            display_filter=self.display_filter,
            tshark_path=self.tshark,
            override_prefs=dict(self.preferences),
            decode_as={**DECODE_AS, **self.decode_as},
            use_ek=use_ek,
            custom_parameters=parameters + (["-c", str(self.frames)] if self.frames else []),
            eventloop=asyncio.new_event_loop(),
        )
        capture.parser = parser
        try:
            with capture:
                yield from capture
        except CalledProcessError as error:  # pyshark first asks tshark for its version
            capture.status = error.returncode
        self.died = capture.status < 0
        if capture.status:
            lines = capture.complaint.decode(errors="replace").splitlines()
            self.failure = "\n".join(line for line in lines if not line.startswith("Running as user"))


class _Capture(FileCapture):  # type: ignore[misc]
    parser: Any
    status = 0
    complaint = b""

    def _setup_tshark_output_parser(self) -> Any:
        return self.parser

    async def _handle_process_stderr_forever(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(MAX_COMPLAINT_BYTES):
            self.complaint = (self.complaint + chunk)[-MAX_COMPLAINT_BYTES:]

    async def _cleanup_subprocess(self, process: asyncio.subprocess.Process) -> None:
        """pyshark kills a tshark that has closed its output but not yet ended, and so misses its failures."""
        if self._eof_reached:
            self.status = await process.wait()
        else:
            await super()._cleanup_subprocess(process)


class _FieldsParser(BaseTsharkOutputParser):  # type: ignore[misc]
    """`-T ek` prints two lines of JSON for each packet: an index entry, and the fields."""

    def _extract_packet_from_data(self, data: bytes, got_first_packet: bool = True) -> tuple[bytes | None, bytes]:
        lines = data.split(b"\n", 2)
        return (lines[1], lines[2]) if len(lines) == 3 else (None, data)

    def _parse_single_packet(self, packet: bytes) -> Fields:
        fields: Fields = json.loads(packet.decode(errors="replace"))["layers"]
        return fields


class _TreeParser(TsharkXmlParser):  # type: ignore[misc]
    def _parse_single_packet(self, packet: bytes) -> tuple[ElementTree.Element]:
        """In a tuple, because pyshark tests a packet for truth, which elements deprecate."""
        return (ElementTree.fromstring(packet.decode(errors="replace").translate(DEL_BAD_XML_CHARS)),)
