"""Host instructions for each simulated one, by cachegrind, over the first million instructions of a trace.

Time roughly follows this count, which does not depend on the host's load. Start-up is included."""
import json
import tempfile
from pathlib import Path

import measure

LIMIT = 1_000_000
BARS = {"champsim": 500, "server": 650}


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--valgrind", help="the valgrind binary")
    parser.add_argument("--trace", type=measure.absolute, help="in any format; it is converted first")
    arguments = parser.parse_args()
    if not arguments.valgrind or not arguments.trace:
        measure.skipped("host instructions", "--trace" if arguments.valgrind else "--valgrind")
        return
    with tempfile.TemporaryDirectory() as folder:
        trace, counts = Path(folder, "trace.strata"), Path(folder, "counts")
        measure.run(arguments.strata, "convert", "--limit", LIMIT, arguments.trace, "-o", trace)
        for machine, options in measure.MACHINES.items():
            cost = measure.run(arguments.valgrind, "--tool=cachegrind", "--cache-sim=no",
                               f"--cachegrind-out-file={counts}", arguments.strata, "run", *options, "--json", "-",
                               trace)
            each = measure.cachegrind_events(counts)["Ir"] / json.loads(cost.output)["stats"]["instructions"]
            figure = f"{each:.0f} host instructions for each"
            if machine in BARS:
                measure.verdict(machine, f"{figure} (bar {BARS[machine]})", each <= BARS[machine])
            else:
                print(f"{machine}: {figure}", flush=True)


if __name__ == "__main__":
    main()
