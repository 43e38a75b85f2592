"""What the benchmarks share: the cost of a whole process, and verdict lines."""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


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


def absolute(path: str) -> Path:
    return Path(path).resolve()


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--strata", type=absolute, default=ROOT / "build" / "strata")
    return parser


def verdict(what: str, figure: str, holds: bool) -> None:
    print(f"{what}: {figure}: {'holds' if holds else 'FALLS SHORT'}", flush=True)


def skipped(what: str, option: str) -> None:
    print(f"{what}: skipped, as {option} was not given", flush=True)
