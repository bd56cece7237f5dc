"""The requests in recordings of real servers, held against tshark's and against what the recipes did."""

import gzip
import json
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from fixtures.lab.network import SERVER_PORT
from fixtures.lab.servers import databases, unread, web
from fixtures.labels import FIXTURES, is_alarm
from tcpwhy.options import InputFile
from tcpwhy.pipeline.analyze import analyze
from tcpwhy.report.build import report
from tcpwhy.store.analysis import CAUSE_COLUMNS, rows

RECIPES = {recipe.name: recipe for recipe in (*web.RECIPES, *databases.RECIPES, *unread.RECIPES)}
ENCRYPTED = [name for name, recipe in RECIPES.items() if recipe.durations_s is not None]
READABLE = [name for name, recipe in RECIPES.items() if name not in ENCRYPTED and recipe not in unread.RECIPES]
STAMP_S = 2e-6
# Its five requests leave in one segment, behind the settings.
HIDDEN_BY_A_SHORT_SNAP_LENGTH = {"node-http2"}
FIELDS = (
    *("frame.time_epoch", "tcp.stream", "tcp.dstport", "tcp.len", "http.request.method", "http.request.uri"),
    *("http.response.code", "http2.streamid", "http2.type", "http2.flags", "http2.headers.path"),
    *("http2.headers.status", "pgsql.type", "pgsql.code", "mysql.command", "mysql.error_code"),
)


def capture(name):
    return FIXTURES / "servers" / name / "client.pcap.gz"


def analyzed(path):
    with analyze([InputFile(path, path.name)], keep_packets=True) as analysis:
        views = {view: rows(analysis.db, f"FROM {view} ORDER BY start_s") for view in ("requests", "lookups")}
        return report(analysis.db), views["requests"], views["lookups"]


@cache
def recorded(name):
    return analyzed(capture(name))


def tshark(name, *arguments):
    command = ["tshark", "-n", "-r", capture(name), "-T", "json", *arguments]
    return [packet["_source"]["layers"] for packet in json.loads(subprocess.check_output(command))]


def segments(name):
    """Each segment with data, as tshark's lists of values by field."""
    decoding = ["-d", f"tcp.port=={SERVER_PORT},{RECIPES[name].dissector}", "-o", "tcp.reassemble_out_of_order:TRUE"]
    wanted = [f"-e{field}" for field in FIELDS]
    return [
        defaultdict(list, each) for each in tshark(name, *decoding, f"-Ytcp.len>0&&tcp.port=={SERVER_PORT}", *wanted)
    ]


def is_request(segment):
    return segment["tcp.dstport"] == [str(SERVER_PORT)]


def time_of(segment):
    return float(segment["frame.time_epoch"][0])


def http1(found):
    """tshark shows a message at its last segment. Each is (name, status, end)."""
    asked = [
        f"{s['http.request.method'][0]} {s['http.request.uri'][0].partition('?')[0]}"
        for s in found
        if s["http.request.method"]
    ]
    answers = [(s["http.response.code"][0], time_of(s)) for s in found if s["http.response.code"] not in ([], ["100"])]
    return [(name, *answer) for name, answer in zip(asked, answers, strict=True)]


def http2(found):
    """The time at which the server ended each stream, and the paths and statuses in their order on the wire."""
    ends = [
        time_of(segment)
        for segment in found
        if not is_request(segment)
        for kind, flags in zip(segment["http2.type"], segment["http2.flags"], strict=True)
        if kind in ("0", "1") and int(flags, 16) & 1
    ]
    paths, statuses = ([value for s in found for value in s[f"http2.headers.{key}"]] for key in ("path", "status"))
    return ends, [path.partition("?")[0] for path in paths], statuses


def turns(found):
    """For a client that asks one thing at a time: when each of its turns began, and when the server's reply ended."""
    result, latest = [], {}
    for segment in found:
        [stream] = segment["tcp.stream"]
        if is_request(segment) and (stream not in latest or latest[stream][1]):
            latest[stream] = [time_of(segment), None]
            result.append(latest[stream])
        elif not is_request(segment) and stream in latest:
            latest[stream][1] = time_of(segment)
    return result


@pytest.mark.parametrize("name", READABLE)
def test_the_requests_are_those_that_tshark_finds(name):
    requests, found, dissector = recorded(name)[1], segments(name), RECIPES[name].dissector
    assert requests
    assert {request["basis"] for request in requests} == {"decoded"}
    starts = [start for start, _ in turns(found)] + [time_of(each) for each in found if dissector == "http2"]
    assert all(request["start_s"] in [pytest.approx(start, abs=STAMP_S) for start in starts] for request in requests)
    if dissector == "http":
        assert [(r["name"], r["status"], pytest.approx(r["end_s"], abs=STAMP_S)) for r in requests] == http1(found)
    elif dissector == "http2":
        ends, paths, statuses = http2(found)
        finished = [request for request in requests if not request["waits_on_purpose"]]
        assert sorted(request["end_s"] for request in finished) == pytest.approx(ends, abs=STAMP_S)
        assert sorted(request["name"].split()[-1] for request in requests) == sorted(paths)
        if requests[0]["protocol"] == "http2":
            assert sorted(request["status"] for request in requests) == sorted(statuses)
    else:
        assert_database_requests(requests, found, dissector)


