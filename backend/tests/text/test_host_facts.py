import pytest
from text.reading import read, row

OUTPUTS = {
    "sysctl": (
        "net.ipv4.tcp_rmem = 4096\t131072\t6291456\nnet.ipv4.tcp_fastopen_key = 0a0b0c0d\nvm.swappiness = 60\n"
        "# net.ipv4.tcp_sack = 0\nkernel.osrelease = 6.1.0\n/proc/sys/net/core/somaxconn:4096\n",
        {"net.ipv4.tcp_rmem": "4096 131072 6291456", "release": "6.1.0", "net.core.somaxconn": "4096"},
    ),
    "nstat": (
        "#kernel\nTcpExtPruneCalled 2875 0.0\n> TcpInSegs 13 0.0 (overflow)\n",
        {"TcpExtPruneCalled": "2875", "TcpInSegs": "13"},
    ),
    "nstat -j": ('{"kernel":{"TcpInSegs":13,"TcpOutRsts":2}}', {"TcpInSegs": "13", "TcpOutRsts": "2"}),
    "netstat -s": (
        "Tcp:\n    40 segments retransmitted\n    InCsumErrors: 1\nTcpExt:\n"
        "    5 packets pruned from receive queue because of socket buffer overrun\n"
        "    2 packets pruned from receive queue\n    TCPWqueueTooBig: 3\n",
        {
            "TcpRetransSegs": "40",
            "TcpInCsumErrors": "1",
            "TcpExtPruneCalled": "5",
            "TcpExtRcvPruned": "2",
            "TcpExtTCPWqueueTooBig": "3",
        },
    ),
    "/proc/net/netstat": (
        "TcpExt: ListenOverflows ListenDrops\nTcpExt: 4 6\n",
        {"TcpExtListenOverflows": "4", "TcpExtListenDrops": "6"},
    ),
    "uname -a": (
        "Linux web-1 6.1.0-13-amd64 #1 SMP Fri Sep 29 10:00:00 UTC 2023 x86_64 GNU/Linux\n",
        {"system": "Linux", "hostname": "web-1", "release": "6.1.0-13-amd64"},
    ),
}


@pytest.mark.parametrize("tool", OUTPUTS)
def test_a_tools_output_gives_facts(tool):
    text, facts = OUTPUTS[tool]
    reading = read({"ss": row(), "facts": text})
    assert (reading.facts, reading.source("facts").kind, reading.report.warnings) == (facts, "host-facts", [])


def test_facts_may_stand_beside_a_dump_and_the_kernels_date_is_no_stamp():
    text, facts = OUTPUTS["uname -a"]
    reading = read(text + row())
    assert (reading.facts, reading.column("time_s")) == (facts, [None])
