"""The trial itself, and the incidents on which it found tcpwhy wrong."""

import gzip
import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from fixtures.labels import FIXTURES, is_alarm, report_of
from fixtures.trial.faults import KINDS
from fixtures.trial.grades import grade
from fixtures.trial.incident import compose
from fixtures.trial.keeping import KEPT
from fixtures.trial.performance import Performance, Timing
from fixtures.trial.truth import establish
from tcpwhy.rules.registry import RULES

SOUND, SLOW_CERTIFICATE = 8, 4


@pytest.mark.parametrize("seed", sorted(folder.name for folder in KEPT.iterdir()))
def test_an_incident_that_was_once_missed(seed):
    label = KEPT / seed / "truth.json"
    truth = json.loads(label.read_text())
    report = report_of(sorted(file for file in label.parent.iterdir() if file != label))
    alarms = {finding.rule for finding in report.findings if is_alarm(finding)}
    assert alarms <= set(truth["may_name"])
    assert all(alarms.intersection(rules) for rules in truth["must_name_one_of_each"])
    assert truth["may_be_healthy"] or report.health != "healthy"


def test_a_reader_on_loopback_is_not_excused_by_the_transfer_of_another_program(tmp_path):
    """In this incident haproxy reads slowly because its client does."""
    text = gzip.decompress((KEPT / "7600013" / "server-ss.txt.gz").read_bytes()).decode()
    for sender, rules in (("haproxy", []), ("rsync", ["zero-window-stall"])):
        (tmp_path / "server-ss.txt").write_text(text.replace('"haproxy",pid=27049,fd=7', f'"{sender}",pid=27049,fd=7'))
        assert [finding.rule for finding in report_of([tmp_path / "server-ss.txt"]).findings] == rules


def test_the_seeds_cover_every_rule_and_a_third_have_no_fault():
    incidents = [compose(seed) for seed in range(400)]
    faults = [fault for incident in incidents for fault in incident.faults.values()]
    assert {name for incident in incidents for name in incident.faults} == {kind.__name__ for kind in KINDS}
    assert {rule for fault in faults for rule in fault.rules} == set(RULES)
    assert Counter(len(incident.faults) for incident in incidents)[0] == pytest.approx(400 / 3, rel=0.2)


def _graded(faulty_s, health, rule=None, owner="server"):
    """A slow certificate, whose one call takes 0.1 s without it."""
    incident = compose(SLOW_CERTIFICATE)
    runs = {
        frozenset(names): Performance({"0.0": Timing(0, seconds)}, 0, 0, (0, 10))
        for names, seconds in (((), 0.1), (incident.faults, faulty_s))
    }
    ends = {"client": {"port": 40000}, "server": {"port": 443}}
    finding = {"rule": rule, "severity": "warning", "confidence": "likely", "owner": owner, "cause": None, **ends}
    report = {"health": health, "verdict": "", "findings": [finding] if rule else []}
    return grade(incident, establish(incident, runs), report).grade


def test_the_grades():
    assert _graded(2, "faulty", "slow-tls-handshake") == "right"
    assert _graded(2, "inconclusive") == "short"
    assert _graded(2, "healthy") == "wrong"
    assert _graded(2, "faulty", "packet-loss") == "wrong"
    assert _graded(2, "faulty", "slow-tls-handshake", owner="network") == "wrong"


def test_a_fault_that_did_not_bite_counts_as_none():
    assert _graded(0.1, "healthy") == "right"
    assert _graded(0.1, "faulty", "slow-tls-handshake") == "wrong"


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")
def test_two_seeds_are_recorded_and_graded(tmp_path):
    command = [sys.executable, "-m", "fixtures.trial", str(SOUND), str(SLOW_CERTIFICATE), "--into", tmp_path]
    run = subprocess.run(command, cwd=FIXTURES.parent, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "| slow-tls-handshake | 1 | 1 |" in run.stdout
    assert "| (none, or slight) | 1 | 0 |" in run.stdout
