"""The `tcpwhy` command. A command's module is imported only when it runs, so that `analyze` starts fast."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from tcpwhy.cli.arguments import build_parser
from tcpwhy.cli.terminal import complain
from tcpwhy.errors import UserError

EXIT_WRONG_CALL = 2


def main(argv: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    module, function = args.run.split(":")
    # Unwinding removes scratch folders and stops child processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status: int | None = getattr(importlib.import_module(f"tcpwhy.cli.{module}"), function)(args)
        sys.stdout.flush()
    except UserError as error:
        complain(str(error))
        return EXIT_WRONG_CALL
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        return 128 + signal.SIGPIPE
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        return EXIT_WRONG_CALL
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status or 0
