"""The benchmarks' verdicts, on made-up figures, so that nothing is timed."""
import os
import subprocess
import sys

import pytest
from conftest import ROOT

# Stands for valgrind: it writes a count of the test's choosing, and runs the command.
COUNTER = """#!/bin/sh
printf 'events: Ir\\nsummary: %s\\n' "$COUNT" >"${3#*=}"
shift 3
exec "$@"
"""


@pytest.mark.parametrize("each, missed", [(500, []), (501, ["champsim"]), (651, ["champsim", "server"])])
def test_make_bench_fails_if_a_target_is_missed(strata, tmp_path, each, missed):
    (tmp_path / "t.din").write_text("2 a00\n" * 100)
    (tmp_path / "strata").symlink_to(strata.path)
    (tmp_path / "counter").write_text(COUNTER)
    (tmp_path / "counter").chmod(0o755)
    unbuilt = ["all", *(tmp_path / "bench" / source.stem for source in (ROOT / "bench").glob("*.c"))]
    done = subprocess.run(["make", "-C", ROOT, *(f"--old-file={target}" for target in unbuilt), "bench",
                           "BENCHMARKS=host_instructions mesh", f"BUILD={tmp_path}", f"PYTHON={sys.executable}",
                           f"VALGRIND={tmp_path / 'counter'}", f"TRACE={tmp_path / 't.din'}"],
                          env={**os.environ, "COUNT": str(100 * each), "MAKEFLAGS": ""}, capture_output=True, text=True)
    assert [line.split(":")[0] for line in done.stdout.splitlines() if line.endswith("FALLS SHORT")] == missed
    assert f"modern: {each} host instructions" in done.stdout and "BookSim: skipped" in done.stdout
    assert bool(done.returncode) == bool(missed), done.stderr


def status_of(statement):
    return subprocess.run([sys.executable, "-B", "-c", f"import measure, record_native; {statement}"],
                          cwd=ROOT / "bench").returncode


@pytest.mark.parametrize("later, status", [(15.5, 0), (20, 1)])
def test_memory_may_not_grow_with_the_trace_however_little_there_is(later, status):
    assert status_of(f"measure.memory_verdict('run', 15, {later})") == status


@pytest.mark.parametrize("ours, status", [((1000, 290), 0), ((1000, 600), 1), ((1000, 0), 1), ((1030, 300), 1)])
def test_small_counts_are_held_to_cachegrinds_too(ours, status):
    assert status_of(f"measure.verdict('', '', record_native.disagreement({ours}, (1000, 300)) <= record_native.BAR)"
                     ) == status


def test_an_empty_folder_of_programs_is_no_pass(tmp_path):
    done = subprocess.run([sys.executable, "-B", ROOT / "bench" / "record.py", "--valgrind", "valgrind", "--workloads",
                           tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "has no *.c files" in done.stderr
