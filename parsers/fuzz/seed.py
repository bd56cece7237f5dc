"""Writes the first inputs of each fuzz target, from the fixtures. See README.md."""

import gzip
import hashlib
import subprocess
from pathlib import Path

from captures import containers, wrappers
from captures.outcome import FIXTURES, STORY, frames_of

from fixtures.scenarios import PLAIN, REPLAYS

# Small inputs run fast, and a mutation has a fair chance of hitting what matters in them.
SEED_BYTES = 4096


def content(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def captures() -> list[bytes]:
    seeds = [content(path) for path in FIXTURES.rglob("*.pcap*")]
    seeds += [containers.pcapng(frames_of(STORY.pcap())[:3], order) for order in "<>"]
    for replay in (PLAIN, REPLAYS["ipv6"]):
        packets = STORY.ip_packets(replay)
        seeds += [wrappers.wrapped(packets[:4], *wrapper, snaplen=256) for wrapper in wrappers.NATIVE.values()]
        seeds += [wrappers.wrapped(wrappers.fragmented(packets[:3], 16), wrappers.RAW, bytes), STORY.pcap(replay)]
    return seeds


def printouts() -> list[bytes]:
    commands = [["tcpdump", "-n", "-r", "-", flags] for flags in ("-S", "-tt", "-ttt", "-ttttv", "-ex", "-t")]
    inputs = [STORY.pcap(), STORY.pcap(REPLAYS["ipv6"]), content(FIXTURES / "recordings/pmtu-blackhole/server.pcap")]
    return [subprocess.run(c, input=i, capture_output=True, check=True).stdout for c in commands for i in inputs]


def main() -> None:
    texts = [content(path) for path in FIXTURES.rglob("*.txt*")]
    printed = printouts() + [text for text in texts if b" > " in text]
    for target, seeds in {"capture": captures(), "ss": texts, "tcpdump": printed}.items():
        folder = Path(__file__).parent / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed[:SEED_BYTES])


if __name__ == "__main__":
    main()
