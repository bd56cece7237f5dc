"""## What it finds

A SYN that had to be sent again, or that nothing ever answered. A capture on the server tells whether the SYNs arrive,
and the server's listener and counters tell why it drops them. Conntrack's counters tell a full table from a firewall.

## Why it hurts

Each unanswered SYN costs a second or more before the connection even exists.

## Look-alikes

A SYN answered by RST or an ICMP error is `connection-refused`, and one answered by a bare ACK is `syn-stale-ack`. A
single SYN that is never repeated is only `info`, unless many go to one port.

## Fix

If the SYNs reach the server, it is dropping them: make the application accept faster, raise its backlog and
`net.core.somaxconn`, or correct its firewall. If they do not, look at the firewalls, routes and NAT on the way.

## References

RFC 6298 section 2; listen(2).
"""

from typing import NamedTuple

from tcpwhy.phrases import counted, duration, sentences
from tcpwhy.rules.engine import below_tcp, kernel
from tcpwhy.rules.engine.accept_queue import QueueIsFull, overflow
from tcpwhy.rules.engine.case import Case, End
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture, Stretch
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    AT_AN_END,
    FIRST_TIMEOUT_S,
    SEVERAL_TIMEOUTS,
    frames,
    icmp_errors,
    lines,
    worst,
)

# A scan tries each port once or twice. More are clients that give up early, or a flood.
MANY = 5
# A queue that fills turns away all who come in the same moment. Loss on a path seldom picks this many SYNs at once.
AT_ONCE = 3
# Linux remembers a peer's last timestamp for this long (TCP_PAWS_MSL), and dropped `tcp_tw_recycle` in this release.
REMEMBERED_S = 60
RECYCLE_REMOVED = (4, 12)
REJECTED_COUNTER = "TcpExtPAWSPassive"


class Facts(NamedTuple):
    syns: int | None
    connected: bool | None
    reached_server: bool | None
    answer_lost: bool | None
    missing_in: str | None
    accept_queue: int | None
    backlog: int | None
    listener: str | None
    icmp: str | None
    icmp_from: str | None
    unanswered_together: int | None
    timestamp_behind: bool | None
    rejected_syns: int | None


# Where a SYN was never answered there is no round trip to place the capture by, but the server's other flows have one.
WIRE = f"""
WITH flows AS (
    SELECT flow, vantage, client_address, server_address, server_port, syn_tsval, start_s AS opened_s,
        server_ttl IS NOT NULL OR two_way AS was_answered,
        avg(position) OVER (PARTITION BY vantage, server_address) >= {1 - AT_AN_END} AS reached
    FROM private.flows WHERE server_address IN (
        SELECT server_address FROM private.flows SEMI JOIN private.handshakes USING (flow)
    )
), unanswered AS (
    SELECT *, coalesce(established_s IS NOT NULL OR answered_s >= last_syn_s, false) AS connected,
        coalesce(answered_s < last_syn_s, false) AS answer_lost
    FROM private.handshakes JOIN flows USING (flow)
    WHERE refused_s IS NULL
        AND (syns > 1 OR (syn_acks = 0 AND established_s IS NULL AND watched_until_s - start_s > {FIRST_TIMEOUT_S}))
)
SELECT conn, dir, u.flow, start_s, coalesce(answered_s, last_syn_s) AS end_s, last_syn_s - start_s AS cost_s,
    CASE
        WHEN syns = 1 AND count(*) OVER service < {MANY} THEN 'none' WHEN connected THEN 'delay'
        WHEN syns > {SEVERAL_TIMEOUTS} THEN 'hang' ELSE 'failure'
    END AS harm,
    if(syns = 1, 'possible', 'certain') AS confidence,
    {{
        syns: syns, connected: connected, reached_server: u.reached, answer_lost: answer_lost,
        unanswered_together: count(*) OVER (
            service ORDER BY start_s RANGE BETWEEN {FIRST_TIMEOUT_S / 2} PRECEDING AND {FIRST_TIMEOUT_S / 2} FOLLOWING
        ),
        timestamp_behind: if(
            start_s - earlier.opened_s < {REMEMBERED_S}, private.seq_distance(u.syn_tsval, earlier.syn_tsval) > 1, NULL
        )
    }} AS facts,
    {frames(("record", "SYN"), ("nullif(last_syn_record, record)", "SYN again"))}
FROM unanswered u ASOF LEFT JOIN (FROM flows WHERE was_answered) earlier ON u.vantage = earlier.vantage
    AND u.client_address = earlier.client_address AND u.server_address = earlier.server_address
    AND u.flow > earlier.flow
WINDOW service AS (PARTITION BY u.server_address, u.server_port)
"""

