import pytest
from text.reading import HEADER, read, row

from fixtures.scenarios import HANDSHAKE, REPLAYS, Story


def counted(acked, **ends):
    return row(f"bytes_acked:{acked} segs_out:9 segs_in:9", **ends)


def with_id(details):
    return row().rstrip() + f" {details}\n"


LIVES = {
    "counters rise": (counted(100) + counted(200), 1),
    "counters fall": (counted(200) + counted(100), 2),
    "the inode is 0 until accept": (with_id("ino:0 sk:1") + with_id("ino:7 sk:1"), 1),
    "another cookie": (with_id("ino:0 sk:1") + with_id("ino:0 sk:2"), 2),
    "it closes": (counted(100) + row(state="TIME-WAIT"), 1),
    "it opens after closing": (row(state="TIME-WAIT") + row(), 2),
    "with and without -n": (row(peer="192.0.2.2:https") + row(), 1),
    "both ends": (row() + row(local="192.0.2.2:443", peer="192.0.2.1:40000"), 1),
}


@pytest.mark.parametrize("case", LIVES)
def test_reused_ports_make_a_new_connection(case):
    text, connections = LIVES[case]
    assert len(set(read(text).column("connection"))) == connections


HIGH = {"local": "192.0.2.1:50051", "peer": "192.0.2.2:40000"}
ROLES = {
    "an ephemeral port": (row(), "client"),
    "a listener": (row(state="LISTEN", local="*:50051", peer="*:*") + row(**HIGH), "server"),
    "SYN-SENT": (row(state="SYN-SENT", local="192.0.2.1:700", peer="192.0.2.2:2049"), "client"),
    "the SYN in bytes_acked": (row("bytes_sent:9 bytes_acked:10 segs_out:3", local="192.0.2.1:700"), "client"),
    "no SYN in bytes_acked": (row("bytes_sent:9 bytes_acked:9 segs_out:3", **HIGH), "server"),
    "many peers on one port": (row(**HIGH) + row(local=HIGH["local"], peer="192.0.2.3:40000"), "server"),
}


@pytest.mark.parametrize("sign", ROLES)
def test_roles_are_guessed_from(sign):
    text, side = ROLES[sign]
    reading = read(text)
    assert (reading.column("side")[-1], reading.report.connections[0].roles) == (side, "guessed")


def test_listeners_that_share_a_port_stay_in_one_dump():
    assert read(HEADER + row(state="LISTEN", local="*:80", peer="*:*") * 2).column("dump") == [1, 1]


REUSE = Story(
    HANDSHAKE
    + """
    0    ss client every 0.25
    0.1  > P. (5000) acked
    1.1  > R.
    2    > S isn 900000
    +.05 < S.
    +.05 > .
    +.1  > P. (700) acked
    +1
    """
)


@pytest.mark.parametrize("replay", ["ipv6", "mapped"])
def test_each_life_of_a_socket_gets_its_own_connection_in_the_capture(replay):
    reading = read({"pcap": REUSE.pcap(REPLAYS[replay]), "ss": REUSE.ss("client", REPLAYS[replay])})
    first, second = sorted(reading.report.connections, key=lambda connection: connection.start_s)
    sent = {(s["bytes_sent"], s["connection"]) for s in reading.samples if s["bytes_sent"]}
    assert sent == {(5000, first.id), (700, second.id)}


def test_a_service_name_that_is_not_known_still_matches():
    reading = read({"pcap": REUSE.pcap(), "ss": REUSE.ss("client").replace(":8080", ":our-api")})
    assert reading.report.totals.connections == 2


@pytest.mark.parametrize(
    ("options", "lines"),
    [({"ports": (443,)}, [2, 5]), ({"addresses": ("192.0.2.9",)}, [3, 6]), ({"since_s": 1_784_000_001}, [5, 6])],
)
def test_options_narrow_the_samples(options, lines):
    dump = row() + row(peer="192.0.2.9:22")
    assert read(f"1784000000\n{dump}1784000005\n{dump}", **options).column("line") == lines
