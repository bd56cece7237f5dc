"""What the captures can and cannot show: their flaws, and where they were taken."""

from duckdb import DuckDBPyConnection

from tcpwhy.phrases import counted, size
from tcpwhy.rules.engine.sql import AT_AN_END
from tcpwhy.store.analysis import rows

# A host whose connections are nearly all of one role is called by that role.
_NEARLY_ALL = 0.9

_FLAWS = f"""
SELECT vantage, count(*) AS flows, sum(segments) AS segments, sum(duplicate_frames) AS duplicates,
    sum(missed_bytes) AS missed_bytes, count_if(missed_bytes > 0) AS with_misses,
    count_if(NOT two_way AND client_bytes + server_bytes > 0) AS one_way,
    count_if(NOT roles_seen) AS midstream, count_if(NOT scale_known) AS unscaled, count_if(options_cut) AS cut,
    count(position) AS placed, count_if(position <= {AT_AN_END}) AS at_client,
    count_if(position >= {1 - AT_AN_END}) AS at_server, count_if(client_address = server_address) AS looped
FROM private.tracked_flows GROUP BY vantage ORDER BY vantage
"""
# Such a capture saw connections before and after NAT, so it was taken on the box that translates.
_TRANSLATING = """
SELECT vantage FROM private.flow_groups JOIN private.tracked_flows USING (flow) WHERE basis != 'addresses'
GROUP BY vantage HAVING count(*) > count(DISTINCT conn)
"""
_OMISSIONS = """
SELECT vantage, count(DISTINCT record) AS places, min(record & 4294967295) AS line, sum(skipped_bytes) AS skipped_bytes
FROM private.tracked_omissions JOIN private.tracked_flows USING (flow) GROUP BY vantage ORDER BY vantage
"""


def assess(
    db: DuckDBPyConnection, names: dict[int, str], *, has_groups: bool
) -> tuple[list[str], dict[int, str | None]]:
    """Sentences for the user, and where each vantage is. `names` names each vantage by its files."""
    flaws = rows(db, _FLAWS)
    sentences = [f"{names[row['vantage']]} {text}" for row in flaws for text in _sentences(row)]
    translating = {row["vantage"] for row in rows(db, _TRANSLATING)} if has_groups else set()
    return sentences, {row["vantage"]: _place(row, row["vantage"] in translating) for row in flaws}


def omissions(db: DuckDBPyConnection, names: dict[int, str]) -> list[str]:
    """A sentence for each paste that leaves out packets."""
    return [f"{names[row['vantage']]} {_omitted(row)}" for row in rows(db, _OMISSIONS)]


def _omitted(found: dict[str, int]) -> str:
    others = f" and in {counted(found['places'] - 1, 'more place')}" if found["places"] > 1 else ""
    moved = (
        f", across which the sequence numbers go on by {size(found['skipped_bytes'])}" if found["skipped_bytes"] else ""
    )
    return (
        f"leaves out packets before line {found['line']}{others}{moved}. That is counted neither as loss nor as "
        "silence. Paste the lines in between, or give the capture itself."
    )


def _sentences(flaws: dict[str, int]) -> list[str]:
    def some(key: str) -> str:
        return "its connection" if flaws["flows"] == 1 else f"{flaws[key]:,} of {flaws['flows']:,} connections"

    texts = {
        "with_misses": f"missed {size(flaws['missed_bytes'])} of {some('with_misses')}: they were acknowledged but "
        "are not in it. That is not counted as loss. If the capture dropped them, a larger buffer "
        "(`tcpdump -B 65536 -s 128`) helps.",
        "duplicates": f"holds {counted(flaws['duplicates'], 'frame')} twice, as a mirrored port or `-i any` on a "
        "bridge records them. They are not counted as retransmissions.",
        "one_way": f"saw only one direction of {some('one_way')}, so windows, round trips and most waits are unknown "
        "there.",
        "midstream": f"began after the handshake of {some('midstream')}, so client and server are a guess there.",
        "unscaled": f"lacks the window scale of {some('unscaled')}, so window sizes are unknown there. "
        "`ss -tin` from either end supplies it.",
        "cut": f"has a snaplen that cuts the TCP options of {some('cut')}, so SACK blocks may be missing. "
        "Capture with `-s 128` or more.",
    }
    return [text for key, text in texts.items() if flaws[key]]


def _place(flaws: dict[str, int], translates: bool) -> str | None:
    if flaws["looped"] == flaws["flows"]:
        return "both"
    if translates:
        return "between"
    if not flaws["placed"]:
        return None
    enough = _NEARLY_ALL * flaws["placed"]
    if flaws["at_client"] + flaws["at_server"] < enough:
        return "between"
    return "client" if flaws["at_client"] >= enough else "server" if flaws["at_server"] >= enough else "both"
