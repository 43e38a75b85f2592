"""Compares `strata run --mode cache -c cachegrind` on native traces with cachegrind, in instructions per CPU second.

Each C source is built for RISC-V and for the host, and run with the same arguments. Recording is not timed."""
import json
from pathlib import Path

import measure
from record import compare

BAR = 0.75


def strata_rate(strata: Path, program: Path, arguments: list[str]) -> float:
    trace = program.with_suffix(".strata")
    measure.run(strata, "record", "-o", trace, "--", program, *arguments)
    cost = measure.median_run(strata, "run", "--mode", "cache", "-c", "cachegrind", "--json", "-", trace)
    instructions: int = json.loads(cost.output)["stats"]["instructions"]
    return instructions / cost.cpu_seconds


if __name__ == "__main__":
    compare("cache-only mode beside cachegrind", __doc__, strata_rate, BAR)
