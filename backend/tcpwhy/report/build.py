"""The whole report of an analysis."""

from duckdb import DuckDBPyConnection

from tcpwhy.phrases import counted, sentences
from tcpwhy.report import triggers, verdicts
from tcpwhy.report.checks import checks, set_aside
from tcpwhy.report.connections import connections
from tcpwhy.report.explanation import Explanation
from tcpwhy.report.findings import worded
from tcpwhy.report.groups import groups, other_servers, summing_notice
from tcpwhy.report.health import out_of_scope, without_alarm
from tcpwhy.report.model import Finding, Group, Health, Report, Totals, Trigger
from tcpwhy.report.odd_one_out import odd_one_out
from tcpwhy.report.proxies import through_a_proxy
from tcpwhy.report.requests import slowest_requests
from tcpwhy.report.services import services
from tcpwhy.report.sources import listed_sources
from tcpwhy.store.analysis import CAUSE_COLUMNS, rows
from tcpwhy.store.second_cursor import SecondCursor

SCHEMA = 1

_OVERALL = f"""
SELECT *,
    (SELECT list([kind, text] ORDER BY rowid) FROM private.remarks) AS remarks
FROM (SELECT sum(segments) AS tcp_segments, sum(duplicate_frames) AS duplicate_frames FROM private.flows), (
    SELECT count(*) AS connections, count_if(has_time) AS timed, max(cost_s - closing_s - unknown_s) AS longest_wait_s,
        sum(COLUMNS(['payload_bytes', 'retransmitted_segments', 'client_zero_window_s',
            {str(list(CAUSE_COLUMNS.values()))[1:-1]}]))
    FROM private.connections
), (SELECT count(*) - count(set_aside) AS findings_to_list, count(set_aside) AS findings_aside FROM private.findings)
"""

_LISTED = "WHERE set_aside IS NULL QUALIFY row_number() OVER (PARTITION BY rule ORDER BY place) <= ? OR id = ?"


def summary(db: DuckDBPyConnection) -> Report:
    return report(db, top=0)


def report(db: DuckDBPyConnection, top: int = 100) -> Report:
    """Lists at most `top` findings of each rule, and as many of the connections, services and requests.

    The finding of the flight recorder's trigger is always among them.
    """
    if not top:
        return _diagnosis(db, top)
    with SecondCursor(db) as beside:
        listed_services, listed_connections = beside.start(services, limit=top), beside.start(connections, limit=top)
        result = _diagnosis(db, top)
        result.slowest_requests = slowest_requests(db, top)
        result.services, result.connections = listed_services.result(), listed_connections.result()
    return result


def _diagnosis(db: DuckDBPyConnection, top: int) -> Report:
    """The report without its connections, services and requests."""
    overall = rows(db, _OVERALL)[0]
    sources = listed_sources(db)
    fired = triggers.listed_triggers(db, sources)
    trigger = fired[0] if fired else None
    caught = worded(db, "WHERE id = ?", [trigger.finding])[0] if trigger and trigger.finding else None
    listed = worded(db, _LISTED, [max(top, 1), trigger and trigger.finding]) if overall["findings_to_list"] else []
    grouped = groups(db) if listed else []
    has_samples = any(source.kind == "ss" for source in sources)
    overall["samples"] = (
        rows(db, "SELECT sum(samples) AS n FROM private.socket_lives")[0]["n"] or 0 if has_samples else 0
    )
    remarks = overall["remarks"] or []
    warnings = [text for kind, text in remarks if kind == "warning"]
    checked = checks(db, {group.rule for group in grouped})
    aside = set_aside(db) if overall["findings_aside"] else []
    if listed and listed[0][0].severity != "info":
        health, verdict = _verdict(db, listed[0], grouped)
    else:
        scope = out_of_scope(sources, checked, aside, warnings)
        doubt = triggers.doubt(trigger) if trigger else None
        health, verdict = without_alarm(
            db, overall, has_minor_findings=bool(listed), sources=sources, out_of_scope=scope, trigger_doubt=doubt
        )
    if trigger:
        verdict = _from_the_trigger(db, trigger, caught, grouped, verdict)
    return Report(
        schema=SCHEMA,
        health=health,
        verdict=verdict,
        warnings=warnings + [summing_notice(group) for group in grouped if group.servers > 1],
        quality=[text for kind, text in remarks if kind == "quality"],
        totals=Totals(**{name: int(overall[name] or 0) for name in Totals.__dataclass_fields__}),
        sources=sources,
        checks=checked,
        set_aside=aside,
        groups=grouped,
        findings=[finding for finding, _ in listed] if top else [],
        connections=[],
        services=[],
        slowest_requests=[],
        triggers=fired,
    )


def _from_the_trigger(
    db: DuckDBPyConnection,
    trigger: Trigger,
    caught: tuple[Finding, Explanation] | None,
    grouped: list[Group],
    overall_verdict: str,
) -> str:
    """The fault that the recorder caught leads, even where the recording holds a worse one."""
    start = sentences(triggers.opening(trigger), triggers.link_to(trigger, caught[0] if caught else None))
    if not grouped or grouped[0].severity == "info":
        return sentences(start, overall_verdict)
    if not caught or caught[0].set_aside or caught[0].severity == "info":
        return sentences(start, "The recording holds another fault.", overall_verdict)
    _, verdict = _verdict(db, caught, grouped)
    if _is_of(grouped[0], caught[0]):
        return sentences(start, verdict)
    if trigger.kind == "probe" and grouped[0].rule == "slow-response":
        return sentences(start, verdict, "There are late answers too, which may be its symptom.", overall_verdict)
    return sentences(start, verdict, "The recording also holds a worse fault.", overall_verdict)


def _is_of(group: Group, finding: Finding) -> bool:
    return (group.rule, group.server) == (finding.rule, finding.server)


def _verdict(db: DuckDBPyConnection, leading: tuple[Finding, Explanation], grouped: list[Group]) -> tuple[Health, str]:
    finding, explanation = leading
    alike = [group for group in grouped if group.rule == finding.rule and group.severity != "info"]
    group, *others = sorted(alike, key=lambda group: not _is_of(group, finding))
    verdict = verdicts.from_finding(finding, explanation, group.connections, group.cost_s)
    elsewhere = other_servers(db, group) if others else 0
    verdict = sentences(
        verdict,
        odd_one_out(db, group),
        through_a_proxy(db, group),
        elsewhere > 0 and f"The same fault shows on {counted(elsewhere, 'other server')}.",
    )
    return "inconclusive" if finding.confidence == "possible" else "faulty", verdict
