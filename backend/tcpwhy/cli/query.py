"""`tcpwhy query`."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import duckdb

from tcpwhy import settings
from tcpwhy.cli import sql
from tcpwhy.cli.analyses import database_of_files, refuse_reading_flags, stored_database
from tcpwhy.cli.progress import ProgressBar
from tcpwhy.cli.terminal import warn
from tcpwhy.errors import UserError
from tcpwhy.incidents.analyzing import bring_up_to_date
from tcpwhy.isolation import run_isolated
from tcpwhy.store.analysis import create_database
from tcpwhy.store.disk import NotFoundError
from tcpwhy.store.folder import Store
from tcpwhy.store.listing import Listing
from tcpwhy.store.outcomes import database_of, discard_if_damaged

POOLED_VIEWS = ("findings", "connections", "sources")


def run(args: Namespace) -> None:
    if [bool(args.files), bool(args.incident), args.all].count(True) != 1:
        raise UserError("Say what to query: files, or --incident ID, or --all.")
    if args.format == "parquet" and sys.stdout.isatty():
        raise UserError("Parquet is not text: redirect the output to a file.")
    sql.check_syntax(args.sql)
    with tempfile.TemporaryDirectory(prefix="tcpwhy-") as scratch:
        run_isolated(
            sql.print_answer,
            _database(args, Path(scratch)),
            args.sql,
            args.format,
            Path(scratch),
            what="The query",
            time_limit_s=settings.QUERY_TIME_LIMIT_S(),
            memory_limit_bytes=settings.QUERY_MEMORY_LIMIT_MB() * settings.MB,
        )


def _database(args: Namespace, scratch: Path) -> Path:
    if args.files:
        return database_of_files(args, scratch)
    refuse_reading_flags(args)
    store = Store(args.data_dir)
    if args.incident:
        return stored_database(store, args.incident)[1]
    _pool(store, [view for view in POOLED_VIEWS if view in args.sql.lower()], scratch / "all.duckdb")
    return scratch / "all.duckdb"


def _pool(store: Store, views: list[str], path: Path) -> None:
    """Copy `views` of every incident into one database, with the columns `incident` and `incident_title` in front."""
    entries = [entry for entry in Listing(store, warn).entries() if not entry.is_damaged]
    pooled, warnings = 0, []
    with create_database(path) as db, ProgressBar() as bar:
        for number, entry in enumerate(reversed(entries)):
            bar("Reading incidents", number / len(entries))
            discard_if_damaged(entry.incident)
            try:
                incident, outcome = bring_up_to_date(store, entry.incident.id)
            except NotFoundError:
                continue
            if outcome.error:
                warnings.append(f"Incident {incident.id} is left out. {outcome.error}")
                continue
            db.execute(f"ATTACH {_literal(database_of(incident, outcome))} AS one (READ_ONLY)")
            columns = f"{_literal(incident.id)} AS incident, {_literal(incident.title)} AS incident_title, *"
            for view in views:
                target = f"INSERT INTO {view}" if pooled else f"CREATE TABLE {view} AS"
                db.execute(f"{target} SELECT {columns} FROM one.{view}")
            db.execute("DETACH one")
            pooled += 1
    for warning in warnings:
        warn(warning)
    if not pooled:
        raise UserError(f"There is no analyzed incident in {store.root}.")


def _literal(value: object) -> str:
    return str(duckdb.ConstantExpression(str(value).replace("\0", "")))
