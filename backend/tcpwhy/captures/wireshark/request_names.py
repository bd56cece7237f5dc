"""Has Wireshark name the slow requests of protocols that the tracker has no reader for."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from tcpwhy import _native, limits
from tcpwhy.errors import UserError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Wireshark knows these protocols by their usual ports, and starting it takes a second. So it runs for no others.
PORTS = (139, 445, 2049, 9092, 27017)
# The fields that hold an operation, the most telling first. Their values are from fixed lists, and never a user's text.
FIELDS = {
    "kafka.request_key": "Kafka",
    "kafka.api_key": "Kafka",
    "smb2.cmd": "SMB",
    "smb.cmd": "SMB",
    "nfs.main_opcode": "NFS",
    "nfs.procedure_v3": "NFS",
}
# A MongoDB request's first element names its command, but could be any text.
MONGODB_COMMANDS = {
    *("aggregate", "bulkWrite", "count", "delete", "distinct", "find", "findAndModify", "getMore", "insert", "update"),
    *("abortTransaction", "commitTransaction", "create", "createIndexes", "drop", "listCollections", "listIndexes"),
    *("hello", "isMaster", "ping", "saslContinue", "saslStart"),
}
# Wireshark takes MongoDB's port for TLS. And it gets only a request's first segment, so it must not wait for the rest.
_DECODE_AS = {"tcp.port==27017": "mongo"}
_PREFERENCES = {"tcp.desegment_tcp_streams": "FALSE"}
# No rule reports a shorter wait.
SLOW_S = 0.25
# Each finding names only its slowest request.
MAX_REQUESTS = 200
_VALUE_IN_LABEL = re.compile(r"[^:]*: ([\w ]+?) \((?:0x)?[0-9a-f]+\)")

_SLOWEST = f"""
SELECT arg_max(record, wait_s + stall_s) FROM private.tracked_requests
WHERE protocol IS NULL AND wait_s + stall_s >= {SLOW_S}
    AND flow IN (SELECT flow FROM private.tracked_flows WHERE server_port IN {PORTS})
GROUP BY flow ORDER BY max(wait_s + stall_s) DESC LIMIT {MAX_REQUESTS}
"""
_FRAME_BITS = 32


def name_slow_requests(db: DuckDBPyConnection, inputs: Sequence[_native.CaptureInput]) -> None:
    """Without tshark, or if it fails, the requests stay unnamed."""
    frames = sorted(divmod(record, 1 << _FRAME_BITS) for (record,) in db.execute(_SLOWEST).fetchall())
    if not frames:
        return
    from tcpwhy.captures.wireshark import tools  # it is slow to import, and most analyses do without it

    with TemporaryDirectory() as folder:
        path = Path(folder, "requests.pcapng")
        cutter = _native.Cutter(payload=True)
        for each in inputs:
            cutter.add(each)
        cutter.choose(frames)
        path.write_bytes(b"".join(iter(cutter.next_piece, b"")))
        try:
            names = tools.run(_names, tools.find("tshark"), path, what="Naming", time_limit_s=limits.DETAIL_TIME_S())
        except UserError:
            return
    for (source, frame), name in zip(cutter.take_written(), names, strict=False):
        db.execute("INSERT INTO private.dissected_requests VALUES (?, ?)", [source << _FRAME_BITS | frame, name])


def _names(tshark: str, path: Path) -> list[str | None]:
    from tcpwhy.captures.wireshark.reading import Reading

    reading = Reading(tshark, path, "frame", _PREFERENCES, decode_as=_DECODE_AS)
    return [_name(packet) for packet in reading.trees()]


def _name(packet: "Element") -> str | None:
    for field, protocol in FIELDS.items():
        element = packet.find(f".//field[@name='{field}']")
        if element is not None and (value := _VALUE_IN_LABEL.fullmatch(element.get("showname", ""))):
            return f"{protocol} {value[1]}"
    first = packet.find(".//field[@name='mongo.element.name']")
    command = None if first is None else first.get("show")
    return f"MongoDB {command}" if command in MONGODB_COMMANDS else None