# A later capture point that was running, and whose first SYN is the client's last, never got those before it.
MISSING_FURTHER_ON = f"""
SELECT h.conn, h.dir, {{missing_in: arg_min(label, far.hop)}} AS facts
FROM private.handshakes h JOIN private.flows far ON far.conn = h.conn AND far.flow != h.flow
JOIN (
    SELECT id, label, min(start_s) OVER (PARTITION BY vantage) AS running_since_s FROM private.sources
) s ON s.id = far.source
WHERE syns > 1 AND far.syn_seen AND far.start_s > last_syn_s - {FIRST_TIMEOUT_S / 2} AND running_since_s < h.start_s
    -- As many SYNs there were only late.
    AND h.syns > coalesce((SELECT syns FROM private.tracked_handshakes WHERE flow = far.flow), 1)
GROUP BY h.conn, h.dir
"""

# A socket that has received something was answered, though not with a SYN-ACK.
KERNEL = f"""
SELECT conn, 0 AS dir, if(conn IN (SELECT conn FROM private.flows), 'none', 'threat') AS harm,
    if(segs_in IS NULL, 'likely', 'possible') AS confidence,
    min(time_s) OVER (PARTITION BY conn) AS start_s, time_s AS end_s,
    {{syns: 1 + greatest(retrans_total, backoff, timer_count)}} AS facts, {lines(("line", "still in SYN-SENT"))}
FROM private.timeline WHERE state = 'SYN-SENT' AND greatest(retrans_total, backoff, timer_count) > 0 {worst("line")}
"""

FULL_LISTENER = """
SELECT conn, 0 AS dir, {accept_queue: waiting, backlog: backlog, listener: l.process} AS facts
FROM (
    SELECT host, local, local_port, max(recv_q) AS waiting, max(send_q) AS backlog, any_value(process) AS process
    FROM private.timeline WHERE state = 'LISTEN' AND recv_q > send_q GROUP BY ALL
) l JOIN private.connections c ON l.local_port = c.server_port AND coalesce(l.host = c.server_host, true)
    AND l.local IN (c.server_address, '*', '0.0.0.0', '::')
"""

# Read once, the counter may have risen at any time since the host started. It then counts only if it accounts for
# most of the SYNs that the host dropped.
COUNTER = f"""
SELECT concat(source, '-', line) AS key, 0 AS dir, host, '*' AS client_address, '*' AS server_address,
    if(rise > 0, 'likely', 'possible') AS confidence, 'failure' AS harm, first_s AS start_s, last_s AS end_s,
    {{rejected_syns: coalesce(rise, last)}} AS facts, {lines(("line", "SYNs rejected for their timestamps"))}
FROM private.counters rejected WHERE name = '{REJECTED_COUNTER}' AND last > 0
    AND NOT EXISTS (FROM private.connections WHERE rejected.host IN (client_host, server_host))
    AND coalesce(rise > 0, 2 * last >= (
        SELECT coalesce(max(last), 0) FROM private.counters WHERE host = rejected.host AND name = 'TcpExtListenDrops'
    ))
"""


def _arrived(case: Case[Facts]) -> bool | None:
    """Whether the unanswered SYNs reached the server's host."""
    facts, server = case.facts, case.server
    if facts.rejected_syns or facts.answer_lost:
        return True
    if facts.missing_in:
        return False
    if facts.reached_server or (server.capture_saw_it and not facts.connected):
        return True
    if server.is_captured and not server.capture_saw_it:
        return False
    return None


def _where_missing(case: Case[Facts]) -> str:
    if case.facts.missing_in:
        return f"missing further along the path, in {case.facts.missing_in}"
    return f"not in the capture on {case.server}"


def _dropped_by_the_server(case: Case[Facts]) -> Outcome | None:
    """Rules out every cause inside the server, where the evidence does."""
    if case.facts.answer_lost:
        return ruled_out("The server answered the first SYN.")
    if _arrived(case) is False:
        return ruled_out(f"The SYNs are {_where_missing(case)}.")
    return None


