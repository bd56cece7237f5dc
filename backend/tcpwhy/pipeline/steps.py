"""Fills an analysis from its sources, step by step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from duckdb import DuckDBPyConnection

from tcpwhy.captures import payload, quality
from tcpwhy.captures.load import declare_tracker_tables, track
from tcpwhy.captures.trackers import Trackers
from tcpwhy.captures.wireshark.request_names import name_slow_requests
from tcpwhy.errors import UserError
from tcpwhy.inputs.collected import collected_lines
from tcpwhy.inputs.gather import Source
from tcpwhy.options import Options, Pins
from tcpwhy.sockets.load import TextSource, load_texts, watched_sockets
from tcpwhy.store.analysis import declare_findings, publish_views
from tcpwhy.store.inserting import insert_rows
from tcpwhy.store.second_cursor import SecondCursor
from tcpwhy.timeline import connections, schema, sources
from tcpwhy.timeline.clocks.align import Alignment, align_logs
from tcpwhy.timeline.hosts import find_hosts
from tcpwhy.timeline.narrowing import is_narrowed
from tcpwhy.timeline.network_facts import NetworkText, record_network_facts
from tcpwhy.timeline.proxies import relate_requests

UNMATCHED_ICMP = "ICMP error about a packet that is not shown"


def fill(db: DuckDBPyConnection, trackers: Trackers) -> Pins:
    gathered, options, progress = trackers.gathered, trackers.options, trackers.progress
    by_id = {source.id: source for source in gathered.sources}

    # Read. The text comes first, because ss tells the tracker what a capture without a handshake lacks.
    texts = load_texts(db, [source for source in gathered.sources if source.form == "text"], options, progress)
    logs = [text for text in texts if text.kind == "ss"]
    if texts:
        trackers.begin([text.source for text in texts if text.has_packets], lambda: watched_sockets(db) if logs else [])
    with SecondCursor(db) as beside:
        beside.start(_declare_tables)
        from tcpwhy.rules.engine.judge import judge  # importing the rules takes as long as that
    tracked, vantages = track(db, trackers), trackers.plan.vantages
    rows = tracked.rows
    warnings = [*gathered.warnings, *(warning for text in texts for warning in text.warnings), *trackers.plan.warnings]
    warnings += [
        f"{by_id[number].label} {text}." for number, read in tracked.summaries.items() for text in read.warnings
    ]

    # Settle identity: which flows are one connection, whose evidence each source is, and the clocks.
    progress("Looking for faults", None)
    grouped_flows = connections.group_flows(db, vantages=len(vantages))
    labels = {vantage.id: by_id[vantage.source_ids[0]].label for vantage in vantages}
    flaws = quality.omissions(db, labels) if rows["omissions"] else []
    limits, places = quality.assess(db, labels, has_groups=grouped_flows > 0) if vantages else ([], {})
    flaws += limits
    hosts = find_hosts(db, by_id, texts, vantages, places)
    alignment = Alignment()
    if logs:
        alignment = align_logs(db, logs, options, gathered.pins)
        warnings += alignment.warnings
        rows["sockets"] = rows["timeline"] = connections.place_sockets(db, options)
    # Counters, ICMP errors and DNS say something even without a connection.
    has_icmp = any(UNMATCHED_ICMP in read.skipped for read in tracked.summaries.values())
    has_clues = (has_icmp or rows["lookups"] or any(text.has_counters for text in texts)) and not is_narrowed(options)
    if not rows["flows"] and not rows["sockets"] and not has_clues:
        raise UserError(_why_nothing(warnings, options, was_read=bool(vantages or logs), sources=gathered.sources))
    sources.record_captures(db, by_id, vantages, tracked, places, hosts)
    sources.record_texts(db, texts, alignment.clocks, hosts)

    # Build what the rules read.
    if hosts:
        schema.derive(db, "address_hosts")
    if any(text.facts for text in texts):
        rows.update(host_facts=1, settings=schema.derive(db, "settings"), counters=schema.derive(db, "counters"))
        warnings += _read_collected(db, texts, hosts)
    connections.build_connections(db, flows=rows["flows"], grouped_flows=grouped_flows, sockets=rows["sockets"])
    rows["flow_groups"] = grouped_flows
    rows["paired_transfers"] = min(grouped_flows, rows["transfers"])
    if rows["requests"] and rows["flows"] > 1:
        rows["upstream_requests"], doubts = relate_requests(db)
        flaws += doubts
    if len(logs) > 1:
        warnings += connections.scattered_logs(db)

    if rows["conversations"]:
        flaws += payload.limits(db)
    if rows["requests"]:
        name_slow_requests(db, [each for vantage in vantages for each in vantage.inputs])
    judge(db, {"connections", *(name for name, count in rows.items() if count)}, options)
    remarks = [("warning", text) for text in dict.fromkeys(warnings)] + [("quality", text) for text in flaws]
    insert_rows(db, "remarks", [{"kind": kind, "text": text} for kind, text in remarks])
    if trackers.keep_packets:
        publish_views(db)
    return replace(gathered.pins, reference_source=trackers.plan.reference_source or alignment.reference_source)


def _declare_tables(db: DuckDBPyConnection) -> None:
    db.begin()
    declare_tracker_tables(db)
    schema.declare(db)
    declare_findings(db)
    db.commit()


def _read_collected(db: DuckDBPyConnection, texts: Iterable[TextSource], hosts: Mapping[int, int]) -> list[str]:
    """Reads the collect script's own texts. Returns warnings."""
    from tcpwhy.timeline.triggers import record_triggers  # it imports the rules

    warnings, collected = [], []
    for source in (text.source for text in texts if text.kind == "host-facts"):
        if lines := collected_lines(source.path):
            collected.append(NetworkText(source.id, hosts[source.id], lines))
            warnings += record_triggers(db, source, hosts[source.id], lines)
    record_network_facts(db, collected)
    return warnings


def _why_nothing(warnings: list[str], options: Options, *, was_read: bool, sources: Iterable[Source]) -> str:
    files = ", ".join(source.label for source in sources)
    if was_read and is_narrowed(options):
        warnings = [*warnings, f"No TCP in {files} is within the given times, addresses and ports."]
    elif not warnings:
        warnings = [f"There is no TCP packet and no TCP socket in {files or 'the input'}: add a capture or an ss dump."]
    return "Nothing to analyze. " + " ".join(dict.fromkeys(warnings))
