"""Weighted regions beside the full run of a phased program of over a billion instructions."""
import json
import tempfile
from pathlib import Path

import measure

ERROR_BAR = 0.03
WORK_BAR = 0.1


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--trace", type=measure.absolute, help="measure this trace in place of the phased program")
    parser.add_argument("--seeds", type=int, default=3, help="how many clusterings to try")
    arguments = parser.parse_args()
    strata = arguments.strata
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace = arguments.trace or folder / "phased.strata"
        if not arguments.trace:
            measure.run("riscv64-linux-gnu-gcc", "-O2", "-static", measure.ROOT / "bench" / "programs" / "phased.c",
                        "-o", folder / "phased")
            measure.run(strata, "record", "-o", trace, "--", "./phased", folder=folder)
        full = measure.run(strata, "run", "--json", "-", trace)
        whole = json.loads(full.output)["stats"]
        print(f"full run: {whole['instructions']} instructions, CPI {1 / whole['ipc']:.4f}, {full.cpu_seconds:.1f} s")
        for seed in range(1, arguments.seeds + 1):
            picking = measure.run(strata, "simpoint", "--seed", seed, "--json", "-", "-o", folder / "picked", trace)
            picked = json.loads(picking.output)["stats"]
            parts = measure.run(strata, "run", "--json", "-", "--regions", folder / "picked.regions.json", trace)
            error = whole["ipc"] / json.loads(parts.output)["stats"]["ipc"] - 1
            work = picked["phases.simulated"] / whole["instructions"]
            measure.verdict(f"seed {seed}, {picked['phases.regions']} regions picked in {picking.cpu_seconds:.1f} s",
                            f"CPI {error:+.2%} from {work:.1%} of the instructions and "
                            f"{parts.cpu_seconds / full.cpu_seconds:.1%} of the time",
                            abs(error) <= ERROR_BAR and work <= WORK_BAR)


if __name__ == "__main__":
    main()
