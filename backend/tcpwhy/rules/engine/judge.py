"""From the tables of an analysis to its findings, step by step."""

from itertools import accumulate
from typing import Any

from duckdb import DuckDBPyConnection

from tcpwhy.options import Options
from tcpwhy.rules.engine.back_pressure import hide_back_pressure
from tcpwhy.rules.engine.case import Case, Citation
from tcpwhy.rules.engine.conditions import record_conditions
from tcpwhy.rules.engine.context import cases_of
from tcpwhy.rules.engine.counted import counted_symptoms
from tcpwhy.rules.engine.coverage import record_coverage
from tcpwhy.rules.engine.crowds import Crowds
from tcpwhy.rules.engine.ends import gather_ends
from tcpwhy.rules.engine.excerpts import doubt_across_omissions
from tcpwhy.rules.engine.expected import expected_endings, set_aside
from tcpwhy.rules.engine.explaining import link_symptoms, raise_causes, shown_cause
from tcpwhy.rules.engine.harm import grade, worst_first
from tcpwhy.rules.engine.proxies import link_upstreams
from tcpwhy.rules.engine.symptoms import Symptom, find_symptoms
from tcpwhy.rules.engine.weighing import Tested, Weighing, weigh
from tcpwhy.rules.registry import RULES
from tcpwhy.store.inserting import insert_rows
from tcpwhy.store.second_cursor import SecondCursor

_AS_THEY_ARE = (
    *("id", "rule", "conn", "dir", "key", "severity", "confidence", "owner", "cause", "set_aside", "count"),
    *("client_address", "client_port", "client_host", "server_address", "server_port", "server_host"),
    *("start_s", "end_s", "cost_s", "ends"),
)
_IGNORED = "SELECT conn FROM private.findings WHERE set_aside = 'ignored' AND conn IS NOT NULL"


def judge(db: DuckDBPyConnection, tables: set[str], options: Options) -> None:
    """`tables` are the private tables that have rows."""
    with SecondCursor(db) as beside:
        beside.start(record_coverage, tables)
        endings = expected_endings(db, tables, options)
        # The conditions depend on the findings only where the user can have set some aside.
        may_ignore = options.ignore_rules or options.ignore_ports or options.ignore_addresses
        if not may_ignore:
            beside.start(record_conditions, tables, set(endings), options)
        _record_findings(db, tables, endings, options)
        if may_ignore:
            ignored = {conn for (conn,) in db.execute(_IGNORED).fetchall()}
            beside.start(record_conditions, tables, {*endings, *ignored}, options)


def _record_findings(db: DuckDBPyConnection, tables: set[str], endings: dict[int, str], options: Options) -> None:
    crowds = Crowds(db, tables, endings, options)
    symptoms = find_symptoms(db, RULES.values(), tables, crowds)
    if "omissions" in tables:
        doubt_across_omissions(db, symptoms)
    gather_ends(db, symptoms, tables)
    symptoms += _weigh_all(db, symptoms)
    if "counters" in tables:
        symptoms += counted_symptoms(db, symptoms)
    grade(symptoms)
    link_symptoms(symptoms)
    hide_back_pressure(db, symptoms)
    if "upstream_requests" in tables:
        link_upstreams(db, symptoms)
    findings = [symptom for symptom in symptoms if not symptom.is_hidden]
    set_aside(findings, endings, options)
    grade(findings)
    _store(db, worst_first(findings), crowds)
    hidden = [(symptom, shown_cause(symptom)) for symptom in symptoms if symptom.is_hidden]
    insert_rows(db, "hidden_findings", [{"id": s.id, "rule": s.rule, "explained_by": c.id} for s, c in hidden if c])


def _weigh_all(db: DuckDBPyConnection, symptoms: list[Symptom]) -> list[Symptom]:
    """Returns the findings of other rules that the causes' tests have brought to light."""
    weighings = [_weighed(symptom, case) for symptom, case in zip(symptoms, cases_of(db, symptoms), strict=True)]
    pointers: list[tuple[Symptom, Tested]] = [
        (symptom, tested)
        for symptom, weighing in zip(symptoms, weighings, strict=True)
        for tested in weighing.tested
        if tested.cause.rule and tested.has_evidence and (tested.is_shown or not weighing.is_look_alike)
    ]
    added = raise_causes(pointers, symptoms)
    weighings += [_weighed(symptom, case) for symptom, case in zip(added, cases_of(db, added), strict=True)]
    for symptom, weighing in zip([*symptoms, *added], weighings, strict=True):
        symptom.confidence = weighing.confidence(symptom.confidence)
    return added


def _weighed(symptom: Symptom, case: Case[Any]) -> Weighing:
    weighing = weigh(RULES[symptom.rule], case)
    likeliest = weighing.likeliest
    symptom.is_hidden = weighing.is_look_alike
    symptom.owner = likeliest.owner
    symptom.cause = likeliest.cause.id if weighing.is_settled else None
    if likeliest.outcome.cited and likeliest.outcome.cited[:2] not in [cited[:2] for cited in symptom.evidence]:
        symptom.evidence.append(likeliest.outcome.cited)
    _cite_counters(symptom, case)
    return weighing


def _cite_counters(symptom: Symptom, case: Case[Any]) -> None:
    for name in RULES[symptom.rule].counters:
        end = next((end for end in (case.server, case.client) if end.rise(name)), None)
        if end:
            counter = end.host.counters[name]
            symptom.facts.setdefault("counters", {})[name] = counter.rise
            cited = Citation(counter.source, counter.line, f"{name} rose by {counter.rise}")
            if cited[:2] not in [each[:2] for each in symptom.evidence]:
                symptom.evidence.append(cited)


def _store(db: DuckDBPyConnection, findings: list[Symptom], crowds: Crowds) -> None:
    places = accumulate((crowds.size(finding.conn) for finding in findings), initial=0)
    insert_rows(db, "findings", list(map(_row, findings, places)))
    crowds.copy_findings()


def _row(finding: Symptom, place: int) -> dict[str, Any]:
    cause = shown_cause(finding)
    return {name: getattr(finding, name) for name in _AS_THEY_ARE} | {
        "place": place,
        "explained_by": cause.id if cause else None,
        "facts": finding.facts,
        "evidence": [cited._asdict() for cited in finding.evidence],
    }