def assert_database_requests(requests, found, dissector):
    values = defaultdict(list)
    for segment in found:
        for field, listed in segment.items():
            values[field] += listed
    replies = [pytest.approx(end, abs=STAMP_S) for _, end in turns(found) if end]
    assert all(request["end_s"] in replies for request in requests if not request["waits_on_purpose"])
    statuses = [request["status"] for request in requests if request["status"]]
    if dissector == "pgsql":
        assert len(requests) == sum(kind in ("Simple query", "Sync") for kind in values["pgsql.type"])
        assert statuses == values["pgsql.code"]
    elif dissector == "mysql":
        assert len(requests) == values["mysql.command"].count("3")
        assert statuses == values["mysql.error_code"]


def test_redis_commands_are_those_of_the_recipe():
    """tshark shows Redis's values, and does not pair them."""
    requests = recorded("redis-resp3")[1]
    names = ["BLPOP", "EXEC", "HGETALL", "HSET", "INCR", "MULTI", "PUBLISH", "SET", "SUBSCRIBE", "XREAD", "XREAD"]
    assert sorted(request["name"] for request in requests) == names
    assert [(r["name"], r["status"]) for r in requests if r["outcome"] != "answered"] == [("INCR", "WRONGTYPE")]
    assert sorted(r["name"] for r in requests if r["waits_on_purpose"]) == ["BLPOP", "SUBSCRIBE", "XREAD"]
    assert len(recorded("redis-freeze")[1]) == 4 * 60


def test_the_fetches_that_tshark_finds_in_kafka_wait_on_purpose():
    name, fetch = "kafka-idle-consumer", 1
    found = tshark(name, "-d", f"tcp.port=={SERVER_PORT},kafka", f"-Ykafka.request_key=={fetch}", "-etcp.dstport")
    waiting = [request for request in recorded(name)[1] if request["waits_on_purpose"]]
    assert len(waiting) == sum(map(is_request, found)) > 40


def test_only_the_slow_query_is_mongodbs_fault():
    [finding] = recorded("mongodb-slow-find")[0].findings
    assert finding.cost_s == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("name", ["dnsmasq-dead-resolver", "dnsmasq-over-tcp"])
def test_the_lookups_are_those_that_tshark_finds(name):
    lookups = recorded(name)[2]
    found = tshark(name, "-Ydns", "-edns.flags.response", "-edns.flags.rcode")
    codes = [code for packet in found for code in packet.get("dns.flags.rcode", [])]
    assert sum(lookup["tries"] for lookup in lookups) == sum(p["dns.flags.response"].count("0") for p in found)
    assert sorted({"NOERROR": "0", "NXDOMAIN": "3"}[lookup["status"]] for lookup in lookups) == sorted(codes)
    assert "shop" in [connection.server_name for connection in recorded(name)[0].connections if connection.lookup_s]


def cut_short(name, folder):
    """As `tcpdump -s 128` would have kept it."""
    data, position = gzip.decompress(capture(name).read_bytes()), 24
    parts = [data[:position]]
    while position < len(data):
        length = int.from_bytes(data[position + 8 : position + 12], "little")
        kept = data[position + 16 :][: min(length, 128)]
        parts += [data[position : position + 8], len(kept).to_bytes(4, "little"), data[position + 12 :][:4], kept]
        position += 16 + length
    Path(folder, "short.pcap").write_bytes(b"".join(parts))
    return Path(folder, "short.pcap")


@pytest.mark.parametrize("name", RECIPES)
def test_the_alarms_are_the_recipes_at_any_snap_length(name, tmp_path):
    recipe, truth = RECIPES[name], json.loads(capture(name).with_name("truth.json").read_text())
    assert truth["summary"] == recipe.summary
    for result, requests, _ in (recorded(name), analyzed(cut_short(name, tmp_path))):
        alarms = {finding.rule for finding in result.findings if is_alarm(finding)}
        is_hidden = name in HIDDEN_BY_A_SHORT_SNAP_LENGTH and result is not recorded(name)[0]
        assert alarms == (set() if is_hidden else set(recipe.alarms))
        for request in requests:
            shares_s = sum(request[column] for column in CAUSE_COLUMNS.values())
            assert shares_s == pytest.approx(request["duration_s"], abs=1e-4)
        if name in ENCRYPTED:
            assert [round(request["duration_s"]) for request in requests] == list(recipe.durations_s)
