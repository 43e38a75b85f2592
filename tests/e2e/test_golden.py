"""Results change only together with the model revision; see docs/model-revision.md.

Run as a program, by scripts/refresh-golden, this stores today's results.
"""
import csv
import json
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import ROOT, Strata

GOLDEN = ROOT / "tests" / "fixtures" / "golden.csv"
REGION = ["--skip", "100K", "--warmup", "10K", "--limit", "30K"]
MACHINES = ["default", "server", "champsim", "gem5-o3"]


def trace(name):
    return ROOT / "traces" / f"{name}.strata"


CASES = {
    **{f"{name} on {machine}": ["-c", machine, *REGION, trace(name)]
       for name in ["demo", "matrix_walk-columns", "matrix_walk-rows"] for machine in MACHINES},
    **{f"cache mode on {machine}": ["-c", machine, "--mode", "cache", "--limit", "300K", trace("demo")]
       for machine in ["default", "server"]},
    "threads": ["--limit", "200K", trace("stencil")],
    "threads in cache mode": ["--mode", "cache", trace("false_sharing-packed")],
    "mix": ["--warmup-mode", "cache", *REGION, trace("demo"), trace("matrix_walk-rows")],
}


def revision_of(strata):
    """As the program under test was built with it."""
    strata("sweep", "--limit", 1, "-o", "study", trace("demo"))
    return int(json.loads((strata.folder / "study" / "study.json").read_text())["model"])


def measure(strata, case):
    return {name: json.dumps(value) for name, value in strata.stats("run", *CASES[case]).items()}


def read(path):
    """The file has the revision, and then a table with a row for each statistic and a column for each case."""
    with open(path, newline="") as file:
        (_, revision), (_, *cases), *rows = csv.reader(file)
    return int(revision), {case: {row[0]: row[column] for row in rows if row[column]}
                           for column, case in enumerate(cases, 1)}


def write(path, revision, results):
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([
            ["revision", revision], ["statistic", *results],
            *([name, *(stats.get(name, "") for stats in results.values())]
              for name in sorted(set().union(*results.values())))])


def refresh(strata, path):
    revision, stored = revision_of(strata), read(path)[0]
    if revision <= stored:
        sys.exit(f"{path.name} is of revision {stored}, and strata of {revision}; "
                 "raise MODEL_REVISION in src/run/model_revision.h first")
    write(path, revision, {case: measure(strata, case) for case in CASES})


def test_results_are_those_of_the_model_revision(strata):
    revision, stored = read(GOLDEN)
    assert revision_of(strata) == revision, "the revision has changed; run scripts/refresh-golden"
    changes = []
    for case in CASES:
        old, new = stored.get(case, {}), measure(strata, case)
        changes += [f"{case}: {name} was {old.get(name)} and is {new.get(name)}"
                    for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
    if changes:
        pytest.fail("\n".join([f"{len(changes)} statistics have changed. If that is meant, raise MODEL_REVISION in "
                               "src/run/model_revision.h and run scripts/refresh-golden.", *changes[:20]]), False)


def test_a_refresh_needs_a_higher_revision(strata, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "CASES", {"short": ["--limit", 100, trace("demo")]})
    path, revision, stale = strata.folder / "golden.csv", revision_of(strata), {"short": {"ipc": "0"}}
    write(path, revision, stale)
    with pytest.raises(SystemExit, match="raise MODEL_REVISION"):
        refresh(strata, path)
    assert read(path) == (revision, stale)
    write(path, revision - 1, stale)
    refresh(strata, path)
    assert read(path) == (revision, {"short": measure(strata, "short")})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        refresh(Strata(Path(folder)), GOLDEN)
