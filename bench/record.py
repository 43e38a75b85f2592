"""Compares `strata record`, compression included, with cachegrind, in instructions per CPU second.

Each C source is built for RISC-V and for the host, and run with the same arguments."""
import json
import statistics
import tempfile
from pathlib import Path
from typing import Callable

import measure

BAR = 0.5


def build(compiler: str, source: Path, program: Path) -> Path:
    measure.run(compiler, "-O2", "-static", f"-I{measure.ROOT / 'include'}", source, "-o", program, "-lm")
    return program


def strata_rate(strata: Path, program: Path, arguments: list[str]) -> float:
    trace = program.with_suffix(".strata")
    cost = measure.median_run(strata, "record", "-o", trace, "--", program, *arguments)
    instructions: int = json.loads(measure.run(strata, "info", "--json", "-", trace).output)["stats"]["instructions"]
    return instructions / cost.cpu_seconds


def cachegrind_rate(valgrind: str, program: Path, arguments: list[str]) -> float:
    counts = program.with_suffix(".counts")
    cost = measure.median_run(valgrind, "--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={counts}",
                              program, *arguments)
    return measure.cachegrind_events(counts)["Ir"] / cost.cpu_seconds


def compare(what: str, description: str | None, rate: Callable[[Path, Path, list[str]], float], bar: float) -> None:
    """`rate` takes strata, a RISC-V program and its arguments."""
    parser = measure.argument_parser(description)
    parser.add_argument("--valgrind", help="the valgrind binary")
    parser.add_argument("--workloads", type=measure.absolute, help="a folder of C programs that take a scale")
    parser.add_argument("--scale", default="60")
    options = parser.parse_args()
    if not options.valgrind or not options.workloads:
        measure.skipped(what, "--workloads" if options.valgrind else "--valgrind")
        return
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for source in measure.files_in(options.workloads, "*.c"):
            guest = build("riscv64-linux-gnu-gcc", source, Path(folder, "guest"))
            ours = rate(options.strata, guest, [options.scale])
            theirs = cachegrind_rate(options.valgrind, build("gcc", source, Path(folder, "host")), [options.scale])
            ratios.append(ours / theirs)
            print(f"  {source.stem:14} {ours / 1e6:5.0f} M/s, cachegrind {theirs / 1e6:5.0f} M/s: {ratios[-1]:.2f}x",
                  flush=True)
    mean = statistics.geometric_mean(ratios)
    measure.verdict(what, f"{mean:.2f}x geometric mean, least {min(ratios):.2f}x", mean >= bar)


if __name__ == "__main__":
    compare("record beside cachegrind", __doc__, strata_rate, BAR)
