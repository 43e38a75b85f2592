"""What the benchmarks share: the cost of a whole process, and verdict lines."""
import argparse
import atexit
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MEMORY_GROWTH_BAR = 1.1
# ChampSim's stock machine, the same with prefetchers and a perceptron, and a preset with TAGE and prefetchers.
MACHINES = {
    "champsim": ["-c", "champsim"],
    "modern": ["-c", "champsim", "-s", "branch.predictor=hashed_perceptron", "-s", "l1i.prefetcher=next_line",
               "-s", "l1d.prefetcher=ip_stride", "-s", "l2.prefetcher=spp"],
    "server": ["-c", "server"],
}


@dataclass
class Cost:
    cpu_seconds: float  # user plus system, so extra threads win nothing
    wall_seconds: float
    peak_mib: float
    output: str


def run(*command: object, folder: Path | None = None) -> Cost:
    """Runs a command once; a failure ends the benchmark."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors, \
            tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        # A child of Python starts with Python's own peak memory, so GNU time stands between them.
        process = subprocess.Popen(["time", "-f", "%M", "-o", peak.name, *words], cwd=folder,
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read().decode(errors='replace')}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read()) / 1024,
                    output.read().decode(errors="replace"))


def median_run(*command: object, folder: Path | None = None, times: int = 3) -> Cost:
    costs = [run(*command, folder=folder) for _ in range(times)]
    return Cost(statistics.median(cost.cpu_seconds for cost in costs),
                statistics.median(cost.wall_seconds for cost in costs),
                max(cost.peak_mib for cost in costs), costs[0].output)


def median_ratio(first: Callable[[], float], second: Callable[[], float], pairs: int = 5) -> float:
    """The two take turns, so that a change in the host's load falls on both."""
    return statistics.median(first() / second() for _ in range(pairs))


def record(strata: Path, source: str, folder: Path, limit: str) -> Path:
    """Builds a C file of the repository for RISC-V, and records up to `limit` instructions of it."""
    program = folder / Path(source).stem
    trace = program.with_suffix(".strata")
    run("riscv64-linux-gnu-gcc", "-O2", "-g", "-static", "-fopenmp", f"-I{ROOT / 'include'}", ROOT / source, "-o",
        program, "-lm")
    run(strata, "record", "--limit", limit, "-o", trace, "--", program)
    return trace


def files_in(folder: Path, pattern: str) -> list[Path]:
    """A verdict on no files at all would say nothing, so that ends the benchmark."""
    return sorted(folder.glob(pattern)) or sys.exit(f"{folder} has no {pattern} files; name a folder that has some")


def cachegrind_events(counts: Path) -> dict[str, int]:
    names, values = (re.findall(rf"^{row}: (.*)", counts.read_text(), re.MULTILINE)[0].split()
                     for row in ("events", "summary"))
    return dict(zip(names, map(int, values)))


def absolute(path: str) -> Path:
    return Path(path).resolve()


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--strata", type=absolute, default=ROOT / "build" / "strata")
    return parser


def verdict(what: str, figure: str, holds: bool) -> None:
    """After a missed target the benchmark goes on, and ends with status 1."""
    print(f"{what}: {figure}: {'holds' if holds else 'FALLS SHORT'}", flush=True)
    if not holds:
        atexit.register(end_in_failure)


def end_in_failure() -> None:
    sys.stdout.flush()
    os._exit(1)  # Python ignores sys.exit in a handler of atexit


def memory_verdict(what: str, short_mib: float, long_mib: float) -> None:
    verdict(f"memory of {what} with ten times the trace",
            f"{short_mib:.1f} MiB, then {long_mib:.1f} (bar {MEMORY_GROWTH_BAR} times)",
            long_mib <= MEMORY_GROWTH_BAR * short_mib)


def skipped(what: str, option: str) -> None:
    print(f"{what}: skipped, as {option} was not given", flush=True)