def _rejected_for_timestamps(case: Case[Facts]) -> Outcome:
    facts, server = case.facts, case.server
    rejected, recycle = server.rise(REJECTED_COUNTER), server.setting("net.ipv4.tcp_tw_recycle")
    behind = (
        f"Their timestamp is older than that of a connection from the same address less than {REMEMBERED_S} s before"
    )
    if facts.rejected_syns:
        return shown("That is what `tcp_tw_recycle` does to clients that share an address behind NAT.")
    if recycle == "0" or (kernel.release(server) or (0,)) >= RECYCLE_REMOVED:
        return ruled_out(f"{server} does not have `tcp_tw_recycle` on.")
    if rejected == 0:
        return ruled_out("`PAWSPassive` did not rise.")
    if rejected:
        return shown(f"`PAWSPassive` rose by {rejected:,} on {server}.")
    if facts.timestamp_behind and recycle:
        return shown(f"{behind}, and `tcp_tw_recycle` is on.")
    if overflow(server).state == "shown":
        return ruled_out(f"{server}'s full accept queue accounts for them.")
    if facts.timestamp_behind:
        return suspected(f"{behind}.")
    if facts.timestamp_behind is False:
        return ruled_out("Their timestamp is newer than that of the last connection from the same address.")
    return left_open("It takes `tcp_tw_recycle`, which Linux has not had since 4.12.")


def _is_explained_in_the_server(case: Case[Facts]) -> bool:
    return "shown" in (overflow(case.server).state, _rejected_for_timestamps(case).state)


class PathDrops(Cause[Facts]):
    id = "path-drops"
    claim = "the SYNs never reached a running server"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if _arrived(case):
            return ruled_out(f"They reached {case.server}.")
        if _arrived(case) is False:
            return shown(f"They are {_where_missing(case)}, so they were lost on the way there.")
        if _is_explained_in_the_server(case):
            return ruled_out(f"{case.server} was dropping SYNs itself.")
        return left_open("Only a capture on the server shows whether they arrive.")

    def remedy(self, case: Case[Facts]) -> str:
        if case.facts.connected:
            return (
                f"Look for drops between {case.client} and {case.server}: in links, and in firewalls' and NAT's tables."
            )
        return (
            f"Check that {case.server} is up, and that firewalls, security groups and NAT let {case.client} reach it."
        )


