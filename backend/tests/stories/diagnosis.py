"""Analyzes a story, and compares the analyses of its replays."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from fixtures.labels import is_alarm, report_of
from fixtures.scenarios import PLAIN, Replay, frames
from tcpwhy.report.model import Report


def about(seconds, within=0.005):
    return pytest.approx(seconds, abs=within)


def assert_budgets_sum(report):
    for connection in report.connections:
        if connection.time is not None:
            assert min(connection.time.values(), default=0) >= 0, connection
            assert sum(connection.time.values()) == about(connection.duration_s, 1e-4), connection


@dataclass
class Diagnosis:
    report: Report

    def __post_init__(self):
        assert_budgets_sum(self.report)

    @property
    def rules(self):
        return {finding.rule for finding in self.report.findings}

    @property
    def alarms(self):
        return {finding.rule for finding in self.report.findings if is_alarm(finding)}

    @property
    def time(self):
        [connection] = self.report.connections
        return {cause: seconds for cause, seconds in connection.time.items() if seconds > 0.001}

    def only(self, rule):
        """The one finding of a rule, beside which no other rule raises an alarm."""
        found = [finding for finding in self.report.findings if finding.rule == rule]
        assert len(found) == 1, f"{len(found)} findings of {rule}; the rules that fired: {self.rules}"
        assert self.alarms <= {rule}, f"beside {rule}: {self.alarms - {rule}}"
        return found[0]

    def check(self, rule):
        return next(check.result for check in self.report.checks if check.rule == rule)


@cache
def diagnose(story, evidence="all", at=None, replay=PLAIN):
    """`evidence` is "all", "capture", "ss", or "both ends" for two captures."""
    with TemporaryDirectory() as name:
        capture, *dumps = story.write(Path(name), replay, at)
        if evidence == "both ends":
            return Diagnosis(report_of([story.write(Path(name), replay, host)[0] for host in ("client", "server")]))
        return Diagnosis(report_of({"all": [capture, *dumps], "capture": [capture], "ss": dumps}[evidence]))


def _diagnose_rotated(story, replay):
    """The capture as a ring of three files, which with the dumps are given in reverse order."""
    packets = [replace(packet, data=frames.ethernet(packet.data)) for packet in story.ip_packets(replay)]
    size = -(-len(packets) // 3)
    with TemporaryDirectory() as name:
        _, *files = story.write(Path(name), replay)
        for start in range(0, len(packets), size):
            files.append(Path(name, f"ring.pcap{start // size}"))
            files[-1].write_bytes(frames.pcap(packets[start : start + size]))
        return Diagnosis(report_of(files[::-1]))


# Many changes at once test each of them, and how they combine, in a fraction of the time.
DISGUISED = Replay(ipv6=True, wrap=True, shift_s=1e8 + 0.7, offload=True, duplicated=True)
VARIATIONS = {
    "disguised-and-rotated": lambda story: _diagnose_rotated(story, DISGUISED),
    "no-handshake": lambda story: diagnose(story, replay=Replay(handshake=False, mapped=True)),
}


def replays(*but):
    return pytest.mark.parametrize("replay", [name for name in VARIATIONS if name not in but])


def assert_unchanged(story, replay):
    """Without the handshake a finding may be less sure, and its cost may lack what only the handshake tells."""
    exact = replay != "no-handshake"

    def essence(finding):
        judgement = finding.owner, finding.severity, finding.confidence if exact else None
        return finding.rule, finding.server.port, finding.direction, finding.count, *judgement

    plain, replayed = diagnose(story).report.findings, VARIATIONS[replay](story).report.findings
    assert plain
    assert [essence(finding) for finding in replayed] == [essence(finding) for finding in plain]
    costs = pytest.approx([finding.cost_s or 0 for finding in plain], rel=0.01 if exact else 0.1, abs=0.002)
    assert [finding.cost_s or 0 for finding in replayed] == costs
