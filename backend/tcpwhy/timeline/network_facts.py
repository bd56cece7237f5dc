"""Reads the collect script's `network.txt` into its host's counters and settings.

Its counters are named `conntrack.drop` or `link.eth0.rx_dropped`, and its settings `link.eth0.mtu`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from tcpwhy.store.inserting import insert_rows

Lines = Sequence[tuple[int, str]]

# The columns of /proc/net/dev. Its `drop` includes the frames that the card missed, and `fifo` counts its overruns.
_LINK_COLUMNS = {
    "rx_packets": (1,),
    "rx_errors": (2,),
    "rx_dropped": (3, 4),
    "tx_packets": (9,),
    "tx_dropped": (11, 12),
}
_LINK_ROW = re.compile(r"\s*([\w.@-]+):(\s*[0-9]{1,18}(?:\s+[0-9]{1,18}){15})")
_CONNTRACK_COUNTERS = ("drop", "early_drop", "insert_failed")


class NetworkText(NamedTuple):
    source: int
    host: int
    lines: Lines


class _Reading(NamedTuple):
    value: int
    line: int


def record_network_facts(db: DuckDBPyConnection, texts: Iterable[NetworkText]) -> None:
    """Where a host has several recordings, a counter's rises add up."""
    counters: dict[tuple[int, str], dict[str, Any]] = {}
    settings: dict[tuple[int, str], dict[str, Any]] = {}
    for source, host, lines in texts:
        sections = _sections(lines)
        before, after = (dict(_counters(sections, moment)) for moment in ("before", "after"))
        for name, last in after.items():
            # A counter that fell is of an interface that was made anew.
            if name not in before or last.value < before[name].value:
                continue
            unread = {"host": host, "name": name, "readings": 0, "first": before[name].value, "last": 0, "rise": 0}
            counter = counters.setdefault((host, name), unread)
            counter["readings"] += 2
            counter["rise"] += last.value - before[name].value
            counter.update(last=max(counter["last"], last.value), source=source, line=last.line)
        for name, value, line in _settings(sections):
            settings[host, name] = {"host": host, "name": name, "value": value, "source": source, "line": line}
    insert_rows(db, "counters", list(counters.values()))
    insert_rows(db, "settings", list(settings.values()))


def _sections(lines: Lines) -> dict[str, list[tuple[int, str]]]:
    sections, heading = defaultdict(list), ""
    for number, line in lines:
        if line.startswith("# "):
            heading = line[2:]
        elif line:
            sections[heading].append((number, line))
    return sections


def _counters(sections: dict[str, list[tuple[int, str]]], moment: str) -> Iterator[tuple[str, _Reading]]:
    for number, line in sections.get(f"/proc/net/dev, {moment}", []):
        if (row := _LINK_ROW.fullmatch(line)) and row[1] != "lo":
            values = row[2].split()
            for name, columns in _LINK_COLUMNS.items():
                yield f"link.{row[1]}.{name}", _Reading(sum(int(values[column]) for column in columns), number)

    table = sections.get(f"/proc/net/stat/nf_conntrack, {moment}", [])
    listing = sections.get(f"conntrack -S, {moment}", [])
    processors = [*_hexadecimal_rows(table), *(_named_values(line) for _, line in listing)]
    for name in _CONNTRACK_COUNTERS:
        if processors and all(name in counts for counts in processors):
            total = sum(counts[name] for counts in processors)
            yield f"conntrack.{name}", _Reading(total, (table or listing)[0][0])


def _hexadecimal_rows(table: Lines) -> Iterator[dict[str, int]]:
    """A line of names, and then one for each processor."""
    for _, line in table[1:]:
        cells = zip(table[0][1].split(), line.split(), strict=False)
        yield {name: int(value, 16) for name, value in cells if re.fullmatch("[0-9a-f]{8}", value)}


def _named_values(line: str) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(\w+)=([0-9]{1,10})\b", line)}


def _settings(sections: dict[str, list[tuple[int, str]]]) -> Iterator[tuple[str, str, int]]:
    for heading, lines in sections.items():
        for number, line in lines:
            if heading == "ip link" and (link := re.match(r"[0-9]+: ([\w.-]+)\S*: .* mtu ([0-9]+)", line)):
                yield f"link.{link[1]}.mtu", link[2], number
            elif heading.startswith("ethtool -k ") and (offload := re.match(r"([a-z-]+): (on|off)", line)):
                yield f"link.{heading.split()[-1]}.{offload[1]}", offload[2], number
