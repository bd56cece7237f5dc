"""## What it finds

A SYN that is answered by RST, or by an ICMP error that says "unreachable" or "prohibited". The error's sender, or the
RST's TTL, tells who refused.

## Why it hurts

The connection fails at once, with `ECONNREFUSED`. Nothing listens on that address and port, or a firewall rejects it.

## Look-alikes

A RST after the handshake is `connection-reset`. The probes of a scan are set aside, and so is a client's attempt in one
address family when the other family serves it at once.

## Fix

Start the service, or make it listen on the address that clients use.

## References

RFC 9293 section 3.10.7.1.
"""

from typing import Literal, NamedTuple

from tcpwhy.phrases import counted, sentences
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown
from tcpwhy.rules.engine.hops import is_as_far
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture
from tcpwhy.rules.engine.rule import Neighbours, Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    frames,
    worst,
)


class Facts(NamedTuple):
    syns: int
    accepted_connections: int
    rejected_with: Literal["rst", "icmp"]
    rejected_by: str | None
    icmp: str | None
    ttl: int | None
    usual_ttl: int | None


_SERVERS = """(
    SELECT flow, count_if(client_bytes + server_bytes > 0 OR fins > 0) OVER service AS accepted,
        mode(server_ttl) OVER (PARTITION BY vantage, server_address) AS usual_ttl
    FROM private.flows WINDOW service AS (PARTITION BY vantage, server_address, server_port)
)"""

# Nothing is waited for, so the harm is the failure, and there is no cost.
RESET = f"""
SELECT conn, dir, flow, 'certain' AS confidence, 'failure' AS harm, start_s, greatest(refused_s, last_syn_s) AS end_s,
    {{
        syns: syns, accepted_connections: accepted::BIGINT, rejected_with: 'rst', ttl: refused_ttl, usual_ttl: usual_ttl
    }} AS facts,
    {frames(("record", "SYN"), ("refused_record", "RST"))}
FROM private.handshakes JOIN {_SERVERS} USING (flow) WHERE refused_s IS NOT NULL AND established_s IS NULL
"""

ICMP = f"""
SELECT conn, dir, h.flow, 'certain' AS confidence, 'failure' AS harm, start_s, greatest(time_s, last_syn_s) AS end_s,
    {{
        syns: syns, accepted_connections: accepted::BIGINT, rejected_with: 'icmp', rejected_by: reporter, icmp: kind
    }} AS facts,
    {frames(("h.record", "SYN"), ("error.record", "ICMP error"))}
FROM private.handshakes h JOIN private.icmp_errors error USING (conn, dir) JOIN {_SERVERS} s ON s.flow = h.flow
WHERE kind IN ('unreachable', 'prohibited') AND syn_acks = 0 AND established_s IS NULL {worst("-time_s")}
"""


def _came_from_the_server(case: Case[Facts]) -> bool | None:
    facts, server = case.facts, case.server
    if facts.rejected_with == "icmp":
        return facts.rejected_by == server.address
    if server.is_captured:
        return server.capture_saw_it
    if facts.ttl is None or facts.usual_ttl is None:
        return None
    return is_as_far(facts.ttl, facts.usual_ttl)


