"""Sampled runs beside full ones: how often the stated interval holds the truth, and a sweep's speed-ups and cost."""
import csv
import json
import random
import statistics
import tempfile
from pathlib import Path

import measure

# With a true coverage of 95%, fewer than 90 of 100 pairs are covered one time in a hundred.
COVERAGE_BAR = 0.9
SPEEDUP_BAR = 0.01
SWEEP_COST_BAR = 0.1
PRESETS = ["default", "server", "small", "champsim", "gem5-o3"]
CHOICES = {"branch.predictor": ["bimodal", "gshare", "tage"], "l1d.prefetcher": ["none", "next_line", "ip_stride"],
           "mmu.first_touch_latency": ["0", "2000"], "l1d.replacement": ["lru", "srrip"]}
AXES = ["--vary", "l1d.size=24KiB,48KiB", "--vary", "l2.size=256KiB,1MiB,4MiB", "--vary", "llc.size=2MiB,8MiB"]


def length_of(strata: Path, trace: Path) -> int:
    return int(json.loads(measure.run(strata, "info", "--json", "-", trace).output)["stats"]["instructions"])


def measure_coverage(strata: Path, traces: list[Path], pairs: int, length: int, sample: list[str], folder: Path) -> None:
    """A pair is a seeded slice of a program, taken as a trace of its own, and a seeded machine."""
    lengths = {trace: length_of(strata, trace) for trace in traces}
    errors, stated = [], []
    for seed in range(pairs):
        rng = random.Random(seed)
        trace, part = traces[seed % len(traces)], folder / "slice.strata"
        skip = rng.randrange(max(lengths[trace] - length, 1))
        measure.run(strata, "convert", "--skip", skip, "--limit", length + seed, "-o", part, trace)
        machine = ["-c", rng.choice(PRESETS), *(f"--set={key}={rng.choice(values)}" for key, values in CHOICES.items())]
        full, sampled = (json.loads(measure.run(strata, "run", "--json", "-", *machine, *words, part).output)["stats"]
                         for words in ([], sample))
        if not sampled["sample.windows"]:
            raise SystemExit(f"{trace} ran in full; give longer traces, a greater --length or fewer --windows")
        errors.append(sampled["cycles"] / full["cycles"] - 1)
        stated.append(sampled["sample.cycles_error"])
        print(f"  {seed} {trace.stem} {' '.join(machine)}: {errors[-1]:+.2%}, stated {stated[-1]:.2%}", flush=True)
    covered = sum(abs(error) <= bound for error, bound in zip(errors, stated))
    measure.verdict("coverage", f"{covered} of {pairs} inside the stated interval; mean error "
                    f"{statistics.mean(map(abs, errors)):.2%}, median interval {statistics.median(stated):.2%}",
                    covered >= COVERAGE_BAR * pairs)


def sweep(strata: Path, words: list[object], folder: Path) -> tuple[list[dict[str, str]], float]:
    cost = measure.run(strata, "sweep", "-j", 1, *AXES, "-o", folder, *words)
    with open(folder / "results.csv", newline="") as file:
        return list(csv.DictReader(file)), cost.cpu_seconds


def measure_sweep(strata: Path, traces: list[Path], region: list[str], sample: list[str], folder: Path) -> None:
    full, full_cost = sweep(strata, [*region, *traces], folder / "full")
    sampled, cost = sweep(strata, [*region, *sample, *traces], folder / "sampled")
    baselines = {row["input"]: float(row["seconds"]) for row in reversed(full)}
    truths = [baselines[row["input"]] / float(row["seconds"]) for row in full]
    gaps = [abs(float(row["sample.speedup"]) - truth) for row, truth in zip(sampled, truths)]
    covered = sum(gap <= float(row["sample.speedup_error"]) * float(row["sample.speedup"])
                  for row, gap in zip(sampled, gaps))
    measure.verdict("speed-ups", f"at most {100 * max(gaps):.2f} points from the full sweep's, which run from "
                    f"{min(truths):.3f} to {max(truths):.3f}; {covered - len(traces)} of {len(gaps) - len(traces)} "
                    "inside their intervals", max(gaps) <= SPEEDUP_BAR)
    measure.verdict("the sweep's CPU time", f"{cost:.0f} s, {cost / full_cost:.1%} of the full sweep's",
                    cost <= SWEEP_COST_BAR * full_cost)


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--recordings", type=measure.absolute,
                        help="a folder of .strata files of long programs, in place of the benchmarks' own programs")
    parser.add_argument("--only", choices=["coverage", "sweep"])
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--length", type=int, default=50_000_000, help="instructions in a pair's slice")
    parser.add_argument("--limit", help="sweep only this many instructions of each program")
    parser.add_argument("--windows", help="in place of the usual number")
    arguments = parser.parse_args()
    strata = arguments.strata
    sample = ["--sample-windows", arguments.windows] if arguments.windows else ["--sample"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        traces = (measure.files_in(arguments.recordings, "*.strata") if arguments.recordings else
                  [measure.record(strata, f"bench/programs/{program}.c", folder, "300M")
                   for program in ("phased", "steady")])
        if arguments.only != "sweep":
            measure_coverage(strata, traces, arguments.pairs, arguments.length, sample, folder)
        if arguments.only != "coverage":
            measure_sweep(strata, traces, ["--limit", arguments.limit] if arguments.limit else [], sample, folder)


if __name__ == "__main__":
    main()
