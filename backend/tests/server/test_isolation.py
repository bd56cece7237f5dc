import os
import time

import psutil
import pytest
from server import children
from server.running import eventually, is_gone

from tcpwhy.errors import CrashedError, UserError
from tcpwhy.isolation import CancelledError, LimitExceededError, run_isolated


def run(function, *args, **details):
    limits = {"what": "The work", "time_limit_s": 60, "memory_limit_bytes": 200 * 2**20}
    return run_isolated(function, *args, **limits | details)


def test_result_and_progress_come_from_another_process():
    heard = []
    assert run(children.count_to, 2, progress=lambda *news: heard.append(news)) != os.getpid()
    assert heard == [("Counting", 0.5), ("Counting", 1.0)]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ([int, "x"], CrashedError, "The work crashed: ValueError: invalid literal"),
        ([os.abort], CrashedError, "The work crashed: its process ended with SIGABRT."),
        ([bytearray, 2**30], LimitExceededError, "The work needed more memory than its limit of 200 MB"),
        ([children.throw, ImportError("a.so: failed to map segment")], LimitExceededError, "The work needed more"),
        ([children.throw, OSError(12, "Cannot allocate memory")], LimitExceededError, "The work needed more"),
        ([children.die_saying, "MemoryError"], LimitExceededError, "The work needed more"),
        ([children.throw, UserError("MemoryError.txt is empty.")], UserError, "MemoryError.txt is empty."),
    ],
)
def test_each_ending_has_its_message(call, kind, message):
    with pytest.raises(kind) as raised:
        run(*call)
    assert str(raised.value).startswith(message)


def test_time_limit():
    with pytest.raises(LimitExceededError, match=r"longer than its limit of 0\.2 s"):
        run(time.sleep, 60, time_limit_s=0.2)


def test_cancelling_also_ends_what_the_child_started():
    helpers = []
    with pytest.raises(CancelledError):
        run(
            children.start_helper_and_hang,
            progress=lambda pid, _: helpers.append(psutil.Process(int(pid))),
            cancelled=lambda: bool(helpers),
        )
    assert eventually(lambda: is_gone(helpers[0]))
