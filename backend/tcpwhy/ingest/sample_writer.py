"""Stores samples. A log fills about a third of the columns, and storing the empty ones would triple time and memory."""

from duckdb import DuckDBPyConnection

from tcpwhy import _native


class SampleWriter:
    """Fills `private.stored_samples`, and then shows it with every column as `private.sample_rows`."""

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._db = db
        self._stored: set[str] = set()

    def add(self, samples: _native.ArrowTable) -> None:
        columns = self._register(samples)
        if not self._stored:
            self._db.execute("CREATE TABLE private.stored_samples AS FROM new_samples")
        else:
            for name in columns.keys() - self._stored:
                self._db.execute(f"ALTER TABLE private.stored_samples ADD {name} {columns[name]}")
            self._db.execute("INSERT INTO private.stored_samples BY NAME FROM new_samples")
        self._stored |= columns.keys()

    def finish(self) -> None:
        if not self._stored:
            self.add(_native.no_samples())
        columns = self._register(_native.no_samples())
        select = ", ".join(
            name if name in self._stored else f"NULL::{kind} AS {name}" for name, kind in columns.items()
        )
        self._db.execute(f"CREATE VIEW private.sample_rows AS SELECT {select} FROM private.stored_samples")
        self._db.unregister("new_samples")

    def _register(self, samples: _native.ArrowTable) -> dict[str, str]:
        """Each column's type."""
        self._db.register("new_samples", samples)
        table = self._db.table("new_samples")
        return {name: str(kind) for name, kind in zip(table.columns, table.types, strict=True)}
