"""Compares recording under QEMU with cachegrind, on static programs built for the host: instructions and L1D misses."""
import json
import tempfile
from pathlib import Path

import measure

BAR = 0.02
START_UP_MISSES = 16  # by which the C library's start-up may differ, as it depends on the processor that it finds
SIZE, WAYS, LINE = 32768, 8, 64


def cachegrind_counts(valgrind: str, program: Path, scale: str) -> tuple[int, int]:
    counts = program.with_suffix(".counts")
    measure.run("env", "-i", valgrind, "--tool=cachegrind", "--cache-sim=yes", f"--D1={SIZE},{WAYS},{LINE}",
                f"--cachegrind-out-file={counts}", program, scale)
    events = measure.cachegrind_events(counts)
    return events["Ir"], events["D1mr"] + events["D1mw"]


def valgrind_environment(valgrind: str) -> list[str]:
    """As options for strata. A program's start-up reads the variables that Valgrind adds."""
    variables = measure.run("env", "-i", valgrind, "--tool=none", "/usr/bin/env").output.splitlines()
    return ["--empty-env", *(word for variable in variables for word in ("--env", variable))]


def strata_counts(strata: Path, program: Path, scale: str, options: list[str]) -> tuple[int, int, float]:
    result = program.with_suffix(".json")
    cost = measure.run(strata, "run", "--mode", "cache", "-c", "cachegrind", "-s", f"l1d.size={SIZE}", "-s",
                       f"l1d.ways={WAYS}", "-s", f"l1d.line={LINE}", "--json", result, *options, "--", program, scale)
    stats = json.loads(result.read_text())["stats"]
    return stats["instructions"], stats["l1d.misses"], cost.cpu_seconds


def disagreement(ours: tuple[int, int], theirs: tuple[int, int]) -> float:
    """The greater of the relative errors in instructions and in misses."""
    return max(abs(ours[0] / theirs[0] - 1), max(abs(ours[1] - theirs[1]) - START_UP_MISSES, 0) / theirs[1])


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--valgrind", help="the valgrind binary")
    parser.add_argument("--workloads", type=measure.absolute, help="a folder of C programs that take a scale")
    parser.add_argument("--scale", default="5")
    options = parser.parse_args()
    if not options.valgrind or not options.workloads:
        measure.skipped("counts under QEMU beside cachegrind", "--workloads" if options.valgrind else "--valgrind")
        return
    worst, environment = 0.0, valgrind_environment(options.valgrind)
    with tempfile.TemporaryDirectory() as folder:
        for source in measure.files_in(options.workloads, "*.c"):
            measure.run("gcc", "-O2", "-static", source, "-o", program := Path(folder, source.stem), "-lm")
            instructions, misses, seconds = strata_counts(options.strata, program, options.scale, environment)
            their_instructions, their_misses = cachegrind_counts(options.valgrind, program, options.scale)
            errors = instructions / their_instructions - 1, misses / their_misses - 1
            worst = max(worst, disagreement((instructions, misses), (their_instructions, their_misses)))
            print(f"  {source.stem:14} {instructions:10} instructions {errors[0]:+7.2%}, {misses:8} misses "
                  f"({misses - their_misses:+}) {errors[1]:+7.2%}, {instructions / seconds / 1e6:3.0f} M/s", flush=True)
    measure.verdict("counts under QEMU beside cachegrind",
                    f"worst {worst:.2%} (bar {BAR:.0%}), allowing {START_UP_MISSES} misses for start-up", worst <= BAR)


if __name__ == "__main__":
    main()
