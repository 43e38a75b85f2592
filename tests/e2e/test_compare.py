"""`strata compare`, and what it and `strata report` make of a file that is not a sound result."""
import copy
import json
import re
import subprocess

import pytest
from conftest import ROOT

TRACES = ROOT / "traces"
# A result as version 0.1.0 wrote it, with a profile and a series.
STORED = ROOT / "tests" / "fixtures" / "profile-1.json"


def write(strata, name, stats, **members):
    (strata.folder / name).write_text(json.dumps({"schema": 1, "stats": stats, **members}))
    return name


def profile_of(**cycles):
    rows = [{"name": name, "module": "", "file": "", "address": "0x0", "cycles": count}
            for name, count in cycles.items()]
    return {"total": {"cycles": sum(cycles.values())}, "functions": rows, "lines": [], "instructions": [], "data": []}


@pytest.fixture
def pair(strata):
    """The second takes 10% longer, with twice the misses."""
    common = {"instructions": 1_000_000, "loads": 5, "cpi.base": 0.25}
    return (write(strata, "a.json", {**common, "seconds": 1.0, "ipc": 2.0, "cpi.dram": 0.25, "l2.misses": 50_000,
                                     "l2.refusals": 1, "dram.writes": 0},
                  config={"l2.size": 1 << 20, "core.frequency": 4 * 10 ** 9, "l2.ways": 8, "mmu.tlbs": True},
                  profile=profile_of(slow=100, same=7, gone=30)),
            write(strata, "b.json", {**common, "seconds": 1.1, "ipc": 1.8, "cpi.dram": 0.3, "l2.misses": 100_000,
                                     "l2.refusals": 9, "dram.writes": 40},
                  config={"l2.size": 1 << 18, "core.frequency": 4 * 10 ** 9, "l2.ways": 8, "l3.size": 1 << 23},
                  profile=profile_of(slow=400, same=7, new=50)))


def sides(rows):
    return [(row["name"], row["before"], row["after"]) for row in rows]


def test_the_comparison_lists_what_differs_with_the_greatest_moves_first(strata, pair):
    comparison = strata.result("compare", *pair)
    assert comparison["speedup"] == pytest.approx(1 / 1.1)
    assert sides(comparison["settings"]) == [("l2.size", "1MiB", "256KiB"), ("mmu.tlbs", "on", None),
                                             ("l3.size", None, "8MiB")]
    assert sides(comparison["cpi"]) == [("base", 0.25, 0.25), ("dram", 0.25, 0.3)]
    assert sides(comparison["functions"]) == [("slow", 100, 400), ("new", None, 50), ("gone", 30, None)]
    changes = {row["name"]: row["change"] for row in comparison["stats"]}
    assert list(changes) == ["l2.misses", "ipc", "seconds", "dram.writes", "l2.refusals"]
    assert (changes["l2.misses"], changes["l2.refusals"], changes["dram.writes"]) == (1, 8, None)


def test_the_text_says_the_same(strata, pair):
    text = re.sub(" +", " ", strata("compare", *pair).stdout)
    for line in ["After is 1.100 times as slow.", " l2.size 1MiB 256KiB", " dram 0.250 0.300 +0.050 ++",
                 " total 0.500 0.550 +0.050", " l2.misses 50000 100000 +100.0%", " dram.writes 0 40 from 0",
                 " 100 400 +300 slow", " 30 - -30 gone"]:
        assert line in text.splitlines()


@pytest.mark.parametrize("threshold, holds, holds_backwards", [
    ("11%", True, True), ("10", True, True), ("9.9 %", False, True), ("0", False, True),
    ("l2.misses=+99%", False, True), ("L2.Misses = +100%", True, True), ("l2.misses=-10%", True, False),
    ("ipc=-5%", False, True), ("ipc=5%", False, False), ("ipc=12", True, True), ("dram.writes=+1000%", False, True),
    ("loads=0%", True, True)])
def test_a_threshold_decides_the_exit_status(strata, pair, threshold, holds, holds_backwards):
    for files, expected in ((pair, holds), (pair[::-1], holds_backwards)):
        done = strata("compare", f"--threshold={threshold}", *files, status=0 if expected else 1)
        assert done.stdout.rstrip().endswith("holds" if expected else "FAILS")


def test_any_of_several_thresholds_fails_the_gate_and_the_json_is_still_written(strata, pair):
    done = strata("compare", "--threshold", "20%", "--threshold", "l2.misses=+5%", "--json", "-", *pair, status=1)
    assert "l2.misses rose by 100%, and the threshold is 5%" in done.stderr
    assert [verdict["holds"] for verdict in json.loads(done.stdout)["thresholds"]] == [True, False]


