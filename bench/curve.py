"""One curve of 100 or more size-and-ways points beside cache-only runs of five of those points, in CPU time."""
import json
import tempfile
from pathlib import Path

import measure

POINTS = [(4096, 1), (32768, 8), (49152, 12), (524288, 4), (8388608, 16)]
PROGRAMS = ["traces/demo.c", "traces/stencil.c", "traces/matrix_walk.c", "bench/programs/phased.c"]


def compare(strata: Path, trace: Path) -> None:
    curve = measure.median_run(strata, "curve", "--spanning", "first", "--json", "-", trace)
    misses = {(point["size"], point["ways"]): point["misses"] for point in json.loads(curve.output)["curve"]["points"]}
    seconds, equal = 0.0, True
    for size, ways in POINTS:
        run = measure.median_run(strata, "run", "--mode", "cache", "-c", "cachelab", "-s", f"l1d.size={size}", "-s",
                                 f"l1d.ways={ways}", "-s", "l1d.line=64", "--json", "-", trace)
        seconds += run.cpu_seconds
        equal &= json.loads(run.output)["stats"]["l1d.misses"] == misses[size, ways]
    measure.verdict(trace.name, f"{len(misses)} points in the time of {len(POINTS) * curve.cpu_seconds / seconds:.1f} "
                    f"runs, {'equal' if equal else 'UNEQUAL'} misses",
                    equal and len(misses) >= 100 and curve.cpu_seconds < seconds)


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("traces", nargs="*", type=measure.absolute, help="in place of the example programs")
    arguments = parser.parse_args()
    for trace in arguments.traces:
        compare(arguments.strata, trace)
    for source in [] if arguments.traces else PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / Path(source).stem
            trace = program.with_suffix(".strata")
            measure.run("riscv64-linux-gnu-gcc", "-O2", "-static", f"-I{measure.ROOT / 'include'}",
                        measure.ROOT / source, "-o", program, "-lm")
            measure.run(arguments.strata, "record", "--limit", "200M", "-o", trace, "--", program)
            compare(arguments.strata, trace)


if __name__ == "__main__":
    main()
