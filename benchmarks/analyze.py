"""Times whole commands beside their peers, and prints the table of docs/performance.md: `make bench`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import loads

PACKETS = 2_000_000
SS_ROWS = 1_000_000
AWKWARD_COUNT = 100_000
TCPWHY = Path(sys.executable).with_name("tcpwhy")

Line = tuple[str, str, str]


@dataclass(frozen=True)
class Cost:
    wall_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s, {self.peak_mb:,.0f} MB"


def run(*command: object, runs: int = 3, reset: Path | None = None) -> Cost:
    """The median time, and the peak memory of the largest process. `reset` is emptied before each run."""
    costs = []
    for _ in range(runs):
        if reset:
            shutil.rmtree(reset, ignore_errors=True)
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        costs.append(Cost(time.perf_counter() - started, usage.ru_maxrss / 1024))
    return Cost(statistics.median(cost.wall_s for cost in costs), max(cost.peak_mb for cost in costs))


def ratio(cost: Cost, to: Cost) -> str:
    return f"{cost.wall_s / to.wall_s:.2f} times"


def captures(folder: Path) -> Iterator[Line]:
    for shape in ("bulk", "churn"):
        file, store = loads.traffic(folder, shape, PACKETS), folder / "store"
        analyze = run(TCPWHY, "analyze", file, "--json", runs=5)
        yield f"`analyze`, {shape}", str(analyze), ""
        for peer in (["tcptrace", "-n", "-l", "-r"], ["tshark", "-n", "-q", "-z", "expert", "-r"]):
            cost = run(*peer, file, runs=3 if (peer[0], shape) == ("tcptrace", "bulk") else 1)
            yield f"`{peer[0]}`, {shape}", str(cost), f"{ratio(cost, analyze)} `analyze`"
        stored = run(TCPWHY, "import", "--data-dir", store, file, reset=store)
        extra = sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) - file.stat().st_size
        yield (
            f"`import`, {shape}",
            str(stored),
            f"{ratio(stored, analyze)} `analyze`; {extra / PACKETS:.0f} bytes a packet",
        )
        shutil.rmtree(store)


def tenfold(folder: Path) -> Iterator[Line]:
    for shape in ("bulk", "churn"):
        files, store = [loads.traffic(folder, shape, count) for count in (PACKETS, 10 * PACKETS)], folder / "store"
        for command in (["analyze", "--json"], ["import", "--data-dir", store]):
            small, large = (run(TCPWHY, *command, file, runs=1, reset=store) for file in files)
            yield f"`{command[0]}`, {shape}, 20M packets", str(large), f"{ratio(large, small)} 2M packets"
        shutil.rmtree(store)
        files[1].unlink()


def text(folder: Path) -> Iterator[Line]:
    file = loads.ss_log(folder, SS_ROWS)
    analyze, mawk = run(TCPWHY, "analyze", file, "--json"), run("mawk", "{n+=NF}", file)
    yield "`analyze`, 1M ss rows of 5,000 sockets", str(analyze), f"{ratio(analyze, mawk)} `mawk '{{n+=NF}}'`"


def small(folder: Path) -> Iterator[Line]:
    analyze = run(TCPWHY, "analyze", loads.traffic(folder, "churn", 100), "--json", runs=9)
    floor = run(sys.executable, "-c", "import duckdb; duckdb.connect()", runs=9)
    yield "`analyze`, 100 packets", str(analyze), f"{ratio(analyze, floor)} importing DuckDB and connecting"


def awkward(folder: Path) -> Iterator[Line]:
    for shape in loads.AWKWARD:
        counts = (AWKWARD_COUNT, 4 * AWKWARD_COUNT)
        files = [loads.awkward(folder, shape, count) for count in counts]
        once, fourfold = (run(TCPWHY, "analyze", file, "--json", runs=1) for file in files)
        yield f"`analyze`, {shape} of 100,000", str(once), f"400,000 take {ratio(fourfold, once)} that"


PARTS = {part.__name__: part for part in (captures, text, small, awkward, tenfold)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--loads", type=Path, help="keep the inputs in this folder, which needs 6 GB")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("| Work | Time, peak memory | Compared |\n|---|---|---|")
        for part in args.parts:
            for line in PARTS[part](args.loads or Path(scratch)):
                print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
