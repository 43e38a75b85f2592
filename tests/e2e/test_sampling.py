"""Estimates from short timed windows, beside full runs."""
import csv
import os
import pty
import subprocess

import pytest
from conftest import ROOT

FEW = ["--sample-windows", 200]


@pytest.fixture(scope="module")
def trace(recorded):
    return recorded("tests/e2e/programs/three_phases.c")


def assert_inside(sampled, full, widest):
    assert sampled["sample.windows"] == 200 and sampled["instructions"] == full["instructions"]
    assert abs(sampled["cycles"] / full["cycles"] - 1) <= sampled["sample.cycles_error"] <= widest


@pytest.mark.parametrize("machine", ["server", "champsim", "small"])
def test_the_interval_holds_the_full_runs_cycles(strata, trace, machine):
    full, sampled = (strata.stats("run", "-c", machine, *words, trace) for words in ([], FEW))
    assert_inside(sampled, full, 0.1)
    assert sampled["stores"] == pytest.approx(full["stores"], rel=0.05)
    assert sampled["seconds"] / sampled["cycles"] == pytest.approx(full["seconds"] / full["cycles"], rel=1e-3)
    assert sum(value for name, value in sampled.items() if name.startswith("cpi.")) == pytest.approx(1 / sampled["ipc"])


def test_rare_long_stalls_are_counted_though_few_windows_see_them(strata, recorded):
    """The stalls take over a third of the cycles, and about one window in sixteen has one."""
    words = ["-s", "mmu.first_touch_latency=20000", "-s", "core.syscall_latency=10000",
             recorded("tests/e2e/programs/rare_faults.c")]
    full = strata.stats("run", *words)
    assert full["mmu.first_touches"] * 20000 > full["cycles"] / 3 and full["syscalls"] >= 30
    assert_inside(strata.stats("run", *FEW, *words), full, 0.1)


def test_a_large_cache_stays_warm_between_windows(strata):
    """Each pass over 256 KiB is longer than any window's own warm-up, and only the first should miss the L2."""
    text = "".join("2 1000\n" * 10 + f"0 {0x100000 + 64 * (i * 1237 % 4096):x}\n" for i in range(4096))
    (strata.folder / "t.din").write_text(text * 60)
    stats = strata.stats("run", *FEW, "--warmup", 41000, "-s", "l2.size=1MiB", "-s", "l2.prefetcher=none", "t.din")
    assert stats["sample.windows"] == 200 and stats["instructions"] == 60 * 40960 - 41000
    assert stats["l1d.total_misses"] > 200000 and stats["l2.read_misses"] < 0.01 * stats["l1d.total_misses"]


def test_lines_age_between_windows(strata):
    """A pass over 256 KiB takes over 8 microseconds, of which a third is timed, and so finds the lines lost."""
    text = "".join("2 1000\n" * 10 + f"0 {0x100000 + 64 * (i * 1237 % 4096):x}\n" for i in range(4096))
    (strata.folder / "t.din").write_text(text * 60)
    lasting, brief = (strata.stats("run", *FEW, "-s", "l2.size=64KiB", "-s", f"llc.lifetime={lifetime}", "t.din")
                      for lifetime in ("1ms", "8us"))
    assert lasting["llc.miss_rate"] < 0.1 and brief["llc.miss_rate"] > 0.9


def assert_shares(stats):
    shares = {name: value for name, value in stats.items()
              if name.endswith(("miss_rate", "hit_rate", "accuracy", "coverage", "timeliness", "utilisation", "_use"))}
    assert len(shares) > 20 and not {name for name, value in shares.items() if not 0 <= value <= 1}


def test_outcomes_of_prefetches_from_before_a_window_break_no_bound(strata):
    """Each burst of 32 lines is fetched ahead at its start, so a window or an interval may see only the uses."""
    text = "".join("2 1000\n" * 60 + f"0 {0x100000 + 64 * (i + i // 32 * 96):x}\n" for i in range(41000))
    (strata.folder / "t.din").write_text(text)
    words = ["run", "-c", "default", "t.din"]
    stats = strata.stats(*words, *FEW)
    assert_shares(stats)
    assert stats["sample.windows"] == 200 and stats["l1d.prefetches_timely"] > 5000
    for cache in "l1i", "l1d", "l2", "llc":
        assert stats[f"{cache}.prefetches_resident"] >= 0
        assert stats[f"{cache}.accesses"] == sum(stats[f"{cache}.{name}"] for name in ("hits", "merges", "misses"))
    series = strata.result(*words, "--limit", "50K", "--interval", 500)["series"]["stats"]
    assert min(series["l1d.prefetches_resident"]) < 0
    assert_shares({name: max(values) for name, values in series.items()})


