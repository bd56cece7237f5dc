"""Writes down what became of each input file."""

from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection

from tcpwhy.captures.load import Tracked
from tcpwhy.captures.vantages.plan import Vantage
from tcpwhy.inputs.gather import Source
from tcpwhy.sockets.load import TextSource
from tcpwhy.store.inserting import insert_rows
from tcpwhy.timeline.clocks.align import Clock

_TIMES = ("first_stamp_s", "last_stamp_s", "start_s", "end_s")
_NO_TIMES = [None] * len(_TIMES)
_LOG_SPANS = "SELECT source, [min(stamp_s), max(stamp_s), min(time_s), max(time_s)] FROM private.dumps GROUP BY source"


def record_captures(
    db: DuckDBPyConnection,
    sources: Mapping[int, Source],
    vantages: Sequence[Vantage],
    tracked: Tracked,
    places: Mapping[int, str | None],
    hosts: Mapping[int, int],
) -> None:
    found = []
    for vantage in vantages:
        for source in (sources[number] for number in vantage.source_ids):
            summary = tracked.summaries[source.id]
            stamps_s = [stamp_ns / 1e9 for stamp_ns in summary.span_ns or ()]
            times_s = stamps_s + [stamp_s + vantage.offset_at(stamp_s) for stamp_s in stamps_s]
            text_kind = "packet-list" if summary.is_packet_list else "tcpdump-text"
            found.append(
                {
                    **_naming(source, hosts),
                    "kind": "capture" if source.form == "capture" else text_kind,
                    "vantage": vantage.id,
                    "taken_at": places.get(vantage.id),
                    **dict(zip(_TIMES, times_s or _NO_TIMES, strict=True)),
                    "skipped": summary.skipped,
                    "time_basis": "stamps" if summary.span_ns else "none",
                    "clock_offset_s": vantage.clock_offset_s,
                    "clock_uncertainty_s": vantage.clock_uncertainty_s,
                    "clock_basis": vantage.clock_basis,
                    "clock_drift_ppm": round(vantage.clock_drift * 1e6, 3),
                }
            )
    insert_rows(db, "sources", found)


def record_texts(
    db: DuckDBPyConnection, texts: Sequence[TextSource], clocks: Mapping[int, Clock], hosts: Mapping[int, int]
) -> None:
    spans = dict(db.execute(_LOG_SPANS).fetchall()) if clocks else {}
    found = []
    for text in (text for text in texts if text.kind in ("ss", "host-facts")):
        clock = clocks.get(text.source.id, Clock(0.0, None, "none"))
        times_s = spans.get(text.source.id)
        found.append(
            {
                **_naming(text.source, hosts),
                "kind": text.kind,
                **dict(zip(_TIMES, times_s or _NO_TIMES, strict=True)),
                "skipped": text.skipped,
                "time_basis": text.time_basis,
                "clock_offset_s": clock.offset_s,
                "clock_uncertainty_s": clock.uncertainty_s,
                "clock_basis": clock.basis,
            }
        )
    insert_rows(db, "sources", found)


def _naming(source: Source, hosts: Mapping[int, int]) -> dict[str, object]:
    return {"id": source.id, "name": source.name, "label": source.label, "host": hosts.get(source.id)}
