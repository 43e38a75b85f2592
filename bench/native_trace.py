"""Measures the native trace format: size beside xz, the cost of reading and writing, start-up, seeks and memory."""
import json
import statistics
import tempfile
from pathlib import Path

import measure

SIZE_BAR, START_BAR, SEEK_BAR = 2.5, 0.020, 0.050
LONG = 10 ** 9


def describe(strata: Path, trace: Path) -> str:
    instructions = json.loads(measure.run(strata, "info", "--json", "-", trace).output)["stats"]["instructions"]
    reading, writing = measure.run(strata.parent / "bench" / "native_read", trace).output.split()
    return f"{8 * trace.stat().st_size / instructions:.2f} bits, read in {reading} ns, written in {writing} ns"


def compare_sizes(strata: Path, originals: list[Path], folder: Path) -> None:
    ratios = []
    for original in originals:
        measure.run(strata, "convert", original, "-o", trace := folder / "converted.strata")
        ratios.append(original.stat().st_size / trace.stat().st_size)
        print(f"  {original.name.split('.')[0]:10} {describe(strata, trace)}; {ratios[-1]:.1f}x smaller", flush=True)
    median = statistics.median(ratios)
    measure.verdict("size beside xz", f"median {median:.1f}x smaller", median >= SIZE_BAR)


def seek_seconds(strata: Path, trace: Path, position: int) -> float:
    return measure.median_run(strata, "dump", "--skip", position, "--limit", 1, trace).cpu_seconds


def measure_long_trace(strata: Path, folder: Path) -> None:
    program, long, short = folder / "phased", folder / "long.strata", folder / "short.strata"
    measure.run("riscv64-linux-gnu-gcc", "-O2", "-static", measure.ROOT / "bench/programs/phased.c", "-o", program)
    measure.run(strata, "record", "-o", long, "--limit", LONG, program, 100)
    measure.run(strata, "convert", long, "--limit", LONG // 10, "-o", short)
    print(f"  {'phased':10} {describe(strata, short)}")
    start = seek_seconds(strata, long, 0)
    measure.verdict("start-up", f"{start * 1e3:.0f} ms", start < START_BAR)
    seek = max(seek_seconds(strata, long, position) for position in range(LONG - 1, 0, -LONG // 37))
    measure.verdict("slowest of 37 seeks in a billion instructions", f"{seek * 1e3:.0f} ms", seek < SEEK_BAR)
    measure.memory_verdict("convert", *(measure.run(strata, "convert", trace, "-o", "/dev/null").peak_mib
                                        for trace in (short, long)))


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--traces", type=measure.absolute, help="a folder of .champsimtrace.xz files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.traces:
            compare_sizes(options.strata, measure.files_in(options.traces, "*.champsimtrace.xz"), Path(folder))
        else:
            measure.skipped("size beside xz", "--traces")
        measure_long_trace(options.strata, Path(folder))


if __name__ == "__main__":
    main()
