"""Display filters over a list's packets. Scrolling asks again and again, so the last few answers are kept."""

import threading
from collections import OrderedDict
from pathlib import Path

from duckdb import DuckDBPyConnection

from tcpwhy.api.charts.evidence import frames
from tcpwhy.ingest.evidence.originals import Originals
from tcpwhy.ingest.evidence.packets import MAX_FILTERED_FRAMES, Matches, apply_filter

ANSWERS_KEPT = 8

_answers: OrderedDict[tuple[Path, str, str], Matches] = OrderedDict()
_changing = threading.Lock()


def matching(db: DuckDBPyConnection, packets: str, display_filter: str, originals: Originals, cache: Path) -> Matches:
    """`cache` belongs to one analysis, and so tells this incident's `packets` from another's."""
    question = (cache, packets, display_filter)
    matches = _answers.get(question)
    if matches is None:
        matches = apply_filter(originals, frames(db, packets, MAX_FILTERED_FRAMES + 1), display_filter)
        with _changing:
            _answers[question] = matches
            if len(_answers) > ANSWERS_KEPT:
                _answers.popitem(last=False)
    return matches
