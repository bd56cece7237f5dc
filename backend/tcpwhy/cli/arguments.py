"""The commands and their flags. docs/command-line.md and the shell completions are generated from these."""

from argparse import ArgumentParser
from typing import Any

from tcpwhy.cli import values

FILES_HELP = "captures, ss dumps, other text, archives or folders; - is standard input"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tcpwhy",
        description="Says why a TCP connection was slow or stuck, from packet captures and ss dumps.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str) -> ArgumentParser:
        description = summary[0].upper() + summary[1:] + "."
        added = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    _analyze(command("analyze", "analyze:run", "diagnose files, and store nothing"))
    _query(command("query", "query:run", "run SQL over files or stored incidents"))
    rules = command("rules", "rules:run", "list the rules, or explain one")
    rules.add_argument("rule", nargs="?", metavar="ID", help="the rule to explain")
    return parser


def _analyze(parser: ArgumentParser) -> None:
    _paths(parser, "files", nargs="+", metavar="FILE", help=FILES_HELP)
    _report_flags(parser)
    _analysis_flags(parser)


def _query(parser: ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SQL", help="one query, in DuckDB's dialect")
    _paths(parser, "files", nargs="+", metavar="FILE", help=FILES_HELP)
    parser.add_argument(
        "--format", choices=["table", "csv", "json", "parquet"], default="table", help="(default: table)"
    )
    _analysis_flags(parser)


def _paths(parser: ArgumentParser, name: str, **details: Any) -> None:
    parser.add_argument(name, **details)


def _report_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--top",
        type=values.count,
        metavar="N",
        help="list at most N findings of each rule, and N connections (default: 5, or 100 with --json)",
    )
    parser.add_argument(
        "--fail-on",
        choices=["info", "warning", "critical"],
        help="exit with status 1 if there is a finding this severe, or worse",
    )


def _analysis_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the files are read")
    group.add_argument(
        "--decoder",
        choices=["auto", "native", "pyshark"],
        help="what decodes captures (default: auto, which turns to pyshark for what the native one does not know)",
    )
    group.add_argument(
        "--interval", type=values.interval, metavar="SECONDS", help="the time between ss dumps that have no stamps"
    )
    group.add_argument(
        "--since",
        type=values.moment,
        metavar="TIME",
        help="leave out what came earlier: epoch seconds, or ISO 8601, which is UTC unless it names a zone",
    )
    group.add_argument("--until", type=values.moment, metavar="TIME", help="leave out what came later")
    group.add_argument(
        "--address", type=values.address, action="append", help="keep only connections of this address (repeatable)"
    )
    group.add_argument(
        "--port", type=values.port, action="append", help="keep only connections of this port (repeatable)"
    )
    group.add_argument(
        "--clock-offset",
        type=values.clock_offset,
        action="append",
        metavar="SOURCE=SECONDS",
        help="add SECONDS to the stamps of the source with this number, in place of the offset found (repeatable)",
    )
