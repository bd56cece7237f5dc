"""Every rule, in the order in which pages list them."""

from importlib import import_module

from tcpwhy.rules.rule import Rule

_MODULES = (
    "rcvbuf_runaway",
    "idle_cwnd_reset",
    "sack_hole_stuck",
    "syn_stale_ack",
)

RULES: dict[str, Rule] = {rule.id: rule for rule in (import_module(f"tcpwhy.rules.{name}").RULE for name in _MODULES)}
