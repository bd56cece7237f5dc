"""Reads the flight recorder's triggers, which are lines such as `trigger=backoff time=… from=… to=… backoff=2`."""

import re
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address
from typing import Any, get_args

from duckdb import DuckDBPyConnection

from tcpwhy.inputs.gather import Source
from tcpwhy.report.model import TriggerKind
from tcpwhy.report.triggers import FIELDS
from tcpwhy.store.inserting import insert_rows

# The script stamps triggers and ss samples by one clock, and so does tcpdump beside it.
_OFFSET = """
SELECT clock_offset_s FROM private.sources WHERE host = ? AND kind IN ('capture', 'ss')
ORDER BY kind, abs(id::BIGINT - ?) LIMIT 1
"""
_FIGURES = ("backoff", "backlog", "first_bytes", "bytes", "status")


def record_triggers(db: DuckDBPyConnection, source: Source, host: int, lines: Iterable[tuple[int, str]]) -> list[str]:
    """Returns a warning for each trigger that cannot be read."""
    written = [(number, line) for number, line in lines if line.startswith("trigger=")]
    if not written:
        return []
    [offset_s] = db.execute(_OFFSET, [host, source.id]).fetchone() or [0]
    found, warnings = [], []
    for number, line in written:
        try:
            found.append({"source": source.id, "line": number, "host": host, **_trigger(line, offset_s)})
        except ValueError as error:
            warnings.append(f"{source.label} has a trigger at line {number} that was not read: {error}.")
    insert_rows(db, "triggers", found)
    return warnings


def _trigger(line: str, offset_s: float) -> dict[str, Any]:
    fields = dict(word.partition("=")[::2] for word in line.split())
    kind = next((kind for kind in get_args(TriggerKind) if kind == fields["trigger"]), None)
    if kind is None:
        raise ValueError("this release does not know its kind")
    if missing := [name for name in ("time", *FIELDS[kind]) if name not in fields]:
        raise ValueError(f"it lacks `{missing[0]}`")
    (from_address, from_port), (to_address, to_port) = (_endpoint(fields.get(name)) for name in ("from", "to"))
    return {
        "kind": kind,
        "time_s": _number(fields, "time") + offset_s,
        "since_s": _number(fields, "since") + offset_s if "since" in fields else None,
        "from_address": from_address,
        "from_port": from_port,
        "to_address": to_address,
        "to_port": to_port,
        "figures": {name: int(_number(fields, name)) for name in _FIGURES if name in fields},
    }


def _number(fields: dict[str, str], name: str) -> float:
    # awk writes a large number with an exponent.
    if not re.fullmatch(r"[0-9]{1,11}(\.[0-9]+)?(e\+0[0-9])?", fields[name]):
        raise ValueError(f"its `{name}` is not a number")
    return float(fields[name])


def _endpoint(text: str | None) -> tuple[str | None, int | None]:
    """As ss prints it: `[::ffff:192.0.2.1]:80`, `[fe80::1]%eth0:80` or `*:80`."""
    if text is None:
        return None, None
    name, _, port = text.rpartition(":")
    name = name.partition("%")[0].strip("[]")
    try:
        address = ip_address("::" if name == "*" else name)
        if not 0 <= int(port) < 2**16:
            raise ValueError(port)
    except ValueError:
        raise ValueError("one of its ends is not an address with a port") from None
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return str(mapped or address), int(port)
