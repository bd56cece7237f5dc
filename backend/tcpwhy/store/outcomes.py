"""How an incident's analysis ended, and its status.

The status is never stored: an incident waits for as long as its outcome is not that of its present revision and this
version of the analysis. So no crash can leave it wrong, and a lost cache is simply rebuilt.
"""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tcpwhy.store.analysis import ANALYSIS_VERSION
from tcpwhy.store.disk import UnreadableError, is_locked, read_record, write_json
from tcpwhy.store.incidents import ANALYSIS_LOCK, Incident

Status = Literal["queued", "analyzing", "ready", "failed"]

OUTCOME = "cache/outcome.json"
PROGRESS = "cache/progress.json"
DATABASE = "analysis.duckdb"
CANCELLED = "The analysis was cancelled."


@dataclass
class WorstFinding:
    id: str
    rule: str
    title: str
    severity: Literal["info", "warning", "critical"]
    connection: str | None
    cost_s: float | None


@dataclass
class Outcome:
    """Either `error` is set, or `analysis` names the folder of the database and the rest sums it up for lists."""

    revision: int
    error: str | None = None
    analysis: str | None = None
    database_bytes: int | None = None
    verdict: str | None = None
    worst: WorstFinding | None = None
    rules: list[str] = field(default_factory=list)
    connections: int | None = None
    warnings: list[str] = field(default_factory=list)
    version: int = ANALYSIS_VERSION

    @property
    def error_for_anyone(self) -> str:
        """The message of a crash could quote anything, so a visitor does not get it."""
        return CANCELLED if self.error == CANCELLED else "The analysis failed."


@dataclass
class Progress:
    stage: str
    share: float | None


def cache_of(incident: Incident) -> Path:
    return incident.folder / "cache"


def database_of(incident: Incident, outcome: Outcome) -> Path:
    return cache_of(incident) / str(outcome.analysis) / DATABASE


def current_outcome(incident: Incident) -> Outcome | None:
    """None while the incident needs an analysis."""
    try:
        outcome = read_record(incident.folder / OUTCOME, _outcome)
    except UnreadableError:
        return None
    if not outcome or (outcome.revision, outcome.version) != (incident.revision, ANALYSIS_VERSION):
        return None
    try:
        whole = outcome.error or database_of(incident, outcome).stat().st_size == outcome.database_bytes
    except FileNotFoundError:
        return None
    return outcome if whole else None  # a copy of the data folder can be cut short


def _outcome(record: Any) -> Outcome:
    return Outcome(**record | {"worst": record["worst"] and WorstFinding(**record["worst"])})


def status_of(incident: Incident, outcome: Outcome | None) -> Status:
    if outcome:
        return "failed" if outcome.error else "ready"
    return "analyzing" if is_locked(incident.folder / ANALYSIS_LOCK) else "queued"


def publish(incident: Incident, outcome: Outcome) -> None:
    """The caller holds the incident's lock."""
    cache_of(incident).mkdir(exist_ok=True)
    write_json(incident.folder / OUTCOME, outcome)


def clear_cache(incident: Incident) -> None:
    """Remove earlier analyses, and what killed ones left. The caller holds the analysis lock."""
    cache_of(incident).mkdir(exist_ok=True)
    for path in cache_of(incident).iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
    (incident.folder / PROGRESS).unlink(missing_ok=True)


def write_progress(incident: Incident, progress: Progress) -> None:
    write_json(incident.folder / PROGRESS, progress, durable=False)


def read_progress(incident: Incident) -> Progress | None:
    return read_record(incident.folder / PROGRESS, lambda record: Progress(**record))
