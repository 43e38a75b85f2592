#!/usr/bin/env python3
"""Whether time for each instruction and peak memory stay level with a longer trace, and time with a larger ROB."""
import statistics
import tempfile
from pathlib import Path

import measure

SHORT, WARMUP = 10_000_000, 2_000_000
MEMORY_BAR_MIB = 64


def length(strata: Path) -> None:
    """The program does the same work throughout, so only the length differs."""
    with tempfile.TemporaryDirectory() as folder:
        program, costs = Path(folder) / "steady", []
        measure.run("riscv64-linux-gnu-gcc", "-O2", "-static", measure.ROOT / "bench/programs/steady.c", "-o", program)
        for count in (SHORT, 10 * SHORT):
            trace = Path(folder) / f"{count}.strata"
            measure.run(strata, "record", "--skip", WARMUP, "--limit", count, "-o", trace, "--", program)
            costs.append(measure.median_run(strata, "run", trace))
    short, long = costs
    change = long.cpu_seconds / 10 / short.cpu_seconds - 1
    measure.verdict("ten times the trace", f"{change:+.0%} for each instruction (bar 10%)", abs(change) < 0.1)
    measure.verdict("peak memory", f"{short.peak_mib:.0f} MiB, then {long.peak_mib:.0f} (bar {MEMORY_BAR_MIB})",
                    max(short.peak_mib, long.peak_mib) < MEMORY_BAR_MIB)


def window(strata: Path) -> None:
    """The queues and registers grow with the ROB, or it would never fill."""
    sizes = {"rob": 352, "issue_queue": 128, "load_queue": 128, "store_queue": 72, "int_registers": 280,
             "fp_registers": 224}

    def seconds(trace: Path, factor: int) -> float:
        settings = [f"--set=core.{key}={factor * size}" for key, size in sizes.items()]
        return measure.run(strata, "run", *settings, trace).cpu_seconds

    for name in ("demo", "stencil", "matrix_walk-rows"):
        trace = measure.ROOT / "traces" / f"{name}.strata"
        change = statistics.median(seconds(trace, 4) / seconds(trace, 1) for _ in range(5)) - 1
        measure.verdict(f"four times the ROB, {name}", f"{change:+.0%} (bar 25%)", change < 0.25)


def main() -> None:
    strata = measure.argument_parser(__doc__).parse_args().strata
    length(strata)
    window(strata)


if __name__ == "__main__":
    main()
