"""Compares recording under QEMU with cachegrind, on static programs built for the host: instructions and L1D misses."""
import json
import re
import tempfile
from pathlib import Path

import measure

BAR = 0.02
START_UP_MISSES = 1000  # a program with fewer has little but the C library's start-up, which depends on the processor
SIZE, WAYS, LINE = 32768, 8, 64


def cachegrind_counts(valgrind: str, program: Path, scale: str) -> tuple[int, int]:
    counts = program.with_suffix(".counts")
    measure.run("env", "-i", valgrind, "--tool=cachegrind", "--cache-sim=yes", f"--D1={SIZE},{WAYS},{LINE}",
                f"--cachegrind-out-file={counts}", program, scale)
    names, values = (re.findall(rf"^{row}: (.*)", counts.read_text(), re.MULTILINE)[0].split()
                     for row in ("events", "summary"))
    events = dict(zip(names, map(int, values)))
    return events["Ir"], events["D1mr"] + events["D1mw"]


def valgrind_environment(valgrind: str) -> list[str]:
    """As options for strata. A program's start-up reads the variables that Valgrind adds."""
    variables = measure.run("env", "-i", valgrind, "--tool=none", "/usr/bin/env").output.splitlines()
    return [word for variable in variables for word in ("--env", variable)]


def strata_counts(strata: Path, program: Path, scale: str, options: list[str]) -> tuple[int, int, float]:
    result = program.with_suffix(".json")
    cost = measure.run(strata, "run", "--mode", "cache", "-c", "cachegrind", "-s", f"l1d.size={SIZE}", "-s",
                       f"l1d.ways={WAYS}", "-s", f"l1d.line={LINE}", "--json", result, *options, "--", program, scale)
    stats = json.loads(result.read_text())["stats"]
    return stats["instructions"], stats["l1d.misses"], cost.cpu_seconds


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
        for source in sorted(options.workloads.glob("*.c")):
            measure.run("gcc", "-O2", "-static", source, "-o", program := Path(folder, source.stem), "-lm")
            instructions, misses, seconds = strata_counts(options.strata, program, options.scale, environment)
            their_instructions, their_misses = cachegrind_counts(options.valgrind, program, options.scale)
            errors = instructions / their_instructions - 1, misses / their_misses - 1
            worst = max(worst, abs(errors[0]), abs(errors[1]) if their_misses >= START_UP_MISSES else 0)
            print(f"  {source.stem:14} {instructions:10} instructions {errors[0]:+7.2%}, {misses:8} misses "
                  f"({misses - their_misses:+}) {errors[1]:+7.2%}, {instructions / seconds / 1e6:3.0f} M/s", flush=True)
    measure.verdict("counts under QEMU beside cachegrind",
                    f"worst {worst:.2%}, leaving out miss counts under {START_UP_MISSES}", worst <= BAR)


if __name__ == "__main__":
    main()