def test_a_live_program_a_pipe_and_a_file_give_one_estimate(strata, compiled):
    program = compiled("tests/e2e/programs/three_phases.c")
    (strata.folder / program.name).symlink_to(program)
    strata("record", "-o", "t.strata", "--", f"./{program.name}")
    stats = strata.stats("run", *FEW, "t.strata")
    assert stats["sample.windows"] == 200 and strata.stats("run", *FEW, "--", f"./{program.name}") == stats
    with open(strata.folder / "t.strata") as file:
        assert f"{stats['cycles']:,} cycles" in strata("run", *FEW, "-", stdin=file).stdout


def test_more_windows_give_a_tighter_interval(strata):
    few, many = (strata.stats("run", "--sample-windows", count, ROOT / "traces/demo.strata") for count in (200, 370))
    assert many["sample.windows"] == 370 and many["sample.cycles_error"] < few["sample.cycles_error"]


def test_a_short_trace_runs_in_full(strata, program):
    result = strata.result("run", "--sample", program)
    assert result["stats"] == strata.stats("run", program) | {"sample.cycles_error": 0, "sample.windows": 0}
    assert not result["warnings"] and "Run in full" in strata("run", "--sample", "--limit", "1K", program).stdout


def test_processes_are_sampled_on_one_core_and_otherwise_say_why_not(strata, compiled):
    (strata.folder / "forks.c").write_text("""#include <sys/wait.h>
#include <unistd.h>
volatile int cells[1 << 16];
int main(void) {
    int child = fork();
    for (unsigned i = 0; i < 200000; i++)
        cells[i * 40503 % (1 << 16)] += child;
    return child && wait(0) < 0;
}""")
    strata("record", "-o", "t.strata", "--", compiled(str(strata.folder / "forks.c")))
    # The whole length varies with the program's path, and the windows' places would vary with it.
    region = ["-s", "machine.cores=1", "--limit", "3600K"]
    spread = strata.result("run", *FEW, "--limit", "2400K", "t.strata")
    assert spread["stats"]["sample.windows"] == 0 and any("processes" in text for text in spread["warnings"])
    full, sampled = (strata.stats("run", *region, *words, "t.strata") for words in ([], FEW))
    assert_inside(sampled, full, 0.2)


def test_mixes_and_threads_say_why_they_ran_in_full(strata, program, threaded):
    for inputs, word in ([program, program], "mix"), ([threaded], "threads"):
        result = strata.result("run", "--sample", *inputs)
        assert result["stats"]["sample.windows"] == 0
        assert any("ran in full" in warning and word in warning for warning in result["warnings"])


@pytest.mark.parametrize("words", [["run", "--sample", "--mode", "cache"], ["run", "--sample", "--interval", "1K"],
                                   ["run", "--sample", "--checkpoint", "c"], ["run", "--sample-windows", "199"],
                                   ["profile", "--sample", "--folded", "f"],
                                   ["sweep", "-o", "s", "--sample", "--regions", "r"]])
def test_options_that_need_every_instruction_are_refused(strata, program, words):
    assert "--sample" in strata(*words, program, status=2).stderr


def test_a_sampled_profile_sums_to_its_estimate(strata, trace):
    result = strata.result("profile", *FEW, trace)
    functions, stats = result["profile"]["functions"], result["stats"]
    assert stats["sample.windows"] == 200 and functions[0]["name"] == "main"
    for cost in "cycles", "instructions":
        assert sum(row[cost] for row in functions) == stats[cost]


def test_a_live_program_is_profiled_from_windows(strata, compiled):
    result = strata.result("profile", *FEW, "--", compiled("tests/e2e/programs/three_phases.c"))
    assert result["stats"]["sample.windows"] == 200 and result["profile"]["functions"][0]["name"] == "main"


