"""What leads the report, what is set aside, and when traffic may be called healthy."""

import pytest
from stories.applications import exchange, redis, response
from stories.diagnosis import diagnose
from stories.parts import CLOSE, EXCHANGE, REQUEST, each, extended, flights

from fixtures.scenarios import HANDSHAKE, Replay, Story, frames
from tcpwhy.options import InputFile, Options
from tcpwhy.pipeline.analyze import analyze
from tcpwhy.report.build import report

WORKS = HANDSHAKE + EXCHANGE * 3 + CLOSE
SLOW = HANDSHAKE + EXCHANGE + (REQUEST + "+2 < P. (500) acked\n+.05") * 2 + CLOSE
REFUSED = "+0 > S\n+.05 < R.\n"
CHECK = "connection {0} 8081\n{1}" + HANDSHAKE + "+0 > P. (40)\n+.05 < P. (3000)\n+.05 > R. ack 1001"


def report_of(files, **options):
    with analyze([InputFile(file, file.name) for file in files], Options(**options)) as analysis:
        return report(analysis.db)


def paste(tmp_path, text):
    (tmp_path / "paste.txt").write_text(text)
    return report_of([tmp_path / "paste.txt"])


def test_seconds_of_slow_answers_lead_over_a_stray_refusal():
    findings = diagnose(Story(f"connection 50000 9999\n{REFUSED}connection 40000 8080{SLOW}")).report.findings
    assert [finding.rule for finding in findings] == ["slow-response", "connection-refused"]


def test_many_refusals_lead_over_one_slow_answer():
    refusals = each("connection {0} 9999\n" + REFUSED, range(50000, 50020))
    result = diagnose(Story(f"{refusals}connection 40000 8080{SLOW}")).report
    assert result.findings[0].rule == "connection-refused"
    assert "on 20 connections" in result.verdict


def test_round_trips_of_seconds_lead_over_a_moment_of_slow_start(tmp_path):
    burst = REQUEST + flights("<", 10, 20, 40, 80)
    restarts = f"connection 40001 8081\n0{HANDSHAKE}{burst}+3{burst}+3{burst}{CLOSE}"
    bloated = f"connection 40000 8080\n20{HANDSHAKE}+0 > . (1500000) over 2 acked\n"
    files = Story(restarts).write(tmp_path / "a") + Story(bloated, bytes_per_s=200_000).write(tmp_path / "b")
    findings = report_of(files).findings
    assert [finding.rule for finding in findings] == ["bufferbloat", "idle-cwnd-reset", "rate-limited"]


def test_a_queue_leads_over_the_costlier_loss_that_it_causes():
    filling = "+0 > . (1100000) over 5 acked\n5.1 > . (1000) lost\n+0 > . (3000) acked\n"
    filling += "5.9 > . 1100001:1101001 lost\n8 > . 1100001:1101001 acked\n"
    queue, loss, link = diagnose(Story(HANDSHAKE + filling + "+.5" + CLOSE, bytes_per_s=200_000)).report.findings
    assert (link.rule, link.severity) == ("rate-limited", "info")
    assert (queue.rule, loss.rule, loss.explained_by) == ("bufferbloat", "packet-loss", queue.id)
    assert loss.cost_s > queue.facts["rtt_max_ms"] / 1000 + 1


def test_the_headline_has_the_cost_of_the_whole_fault():
    result = diagnose(Story(each("connection {0}\n0" + SLOW, range(40000, 40003)))).report
    assert result.groups[0].cost_s == pytest.approx(12, abs=0.01)
    assert "which cost 12 s in all on 3 connections" in result.verdict


EXPECTED = {
    "scan": Story(each("connection 50000 {0}\n" + REFUSED, range(1, 30)) + "connection 40000 8080" + WORKS),
    "health-check": Story(each(CHECK, [(50000 + n, 2 * n) for n in range(5)]) + "connection 40000 8080" + WORKS),
    "client-left": Story(HANDSHAKE + REQUEST + "+0 < . (10000) acked\n+.1 < . (20000)\n+.04 > R."),
}


