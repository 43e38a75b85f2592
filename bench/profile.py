"""`strata profile` beside a plain `strata run` of the same trace, in CPU time."""
import tempfile
from pathlib import Path

import measure

MOST = 1.3
PROGRAMS = ["traces/demo.c", "traces/stencil.c", "traces/matrix_walk.c", "bench/programs/phased.c"]


def compare(strata: Path, trace: Path, times: int) -> None:
    cost = measure.median_ratio(lambda: measure.run(strata, "profile", trace).cpu_seconds,
                                lambda: measure.run(strata, "run", trace).cpu_seconds, times)
    measure.verdict(trace.name, f"a profile takes {cost:.2f} times a plain run", cost <= MOST)


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("traces", nargs="*", type=measure.absolute, help="in place of the example programs")
    parser.add_argument("--times", type=int, default=15, help="pairs of runs; the median ratio counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        recorded = (measure.record(arguments.strata, source, Path(folder), "30M") for source in PROGRAMS)
        for trace in arguments.traces or recorded:
            compare(arguments.strata, trace, arguments.times)


if __name__ == "__main__":
    main()
