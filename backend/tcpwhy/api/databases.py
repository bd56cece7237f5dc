"""The analyses that the server has open."""

import threading
import time
from pathlib import Path

from duckdb import DuckDBPyConnection

from tcpwhy.store.analysis import open_analysis

# Opening takes tens of milliseconds and starts with a cold cache, so a database stays open while people zoom in it.
MAX_OPEN = 16
MAX_IDLE_S = 120
# Mostly cached blocks. DuckDB would take four fifths of the machine for each database.
MEMORY_LIMIT = "512MB"


class Databases:
    """A database that is let go of closes when its last cursor does."""

    def __init__(self) -> None:
        self._open: dict[Path, tuple[DuckDBPyConnection, float]] = {}
        self._lock = threading.Lock()

    def cursor(self, path: Path) -> DuckDBPyConnection:
        with self._lock:
            if path in self._open:
                db, _ = self._open.pop(path)
            else:
                db = open_analysis(path)
                db.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
            self._open[path] = db, time.monotonic()
            if len(self._open) > MAX_OPEN:
                del self._open[next(iter(self._open))]
            return db.cursor()

    def let_go_of_unused(self) -> None:
        """A deleted file keeps its bytes on the disk for as long as it is open."""
        with self._lock:
            self._open = {
                path: (db, used_s)
                for path, (db, used_s) in self._open.items()
                if time.monotonic() - used_s < MAX_IDLE_S and path.exists()
            }
