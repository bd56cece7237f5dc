"""Thresholds and pieces of SQL that rules share, so that they measure and cite alike."""

# One minimum retransmission timeout, and about what a person notices.
NOTICEABLE_S = 0.2
# Beyond most request timeouts.
GRAVE_S = 10
# Linux's TCP_RTO_MIN, and its defaults for tcp_rto_max_ms and tcp_retries2.
MIN_RTO_S = 0.2
DEFAULT_RTO_MAX_S = 120
DEFAULT_RETRIES = 15
# RFC 6298's timeout before a round trip is known, which is how long a SYN or SYN-ACK waits.
FIRST_TIMEOUT_S = 1
# Three timeouts in a row are no longer bad luck.
SEVERAL_TIMEOUTS = 3
# What the application has read, by an ss sample. The rules and the graph of the read rate both take it from here.
BYTES_READ = "bytes_received - recv_q"
# The time for which a transfer's data waited for TCP, and not for its application.
SENDING_S = """(
    transfer_s + slow_start_s + receive_window_s + zero_window_s + send_buffer_s + loss_recovery_s + timeout_s
)"""
# RFC 6928.
INITIAL_WINDOW_SEGMENTS = 10
# More than an initial window of the usual segments.
BULK_BYTES = INITIAL_WINDOW_SEGMENTS * 1460
# A capture this near an end, as a share of the round trip, is on that host: there is no path between them.
AT_AN_END = 0.1
# A limit matters when it holds the sender back for a third of its busy time, and for longer than autotuning
# takes to catch up. A sender that paces spends the rest of each capped round trip sending.
MUCH = 1 / 3
CAPPED_ROUND_TRIPS = 8
# Round trips this much above their minimum mean a standing queue: the path carries all that it can.
PATH_IS_FULL = 1.5
# A mean round trip this much above the least shows a queue that seldom ran empty, so the bottleneck was seldom idle.
# Less than CoDel's target (RFC 8289) is no standing queue, and hosts cause as much themselves.
LINK_STAYED_BUSY, STANDING_QUEUE_MS = 1.25, 5
# How long a hole must stay before the lack of a resend means anything. Three timeouts take 1 + 2 + 4 of the first,
# and a stack with RFC 6298's floor of one second has had two by 3 s.
WATCHED_ENOUGH = f"greatest(7 * ({MIN_RTO_S} + rtt_s), 3)"

EACH_DIRECTION = "OVER (PARTITION BY conn, dir)"

# An ss sample of a socket whose retransmission timer has fired again and again.
BACKED_OFF = f"""(
    backoff >= {SEVERAL_TIMEOUTS} AND unacked > 0 AND timer IS DISTINCT FROM 'persist'
    AND coalesce(state, '') NOT IN ('SYN-SENT', 'SYN-RECV', 'LISTEN')
)"""
# A socket that resends last did so when its timer was set. Timers fire up to an eighth late, and from 10 s on ss
# prints them in whole seconds.
SILENT_SINCE_TIMER = "lastsnd_ms > rto_ms - coalesce(timer_ms, 0) + rto_ms / 4 + if(rto_ms < 10000, 100, 1000)"
# Each timeout resends the first lost segment, which then counts as in flight unless the host itself dropped it.
RESENDS_LEAVE = f"(retrans_in_flight > 0 AND NOT coalesce({SILENT_SINCE_TIMER}, false))"
# The timeout before any backoff. Doubling stops at tcp_rto_max_ms, a round figure, and then it cannot be read off rto.
_FIRST_RTO_MS = f"""greatest(
    rto_ms / pow(2, backoff), if(rto_ms % 100 = 0 AND rto_ms >= 1000, 1000 * {MIN_RTO_S} + coalesce(rtt_ms, 0), 0)
)"""
_TIMEOUTS_SO_FAR_MS = f"list_sum([least(rto_ms, {_FIRST_RTO_MS} * pow(2, n)) for n in range(backoff::BIGINT)])"
# How long a backed-off socket has been stalled.
BACKED_OFF_S = f"((lastsnd_ms + if({SILENT_SINCE_TIMER}, 0, {_TIMEOUTS_SO_FAR_MS})) / 1000)"


def stayed_busy(mean_rtt_ms: str, least_rtt_ms: str) -> str:
    bound = f"greatest({LINK_STAYED_BUSY} * {least_rtt_ms}, {least_rtt_ms} + {STANDING_QUEUE_MS})"
    return f"coalesce({mean_rtt_ms} >= {bound}, false)"


def frames(*notes: tuple[str, str]) -> str:
    """Evidence from a capture: pairs of SQL for an episode's `*_record`, and a note."""
    return _evidence([(f"({record}) >> 32", f"({record}) & 4294967295", note) for record, note in notes])


def lines(*notes: tuple[str, str], source: str = "source") -> str:
    """Evidence from text: pairs of SQL for a line number, and a note."""
    return _evidence([(source, line, note) for line, note in notes])


def _evidence(items: list[tuple[str, str, str]]) -> str:
    structs = (f"{{source: {source}, record: {record}, note: $${note}$$}}" for source, record, note in items)
    return f"[{', '.join(structs)}] AS evidence"


def worst(order: str) -> str:
    """Keeps, of the rows of each connection and direction, the one that is highest in `order`."""
    return f"QUALIFY row_number() OVER (PARTITION BY conn, dir ORDER BY {order} DESC) = 1"


def icmp_errors() -> str:
    """A query that adds the first ICMP error about a direction's segments to its finding."""
    return f"""
    SELECT conn, dir, {{icmp: kind, icmp_from: reporter}} AS facts, {frames(("record", "ICMP error"))}
    FROM private.icmp_errors {worst("-time_s")}
    """
