"""Runs a function in a child process, under a time limit and a memory limit.

The child leads its own process group, so whatever it starts (tshark, say) ends with it. It also ends when its parent
does, even by `kill -9`. Its standard output is the parent's.
"""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any, TypeVar

from tcpwhy.errors import CrashedError, UserError, is_out_of_memory, tells_of_no_memory

T = TypeVar("T")

# How soon a cancellation or the time limit is noticed.
POLL_INTERVAL_S = 0.1
# Enough of a dead child's standard error to hold a Rust panic or an allocator's last words.
LAST_WORDS_BYTES = 2000

_to_parent: Connection | None = None
_sending = threading.Lock()


class LimitExceededError(UserError):
    """The work needed more time or memory than it may have."""


class CancelledError(Exception):
    """The caller asked for the work to stop."""


def run_isolated(
    function: Callable[..., T],
    *args: object,
    what: str,
    time_limit_s: float,
    memory_limit_bytes: int,
    progress: Callable[[str, float | None], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> T:
    """Return `function(*args)`, computed in a child process. The function, its arguments and its result are pickled.

    `what` starts the error messages ("The query"). A UserError or an OSError of the function is raised here too.
    `progress` hears what the function passes to `report_progress`.
    """
    ours, theirs = Pipe()
    with ours, theirs, tempfile.TemporaryFile() as stderr:
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve({theirs.fileno()})"],
            stdin=subprocess.DEVNULL,
            stderr=stderr,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
            # Rust hangs if it runs out of memory while it prints a backtrace.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "RUST_BACKTRACE": "0"},
        )
        theirs.close()
        try:
            outcome, value = _converse(ours, (memory_limit_bytes, function, args), time_limit_s, progress, cancelled)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        if outcome == "died":
            value = _last_words(stderr)
            if tells_of_no_memory(value):
                outcome = "memory"

    match outcome:
        case "result":
            result: T = value
            return result
        case "error":
            raise value
        case "time":
            raise LimitExceededError(f"{what} took longer than its limit of {time_limit_s:g} s and was stopped.")
        case "memory":
            raise LimitExceededError(
                f"{what} needed more memory than its limit of {memory_limit_bytes // 2**20:,} MB and was stopped."
            )
        case "bug":
            raise CrashedError(f"{what} crashed: {value.strip().splitlines()[-1]}", value)
        case _:
            raise CrashedError(f"{what} crashed: {_cause_of_death(child.returncode)}.", value)


def report_progress(stage: str, share: float | None) -> None:
    """Tell the parent how the work is going. Does nothing outside a child."""
    if _to_parent is not None:
        with _sending:
            _to_parent.send(("progress", (stage, share)))


def _converse(
    child: Connection,
    work: object,
    time_limit_s: float,
    progress: Callable[[str, float | None], None] | None,
    cancelled: Callable[[], bool] | None,
) -> tuple[str, Any]:
    deadline = time.monotonic() + time_limit_s
    with contextlib.suppress(ConnectionError):
        child.send(work)
    while time.monotonic() < deadline:
        if cancelled and cancelled():
            raise CancelledError
        if not child.poll(POLL_INTERVAL_S):
            continue
        try:
            kind, value = child.recv()
        except (EOFError, OSError):
            return "died", None
        if kind != "progress":
            return kind, value
        if progress:
            progress(*value)
    return "time", None


def _last_words(stderr: IO[bytes]) -> str:
    stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - LAST_WORDS_BYTES))
    return stderr.read().decode(errors="replace")


def _cause_of_death(returncode: int) -> str:
    if returncode == -signal.SIGKILL:
        return "its process was killed, as happens when the machine runs out of memory"
    if returncode < 0:
        return f"its process ended with {signal.Signals(-returncode).name}"
    return f"its process ended with status {returncode}"


def serve(descriptor: int) -> None:
    """The child's main function."""
    global _to_parent
    os.set_inheritable(descriptor, False)
    _to_parent = parent = Connection(descriptor)
    outcome: tuple[str, object]
    try:
        memory_limit_bytes, function, args = parent.recv()
        threading.Thread(target=_die_with, args=[parent], daemon=True).start()
        _limit_memory(memory_limit_bytes)
        outcome = "result", function(*args)
        sys.stdout.flush()
    except (UserError, OSError) as error:
        outcome = "memory" if is_out_of_memory(error) else "error", error
    except BaseException as error:  # a Rust panic is no Exception
        outcome = "memory" if is_out_of_memory(error) else "bug", traceback.format_exc()
    with _sending:
        parent.send(outcome)


def _die_with(parent: Connection) -> None:
    parent.poll(None)
    os.killpg(0, signal.SIGKILL)


def _limit_memory(limit_bytes: int) -> None:
    # Only Linux enforces this. RLIMIT_DATA, unlike RLIMIT_AS, leaves out mapped libraries and unused malloc arenas.
    if sys.platform == "linux":
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        soft = limit_bytes if hard == resource.RLIM_INFINITY else min(limit_bytes, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
