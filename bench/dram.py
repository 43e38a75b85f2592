#!/usr/bin/env python3
"""DRAM alone beside DRAMsim3: CPU time of the whole process on six kinds of request trace."""
import json
import math
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import measure

BAR = 20
LINES = (16 << 30) // 64
LINES_IN_A_ROW_OF_EVERY_BANK = 1 << 12

Request = tuple[int, bool]  # the line, and whether it is written


def sequential(count: int, _: random.Random) -> Iterator[Request]:
    return ((line, False) for line in range(count))


def scattered(count: int, chance: random.Random) -> Iterator[Request]:
    return ((line, False) for line in chance.sample(range(LINES), count))


def scattered_mix(count: int, chance: random.Random) -> Iterator[Request]:
    return ((line, chance.random() < 1 / 3) for line in chance.sample(range(LINES), count))


def one_bank(count: int, _: random.Random) -> Iterator[Request]:
    rows = LINES // LINES_IN_A_ROW_OF_EVERY_BANK
    return ((i % rows * LINES_IN_A_ROW_OF_EVERY_BANK + i // rows, False) for i in range(count))


def three_streams(count: int, _: random.Random) -> Iterator[Request]:
    return ((i % 3 * (LINES // 4 + 640) + i // 3, i % 3 == 2) for i in range(count))


@dataclass
class Kind:
    name: str
    pattern: Callable[[int, random.Random], Iterator[Request]]
    count: int
    mean_gap: int  # clocks between arrivals; 0 saturates the channel


KINDS = [
    Kind("sequential reads, saturated", sequential, 2_000_000, 0),
    Kind("random reads, light", scattered, 1_000_000, 30),
    Kind("random reads, saturated", scattered, 1_000_000, 0),
    Kind("random reads and writes, saturated", scattered_mix, 1_200_000, 0),
    Kind("conflicts in one bank, saturated", one_bank, 1_000_000, 0),
    Kind("three streams, light", three_streams, 1_200_000, 20),
]


def write_trace(path: Path, kind: Kind, share: float) -> None:
    chance = random.Random(1)
    cycle = 0
    with path.open("w") as file:
        for line, writes in kind.pattern(int(kind.count * share), chance):
            if kind.mean_gap:
                cycle += 1 + int(math.log(1 - chance.random()) / math.log(1 - 1 / kind.mean_gap))
            file.write(f"0x{line * 64:X} {'WRITE' if writes else 'READ'} {cycle}\n")


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--dramsim3", type=measure.absolute, help="its program, with its configs folder beside it")
    parser.add_argument("--share", type=float, default=1, help="of each trace's full length")
    arguments = parser.parse_args()
    if not arguments.dramsim3:
        measure.skipped("DRAM alone", "--dramsim3")
        return
    part = arguments.dramsim3.parent / "configs" / "DDR4_8Gb_x8_3200.ini"
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace = folder / "requests.trace"
        for kind in KINDS:
            write_trace(trace, kind, arguments.share)
            ours = measure.median_run(arguments.strata, "run", "-c", "dramsim3-ddr4", "--json", "-", trace)
            stats = json.loads(ours.output)["stats"]
            theirs = measure.run(arguments.dramsim3, part, "-c", int(stats["dram.cycles"]) + 1, "-t", trace, "-o",
                                 folder, folder=folder)
            latency = json.loads((folder / "dramsim3.json").read_text())["0"]["average_read_latency"]
            ratios.append(theirs.cpu_seconds / ours.cpu_seconds)
            rate = (stats["dram.reads"] + stats["dram.writes"]) / ours.cpu_seconds / 1e6
            print(f"  {kind.name:36} {rate:5.1f} M requests/s {ratios[-1]:6.1f}x   "
                  f"read latency {stats['dram.read_latency_cycles']:.2f}, DRAMsim3 {latency:.2f}", flush=True)
    measure.verdict("DRAM alone", f"{statistics.geometric_mean(ratios):.1f}x DRAMsim3, least {min(ratios):.1f}x "
                    f"(bar {BAR})", min(ratios) >= BAR)


if __name__ == "__main__":
    main()