def test_a_sweep_gives_each_speedup_its_interval(strata, trace):
    words = ["sweep", *FEW, "--vary", "core.dispatch_width=4,2", "-o", "study", trace]
    summary = strata(*words).stdout
    table = (strata.folder / "study" / "results.csv").read_text()
    first, second = csv.DictReader(table.splitlines())
    single = strata.stats("run", *FEW, "-s", "core.dispatch_width=2", trace)
    assert {name: float(second[name]) for name in single} == single
    wide, narrow = (strata.stats("run", "-s", f"core.dispatch_width={width}", trace)["cycles"] for width in (4, 2))
    assert (first["sample.speedup"], first["sample.speedup_error"]) == ("1", "0") and "±" in summary
    assert abs(float(second["sample.speedup"]) * narrow / wide - 1) <= float(second["sample.speedup_error"])
    assert float(second["sample.speedup_error"]) < single["sample.cycles_error"]
    strata(*words)  # from the stored results
    assert (strata.folder / "study" / "results.csv").read_text() == table


@pytest.mark.parametrize("axes, region", [
    ({"l1d.latency": "4,9", "branch.predictor": "tage,bimodal"}, ["--skip", "2M", "--cold"]),
    ({"l1d.line": "32,64", "branch.predictor.tables": "1,8"}, ["--skip", "2M", "--warmup", "50K"])])
def test_points_that_share_a_pass_equal_single_runs(strata, axes, region):
    """The last machine leads nothing: it takes another's predictor, or follows a second scout for its line size."""
    words = ["-c", "default", *FEW, *region, "--limit", "2400K", ROOT / "traces/demo.strata"]
    strata("sweep", "-j", 1, *(f"--vary={key}={values}" for key, values in axes.items()), "-o", "study", *words)
    rows = list(csv.DictReader((strata.folder / "study" / "results.csv").read_text().splitlines()))
    assert len({row["cycles"] for row in rows}) == 4
    single = strata.stats("run", *(f"--set={key}={rows[-1][key]}" for key in axes), *words)
    assert single["sample.windows"] == 200 and {name: float(rows[-1][name]) for name in single} == single


def test_a_sweep_runs_what_cannot_be_sampled_in_full(strata, program, threaded):
    done = strata("sweep", "-j", 1, "--sample", "--vary", "l2.size=64KiB,1MiB", "-o", "study", program, threaded)
    rows = list(csv.DictReader((strata.folder / "study" / "results.csv").read_text().splitlines()))
    assert [(row["status"], row["sample.windows"]) for row in rows] == [("ok", "0")] * 4
    assert "ran in full despite --sample" in done.stdout + done.stderr


def test_a_long_full_run_on_a_terminal_mentions_sampling(strata):
    ours, theirs = pty.openpty()
    words = [strata.path, "run", "--limit", "1000G", "--from", "din", "-"]
    with subprocess.Popen(["yes", "2 1000"], stdout=subprocess.PIPE) as endless, \
            subprocess.Popen(words, stdin=endless.stdout, stderr=theirs) as run:
        os.close(theirs)
        shown = b""
        while b"left" not in shown or not shown.endswith(b"\033[K"):
            shown += os.read(ours, 4096)
        run.kill()
        endless.kill()
    os.close(ours)
    assert b" left; try --sample" in shown


def test_separate_regions_are_the_same_on_any_number_of_host_threads(strata, trace):
    strata("simpoint", "-o", "t", trace)
    one, many = (strata.result("run", "--threads", threads, "--regions", "t.regions.json", "--region-warmup", "20K",
                               trace) for threads in (1, 3))
    assert one["weighted_regions"] > 1 and one | {"host": None} == many | {"host": None}


@pytest.mark.parametrize("words", [["--what-if"], ["--alone", ROOT / "traces/stencil.strata"]])
def test_further_runs_are_the_same_on_any_number_of_host_threads(strata, words):
    one, many = (strata.result("run", "--threads", threads, "--limit", "20K", *words, ROOT / "traces/demo.strata")
                 for threads in (1, 3))
    assert one | {"host": None} == many | {"host": None}
