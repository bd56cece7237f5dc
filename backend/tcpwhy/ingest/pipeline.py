"""From files to an analysis. The command line, the server and batch workers all come through here."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from duckdb import DuckDBPyConnection

from tcpwhy.errors import UserError
from tcpwhy.ingest import quality, sources
from tcpwhy.ingest.clocks import align_samples
from tcpwhy.ingest.connections import build_connections
from tcpwhy.ingest.gather import Gathered, Source, gather
from tcpwhy.ingest.pairing import pair_vantages
from tcpwhy.ingest.request import InputFile, Options, Pins, Progress
from tcpwhy.ingest.samples import load_texts
from tcpwhy.ingest.sockets import match_sockets, scattered_logs
from tcpwhy.ingest.tracking import track
from tcpwhy.ingest.vantages import plan_vantages
from tcpwhy.rules.judge import judge
from tcpwhy.store.analysis import create_analysis, publish_views, rows

_NO_OPTIONS, _NO_PINS = Options(), Pins()
_TEXT_ROWS = """
SELECT (SELECT count(*) FROM private.sample_rows) AS timeline, (SELECT count(*) FROM private.host_facts) AS host_facts
"""


@dataclass
class Analysis:
    db: DuckDBPyConnection
    pins: Pins
    _folder: tempfile.TemporaryDirectory[str]

    def close(self) -> None:
        self.db.close()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def analyze(
    files: Sequence[InputFile],
    options: Options = _NO_OPTIONS,
    *,
    pins: Pins = _NO_PINS,
    into: Path | None = None,
    keep_packets: bool = False,
    scratch: Path | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Packets, intervals and the public views exist only with `keep_packets` or `into`; the rules need none of them."""
    folder = tempfile.TemporaryDirectory(prefix="tcpwhy-", dir=scratch)
    work = Path(folder.name)
    progress = progress or (lambda *_: None)
    with ExitStack() as on_failure:
        on_failure.callback(folder.cleanup)
        gathered = gather(files, pins, work, progress)
        input_bytes = sum(source.path.stat().st_size for source in gathered.sources)
        db = on_failure.enter_context(create_analysis(into, work / "spill", input_bytes))
        pins = _fill(db, gathered, options, keep_packets or into is not None, work, progress)
        on_failure.pop_all()
    return Analysis(db, pins, folder)


def _fill(
    db: DuckDBPyConnection,
    gathered: Gathered,
    options: Options,
    keep_packets: bool,
    scratch: Path,
    progress: Progress,
) -> Pins:
    pins = gathered.pins
    by_id = {source.id: source for source in gathered.sources}
    if unknown := options.clock_offsets_s.keys() - by_id.keys():
        known = ", ".join(f"{source.id} ({source.name})" for source in gathered.sources)
        raise UserError(f"A clock offset is given for source {min(unknown)}, but the sources are: {known or 'none'}.")

    text_sources = [source for source in gathered.sources if source.form == "text"]
    texts = load_texts(db, text_sources, options, progress) if text_sources or keep_packets else []
    has_sockets = any(text.kind == "ss" for text in texts)
    captures = [source for source in gathered.sources if source.form == "capture"]
    plan = plan_vantages(
        captures, [text.source for text in texts if text.has_packets], options, pins, scratch, progress
    )
    warnings = [*gathered.warnings, *(warning for text in texts for warning in text.warnings), *plan.warnings]

    tracked = track(db, plan.vantages, options, has_sockets=has_sockets, keep_packets=keep_packets, progress=progress)
    progress("Looking for faults", None)
    paired = len(plan.vantages) > 1
    if paired:
        pair_vantages(db, len(plan.vantages), tracked)
    flaws, places = quality.assess(db, {v.id: by_id[v.source_ids[0]].name for v in plan.vantages})
    warnings += sources.record_captures(db, by_id, plan.vantages, tracked, places)

    reference, clocks = plan.reference_source, {}
    if has_sockets:
        alignment = align_samples(db, texts, options, pins)
        reference, clocks = reference or alignment.reference_source, alignment.clocks
        warnings += alignment.warnings
    if texts or keep_packets:
        match_sockets(db, clocks, options)
        tracked.rows |= rows(db, _TEXT_ROWS)[0]
    if sum(text.kind == "ss" for text in texts) > 1:
        warnings += scattered_logs(db)
    sources.record_texts(db, texts, clocks)
    if not tracked.rows["flows"] and not tracked.rows.get("timeline"):
        raise UserError(_why_nothing(warnings, options, was_read=bool(plan.vantages or has_sockets), names=by_id))

    build_connections(db, paired=paired, has_sockets=has_sockets, keep_packets=keep_packets)
    judge(db, {name for name, count in tracked.rows.items() if count})
    remarks = [*(("warning", text) for text in dict.fromkeys(warnings)), *(("quality", text) for text in flaws)]
    sources.insert(db, "remarks", remarks)
    if keep_packets:
        publish_views(db)
    return replace(pins, reference_source=reference)


def _why_nothing(warnings: list[str], options: Options, *, was_read: bool, names: dict[int, Source]) -> str:
    files = ", ".join(source.name for source in names.values())
    narrowed = options.addresses or options.ports or options.since_s is not None or options.until_s is not None
    if was_read and narrowed:
        warnings = [*warnings, f"No TCP in {files} is within the given times, addresses and ports."]
    elif not warnings:
        warnings = [f"There is no TCP packet and no TCP socket in {files or 'the input'}: add a capture or an ss dump."]
    return "Nothing to analyze. " + " ".join(dict.fromkeys(warnings))
