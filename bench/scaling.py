#!/usr/bin/env python3
"""Whether time for each instruction and peak memory stay level with a longer trace, and time with a larger ROB."""
import tempfile
from functools import partial
from pathlib import Path

import measure

SHORT, WARMUP = 10_000_000, 2_000_000
MEMORY_BAR_MIB = 64
COMMANDS = ["run", "run --html /dev/null", "profile"]


def length(strata: Path) -> None:
    """The program does the same work throughout, so only the length differs."""
    with tempfile.TemporaryDirectory() as folder:
        program, short, long = (Path(folder, name) for name in ("steady", "short.strata", "long.strata"))
        measure.run("riscv64-linux-gnu-gcc", "-O2", "-static", measure.ROOT / "bench/programs/steady.c", "-o", program)
        for trace, count in ((short, SHORT), (long, 10 * SHORT)):
            measure.run(strata, "record", "--skip", WARMUP, "--limit", count, "-o", trace, "--", program)
        change = measure.median_ratio(lambda: measure.run(strata, "run", long).cpu_seconds,
                                      lambda: sum(measure.run(strata, "run", short).cpu_seconds for _ in range(10))) - 1
        measure.verdict("ten times the trace", f"{change:+.0%} for each instruction (bar 10%)", abs(change) < 0.1)
        for command in COMMANDS:
            peaks = [measure.run(strata, *command.split(), trace).peak_mib for trace in (short, long)]
            measure.memory_verdict(command, *peaks)
            if command == "run":
                measure.verdict("peak memory", f"{max(peaks):.0f} MiB (bar {MEMORY_BAR_MIB})",
                                max(peaks) < MEMORY_BAR_MIB)


def window(strata: Path) -> None:
    """The queues and registers grow with the ROB, or it would never fill."""
    sizes = {"rob": 352, "issue_queue": 128, "load_queue": 128, "store_queue": 72, "int_registers": 280,
             "fp_registers": 224}

    def seconds(trace: Path, factor: int) -> float:
        settings = [f"--set=core.{key}={factor * size}" for key, size in sizes.items()]
        return measure.run(strata, "run", *settings, trace).cpu_seconds

    for name in ("demo", "stencil", "matrix_walk-rows"):
        trace = measure.ROOT / "traces" / f"{name}.strata"
        change = measure.median_ratio(partial(seconds, trace, 4), partial(seconds, trace, 1)) - 1
        measure.verdict(f"four times the ROB, {name}", f"{change:+.0%} (bar 25%)", change < 0.25)


def main() -> None:
    strata = measure.argument_parser(__doc__).parse_args().strata
    length(strata)
    window(strata)


if __name__ == "__main__":
    main()
