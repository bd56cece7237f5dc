"""Finds out whose evidence each source is, and writes the hosts down."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from duckdb import DuckDBPyConnection

from tcpwhy.captures.vantages.plan import Vantage
from tcpwhy.inputs.gather import Source
from tcpwhy.rules.engine.sql import AT_AN_END
from tcpwhy.sockets.load import TextSource
from tcpwhy.store.inserting import insert_rows
from tcpwhy.timeline.host_groups import Clue, Host, group_by_host
from tcpwhy.timeline.named_ends import with_named_addresses, with_named_roles

# A capture that is next to more addresses than this was taken on their switch or bridge, and not on one host.
MAX_HOST_ADDRESSES = 8
# Queues and odd TTLs misplace a flow now and then.
_NEARLY_ALL = 0.9

# Every host has a listener on the same address of some bridge, so listeners count only where nothing is connected.
_LOG_ADDRESSES = """
SELECT source, coalesce(list(DISTINCT local) FILTER (private.is_connected(state, peer_port, peer_service)),
    list(DISTINCT local))
FROM private.parsed_sockets WHERE NOT private.is_loopback(local) AND local NOT IN ('*', '0.0.0.0', '::')
GROUP BY source
"""
_CAPTURE_ADDRESSES = f"""
WITH ends AS (
    SELECT vantage, count(*) AS flows, CASE
            WHEN position <= {AT_AN_END} OR client_address = server_address THEN client_address
            WHEN position >= {1 - AT_AN_END} THEN server_address
        END AS address
    FROM private.tracked_flows
    WHERE (position IS NOT NULL OR client_address = server_address) AND NOT private.is_loopback(client_address)
    GROUP BY ALL
)
SELECT vantage, list(address) FILTER (address IS NOT NULL) FROM ends GROUP BY vantage
HAVING count(address) BETWEEN 1 AND {MAX_HOST_ADDRESSES}
    AND sum(flows) FILTER (address IS NOT NULL) >= {_NEARLY_ALL} * sum(flows)
"""
_HOSTNAMES = """
SELECT source, min(value) FROM private.host_facts WHERE name = 'hostname' GROUP BY source
HAVING count(DISTINCT value) = 1
"""


def find_hosts(
    db: DuckDBPyConnection,
    sources: Mapping[int, Source],
    texts: Sequence[TextSource],
    vantages: Sequence[Vantage],
    places: Mapping[int, str | None],
) -> dict[int, int]:
    """Returns the host of each source that has one. `places` says where on the path each vantage is."""
    printed = {source for vantage in vantages for source in vantage.source_ids}
    own_clue = [text for text in texts if text.kind and (text.kind == "ss" or text.source.id not in printed)]
    clues = [*_text_clues(db, own_clue), *_capture_clues(db, sources, vantages, places)]
    hosts = with_named_roles(db, group_by_host(with_named_addresses(db, clues)))
    host_of: dict[int, int] = {}
    # A paste that holds both ss and tcpdump is where its sockets are.
    for number, clue in sorted(
        ((number, clue) for number, host in enumerate(hosts, 1) for clue in host.clues),
        key=lambda pair: pair[1].kind == "ss",
    ):
        host_of |= dict.fromkeys(clue.sources, number)
    for text in texts:
        if text.facts and text.source.id not in host_of:
            hosts.append(Host([Clue([text.source.id], "facts", text.source.folder / text.source.name)]))
            host_of[text.source.id] = len(hosts)
    found = zip(hosts, _names(hosts), strict=True)
    rows = [{"host": n, "name": name, "addresses": sorted(host.addresses)} for n, (host, name) in enumerate(found, 1)]
    insert_rows(db, "hosts", rows)
    insert_rows(db, "source_hosts", [{"source": source, "host": host} for source, host in host_of.items()])
    return host_of


def _text_clues(db: DuckDBPyConnection, texts: Sequence[TextSource]) -> list[Clue]:
    addresses = dict(db.execute(_LOG_ADDRESSES).fetchall()) if any(text.kind == "ss" for text in texts) else {}
    hostnames = dict(db.execute(_HOSTNAMES).fetchall()) if any(text.facts for text in texts) else {}
    return [
        Clue(
            [text.source.id],
            "ss" if text.kind == "ss" else "facts",
            text.source.folder / text.source.name,
            frozenset(addresses.get(text.source.id, ())),
            text.source.host_name,
            hostnames.get(text.source.id),
        )
        for text in texts
    ]


def _capture_clues(
    db: DuckDBPyConnection, sources: Mapping[int, Source], vantages: Sequence[Vantage], places: Mapping[int, str | None]
) -> list[Clue]:
    """A capture that does not show its own address could be from anywhere on the path, and has no host.

    The exceptions are a capture of loopback, and the only one in a folder of its own, as the collector packs it.
    """
    addresses = dict(db.execute(_CAPTURE_ADDRESSES).fetchall()) if vantages else {}
    firsts = {vantage.id: sources[vantage.source_ids[0]] for vantage in vantages}
    per_folder = Counter(source.folder for source in firsts.values())
    clues = []
    for vantage in vantages:
        first, place = firsts[vantage.id], places.get(vantage.id)
        own = frozenset(addresses.get(vantage.id, ()) if place != "between" else ())
        is_alone = first.folder != PurePosixPath() and per_folder[first.folder] == 1
        if own or place == "both" or first.host_name or is_alone:
            clues.append(Clue(vantage.source_ids, "capture", first.folder / first.name, own, first.host_name))
    return clues


def _names(hosts: Sequence[Host]) -> list[str | None]:
    """For each host, the first of its names that no other host has."""
    options = [_possible_names(host) for host in hosts]
    uses = Counter(name for names in options for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[0] if names else None) for names in options]


def _possible_names(host: Host) -> list[str]:
    folders = {clue.path.parent for clue in host.clues}
    names = [
        *(clue.prefix for clue in host.clues),
        *(clue.hostname for clue in host.clues),
        *sorted(host.addresses),
        *(folder.name for folder in sorted(folders)),
    ]
    return [name for name in names if name]
