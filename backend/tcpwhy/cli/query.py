"""`tcpwhy query`."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from tcpwhy import settings
from tcpwhy.cli import sql
from tcpwhy.cli.inputs import input_files, options_from
from tcpwhy.cli.progress import ProgressBar
from tcpwhy.cli.terminal import warn
from tcpwhy.errors import UserError
from tcpwhy.ingest.pipeline import analyze
from tcpwhy.isolation import run_isolated
from tcpwhy.report.build import summary


def run(args: Namespace) -> None:
    if args.format == "parquet" and sys.stdout.isatty():
        raise UserError("Parquet is not text: redirect the output to a file.")
    sql.check_syntax(args.sql)
    with tempfile.TemporaryDirectory(prefix="tcpwhy-") as scratch:
        path = Path(scratch, "analysis.duckdb")
        with (
            input_files(args.files) as files,
            ProgressBar() as bar,
            analyze(files, options_from(args), into=path, progress=bar) as analysis,
        ):
            warnings = summary(analysis.db).warnings
        for warning in warnings:
            warn(warning)
        run_isolated(
            sql.print_answer,
            path,
            args.sql,
            args.format,
            Path(scratch),
            what="The query",
            time_limit_s=settings.QUERY_TIME_LIMIT_S(),
            memory_limit_bytes=settings.QUERY_MEMORY_LIMIT_MB() * settings.MB,
        )
