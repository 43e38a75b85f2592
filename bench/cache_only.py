"""Compares `strata run --mode cache -c cachegrind` on native traces with cachegrind, in instructions per CPU second.

Each C source is built for RISC-V and for the host, and run with the same arguments. Recording is not timed."""
import json
import statistics
import tempfile
from pathlib import Path

import measure
from record import build, cachegrind_rate

BAR = 0.75
WHAT = "cache-only mode beside cachegrind"


def strata_rate(strata: Path, program: Path, arguments: list[str]) -> float:
    trace = program.with_suffix(".strata")
    measure.run(strata, "record", "-o", trace, "--", program, *arguments)
    cost = measure.median_run(strata, "run", "--mode", "cache", "-c", "cachegrind", "--json", "-", trace)
    instructions: int = json.loads(cost.output)["stats"]["instructions"]
    return instructions / cost.cpu_seconds


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--valgrind", help="the valgrind binary")
    parser.add_argument("--workloads", type=measure.absolute, help="a folder of C programs that take a scale")
    parser.add_argument("--scale", default="60")
    options = parser.parse_args()
    if not options.valgrind or not options.workloads:
        measure.skipped(WHAT, "--workloads" if options.valgrind else "--valgrind")
        return
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for source in sorted(options.workloads.glob("*.c")):
            guest = build("riscv64-linux-gnu-gcc", source, Path(folder, "guest"))
            ours = strata_rate(options.strata, guest, [options.scale])
            theirs = cachegrind_rate(options.valgrind, build("gcc", source, Path(folder, "host")), [options.scale])
            ratios.append(ours / theirs)
            print(f"  {source.stem:14} {ours / 1e6:5.0f} M/s, cachegrind {theirs / 1e6:5.0f} M/s: {ratios[-1]:.2f}x",
                  flush=True)
    mean = statistics.geometric_mean(ratios)
    measure.verdict(WHAT, f"{mean:.2f}x geometric mean, least {min(ratios):.2f}x", mean >= BAR)


if __name__ == "__main__":
    main()
