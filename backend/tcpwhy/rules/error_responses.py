"""## What it finds

Requests that the server answered with an error of its own: HTTP's 5xx, gRPC's server errors, a database that is out of
connections, memory or disk or is not ready, and a TLS handshake that ends in a fatal alert. Inside TLS, statuses cannot
be seen.

## Why it hurts

The requests fail, although TCP is sound and the answers come promptly.

## Look-alikes

- HTTP's 4xx, gRPC's `NOT_FOUND` and its like, and errors in a statement are proper answers to a wrong request, and are
  not reported.
- Errors in less than 1% of a service's requests are only `info`.

## Fix

Read the server's log for the time of the first error. A proxy's 502 or 504 is about the server behind it.

## References

RFC 9110 section 15.6; RFC 8446 section 6.2; gRPC's status codes.
"""

from typing import Literal, NamedTuple

from tcpwhy.phrases import counted, sentences
from tcpwhy.rules.engine.case import Case, Role
from tcpwhy.rules.engine.cause import Cause, Outcome, left_open, ruled_out, shown, suspected
from tcpwhy.rules.engine.picture import Ladder, Picture
from tcpwhy.rules.engine.requests import DATABASES, REQUESTS
from tcpwhy.rules.engine.rule import Query, Rule, Wording
from tcpwhy.rules.engine.sql import frames

# The loosest usual objective for a service is that 99% of its requests succeed.
NOTABLE_SHARE = 0.01

# Redis's, PostgreSQL's and MySQL's codes for a server that cannot work, whatever it is asked.
DATABASE_ERRORS = {
    "LOADING": "loading its data",
    "BUSY": "busy with a script",
    "OOM": "out of memory",
    "MISCONF": "cannot save",
    "MASTERDOWN": "its master is down",
    "CLUSTERDOWN": "the cluster is down",
    "53100": "disk full",
    "53200": "out of memory",
    "53300": "too many connections",
    "57P03": "not accepting connections yet",
    "1021": "disk full",
    "1040": "too many connections",
    "1129": "this host is blocked after many failed connections",
    "1203": "too many connections of this user",
}
# With these a login can be refused for want of room. In answer to a statement they mean something else.
POOLERS_REFUSAL = "08P01"
LOGIN_ERRORS = {POOLERS_REFUSAL: "the login is refused", "1226": "too many connections of this user"}
GRPC_ERRORS = {
    "2": "UNKNOWN",
    "4": "DEADLINE_EXCEEDED",
    "12": "UNIMPLEMENTED",
    "13": "INTERNAL",
    "14": "UNAVAILABLE",
    "15": "DATA_LOSS",
}
UPSTREAM_STATUSES = ("502", "504")
UNAVAILABLE_STATUSES = ("503", "14", *DATABASE_ERRORS, *LOGIN_ERRORS)


class Facts(NamedTuple):
    status: str
    protocol: str
    request_name: str | None
    failed_requests: int
    requests: int
    alert_from: Literal["client", "server"] | None


_IS_ERROR = f"""outcome = 'failed' AND (
    protocol NOT IN {DATABASES} OR status IN {tuple(DATABASE_ERRORS)}
    OR (kind = 'login' AND status IN {tuple(LOGIN_ERRORS)})
)"""

WIRE = f"""
WITH services AS (
    SELECT service, kind, count(*) AS requests, count_if({_IS_ERROR}) AS failed_requests FROM {REQUESTS} GROUP BY ALL
), errors AS (
    -- The first of a connection's commonest errors stands for them.
    SELECT *, row_number() OVER (ORDER BY alike DESC, start_s) AS place
    FROM (SELECT *, count(*) OVER (PARTITION BY conn, status) AS alike FROM {REQUESTS} WHERE {_IS_ERROR})
)
SELECT conn, 1 AS dir, any_value(flow) AS flow, count(*) AS count, min(start_s) AS start_s, max(end_s) AS end_s,
    if(bool_or(failed_requests >= {NOTABLE_SHARE} * requests), 'failure', 'none') AS harm, 'certain' AS confidence,
    arg_min({{
        status: status, protocol: protocol, request_name: name, failed_requests: failed_requests, requests: requests,
        alert_from: ['client', 'server'][alert_dir + 1]
    }}, place) AS facts,
    {frames(("arg_min(record, place)", "the request"), ("arg_min(end_record, place)", "the error"))}
FROM errors JOIN services USING (service, kind) JOIN (SELECT conn, alert_dir FROM private.conversations) USING (conn)
GROUP BY conn
"""


def _status(facts: Facts) -> str:
    if facts.alert_from:
        return "an encrypted alert" if facts.status == "encrypted" else f"the fatal alert `{facts.status}`"
    meaning = (DATABASE_ERRORS | LOGIN_ERRORS | GRPC_ERRORS).get(facts.status)
    return f"{facts.status} ({meaning})" if meaning else facts.status


