"""Ties symptoms to the findings that cause them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from tcpwhy.rules.engine.rule import Neighbours, Rule
from tcpwhy.rules.engine.symptoms import HARMS, Symptom
from tcpwhy.rules.engine.weighing import Tested
from tcpwhy.rules.registry import RULES

# A symptom can outlast its cause by a resend or a reset.
_AFTERMATH_S = 1
# More than this are a full link that hurts its other users.
_STRAY_DROPS = 2
# Whatever keeps an answer from coming also keeps a handshake from ending, so what hides the one hides the other.
_COUNTS_AS = {"slow-tls-handshake": "slow-response"}


def raise_causes(pointers: list[tuple[Symptom, Tested]], symptoms: list[Symptom]) -> list[Symptom]:
    """Each pointer is evidence, found for a symptom, of another rule's fault. Returns the findings that are new."""
    existing = {(symptom.rule, symptom.key): symptom for symptom in symptoms if not symptom.is_hidden}
    added = []
    for symptom, tested in pointers:
        rule = RULES[str(tested.cause.rule)]
        confidence = "likely" if tested.is_shown and symptom.confidence != "possible" else "possible"
        cause = existing.get((rule.id, symptom.key))
        if cause is None:
            facts = {name: symptom.facts.get(name) for name in ("vantage", *rule.fact_names)}
            cause = replace(symptom, rule=rule.id, facts=facts, evidence=list(symptom.evidence), count=1)
            cause.confidence, cause.is_hidden, cause.explained_by = confidence, False, None
            existing[rule.id, symptom.key] = cause
            added.append(cause)
        elif cause.confidence == "possible":
            cause.confidence = confidence
        _extend_over(cause, symptom)
        symptom.explained_by = cause
    return added


def _extend_over(cause: Symptom, symptom: Symptom) -> None:
    cause.harm = max(cause.harm, symptom.harm, key=HARMS.index)
    if symptom.start_s is not None and symptom.end_s is not None:
        cause.start_s = min(cause.start_s or symptom.start_s, symptom.start_s)
        cause.end_s = max(cause.end_s or symptom.end_s, symptom.end_s)
    if symptom.cost_s is not None:
        cause.cost_s = max(cause.cost_s or 0, symptom.cost_s)


def link_symptoms(symptoms: list[Symptom]) -> None:
    """By the rules' `hides`, `explains` and `explains_neighbours`.

    A cause that is doubtful or harmless explains nothing that is not.
    """
    by_connection = defaultdict(list)
    for symptom in symptoms:
        if not symptom.is_hidden:
            by_connection[symptom.key].append(symptom)
    for together in by_connection.values():
        for symptom in together:
            causes = [cause for cause in together if _accounts_for(cause, symptom)]
            hiding = [cause for cause in causes if _is_among(symptom, RULES[cause.rule].hides)]
            if causes:
                symptom.explained_by, symptom.is_hidden = (hiding or causes)[0], bool(hiding)
    _hide_listeners_behind_their_connections(symptoms)
    for rule in RULES.values():
        if rule.explains_neighbours:
            _link_neighbours(rule, rule.explains_neighbours, symptoms)
    _excuse_stray_drops(symptoms)


def _accounts_for(cause: Symptom, symptom: Symptom) -> bool:
    rule = RULES[cause.rule]
    return (
        _is_among(symptom, (*rule.hides, *rule.explains))
        and cause.explained_by is not symptom
        and (cause.confidence != "possible" or symptom.confidence == "possible")
        and (cause.severity != "info" or symptom.severity == "info")
        and _overlap(cause, symptom)
    )


def _is_among(symptom: Symptom, rules: tuple[str, ...]) -> bool:
    return symptom.rule in rules or _COUNTS_AS.get(symptom.rule) in rules


def _overlap(one: Symptom, other: Symptom) -> bool:
    if one.start_s is None or one.end_s is None or other.start_s is None or other.end_s is None:
        return True
    return one.start_s <= other.end_s + _AFTERMATH_S and other.start_s <= one.end_s + _AFTERMATH_S


def _hide_listeners_behind_their_connections(symptoms: list[Symptom]) -> None:
    """A finding about a listener or a host adds nothing to alarms of the same rule on that server's connections."""
    alarms = [each for each in symptoms if each.conn is not None and each.is_alarm and not each.is_hidden]
    by_port = {(each.rule, each.server_host, port): each for each in alarms for port in (each.server_port, None)}
    for symptom in symptoms:
        if symptom.conn is None and symptom.server_host is not None:
            alarm = by_port.get((symptom.rule, symptom.server_host, symptom.server_port))
            if alarm:
                symptom.explained_by, symptom.is_hidden = alarm, True


def _link_neighbours(rule: Rule[Any], neighbours: Neighbours[Any], symptoms: list[Symptom]) -> None:
    def group_of(symptom: Symptom) -> tuple[object, ...]:
        service = () if neighbours.of_the_same == "client" else (symptom.server_address, symptom.server_port)
        return (symptom.client_address, *service)

    causes = defaultdict(list)
    for each in symptoms:
        if each.rule == rule.id and each.is_alarm and neighbours.only_if(rule.typed_facts(each.facts)):
            causes[group_of(each)].append(each)
    for symptom in symptoms if causes else ():
        is_explicable = symptom.rule in neighbours.rules and (symptom.harm == "delay" or not neighbours.only_delays)
        if is_explicable and not symptom.explained_by and not symptom.is_hidden:
            symptom.explained_by = next((each for each in causes[group_of(symptom)] if _overlap(each, symptom)), None)


def _excuse_stray_drops(symptoms: list[Symptom]) -> None:
    """A transfer that finds a link's rate by overflowing its queue can take a neighbour's packet with its own."""
    fillers = {each.client_address: each for each in symptoms if each.facts.get("filled_the_path")}
    strays = [
        symptom
        for symptom in (symptoms if fillers else ())
        if symptom.is_alarm and symptom.harm == "delay" and _lost_one_packet(symptom)
        if symptom.client_address in fillers and _overlap(fillers[symptom.client_address], symptom)
    ]
    for symptom in strays if len(strays) <= _STRAY_DROPS else ():
        symptom.harm = "none"


def _lost_one_packet(symptom: Symptom) -> bool:
    if symptom.rule == "syn-unanswered":
        return bool(symptom.facts.get("syns") == 2 and symptom.owner == "network")
    return symptom.rule == "packet-loss" and symptom.count == 1


def shown_cause(symptom: Symptom) -> Symptom | None:
    """The nearest finding in the chain of its causes that is not itself hidden."""
    cause, passed = symptom.explained_by, {symptom.id}
    while cause is not None and cause.is_hidden and cause.id not in passed:
        passed.add(cause.id)
        cause = cause.explained_by
    return None if cause is None or cause.is_hidden else cause
