"""Puts a fault to the test that has no connection: one that only a host's counters, or failed lookups, showed."""

from duckdb import DuckDBPyConnection

from tcpwhy.comparison.faults import Found
from tcpwhy.comparison.retest import Retest, unchecked, weigh_counts
from tcpwhy.rules.engine.accept_queue import OVERFLOWS_COUNTER
from tcpwhy.rules.engine.counted import FAULTS

_UNITS = {"TcpPassiveOpens": "connection", "TcpRetransSegs": "resend"}


def counters_of(found: Found) -> tuple[str, str] | None:
    """The counter behind a finding about a whole host, and the counter that it is measured against."""
    if found.conn is not None or found.server_port is not None:
        return None
    if found.rule == "accept-queue-full":
        return OVERFLOWS_COUNTER, "TcpPassiveOpens"
    cited = found.facts.get("counters", {})
    return next(((fault.counter, fault.base) for fault in FAULTS if fault.counter in cited), None)


def is_since_boot(found: Found) -> bool:
    """A counter that was read once still holds the events from before the change."""
    return counters_of(found) is not None and found.confidence == "possible" and not found.facts.get("counters_rose")


def retest_counters(before: DuckDBPyConnection, after: DuckDBPyConnection, counter: str, base: str) -> Retest:
    hits, chances = (_count(before, name, "coalesce(rise, last)") for name in (counter, base))
    traces, passed = (_count(after, name, "rise") for name in (counter, base))
    if not hits or not chances or not passed:
        return unchecked(
            f"Only the host's counters showed it. It takes two readings of `nstat -asz` with traffic between them, in "
            f"which `{base}` rises, and the earlier recording must hold that counter too."
        )
    # nstat leaves out a counter that is 0.
    return weigh_counts(_UNITS.get(base, "segment"), (hits, max(hits, chances)), (traces, max(traces, passed)))


def _count(db: DuckDBPyConnection, name: str, column: str) -> int:
    return int(
        db.execute(f"SELECT coalesce(sum({column}), 0) FROM private.counters WHERE name = ?", [name]).fetchall()[0][0]
    )


def retest_lookups(before: DuckDBPyConnection, after: DuckDBPyConnection, found: Found) -> Retest:
    """Of names that could not be resolved. Another resolver is one of the fixes, so any may answer."""
    counting = """
        SELECT count(DISTINCT resolution), count(DISTINCT resolution) FILTER (outcome = 'answered')
        FROM private.lookups WHERE name = ?"""
    name = found.facts.get("lookup_name")
    [(asked, resolved)] = before.execute(counting, [name]).fetchall()
    [(_, passed)] = after.execute(counting, [name]).fetchall()
    if not passed:
        return unchecked("The later recording holds no answer to a lookup of the name that could not be resolved.")
    hits = max(asked - resolved, 1)
    return weigh_counts("lookup", (hits, max(hits, asked)), (0, passed))
