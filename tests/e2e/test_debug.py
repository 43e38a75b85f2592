"""The debug log, the breakpoint and the watchdog."""
import re
import shutil
import subprocess

import pytest
from machines import overrides, write_champsim

LINE = re.compile(r"(\d+): ([a-z0-9_]+)(\.\d+)?: \S.*")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return write_champsim(tmp_path_factory.mktemp("debug") / "random.champsim", 1, 1500)


def log_of(strata, *words):
    """The statistics, and each line's tick, component and text."""
    stats = strata.stats("run", "--debug-file", "log", *words)
    lines = [LINE.fullmatch(line) for line in (strata.folder / "log").read_text().splitlines()]
    return stats, [(int(line[1]), line[2], line[0]) for line in lines]


@pytest.mark.parametrize("flag, parts", [("core", {"core"}), ("branch", {"core"}), ("tlb", {"mmu"}), ("noc", {"noc"}),
                                         ("cache", {"l1i", "l1d", "l2", "llc"}), ("DRAM, noc", {"dram", "noc"})])
def test_each_flag_logs_its_own_parts(strata, trace, flag, parts):
    assert {part for _, part, _ in log_of(strata, "--debug", flag, trace)[1]} == parts


def test_the_log_is_in_order_of_time_and_changes_no_result(strata, trace):
    stats, lines = log_of(strata, "--debug", "all", "--threads", 2, trace, trace)
    assert stats == strata.stats("run", trace, trace)
    ticks = [tick for tick, part, _ in lines if part != "dram"]
    assert ticks == sorted(ticks)


def test_the_event_flag_logs_every_event(strata, trace):
    result = strata.result("run", "--debug", "event", "--debug-file", "log", trace)
    assert len((strata.folder / "log").read_text().splitlines()) == result["host"]["kernel"]["events"]


def test_start_and_end_cut_the_log(strata, trace):
    whole = log_of(strata, "--debug", "cache,noc", trace)[1]
    start, end = whole[len(whole) // 3][0], whole[len(whole) // 2][0]
    part = log_of(strata, "--debug", "cache,noc", "--debug-start", start, "--debug-end", end, trace)[1]
    assert part == [line for line in whole if start <= line[0] < end]


def test_the_breakpoint_comes_before_its_tick_and_the_run_goes_on_without_a_debugger(strata, trace):
    tick = log_of(strata, "--debug", "noc", trace)[1][50][0]
    before, after = strata("run", "--debug", "noc", "--break-at", tick, trace).stderr.split("strata: --break-at")
    assert int(LINE.fullmatch(before.splitlines()[-1])[1]) < tick == int(LINE.fullmatch(after.splitlines()[1])[1])


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_a_debugger_stops_at_the_breakpoint(strata, trace):
    done = subprocess.run(["gdb", "-batch", "-nx", "-readnever", "-ex", "run", "--args", strata.path, "run",
                           "--break-at", "1M", trace], capture_output=True, text=True, timeout=120)
    assert "received signal SIGTRAP" in done.stdout and "IPC" not in done.stdout


def test_the_watchdog_ends_a_stuck_run_with_every_component_s_state(strata, trace):
    """A cycle of this network takes 1M ticks."""
    words = ["run", *overrides({"noc.frequency": "1MHz"}), "--limit", 10, "--json", "r.json", trace, trace]
    *dump, message = strata(*words, "--watchdog", "400K", status=1).stderr.splitlines()
    assert re.match(r"strata: the simulation is stuck at tick \d+: core.0 has unfinished work", message)
    assert re.fullmatch(r"queue 0 at tick \d+: \d+ pending", dump[0]) and not (strata.folder / "r.json").exists()
    states = dict(re.findall(r"^([\w.]+): (busy|idle), progress", "\n".join(dump), re.M))
    assert (states["core.1"], states["l2.1"], states["llc.1"], states["dram.0"]) == ("busy", "busy", "idle", "idle")
    assert strata(*words, "--watchdog", "20M").stdout == strata(*words).stdout


@pytest.mark.parametrize("words, cause", [(["--debug", "caches"], "no flag 'caches'"), (["--watchdog", "0"], "least 1"),
                                          (["--debug-file", "f"], "need --debug"),
                                          (["--debug", "noc", "--debug-start", "9", "--debug-end", "9"], "after"),
                                          (["--break-at", "soon"], "--break-at")])
def test_wrong_calls(strata, trace, words, cause):
    assert cause in strata("run", *words, trace, status=2).stderr