@pytest.mark.parametrize("reason", EXPECTED)
def test_expected_traffic_is_set_aside_visibly_and_reversibly(reason, tmp_path):
    files = EXPECTED[reason].write(tmp_path)
    result = report_of(files)
    assert (result.health, result.findings, [aside.reason for aside in result.set_aside]) == ("healthy", [], [reason])
    assert "set aside" in result.verdict
    assert report_of(files, keep_expected=True).health == "faulty"


def test_a_client_that_keeps_calling_dead_backends_is_no_scanner():
    calls = each("connection {0} {1}\n" + REFUSED, [(50000 + n, 9000 + n % 12) for n in range(48)])
    assert diagnose(Story(calls)).report.health == "faulty"


@pytest.mark.parametrize(("syns_s", "fallback_s", "health"), [([0], 0.25, "healthy"), ([0, 1, 3], 7, "faulty")])
def test_the_losing_half_of_a_dual_stack_connect_does_no_harm_if_not_waited_for(syns_s, fallback_s, health, tmp_path):
    attempt = Story(each("{0} > S lost", syns_s)).ip_packets(Replay(ipv6=True))
    packets = attempt + Story(f"{fallback_s}{HANDSHAKE}{EXCHANGE}+2{CLOSE}").ip_packets()
    capture = tmp_path / "client.pcap"
    capture.write_bytes(frames.pcap(frames.Frame(each.time_ns, frames.ethernet(each.data)) for each in packets))
    assert report_of([capture]).health == health


@pytest.mark.parametrize(
    "options", [{"ignore_ports": (9999,)}, {"ignore_rules": ("connection-refused",)}], ids=["port", "rule"]
)
def test_what_the_user_ignores_is_set_aside(options, tmp_path):
    files = Story(f"connection 50000 9999\n{REFUSED}connection 40000 8080{WORKS}").write(tmp_path)
    result = report_of(files, **options)
    assert (report_of(files).health, result.health) == ("faulty", "healthy")
    assert [(aside.reason, aside.rules) for aside in result.set_aside] == [("ignored", ["connection-refused"])]


def test_ignoring_all_the_traffic_does_not_make_it_healthy(tmp_path):
    assert report_of(Story(SLOW).write(tmp_path), ignore_addresses=("198.51.100.20",)).health == "inconclusive"


UNACKNOWLEDGED = "connection 40001" + HANDSHAKE + EXCHANGE + "+0 > P. (70) lost\n+3"
HOLE = "+0 > . (1000) lost\n+0 > P. (3000)\n+.1 < . sack 1101:4101\n"
HALF_A_HEAD = "+0 > P. b'GET /a HTTP/1.1\\r\\n' acked\n+8\n" + exchange(b"\r\n", response())
NOT_SEEN_WORKING = {
    "no answer": (HANDSHAKE + REQUEST, "no answer"),
    "a lone syn": ("0 > S", "never seen to complete"),
    "one direction": (HANDSHAKE.replace("S.", "S. missed") + "+1 > P. (100)\n" * 5, "one direction"),
    "only keepalives": (HANDSHAKE + "+15 > . 0:0 acked\n" * 2, "no data has passed"),
    "one stuck among the working": (UNACKNOWLEDGED + "\nconnection 40000" + WORKS, "70 bytes"),
    "the last packet asks for missing data": (HANDSHAKE + EXCHANGE + HOLE, "is missing 1,000 bytes"),
    "half a head": (HANDSHAKE + HALF_A_HEAD, "middle of a"),
    "more without an answer": (HANDSHAKE + REQUEST + "+8" + EXCHANGE + CLOSE, "paused within a request, gave one up"),
    "a wrong password": (
        HANDSHAKE + exchange(redis("AUTH", "secret"), b"-WRONGPASS no\r\n") + CLOSE,
        "refused the login",
    ),
    "the server closes each before a word": (
        "".join(f"connection {port}{HANDSHAKE}+3 < F.\n+.06 > F. acked\n" for port in (40000, 40001, 40002)),
        "before either sent anything",
    ),
}


