"""`tcpwhy rules`."""

import sys
from argparse import Namespace

from rich.console import Console
from rich.markdown import Markdown

from tcpwhy.cli.terminal import table, width
from tcpwhy.errors import UserError
from tcpwhy.rules.registry import RULES


def run(args: Namespace) -> None:
    if args.rule is None:
        print(table(["Rule", "Finds"], [[rule.id, rule.title] for rule in RULES.values()]))
        return
    if args.rule not in RULES:
        raise UserError(f"There is no rule {args.rule!r}. The rules are {', '.join(RULES)}.")
    rule = RULES[args.rule]
    page = f"# {rule.title} (`{rule.id}`)\n\n{rule.doc.strip()}"
    if sys.stdout.isatty():
        Console(width=width()).print(Markdown(page))
    else:
        print(page)