def test_a_gate_that_cannot_be_judged_does_not_pass(strata, pair):
    assert "the nearest is 'l2.misses'" in strata("compare", "--threshold", "l2.mises=5", *pair, status=1).stderr
    untimed = write(strata, "c.json", {"l2.misses": 1, "ipc": None}, mode="cache")
    assert "only two timed runs" in strata("compare", "--threshold", "5", pair[0], untimed, status=1).stderr
    assert "ipc has no value" in strata("compare", "--threshold", "ipc=5", pair[0], untimed, status=1).stderr
    assert "differ in their mode" in strata("compare", pair[0], untimed).stderr


def mix(strata, name, cycles, alone=None):
    """Each of two programs has 1000 instructions. The run ends with the slower."""
    stats = {"seconds": max(cycles) / 1e9, "throughput": sum(1000 / each for each in cycles)}
    for core, each in enumerate(cycles):
        stats |= {f"core.{core}.cycles": each, f"core.{core}.ipc": 1000 / each}
        stats |= {f"core.{core}.ipc_alone": 1000 / alone[core]} if alone else {}
    if alone:
        stats["weighted_speedup"] = sum(one / each for one, each in zip(alone, cycles))
    return write(strata, name, stats, inputs=["a", "b"], config={"core.frequency": 10 ** 9})


def test_the_gate_judges_a_mix_by_its_weighted_speedup(strata):
    """It falls from 0.5 + 1 to 1 + 0.25. The sum of the IPCs rises, and so does the figure of each run by itself."""
    pair = mix(strata, "before", [1000, 2000], [500, 2000]), mix(strata, "after", [500, 8000], [500, 8000])
    assert strata.result("compare", "--threshold", "20%", *pair)["speedup"] == pytest.approx(1.25 / 1.5)
    assert "time rose by 20%" in strata("compare", "--threshold", "19%", *pair, status=1).stderr
    assert "fell by 16.67%" in strata("compare", "--threshold", "weighted_speedup=-5%", *pair, status=1).stderr


def test_a_mix_with_no_alone_runs_has_no_speedup_and_each_program_must_hold(strata):
    pair = mix(strata, "before", [1000, 2000]), mix(strata, "after", [1100, 1000])
    comparison = strata.result("compare", "--threshold", "10%", *pair)
    assert comparison["speedup"] is None and "--alone" in comparison["warnings"][0]
    done = strata("compare", "--threshold", "9%", *pair, status=1)
    assert "core.0.time rose by 10%" in done.stderr and "times as" not in done.stdout


@pytest.mark.parametrize("threshold", ["", "fast", "ipc", "ipc=", "=5", "5%%", "nan", "inf", "2,5%"])
def test_a_threshold_that_is_no_percentage_is_a_wrong_call(strata, pair, threshold):
    assert "write it like 2%" in strata("compare", f"--threshold={threshold}", *pair, status=2).stderr


def test_the_gain_of_a_fixed_loop_is_traced_to_its_function_and_its_cause(strata):
    for order in ("columns", "rows"):
        strata("profile", "--roi", "--limit", "100K", "--json", order, TRACES / f"matrix_walk-{order}.strata")
    comparison = strata.result("compare", "columns", "rows")
    assert comparison["speedup"] == pytest.approx(comparison["before"]["cycles"] / comparison["after"]["cycles"], 0.01)
    assert comparison["speedup"] > 2 and comparison["settings"] == []
    assert [row["name"] for row in comparison["functions"][:2]] == ["sum_by_columns", "sum_by_rows"]
    assert max(comparison["cpi"], key=lambda row: row["before"] - row["after"])["name"] in ("llc", "dram")


def gate(strata, before, after, *options, status=0):
    return strata("compare", "--threshold", "2%", *options, before, after, status=status)


@pytest.mark.parametrize("argument, cause", [("fail", "exited with status 3"), ("abort", "signal")])
def test_the_gate_fails_a_program_that_failed(strata, compiled, argument, cause):
    program = compiled("tests/e2e/programs/gate.c")
    strata("run", "--json", "good", "--", program, 1)
    subprocess.run([strata.path, "record", "-o", "bad.strata", "--", program, "1", argument], cwd=strata.folder,
                   capture_output=True)
    strata("run", "--json", "bad", "bad.strata")
    for pair in (["good", "bad"], ["bad", "bad"]):
        done = gate(strata, *pair, status=1)
        assert cause in done.stderr and cause in done.stdout.split("Totals")[0] and "FAILS" in done.stdout
    assert cause in strata("compare", "good", "bad").stderr
    assert cause in gate(strata, "good", "bad", "--as-is").stderr


