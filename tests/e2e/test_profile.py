"""`strata profile` and `run --what-if` on programs whose slowness has a known cause."""
import re
import subprocess

import pytest
from conftest import ROOT

PLANTED = "tests/e2e/programs/planted.c"


def line_of(name):
    lines = (ROOT / PLANTED).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"/* {name} */"))


def largest(row, prefix):
    return max((key for key in row if key.startswith(prefix)), key=row.get).removeprefix(prefix)


@pytest.mark.parametrize("name, cause, cache, kind, data", [
    ("columns", "dram", "l1d", "capacity", "matrix"),
    ("stride", "l2", "l1d", "conflict", "strided"),
    ("branch", "branch", None, None, None),
    ("chase", "dram", "l1d", "capacity", "[heap]"),
    ("sharing", "remote", "l1d", "coherence", "counters"),
])
def test_the_planted_line_comes_first_with_its_cause(strata, recorded, name, cause, cache, kind, data):
    profile = strata.result("profile", recorded(PLANTED, name))["profile"]
    first = profile["lines"][0]
    assert (first["file"], first["line"]) == (str(ROOT / PLANTED), line_of(name))
    assert largest(first, "cycles.") == cause
    if cache:
        assert largest(first, f"{cache}.misses.") == kind
        assert profile["data"][0]["name"] == data
    else:
        assert first["mispredictions"] == pytest.approx(50_000, rel=0.05)


@pytest.mark.parametrize("name, remedy", [("columns", "l1d"), ("stride", "l1d"), ("branch", "branch"), ("chase", "l1d"),
                                          ("sharing", "l1d")])
def test_the_right_what_if_comes_first(strata, recorded, name, remedy):
    assert remedy in strata.result("run", "--what-if", recorded(PLANTED, name))["what_if"][0]["name"]


@pytest.mark.parametrize("name, region", [("chase", ["--warmup", "100K", "--limit", "300K"]), ("sharing", [])])
def test_every_view_sums_to_the_runs_totals(strata, recorded, name, region):
    result = strata.result("profile", *region, recorded(PLANTED, name))
    stats, profile = result["stats"], result["profile"]
    same_names = ["instructions", "cycles", "loads", "stores", "l1i.misses", "l1d.misses", "l2.misses", "llc.misses"]
    for view in ("functions", "lines", "instructions"):
        def total(cost):
            return sum(row.get(cost, 0) for row in profile[view])
        assert [total(cost) for cost in same_names] == [stats[cost] for cost in same_names]
        assert total("mispredictions") == stats["branch.mispredictions"]
        for cause in (key.removeprefix("cpi.") for key in stats if re.fullmatch(r"cpi\.\w+", key)):
            assert total(f"cycles.{cause}") == pytest.approx(stats[f"cpi.{cause}"] * stats["instructions"], abs=2)
    plain = strata.stats("run", *region, recorded(PLANTED, name))
    assert {key: stats[key] for key in plain} == plain


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_a_program_is_profiled_with_annotated_source(strata, compiled, dwarf):
    text = strata("profile", "--", compiled(PLANTED, dwarf, static=False), "stride").stdout
    assert re.search(rf"% +l2 .* {line_of('stride')} +offset = .*/\* stride \*/", text)
    assert f"planted.c:{line_of('stride')} walk_stride" in text


def test_a_trace_without_symbols_falls_back_to_pcs(strata, recorded):
    named = strata.result("profile", recorded(PLANTED, "stride"))["profile"]
    strata("convert", "--to", "champsim", recorded(PLANTED, "stride"), "-o", "bare.champsim")
    bare = strata.result("profile", "bare.champsim")["profile"]
    assert bare["functions"][0]["name"] == named["functions"][0]["address"]
    assert bare["lines"][0]["address"] == named["instructions"][0]["address"]


def test_callgrind_annotate_reads_the_costs_and_the_calls(strata, recorded):
    profile = strata.result("profile", "--callgrind", "out", recorded(PLANTED, "stride"))["profile"]

    def annotate(*words):
        done = subprocess.run(["callgrind_annotate", "--auto=no", "--show=cycles", "--threshold=100", *words, "out"],
                              cwd=strata.folder, capture_output=True, text=True, check=True)
        assert not done.stderr
        rows = re.findall(r"^ *([\d,]+) \(.*%\) +(?:\S*:)?(\w+)", done.stdout, re.M)
        return {name: int(count.replace(",", "")) for count, name in reversed(rows)}

    own, inclusive = annotate(), annotate("--inclusive=yes")
    assert own["PROGRAM"] == inclusive["_start"] == profile["total"]["cycles"]
    assert own["walk_stride"] == profile["functions"][0]["cycles"]
    assert own["main"] < 0.01 * own["walk_stride"] < own["walk_stride"] < inclusive["main"] < own["PROGRAM"]


def test_folded_stacks_sum_to_the_cycles(strata, recorded):
    cycles = strata.stats("profile", "--folded", "out", recorded(PLANTED, "stride"))["cycles"]
    stacks = [line.rsplit(" ", 1) for line in (strata.folder / "out").read_text().splitlines()]
    assert sum(int(count) for _, count in stacks) == cycles
    assert re.fullmatch(r"_start;.*;main;walk_stride", max(stacks, key=lambda stack: int(stack[1]))[0])


def test_recursion_folds_and_cpp_names_are_demangled(strata, recorded):
    profile = strata.result("profile", "--folded", "out", recorded("tests/e2e/programs/recursive.cc"))["profile"]
    assert profile["functions"][0]["name"] == "series::fibonacci(int)"
    stacks = [line for line in (strata.folder / "out").read_text().splitlines() if "fibonacci" in line]
    assert len(stacks) == 1 and stacks[0].endswith(f";main;series::fibonacci(int) {profile['functions'][0]['cycles']}")
