"""`tcpwhy rules`."""

import sys
from argparse import Namespace

from tcpwhy.cli.terminal import table, width
from tcpwhy.errors import UserError
from tcpwhy.rules.registry import RULES
from tcpwhy.rules.rule import Rule


def rule_named(rule_id: str) -> Rule:
    if rule_id not in RULES:
        raise UserError(f"There is no rule {rule_id!r}. The rules are {', '.join(RULES)}.")
    return RULES[rule_id]


def run(args: Namespace) -> None:
    if args.rule is None:
        print(table(["Rule", "Finds"], [[rule.id, rule.title] for rule in RULES.values()]))
        return
    rule = rule_named(args.rule)
    page = f"# {rule.title} (`{rule.id}`)\n\n{rule.doc.strip()}"
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console(width=width()).print(Markdown(page))
    else:
        print(page)
