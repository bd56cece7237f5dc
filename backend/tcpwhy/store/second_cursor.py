"""Runs steps on a second core. DuckDB plans a query on one, and planning is most of a small analysis's time."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from duckdb import DuckDBPyConnection

from tcpwhy.store import names

_INTERRUPT_EVERY_S = 0.05

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class SecondCursor:
    """Runs its steps one after the other, beside the caller's. They see the same tables, and no more names.

    They do not see the caller's temporary tables or open transaction. Leaving the block waits for them all.
    """

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._cursor = db.cursor()
        if names.are_hidden(db):
            names.hide_names(self._cursor)
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._started: list[Future[Any]] = []

    def start(
        self,
        step: Callable[Concatenate[DuckDBPyConnection, _Arguments], _Result],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> Future[_Result]:
        """The step gets the cursor as its first argument."""
        future = self._thread.submit(step, self._cursor, *args, **kwargs)
        self._started.append(future)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                for future in self._started:
                    future.result()
        finally:
            self._thread.shutdown(wait=False, cancel_futures=True)
            # An interrupt ends only the query that is running, and a step can go on to another.
            while wait([future for future in self._started if not future.cancelled()], _INTERRUPT_EVERY_S).not_done:
                self._cursor.interrupt()
            self._thread.shutdown()
            self._cursor.close()
