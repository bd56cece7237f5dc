import threading

import duckdb
import pytest

from tcpwhy.store import names
from tcpwhy.store.second_cursor import SecondCursor


def test_steps_run_in_order_and_the_block_waits_for_them():
    db = duckdb.connect()
    with SecondCursor(db) as beside:
        beside.start(lambda cursor: cursor.execute("CREATE TABLE numbers (n INT)"))
        beside.start(lambda cursor, n: cursor.execute("INSERT INTO numbers VALUES (?)", [n]), 7)
    assert db.execute("FROM numbers").fetchall() == [(7,)]


@pytest.mark.parametrize("hidden", [True, False])
def test_names_are_hidden_from_it_if_they_are_from_the_caller(hidden):
    db = duckdb.connect()
    if hidden:
        names.hide_names(db)
    with SecondCursor(db) as beside:
        assert beside.start(names.are_hidden).result() is hidden


def test_the_error_of_a_step_that_nobody_asked_about_is_raised():
    with pytest.raises(duckdb.CatalogException), SecondCursor(duckdb.connect()) as beside:
        beside.start(lambda cursor: cursor.execute("FROM nowhere"))


def test_when_the_caller_fails_a_long_query_is_stopped_and_the_next_step_is_dropped():
    has_begun, steps = threading.Event(), []

    def endless(cursor):
        has_begun.set()
        cursor.execute("SELECT sum(hash(range)) FROM range(1000000000000000)").fetchall()

    def press_ctrl_c():
        with SecondCursor(duckdb.connect()) as beside:
            steps.extend([beside.start(endless), beside.start(endless)])
            has_begun.wait()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
    running, waiting = steps
    assert isinstance(running.exception(), duckdb.InterruptException)
    assert waiting.cancelled()
