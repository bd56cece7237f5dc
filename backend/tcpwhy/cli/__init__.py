"""The `tcpwhy` command. A command's module is imported only when it runs, so that `analyze` starts fast."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from tcpwhy.cli.arguments import parse
from tcpwhy.cli.terminal import complain
from tcpwhy.errors import CrashedError, UserError, describe

EXIT_WRONG_CALL = 2


def main(argv: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = parse(argv)
    module, function = args.run.split(":")
    # Unwinding removes scratch folders and stops child processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status: int | None = getattr(importlib.import_module(f"tcpwhy.cli.{module}"), function)(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        return 128 + signal.SIGPIPE
    except (UserError, OSError, CrashedError) as error:
        complain(describe(error))
        return EXIT_WRONG_CALL
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status or 0
