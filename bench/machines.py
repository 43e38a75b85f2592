#!/usr/bin/env python3
"""What realistic machines cost beside ChampSim's stock one, and what a second host thread gains, on real programs."""
import statistics
from pathlib import Path

import measure

REGION = ["--limit", "30M"]
ROUNDS = 7
COST_BAR, THREAD_BAR = 1.4, 1.3
REALISTIC = ("default", "server")


def ratios_on(strata: Path, trace: Path) -> list[float]:
    """The cost of each realistic machine, and then the gain on the default one."""
    def run(machine: str, threads: int) -> measure.Cost:
        return measure.run(strata, "run", "-c", machine, "--threads", threads, *REGION, trace)

    rounds = []
    for _ in range(ROUNDS):  # the two runs of each ratio are neighbours, since a shared host's speed drifts
        server, stock, default, threaded = run("server", 1), run("champsim", 1), run("default", 1), run("default", 2)
        rounds.append([default.cpu_seconds / stock.cpu_seconds, server.cpu_seconds / stock.cpu_seconds,
                       default.wall_seconds / threaded.wall_seconds])
    return [statistics.median(column) for column in zip(*rounds)]


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--recordings", type=measure.absolute, help="a folder of .strata files of long programs")
    args = parser.parse_args()
    if not args.recordings:
        measure.skipped("realistic machines and a second host thread", "--recordings")
        return
    print(f"{'':12}", *(f"{name:>9}" for name in (*REALISTIC, "2 threads")))
    rows = []
    for trace in measure.files_in(args.recordings, "*.strata"):
        rows.append(ratios_on(args.strata, trace))
        print(f"{trace.stem:12}", *(f"{ratio:9.2f}" for ratio in rows[-1]), flush=True)
    *costs, gain = (statistics.geometric_mean(column) for column in zip(*rows))
    for machine, cost in zip(REALISTIC, costs):
        measure.verdict(f"{machine}, CPU time", f"{cost:.2f}x champsim (bar {COST_BAR})", cost <= COST_BAR)
    measure.verdict("a second host thread, wall time", f"{gain:.2f}x one (bar {THREAD_BAR})", gain >= THREAD_BAR)


if __name__ == "__main__":
    main()
