"""## What it finds

Sockets that pile up in CLOSE-WAIT and stay there: the peer has closed, and the local application never does. In a
capture they are connections whose FIN is acknowledged and never returned.

## Why it hurts

No timer ends CLOSE-WAIT. Each socket keeps a file descriptor, until the process has none left.

## Look-alikes

- A socket in CLOSE-WAIT that still has data to send is waiting on TCP, and is not counted.
- Sockets that no process has accepted (`ino:0`) are `accept-queue-full`.
- A busy server has a few in that state at any moment, each for milliseconds.
- A pool notices that a connection was closed only when it next uses it, so it holds up to its own size.

## Fix

Close the socket when a read returns end of file, on error paths too.

## References

RFC 9293 section 3.6.
"""

from typing import NamedTuple

from tcpwhy.phrases import counted, duration, sentences
from tcpwhy.rules.engine.accept_queue import QueueIsFull
from tcpwhy.rules.engine.case import Case
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown
from tcpwhy.rules.engine.next_steps import Ask
from tcpwhy.rules.engine.picture import Ladder, Picture
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import (
    frames,
    lines,
)

# Fewer can be the leftovers of a small pool.
PILE = 5
# A program that watches its sockets closes one within milliseconds.
STAYS_S = 5
# With no age to go by, only a pile that brief closes could hardly make counts. So does a smaller one that is most of
# the table, which has then been filtered or cut.
PILE_OF_UNKNOWN_AGE = 20
MOST_OF_THE_TABLE = 0.75
# The usual limit of open files is 1024.
NEAR_THE_LIMIT = 500


class Facts(NamedTuple):
    oldest_s: float | None
    process: str | None
    unread_sockets: int | None
    unaccepted_sockets: int | None


_FINDING = f"""
    (1 - side)::UTINYINT AS dir, count(*) AS count, clients AS client_address, server_address, server_port,
    any_value(host) AS host, if(count(*) >= {NEAR_THE_LIMIT}, 'hang', 'threat') AS harm,
    md5(concat_ws(' ', clients, server_address, server_port))[:12] AS key
"""
# A server leaks whoever the client is, and a client leaks on its own host.
_CLIENTS = "if(side = 0, client_address, '*') AS clients"
_BY_SERVICE = "GROUP BY side, clients, server_address, server_port"

_KERNEL_EVIDENCE = lines(
    ("arg_max(line, (coalesce(age_s, 0), source))", "the oldest"),
    source="arg_max(source, (coalesce(age_s, 0), source))",
)
KERNEL = f"""
SELECT {_FINDING}, if(count(age_s) > 0, 'likely', 'possible') AS confidence, min(end_s - age_s) AS start_s,
    max(end_s) AS end_s,
    {{
        oldest_s: max(age_s), process: mode(process), unread_sockets: count_if(recv_q > 1)::BIGINT,
        unaccepted_sockets: if(count(inode) + count(process) > 0, count(*) FILTER (inode = 0), NULL)
    }} AS facts,
    {_KERNEL_EVIDENCE}
FROM (
    SELECT conn, side, source, any_value(host) AS host, max(line) AS line, max(time_s) AS end_s, max(recv_q) AS recv_q,
        any_value(process) AS process, max(inode) AS inode,
        greatest(nullif(max(time_s) - min(time_s), 0), max(least(lastack_ms, lastsnd_ms)) / 1000) AS age_s
    FROM private.timeline t WHERE state = 'CLOSE-WAIT' GROUP BY conn, side, source, socket
    HAVING arg_max(coalesce(send_q, 0), line) = 0
        AND max(dump) = (SELECT max(dump) FROM private.dumps d WHERE d.source = t.source)
) JOIN (
    SELECT conn, side, {_CLIENTS}, server_address, server_port FROM private.connections, (VALUES (0), (1)) sides(side)
) USING (conn, side)
JOIN (
    SELECT source, avg((state IS NOT DISTINCT FROM 'CLOSE-WAIT')::INT) AS share_of_table
    FROM private.sockets WHERE conn IS NOT NULL GROUP BY source
) USING (source)
WHERE coalesce(age_s >= {STAYS_S}, true) {_BY_SERVICE}
HAVING count(*) >= {PILE}
    AND (count(age_s) > 0 OR count(*) >= {PILE_OF_UNKNOWN_AGE} OR max(share_of_table) >= {MOST_OF_THE_TABLE})
"""

