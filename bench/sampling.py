"""Sampled runs beside full ones: how often the stated interval holds the truth, and a sweep's speed-ups and cost."""
import csv
import functools
import json
import os
import random
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import measure

# With a true coverage of 95%, fewer than 90 of 100 pairs are covered one time in a hundred.
COVERAGE_BAR = 0.9
SPEEDUP_BAR = 0.01
SWEEP_COST_BAR = 0.1
PRESETS = ["default", "server", "small", "champsim", "gem5-o3"]
CHOICES = {"branch.predictor": ["bimodal", "gshare", "tage"], "l1d.prefetcher": ["none", "next_line", "ip_stride"],
           "mmu.first_touch_latency": ["0", "2000"], "l1d.replacement": ["lru", "srrip"]}
AXES = ["--vary", "l1d.size=24KiB,48KiB", "--vary", "l2.size=256KiB,1MiB,4MiB", "--vary", "llc.size=2MiB,8MiB"]


def result(strata: Path, *words: object) -> dict[str, Any]:
    return dict(json.loads(measure.run(strata, "run", "--json", "-", *words).output))


def measure_pair(strata: Path, traces: list[Path], length: int, sample: list[str], folder: Path,
                 seed: int) -> tuple[float, float]:
    """The error and the stated one, for a seeded slice of a program, as a trace of its own, on a seeded machine."""
    rng = random.Random(seed)
    trace, part = traces[seed % len(traces)], folder / f"slice-{seed}.strata"
    whole = result(strata, "-c", "small", "--limit", 1, trace)["endings"][0]["beyond"]
    skip = rng.randrange(max(whole - length, 1))
    measure.run(strata, "convert", "--skip", skip, "--limit", length + seed, "-o", part, trace)
    machine = ["-c", rng.choice(PRESETS), *(f"--set={key}={rng.choice(values)}" for key, values in CHOICES.items())]
    full, sampled = result(strata, *machine, part)["stats"], result(strata, *machine, *sample, part)["stats"]
    part.unlink()
    if not sampled["sample.windows"]:
        raise SystemExit(f"{trace} ran in full; give longer traces, a greater --length or fewer --windows")
    error, stated = sampled["cycles"] / full["cycles"] - 1, sampled["sample.cycles_error"]
    print(f"  {seed} {trace.stem} {' '.join(machine)}: {error:+.2%}, stated {stated:.2%}", flush=True)
    return abs(error), stated


def judge_coverage(pairs: list[tuple[float, float]]) -> None:
    errors, stated = zip(*pairs)
    covered = sum(error <= bound for error, bound in pairs)
    measure.verdict("coverage", f"{covered} of {len(pairs)} inside the stated interval; mean error "
                    f"{statistics.mean(errors):.2%}, median interval {statistics.median(stated):.2%}",
                    covered >= COVERAGE_BAR * len(pairs))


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
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="pairs to measure at a time")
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
            pair = functools.partial(measure_pair, strata, traces, arguments.length, sample, folder)
            with ThreadPoolExecutor(arguments.jobs) as pool:
                judge_coverage(list(pool.map(pair, range(arguments.pairs))))
        if arguments.only != "coverage":
            measure_sweep(strata, traces, ["--limit", arguments.limit] if arguments.limit else [], sample, folder)


if __name__ == "__main__":
    main()