def test_the_gate_sees_doubled_work_whatever_the_limit(strata, compiled):
    program = compiled("tests/e2e/programs/gate.c")
    for name, passes in (("once", 1), ("again", 1), ("twice", 2)):
        strata("record", "-o", f"{name}.strata", "--", program, passes)
        strata("record", "--limit", "8K", "-o", f"{name}-cut.strata", "--", program, passes)
        strata("run", "--roi", "--json", f"{name}-whole", f"{name}.strata")
        strata("run", "--roi", "--limit", "1G", "--json", f"{name}-unreached", f"{name}.strata")
        strata("run", "--roi", "--limit", "2K", "--json", f"{name}-run", f"{name}.strata")
        strata("run", "--roi", "--limit", "2K", "--json", f"{name}-live", "--", program, passes)
        strata("run", "--json", f"{name}-record", f"{name}-cut.strata")
    for way in ("whole", "unreached"):
        gate(strata, f"once-{way}", f"again-{way}")
        assert "time rose" in gate(strata, f"once-{way}", f"twice-{way}", status=1).stderr
    for way in ("run", "live", "record"):
        assert "after a --limit" in gate(strata, f"once-{way}", f"twice-{way}", status=1).stderr
    strata("run", "--json", "once-all", "once.strata")
    assert "same --skip, --warmup and --roi" in gate(strata, "once-all", "once-whole", status=1).stderr


def test_two_machines_may_be_gated_on_the_same_part_of_one_trace(strata):
    for name, options in (("a", []), ("b", ["-s", "l2.ways=4"]), ("shorter", ["--limit", "1K"])):
        strata("run", "--limit", "2K", *options, "--json", name, TRACES / "demo.strata")
    gate(strata, "a", "b")
    gate(strata, "a", "shorter", status=1)


def test_a_version_1_result_that_reached_its_limit_was_cut(strata):
    (strata.folder / "later").write_bytes(changed(["host", "seconds"], 9))
    assert "after a --limit" in gate(strata, STORED, "later", status=1).stderr


def test_a_stored_result_equals_itself(strata):
    text = strata("compare", "--threshold", "0", STORED, "-", input=STORED.read_text()).stdout
    assert all(line in text for line in ["Both take the same time.", "No statistic moved.", "No function changed."])


def changed(path, value):
    document = inner = copy.deepcopy(json.loads(STORED.read_text()))
    for step in path[:-1]:
        inner = inner[step]
    if value is None:
        del inner[path[-1]]
    else:
        inner[path[-1]] = value
    return json.dumps(document).encode()


BAD_RESULTS = {
    "empty": (b"", "bad.json:1:"),
    "cut": (STORED.read_bytes()[:9000], "give a whole file"),
    "a trace": ((TRACES / "demo.strata").read_bytes(), "give a whole file"),
    "text": (b"IPC 1.5\n", "bad.json:1:"),
    "UTF-16": (STORED.read_text().encode("utf-16"), "in UTF-8"),
    "byte-order mark": (STORED.read_text().encode("utf-8-sig"), "no byte-order mark"),
    "deep": (b"[" * 100_000, "maximum parsing depth"),
    "foreign": (b'[{"name": "Simulation", "roi": {}}]', "this is not a result"),
    "newer": (changed(["schema"], 2), "upgrade strata"),
    "statistic": (changed(["stats", "ipc"], "high"), "'ipc' is not a number"),
    "inputs": (changed(["inputs"], "a"), ".inputs is not an array"),
    "row": (changed(["profile", "functions", 1, "name"], 7), ".profile.functions[1].name is not a string"),
    "cost": (changed(["profile", "lines", 0, "loads"], "x"), ".profile.lines[0].loads is not a number"),
    "view": (changed(["profile", "data"], None), ".profile.data is missing"),
    "sample": (changed(["series", "stats", "ipc", 0], {}), ".series.stats.ipc[0] is not a number"),
    "curve": (changed(["curve"], {"points": []}), ".curve.reuse is missing"),
}


@pytest.mark.parametrize("kind", BAD_RESULTS)
def test_a_bad_result_is_named_with_its_fault(strata, kind):
    content, message = BAD_RESULTS[kind]
    (strata.folder / "bad.json").write_bytes(content)
    for words in (["compare", STORED, "bad.json"], ["report", "bad.json", "-o", "page.html"]):
        done = strata(*words, status=1, errors="replace")
        assert done.stderr.startswith("strata: bad.json:") and message in done.stderr and not done.stdout
    assert not (strata.folder / "page.html").exists()


def test_wrong_files_are_refused_and_no_input_is_replaced(strata, pair):
    assert "No such file" in strata("compare", "none.json", pair[0], status=1).stderr
    assert "Is a directory" in strata("compare", ".", pair[0], status=1).stderr
    assert "holds no sweep" in strata("report", ".", "-o", "page.html", status=1).stderr
    assert "also an input" in strata("compare", "--json", pair[1], *pair, status=1).stderr
    assert "also an input" in strata("report", pair[0], "-o", pair[0], status=1).stderr
    assert "cannot write" in strata("report", pair[0], "-o", "/dev/full", status=1).stderr
    strata("compare", pair[0], status=2)
    strata("report", pair[0], status=2)