def test_a_hole_in_a_connection_whose_ports_are_used_again_is_not_the_end_of_the_evidence():
    again = "+5 > S isn 900000000\n+.05 < S. isn 700000000\n+.05 > .\n" + EXCHANGE + CLOSE
    result = diagnose(Story(HANDSHAKE + EXCHANGE + HOLE + "\n" + again)).report
    assert len(result.connections) == 2
    assert "the evidence ends" not in result.verdict


@pytest.mark.parametrize("name", NOT_SEEN_WORKING)
def test_healthy_needs_connections_that_were_seen_to_work(name):
    script, words = NOT_SEEN_WORKING[name]
    result = diagnose(Story(script)).report
    assert result.health == "inconclusive"
    assert words in result.verdict


def test_a_request_that_the_end_of_the_capture_cuts_off_spoils_nothing():
    assert diagnose(Story(WORKS + "connection 40001" + HANDSHAKE + "+0 > P. (100)")).report.health == "healthy"


def test_nor_does_a_loss_that_it_cuts_off_while_other_traffic_goes_on():
    story = Story(HANDSHAKE + EXCHANGE + HOLE + "connection 40001\n+.1 > S")
    assert diagnose(story).report.health == "healthy"


def test_nor_do_health_checks_that_their_client_closes_without_a_word():
    story = Story("".join(f"connection {port}{HANDSHAKE}{CLOSE}" for port in (40000, 40001, 40002)))
    assert diagnose(story).report.health == "healthy"


def test_a_socket_that_has_been_stuck_for_days_is_described(tmp_path):
    row = "FIN-WAIT-1 0 1 192.0.2.10:40000 198.51.100.20:443\n\t cubic rto:2880 rtt:41/20 mss:1448 cwnd:1 "
    result = paste(tmp_path, row + "bytes_acked:911 lastsnd:259200410 lastrcv:259200455 lastack:259200370 minrtt:38\n")
    assert result.health == "inconclusive"
    assert "for 3 days" in result.verdict


def test_one_bare_row_of_ss_is_not_healthy(tmp_path):
    assert paste(tmp_path, "ESTAB 0 0 192.0.2.10:40000 198.51.100.20:443\n").health == "inconclusive"


def test_healthy_says_that_a_file_was_cut_short(tmp_path):
    (tmp_path / "cut.pcap").write_bytes(Story(WORKS).pcap()[:-20])
    result = report_of([tmp_path / "cut.pcap"])
    assert result.health == "healthy"
    assert "cut.pcap is cut short" in result.verdict


UPLOAD = Story(HANDSHAKE + flights(">", 10, 20, 40) + CLOSE)


@pytest.mark.parametrize(("host", "result"), [("client", "no-evidence"), ("server", "clear")])
def test_only_the_receivers_ss_clears_the_receivers_buffer(host, result):
    assert diagnose(extended(UPLOAD, f"0.06 ss {host} every 0.1")).check("rcvbuf-runaway") == result


def test_another_connections_ss_clears_nothing(tmp_path):
    other = Story("connection 50000 22" + UPLOAD.script + "0.06 ss server every 0.1").write(tmp_path / "other")[1]
    [check] = [each for each in report_of([UPLOAD.write(tmp_path)[0], other]).checks if each.rule == "rcvbuf-runaway"]
    assert (check.result, check.checked, check.subjects) == ("no-evidence", 1, 2)


def test_a_list_of_which_most_rows_cannot_be_read_is_not_healthy(tmp_path):
    up, down = "192.0.2.5\t192.0.2.6", "192.0.2.6\t192.0.2.5"
    rows = [f"{up}\tTCP\t66"] * 3 + [f"{up}\tHTTP\t466", f"{down}\tTCP\t66", f"{down}\tHTTP\t266", f"{up}\tTCP\t66"]
    result = paste(tmp_path, "".join(f"{n}\t0.00{n}\t{row}\n" for n, row in enumerate(rows, 1)))
    assert result.health == "inconclusive"
    assert "most of the text could not be read" in result.verdict
