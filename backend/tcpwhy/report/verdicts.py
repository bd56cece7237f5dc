"""The sentences that answer the user's question: what hurt the traffic, or why that cannot be said."""

from collections.abc import Mapping
from typing import Any

from tcpwhy.phrases import counted, duration, rate, sentences, share, size
from tcpwhy.report.explanation import Explanation
from tcpwhy.report.model import Finding
from tcpwhy.rules.engine.case import End, Host
from tcpwhy.rules.engine.sql import FIRST_TIMEOUT_S, NOTICEABLE_S
from tcpwhy.store.analysis import CAUSE_COLUMNS

# A cause with less of the active time than this would not have been missed.
_NOTABLE_SHARE = 0.2

_WAITS = {
    "handshake_s": "setting up connections",
    "timeout_s": "waiting for retransmission timers",
    "loss_recovery_s": "recovering from loss",
    "delayed_ack_s": "waiting for delayed ACKs",
    "receive_window_s": "waiting on a full receive window",
    "send_buffer_s": "waiting on a full send buffer",
    "slow_start_s": "waiting in slow start",
    "server_app_s": "waiting for the server to send",
    "client_app_s": "waiting for the client to send",
    "server_zero_window_s": "waiting for the server to read",
    "client_zero_window_s": "waiting for the client to read",
}
# No data moves in these, although some is waiting.
_STANDSTILLS = ("timeout_s", "server_zero_window_s", "client_zero_window_s")

Time = Mapping[str, float]
"""The columns of a time budget."""


def from_finding(finding: Finding, explanation: Explanation, connections: int, cost_s: float | None) -> str:
    """`connections` and `cost_s` are those of the finding's whole group."""
    if finding.confidence == "possible":
        verdict = f"Inconclusive (possible): it may be that {explanation.headline}"
    else:
        verdict = f"{explanation.party or 'Cause still open'} ({finding.confidence}): {explanation.headline}"
    if cost_s and connections > 1:
        verdict += f", which cost {duration(cost_s)} in all on {counted(connections, 'connection')}"
    elif cost_s:
        verdict += f", which cost {duration(cost_s)}"
    elif connections > 1:
        verdict += f", on {counted(connections, 'connection')}"
    if explanation.open_claims:
        return f"{verdict}. The evidence does not show whether {', or whether '.join(explanation.open_claims)}."
    return f"{verdict}."


def _waits(time: Time) -> dict[str, float]:
    by_party = {**time, "server_zero_window_s": time["zero_window_s"] - time["client_zero_window_s"]}
    return {column: by_party[column] for column in _WAITS}


def _active_s(time: Time) -> float:
    return sum(_waits(time).values()) + time["transfer_s"] + time["unknown_s"]


def where_the_time_went(time: Time) -> str:
    waits, active_s = _waits(time), _active_s(time)
    longest = max(waits, key=waits.__getitem__)
    # Thousands of quick connections add up to seconds that nobody waited for.
    is_felt = min(waits[longest], time.get("longest_wait_s", active_s)) >= NOTICEABLE_S
    if is_felt and waits[longest] >= _NOTABLE_SHARE * active_s:
        part = share(waits[longest], active_s)
        return f"{duration(waits[longest])}, or {part} of the active time, went on {_WAITS[longest]}."
    if 2 * time["idle_s"] > sum(time[column] for column in CAUSE_COLUMNS.values()):
        return "Most of the time was idle."
    return "Nothing held the data up for long."


def unexplained(time: Time | None) -> str | None:
    """A clause, if too much of the time is unaccounted for to call the traffic healthy."""
    if time is None:
        return "this evidence cannot tell where the time went"
    if time["unknown_s"] > max(NOTICEABLE_S, time["transfer_s"]):
        return f"this evidence cannot explain {duration(time['unknown_s'])} of the time"
    waits = _waits(time)
    for column in _STANDSTILLS:
        is_felt = min(waits[column], time.get("longest_wait_s", waits[column])) >= FIRST_TIMEOUT_S
        if is_felt and 2 * waits[column] > _active_s(time):
            return f"{duration(waits[column])}, most of the active time, went on {_WAITS[column]}"
    return None


def what_was_seen(row: Mapping[str, Any]) -> str:
    """A clause about a connection that was not seen to work. `row` has its condition, and its own columns."""
    client, server = (End(row[f"{side}_address"], row[f"{side}_port"], Host()) for side in ("client", "server"))
    sender, receiver = (server, client) if row["dir"] else (client, server)
    age = f" for {duration(row['age_s'])}" if row["age_s"] else ""
    amount = size(row["bytes"]) if row["bytes"] else "data"
    pair = f"{client.endpoint} and {server.endpoint}"
    clauses = {
        "ignored": f"the connection between {pair} is ignored",
        "too-big": f"an ICMP error told {sender} that the path to {receiver} carries at most {amount}, and the "
        "evidence ends before it shows whether smaller segments followed",
        "unopened": f"the handshake between {pair} was never seen to complete",
        "unacknowledged": f"{sender.endpoint} has waited{age} for {receiver.endpoint} to acknowledge {amount}",
        "hole-open": f"the evidence ends while {receiver.endpoint} is missing {amount} from {sender.endpoint}, and "
        "cannot show whether that ever came",
        "window-shut": f"the window of {receiver.endpoint} has been shut{age}",
        "unread": f"{amount} from {sender.endpoint} has lain unread at {receiver.endpoint}{age}",
        "unanswered": f"{server.endpoint} has sent {client.endpoint} no answer{age}",
        "half-answered": f"{server.endpoint} has sent {client.endpoint} nothing{age}, in the middle of an answer",
        "half-sent": f"the client {client.endpoint} stopped{age} in the middle of a request to {server.endpoint}",
        "sent-more": f"the client {client.endpoint} was silent{age} and then sent more to {server.endpoint} without "
        "having had an answer, so it paused within a request, gave one up, or expected none",
        "login-refused": f"{server.endpoint} refused the login of {client.endpoint}",
        "slowed": f"round trips between {pair} rose by {duration(row['age_s'] or 0)}",
        "left-open": f"{server.endpoint} has kept open{age} a connection that {client.endpoint} has closed",
        "turned-away": f"{server.endpoint} closed the connection from {client.endpoint} before either sent anything",
        "one-way": f"only one direction between {pair} was seen",
        "quiet": f"no data has passed between {pair}{age}",
        "glimpsed": f"one look at the connection between {pair} cannot show progress",
    }
    return clauses[row["state"]]


def figures(row: Mapping[str, Any]) -> str | None:
    """A connection's round trip and rate, as far as they are known."""
    moving_s = row["duration_s"] and row["has_time"] and row["duration_s"] - row["idle_s"] - row["closing_s"]
    parts = []
    if row["payload_bytes"] and moving_s and moving_s >= NOTICEABLE_S:
        parts.append(f"moved {size(row['payload_bytes'])} at {rate(8 * row['payload_bytes'] / moving_s)}")
    if row["rtt_ms"]:
        parts.append(f"has a round trip of {duration(row['rtt_ms'] / 1000)}")
    return " and ".join(parts) or None


def of_connection(row: Mapping[str, Any]) -> str:
    """For a connection without a serious finding. `row` has its own columns, its condition's, and `has_findings`."""
    faults = "no serious fault shows" if row["has_findings"] else "no fault shows"
    time = row if row["has_time"] else None
    doubt = what_was_seen(row) if row["state"] else unexplained(time)
    if doubt or time is None:
        return f"Inconclusive: {faults}, but {doubt}."
    return sentences(f"Healthy: {faults}.", where_the_time_went(time))
