"""The analyses that the server has open."""

import threading
from pathlib import Path

from cachetools import TTLCache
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
        self._open: TTLCache[Path, DuckDBPyConnection] = TTLCache(MAX_OPEN, MAX_IDLE_S)
        self._lock = threading.Lock()

    def cursor(self, path: Path) -> DuckDBPyConnection:
        with self._lock:
            db = self._open.get(path)
            if db is None:
                db = open_analysis(path)
                db.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
            self._open[path] = db  # its idle time starts again
            return db.cursor()

    def let_go_of_unused(self) -> None:
        """A deleted file keeps its bytes on the disk for as long as it is open."""
        with self._lock:
            self._open.expire()
            for path in list(self._open):
                if not path.exists():
                    self._open.pop(path, None)
