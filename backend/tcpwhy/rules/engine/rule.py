"""What a rule is made of: queries that find its symptom, the causes that can produce that, and its words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple

from tcpwhy.rules.engine.case import Case, FactsT
from tcpwhy.rules.engine.cause import Cause
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Picture

EvidenceKind = Literal[
    "packets",
    "handshake",
    "timed-packets",
    "both-directions",
    "window-scale",
    "checksums",
    "payload",
    "statuses",
    "lookups",
    "either-ss",
    "server-ss",
    "sender-ss",
    "sender-ss-limits",
    "sender-ss-series",
    "receiver-ss-series",
]
"""What the input can hold about one direction of one connection. `coverage.py` defines each."""

Subject = Literal["connections", "new-connections", "data"]
"""What a rule is checked on: every connection, those that opened during the evidence, or each direction with data."""


class Query(NamedTuple):
    """SQL that reports observations of a symptom. `reads` names the private tables that must have rows for it to run.

    An observation has `conn` and `dir`, and any of these columns:

    - `confidence`, that the symptom is real: without it, the observation only adds to one that has it;
    - `harm`: `none`, `delay` (the default: the time lost is the harm), `threat` (no loss was measured, but it wastes or
      endangers something), `failure`, or `hang` (it never recovered);
    - `count`, `start_s`, `end_s`, and `cost_s`, the time that was seen to be lost;
    - `estimate_s`: the time lost, where only a model can say. It ranks the finding and is not shown;
    - `work_s`: the time that the work took, if the loss is spread through it;
    - `unbroken`: all the time from the earliest start to the latest end of any observation was lost;
    - `facts`: a struct of figures, of which an earlier query's win;
    - `evidence`: a list made with `sql.frames` or `sql.lines`;
    - `flow`, for an observation in a capture;
    - for a listener or a host, where `conn` is null: `key`, the four address and port columns, and `host`, which is
      that of the end that sends in `dir` if `host_sends`, and else of the end that receives.

    Observations of the same rule, connection and direction become one finding.
    """

    reads: str
    sql: str
    only_if: str | None = None
    """A condition that some row of the one table in `reads` must meet for the query to find anything. One pass tests
    those of all rules, which is far cheaper than planning each query. Of samples that differ only in their timers, it
    sees the first and the last."""
    only_adds: bool = False
    """It reports no finding of its own, so it need not run unless an earlier query saw something."""
    may_crowd: bool = False
    """A scan can make it report every connection. It gives each one row, with `harm`, times, `facts` and `evidence`,
    and the causes' tests of those facts heed no address, port or time. See `crowds.py`."""


class Wording(NamedTuple):
    """What was seen, whatever its cause. `backticks` mark code."""

    headline: str
    """A clause that names the hosts and blames nobody."""
    summary: str
    after_the_fix: str
    """How the user can tell that the remedy worked."""


@dataclass(frozen=True)
class Neighbours(Generic[FactsT]):
    """Findings on other connections that an alarm explains, if they are of the same time."""

    rules: tuple[str, ...]
    of_the_same: Literal["client", "client-and-service"]
    only_if: Callable[[FactsT], bool]
    """Of the alarm's facts."""
    only_delays: bool = False


@dataclass(frozen=True)
class Rule(Generic[FactsT]):
    id: str
    title: str
    text: str
    """The user's page, in Markdown."""
    facts: type[FactsT]
    """A named tuple, whose fields are the public names in a finding's `facts`."""
    queries: tuple[Query, ...]
    causes: tuple[Cause[FactsT], ...]
    """The commonest first."""
    describe: Callable[[Case[FactsT]], Wording]
    picture: Picture
    judged_by: tuple[EvidenceKind, ...]
    """With any of these about a subject, no finding means that the fault is absent there."""
    needs: str
    checked_on: Subject = "data"
    confirmed_by: tuple[Ask, ...] = ()
    """What would show whether a symptom that is only `possible` is real."""
    hides: tuple[str, ...] = ()
    """Rules whose findings on the same connection at the same time are only symptoms of this one."""
    explains: tuple[str, ...] = ()
    """Likewise, but those findings tell the user something more, so they stay, behind this one."""
    explains_neighbours: Neighbours[FactsT] | None = None
    counters: tuple[str, ...] = ()
    """nstat counters that a finding cites if they rose on the host of either end."""

    @property
    def fact_names(self) -> tuple[str, ...]:
        return self.facts._fields

    def typed_facts(self, values: Mapping[str, Any]) -> FactsT:
        return self.facts._make(map(values.get, self.fact_names))

    @property
    def doc(self) -> str:
        page, references = self.text.strip().split("## References")
        causes = "\n".join(f"| `{cause.id}` | {cause.meaning} |" for cause in self.causes)
        facts = ", ".join(f"`{name}`" for name in self.fact_names)
        return (
            f"{page}## Causes\n\n| Cause | Meaning |\n|---|---|\n{causes}\n\n## References{references}\n\n"
            f"## Evidence\n\nIt needs {self.needs}.\n\nIts facts are {facts}.\n"
        )
