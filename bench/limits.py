"""Start-up time, and with --long a timing run of more than 2^32 instructions."""
import json
import tempfile
from pathlib import Path

import measure

STARTUP_BAR_MS = 20
LOOP_LENGTH = 4  # of endless.c: a load, an add, a store and a jump


def start_up(strata: Path) -> None:
    """A whole run of one instruction, which bounds the time to the first."""
    for machine in ("default", "champsim", "gem5-o3"):
        cost = measure.median_run(strata, "run", "-c", machine, "--limit", 1, measure.ROOT / "traces" / "demo.strata",
                                  times=21)
        measure.verdict(f"start-up of {machine}", f"{1000 * cost.cpu_seconds:.1f} ms of CPU time, "
                        f"{1000 * cost.wall_seconds:.1f} ms in all (bar {STARTUP_BAR_MS})",
                        1000 * cost.cpu_seconds < STARTUP_BAR_MS)


def long_run(strata: Path) -> None:
    """Each trip round a loop costs the same, so a short run gives the long one's counts."""
    short, scale = LOOP_LENGTH << 20, 1025
    machine = ["-s", "machine.cores=1", "-s", "core.disambiguation=oracle"]  # store sets forget, now and then
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "endless"
        measure.run("riscv64-linux-gnu-gcc", "-O2", "-static", measure.ROOT / "tests/e2e/programs/endless.c",
                    "-o", program)
        few, many = (json.loads(measure.run(strata, "run", "--json", "-", *machine, "--warmup", "1M",
                                            "--limit", limit, "--", program).output)["stats"]
                     for limit in (short, short * scale))
    exact = all(many[name] == scale * few[name] for name in ("instructions", "loads", "stores", "branch.count"))
    measure.verdict("a long run", f"{many['instructions']} instructions in {many['cycles']} cycles; "
                    f"a short one predicts {scale * few['cycles']}",
                    exact and abs(many["cycles"] - scale * few["cycles"]) <= scale and many["cycles"] >> 32 > 0)


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--long", action="store_true", help="takes minutes")
    arguments = parser.parse_args()
    start_up(arguments.strata)
    if arguments.long:
        long_run(arguments.strata)


if __name__ == "__main__":
    main()