def _cause_of(facts: Facts) -> str:
    if facts.alert_from:
        is_about_certificate = "certificate" in facts.status or facts.status in ("unknown_ca", "encrypted")
        if is_about_certificate:
            return "certificate-rejected"
        return "application-error" if facts.status == "internal_error" else "tls-mismatch"
    if facts.status in UPSTREAM_STATUSES:
        return "upstream-fails"
    return "unavailable" if facts.status in UNAVAILABLE_STATUSES else "application-error"


class _ByStatus(Cause[Facts]):
    owner: Role = "server"

    def test(self, case: Case[Facts]) -> Outcome:
        if _cause_of(case.facts) == self.id:
            return shown(f"It means that {self.claim}.")
        return ruled_out(f"That would not give {_status(case.facts)}.")


class ApplicationError(_ByStatus):
    id = "application-error"
    claim = "the application fails while it works on the request"

    def remedy(self, case: Case[Facts]) -> str:
        return f"Read the log of {case.server.application} for the time of the first error."


class UpstreamFails(_ByStatus):
    id = "upstream-fails"
    claim = "the server is a proxy, and the server behind it fails or is too slow"

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Read the error log of {case.server.application}, which names the upstream server and what went wrong. A "
            f"capture on {case.server} shows both legs."
        )


class Unavailable(_ByStatus):
    id = "unavailable"
    claim = "the server is overloaded, out of a resource, not ready, or has no backend left"

    def test(self, case: Case[Facts]) -> Outcome:
        if case.facts.status == POOLERS_REFUSAL:
            return left_open("PgBouncer gives this code both when it is full and for a wrong password.")
        return super().test(case)

    def remedy(self, case: Case[Facts]) -> str:
        if case.facts.status == POOLERS_REFUSAL:
            return f"Read the reason in the log of {case.server.application}: a limit, or the client's credentials."
        return f"Check the limits, the readiness and the backends of {case.server.application}."


class TlsMismatch(_ByStatus):
    id = "tls-mismatch"
    claim = "the client offers no version, cipher, protocol or name that the server accepts"
    owner = "client"

    def remedy(self, case: Case[Facts]) -> str:
        return (
            f"Compare what {case.client.application} offers in its ClientHello with what {case.server.endpoint} "
            "accepts, and widen one of the two."
        )


class CertificateRejected(_ByStatus):
    id = "certificate-rejected"
    claim = "one end does not accept the other's certificate"

    def test(self, case: Case[Facts]) -> Outcome:
        outcome = super().test(case)
        if outcome.state != "shown":
            return outcome
        owner: Role = "client" if case.facts.alert_from == "server" else "server"
        if case.facts.status == "unknown_ca":
            why = "Either the chain lacks a certificate, or the end that checks it does not trust its issuer."
            return suspected(why)._replace(owner=owner)
        return shown(outcome.why, owner)

    def remedy(self, case: Case[Facts]) -> str:
        owner, checker = (case.server, case.client) if case.facts.alert_from == "client" else (case.client, case.server)
        return f"Check the dates, the names and the chain of the certificate of {owner}, and what {checker} trusts."


def describe(case: Case[Facts]) -> Wording:
    facts, server = case.facts, case.server
    if facts.alert_from:
        return Wording(
            headline=f"TLS handshakes with {server.endpoint} fail with {_status(facts)}",
            summary=sentences(
                f"The {facts.alert_from} ended the handshake with {_status(facts)}.",
                f"{facts.failed_requests:,} of {counted(facts.requests, 'handshake')} with {server.endpoint} failed.",
            ),
            after_the_fix="With the fix, the handshake completes and requests follow it.",
        )
    return Wording(
        headline=f"{server.endpoint} answers with the error {_status(facts)}",
        summary=sentences(
            f"{server.endpoint} answered {facts.request_name or 'a request'} with {_status(facts)}.",
            f"It failed {facts.failed_requests:,} of its {counted(facts.requests, 'request')}, "
            f"{case.count:,} of them on this connection.",
            "The network delivered both the request and the error.",
        ),
        after_the_fix="With the fix, `failed_requests` in the view `services` stays at zero.",
    )


PICTURE = Picture(
    panels=("requests", "sequence"), context="service", figure=Ladder(waits="none"), zoom="connection", stretch=None
)

RULE = Rule(
    id="error-responses",
    title="Requests fail",
    text=__doc__,
    facts=Facts,
    queries=(Query("requests", WIRE, only_if=_IS_ERROR),),
    causes=(ApplicationError(), UpstreamFails(), Unavailable(), TlsMismatch(), CertificateRejected()),
    describe=describe,
    picture=PICTURE,
    judged_by=("statuses",),
    checked_on="connections",
    needs="a capture with the first bytes of each segment, of a protocol that is read and not encrypted",
    hides=("connection-reset",),
)