class NothingListens(Cause[Facts]):
    id = "nothing-listens"
    claim = "nothing listens on that address and port"
    owner = "server"
    settled_by = (Ask("listeners", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        server = case.server
        if case.facts.rejected_with == "icmp":
            return ruled_out("A closed port answers with RST, and not with ICMP.")
        if _came_from_the_server(case) is False:
            return ruled_out(f"The RST did not come from {server}.")
        if server.listener and server.listener.samples and not case.facts.accepted_connections:
            return ruled_out(f"{server.application} was listening there.")
        if server.other_listeners and not server.listener:
            return shown(f"On {server}, that port is open only on {', '.join(server.other_listeners)}.")
        if server.host.lists_listeners and not (server.listener and server.listener.samples):
            return shown(f"The sockets of {server} include no such listener at that time.")
        return left_open("That is the usual reason for a RST in answer to a SYN.")

    def remedy(self, case: Case[Facts]) -> str:
        server = case.server
        if server.other_listeners:
            return f"Make the service on {server} listen on that address too."
        if case.facts.accepted_connections:
            return f"On {server}, find out why the service restarts, or which of its backends is down."
        return f"On {server}, start the service, and check that it listens on this address and not only on loopback."


class ServerFirewall(Cause[Facts]):
    id = "server-firewall"
    claim = "a firewall on the server rejects the port"
    owner = "server"
    blame = "kernel"
    settled_by = (Ask("listeners", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        server, from_the_server = case.server, _came_from_the_server(case)
        if from_the_server is False:
            return ruled_out(f"The refusal did not come from {server}.")
        if case.facts.rejected_with == "icmp":
            return shown("The error came from the server's own address, where only a firewall sends one.")
        listening = NothingListens().test(case)
        if listening.state == "shown":
            return ruled_out("There is no listener for it to guard.")
        if listening.state == "ruled-out" and from_the_server:
            return shown(f"{server.application} was listening, and the RST still came from that host.")
        return left_open("A firewall rule can answer with RST too.")

    def remedy(self, case: Case[Facts]) -> str:
        return f"On {case.server}, find the rule that rejects port {case.server.port} in `nft list ruleset`."


class RejectedOnTheWay(Cause[Facts]):
    id = "rejected-on-the-way"
    claim = "a firewall or router on the way rejects the SYN"
    owner = "network"
    blame = "network"
    settled_by = (Ask("listeners", "server"), Ask("capture", "server"))

    def test(self, case: Case[Facts]) -> Outcome:
        facts, from_the_server = case.facts, _came_from_the_server(case)
        if from_the_server:
            return ruled_out(f"The refusal came from {case.server} itself.")
        if facts.rejected_by == case.client.address:
            return shown("The error came from the client's own host.", owner="client")
        if facts.rejected_by:
            return shown(f"{facts.rejected_by} is not the server, so the SYN got no further than that.")
        if from_the_server is False and case.server.is_captured:
            return shown(f"The SYN is not in the capture on {case.server}.")
        if from_the_server is False:
            return shown(f"The RST's TTL was {facts.ttl}, where the server's packets have {facts.usual_ttl}.")
        if NothingListens().test(case).state == "shown":
            return ruled_out("The server would have refused it anyway.")
        return left_open("There is no other packet from that server to compare the RST with.")

    def remedy(self, case: Case[Facts]) -> str:
        place = f"On {case.facts.rejected_by}, check" if case.facts.rejected_by else "Check"
        return f"{place} the firewall rules and the route from {case.client} to {case.server.endpoint}."


def describe(case: Case[Facts]) -> Wording:
    facts, server = case.facts, case.server
    if facts.rejected_with == "icmp":
        headline = f"{facts.rejected_by} rejects connections to {server.endpoint} with ICMP"
        answer = f"{facts.rejected_by} answered the SYN from {case.client} to {server.endpoint} with ICMP {facts.icmp}."
    else:
        headline = f"connections to {server.endpoint} are refused"
        answer = f"The SYN from {case.client} to {server.endpoint} was answered with RST."
    return Wording(
        headline=headline,
        summary=sentences(
            answer,
            facts.accepted_connections
            and f"That address and port served {counted(facts.accepted_connections, 'other connection')}.",
        ),
        after_the_fix="With the fix, the SYN is answered with a SYN-ACK.",
    )


PICTURE = Picture(
    panels=("budget",), figure=Ladder(waits="none", reset="refused: no listener, or a firewall"), zoom="connection"
)

RULE = Rule(
    id="connection-refused",
    title="The connection is refused",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("handshakes", RESET, only_if="refused_s IS NOT NULL", may_crowd=True),
        Query("handshakes icmp_errors", ICMP),
    ),
    causes=(NothingListens(), ServerFirewall(), RejectedOnTheWay()),
    describe=describe,
    picture=PICTURE,
    judged_by=("handshake",),
    checked_on="new-connections",
    needs="a capture that holds the connection's SYN",
    hides=("syn-unanswered",),
    # A router limits the rate of its ICMP errors (RFC 1812 section 4.3.2.8), and drops the other SYNs in silence.
    explains_neighbours=Neighbours(
        ("syn-unanswered",), of_the_same="client-and-service", only_if=lambda facts: facts.rejected_with == "icmp"
    ),
)