WIRE = f"""
SELECT {_FINDING}, 'likely' AS confidence, any_value(flow) AS flow, min(end_s) AS start_s, max(last_s) AS end_s,
    {{oldest_s: max(last_s - end_s)}} AS facts,
    {frames(("arg_min(source::UBIGINT << 32 | frame, end_s)", "the oldest begins here"))}
FROM (
    SELECT f.*, 1 - first_fin_dir AS side, {_CLIENTS}, watched_until_s AS last_s,
        if(side = 0, client_host, server_host) AS host
    FROM private.flows f JOIN (SELECT conn, client_host, server_host FROM private.connections) USING (conn)
    WHERE fins = 1 AND NOT reset AND two_way AND timeout_s = 0 AND last_s - end_s >= {STAYS_S} AND flow = conn
) {_BY_SERVICE} HAVING count(*) >= {PILE}
"""


def _holder(case: Case[Facts]) -> str:
    return f"{case.facts.process or 'the application'} on {case.receiver}"


def _are_unread(case: Case[Facts]) -> bool | None:
    unread = case.facts.unread_sockets
    return None if unread is None else 2 * unread > case.count


class NotClosed(Cause[Facts]):
    id = "not-closed"
    claim = "the application does not close a socket whose peer has closed"
    owner = "receiver"
    settled_by = (Ask("sockets", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if _are_unread(case) is None:
            return left_open("A capture does not show whether the application read to the end.")
        if _are_unread(case):
            return ruled_out("It has not read as far as the peer's FIN.")
        return shown("It has read all their data.")

    def headline(self, case: Case[Facts]) -> str:
        return f"{_holder(case)} does not close the connections that its peers have closed"

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Make {_holder(case)} close a socket when a read returns end of file, on error paths too. A restart frees "
            "them for now."
        )


class NotReading(Cause[Facts]):
    id = "not-reading"
    claim = "the application is stuck or overloaded, and does not get to its sockets"
    owner = "receiver"
    settled_by = (Ask("sockets", "receiver"),)

    def test(self, case: Case[Facts]) -> Outcome:
        if _are_unread(case) is None:
            return left_open("A capture does not show whether the application read to the end.")
        if _are_unread(case):
            return shown(f"{case.facts.unread_sockets:,} hold data that was never read.")
        return ruled_out("It has read their data.")

    def headline(self, case: Case[Facts]) -> str:
        return f"{_holder(case)} neither reads nor closes the connections that its peers have closed"

    def remedy(self, case: Case[Facts]) -> str:
        return f"Take a stack dump of {_holder(case)} to see what its workers wait for. A restart frees them for now."


class NeverAccepted(QueueIsFull):
    claim = "the application never accepted the connections"
    settled_by = (Ask("sockets", "server"),)

    def test(self, case: Case[Facts]) -> Outcome:
        unaccepted, listener = case.facts.unaccepted_sockets, case.server.listener
        if not case.from_client:
            return ruled_out("They are the client's sockets.")
        if unaccepted is not None:
            if 2 * unaccepted > case.count:
                return shown(f"{unaccepted:,} have no inode, so no process holds them.")
            return ruled_out("A process holds them.")
        if listener and listener.samples:
            outcome = shown if 2 * listener.waiting_max > case.count else ruled_out
            return outcome(f"The accept queue held {counted(listener.waiting_max, 'connection')}.")
        return left_open("Only `ss -e` or `-p` shows whether a process holds them.")


def describe(case: Case[Facts]) -> Wording:
    facts, host = case.facts, case.receiver
    service = f"{'on' if case.from_client else 'to'} {case.server.endpoint}"
    return Wording(
        headline=f"connections {service} pile up in CLOSE-WAIT on {host}",
        summary=sentences(
            f"{host} holds {counted(case.count, 'connection')} {service} in CLOSE-WAIT: the peer has closed, and "
            f"{facts.process or 'the application'} has not.",
            f"The oldest has waited {duration(facts.oldest_s)}."
            if facts.oldest_s
            else "One dump without `-i` does not show how long they stay: `ss -tanoi` does.",
            "Each keeps a file descriptor, and no timer ends that state.",
        ),
        after_the_fix=f"Count `ss -tnp state close-wait` on {host} a minute apart: with the fix the number stays near "
        "zero.",
    )


PICTURE = Picture(
    panels=("sequence", "state"),
    figure=Ladder(peer_fin="the {sender} closes, and the {receiver} does not"),
    zoom="connection",
)

RULE = Rule(
    id="close-wait-leak",
    title="Sockets pile up in CLOSE-WAIT",
    text=__doc__,
    facts=Facts,
    queries=(
        Query("timeline", KERNEL, only_if="state = 'CLOSE-WAIT'"),
        Query("flows", WIRE, only_if=f"fins = 1 AND watched_until_s - end_s >= {STAYS_S}"),
    ),
    causes=(NotClosed(), NotReading(), NeverAccepted()),
    describe=describe,
    picture=PICTURE,
    judged_by=("either-ss",),
    checked_on="connections",
    needs="`ss -tanpi` from the host, best twice or more",
)