class AnswerLost(Cause[Facts]):
    id = "answer-lost"
    claim = "the server's SYN-ACK was lost on the way back"
    owner = "network"
    blame = "network"
    settled_by = (Ask("capture", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.answer_lost:
            return shown("The server answered, but its SYN-ACK did not arrive.")
        if _arrived(case) is not None or _is_explained_in_the_server(case):
            return ruled_out(f"{case.server} sent none.")
        return left_open("Only a capture on the server shows whether it answered.")

    def remedy(self, case: Case[Facts]) -> str:
        return f"Check the way back from {case.server} to {case.client}: its route, and any stateful firewall on it."


class FullQueue(QueueIsFull):
    is_look_alike = False

    def test(self, case: Case[Facts]) -> Outcome:
        facts, queue = case.facts, overflow(case.server)
        if facts.rejected_syns:
            return ruled_out("These SYNs were counted as rejected for their timestamps.")
        if queue.state == "open" and facts.connected and (facts.unanswered_together or 0) >= AT_ONCE:
            queue = suspected(f"{facts.unanswered_together:,} SYNs to this port went unanswered in the same second.")
        return _dropped_by_the_server(case) or queue

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Find out why {case.server.application} is slow to call `accept`, or for short bursts raise its backlog."
        )


class OldTimestamps(Cause[Facts]):
    id = "old-timestamps"
    claim = "the server rejected the SYNs for their timestamps"
    owner = "server"
    blame = "settings"
    settled_by = (Ask("settings", "server"), Ask("counters", "server"))

    def test(self, case: Case[Facts]) -> Outcome:
        return _dropped_by_the_server(case) or _rejected_for_timestamps(case)

    def remedy(self, case: Case[Facts]) -> str:
        host = "this host" if case.server.port is None else case.server
        return f"On {host}, set `net.ipv4.tcp_tw_recycle` to 0: it cannot work with clients behind NAT."


def _what_conntrack_did(server: End) -> str | None:
    if dropped := below_tcp.dropped_by_a_full_table(server):
        return f"The conntrack table of {server} was full, and dropped {counted(dropped, 'packet')}."
    return f"Conntrack on {server} dropped nothing." if below_tcp.conntrack_drops(server) == 0 else None


class ServerFilter(Cause[Facts]):
    id = "server-filter"
    claim = "a firewall or a full conntrack table on the server dropped the SYNs"
    owner = "server"
    blame = "kernel"
    settled_by = (Ask("capture", "server"), Ask("counters", "server"))

    def test(self, case: Case[Facts]) -> Outcome:
        if elsewhere := _dropped_by_the_server(case):
            return elsewhere
        if _is_explained_in_the_server(case):
            return ruled_out("TCP itself counted them as dropped, so they had passed the firewall.")
        conntrack = _what_conntrack_did(case.server)
        if _arrived(case) and case.server.rise("TcpExtListenDrops") == 0:
            return shown(sentences(f"They reached {case.server}, and TCP there counted no dropped SYN.", conntrack))
        if conntrack and below_tcp.dropped_by_a_full_table(case.server):
            return suspected(conntrack)
        return left_open(sentences("A firewall drops a packet after the capture has seen it.", conntrack))

    def headline(self, case: Case[Facts]) -> str | None:
        if below_tcp.dropped_by_a_full_table(case.server):
            return f"the conntrack table of {case.server} is full, and SYNs to port {case.server.port} go unanswered"
        return None

    def remedy(self, case: Case[Facts]) -> str:
        if below_tcp.dropped_by_a_full_table(case.server):
            limit = case.server.number(below_tcp.CONNTRACK_MAX)
            larger = f" from {limit} to {2 * limit}" if limit else ""
            return (
                f"On {case.server}, or on its node if it is a container, raise `{below_tcp.CONNTRACK_MAX}`{larger}. "
                "`conntrack -L` shows what fills the table."
            )
        if below_tcp.conntrack_drops(case.server) == 0:
            return f"On {case.server}, look for a rule that drops this port (`nft list ruleset`)."
        return (
            f"On {case.server}, look for a rule that drops this port (`nft list ruleset`), and in the kernel's log for "
            "a full conntrack table."
        )


def describe(case: Case[Facts]) -> Wording:
    facts, server = case.facts, case.server
    if facts.rejected_syns:
        return Wording(
            headline="this host rejects SYNs for their timestamps",
            summary=sentences(
                f"This host rejected {counted(facts.rejected_syns, 'SYN')} for their timestamps.",
                case.confidence == "possible" and "One reading does not show when.",
            ),
            after_the_fix="With the fix, that counter stops rising.",
        )
    waited = f" over {duration(case.cost_s)}" if case.cost_s else ""
    outcomes = {True: "before it got through", False: "and never got through", None: "with no answer"}
    return Wording(
        headline=f"SYNs to {server.endpoint} go unanswered",
        summary=sentences(
            f"{case.client} sent {counted(facts.syns or 1, 'SYN')} to {server.endpoint}{waited} "
            f"{outcomes[facts.connected]}.",
            _arrived(case) and not facts.answer_lost and "They reached the server, so it dropped them itself.",
            facts.icmp and f"{facts.icmp_from} answered with ICMP {facts.icmp}.",
        ),
        after_the_fix=f"With the fix, `TCPSynRetrans` in `nstat` on {case.client} stops rising.",
    )


PICTURE = Picture(
    panels=("sequence", "state"),
    figure=Ladder(crosses_out_unanswered=True),
    stretch=Stretch("of SYNs with no answer", covers="cost"),
)

RULE = Rule(
    id="syn-unanswered",
    title="SYNs go unanswered",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("handshakes", WIRE, only_if="refused_s IS NULL AND (syns > 1 OR syn_acks = 0)", may_crowd=True),
        Query("timeline", KERNEL, only_if="state = 'SYN-SENT'"),
        Query("counters", COUNTER, only_if=f"name = '{REJECTED_COUNTER}' AND last > 0"),
        Query("timeline", FULL_LISTENER, only_if="state = 'LISTEN' AND recv_q > send_q", only_adds=True),
        Query("handshakes", MISSING_FURTHER_ON, only_adds=True),
        Query("icmp_errors", icmp_errors(), only_adds=True),
    ),
    causes=(PathDrops(), AnswerLost(), FullQueue(), ServerFilter(), OldTimestamps()),
    describe=describe,
    picture=PICTURE,
    judged_by=("handshake",),
    checked_on="new-connections",
    needs="a capture that holds the connection's SYN",
    counters=("TcpExtListenOverflows", REJECTED_COUNTER),
)
