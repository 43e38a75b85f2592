"""What --roi and --skip leave out warms the machine, unless --cold is given."""
import pytest

from conftest import ROOT

PROGRAM = "tests/e2e/programs/fresh_data.c"
DEMO = ROOT / "traces/demo.strata"
LINES_READ = 4096 // 64 * bin(0x9e3779b97f4a7c15).count("1")  # in each round
MACHINE = ("-c", "baseline", "-s", "core.wrong_path_loads=off")
FEW = 20  # lines of code and page tables that only a region touches


@pytest.mark.parametrize("mode", ["timing", "cache"])
@pytest.mark.parametrize("rounds", [1, 3])
def test_a_region_finds_in_the_caches_what_was_written_before_it(strata, recorded, mode, rounds):
    words = (*MACHINE, "--mode", mode, "--roi", recorded(PROGRAM, str(rounds)))
    warm, cold = strata.result("run", *words), strata.result("run", "--cold", *words)
    assert warm["stats"]["llc.misses"] < FEW and not warm["warnings"]
    assert cold["stats"]["llc.misses"] >= rounds * LINES_READ and "never filled" in cold["warnings"][0]
    for name in ("instructions", "loads", "stores", "l1d.accesses"):
        assert warm["stats"][name] == cold["stats"][name]


def test_a_profile_is_warmed_or_cold_as_a_run_is(strata, recorded):
    words = (*MACHINE, "--roi", recorded(PROGRAM, "1"))
    warm, cold = (strata.stats("profile", *options, *words)["llc.misses"] for options in ([], ["--cold"]))
    assert warm < FEW and cold >= LINES_READ


def test_the_gaps_between_regions_take_no_time(strata, recorded):
    one, three = (strata.stats("run", *MACHINE, "-s", "branch.predictor=perfect", "--roi", recorded(PROGRAM, rounds))
                  for rounds in "13")
    assert three["cycles"] == pytest.approx(3 * one["cycles"], rel=0.02)
    assert three["seconds"] * 4e9 == pytest.approx(three["cycles"], abs=3)


def test_the_predictor_has_learnt_from_what_came_before(strata, recorded):
    words = (*MACHINE, "-s", "branch.predictor=tage", "--roi", recorded(PROGRAM, "1"))
    warm, cold = strata.stats("run", *words), strata.stats("run", "--cold", *words)
    assert warm["branch.mispredictions"] < 10 < cold["branch.mispredictions"]


def test_only_pages_that_a_region_is_first_to_touch_fault_in_it(strata, recorded):
    assert strata.stats("run", "-c", "zen5", "--roi", recorded(PROGRAM, "3"))["mmu.faults"] == 0
    skipping = strata.stats("run", "-c", "zen5", "--skip", "20K", recorded(PROGRAM, "3"))
    assert 2 * 64 <= skipping["mmu.faults"] < 3 * 64


@pytest.mark.parametrize("target", ["riscv64-linux-gnu-", "aarch64-linux-gnu-"])
def test_a_live_program_is_warmed_too(strata, compiled, target):
    stats = strata.stats("run", *MACHINE, "--roi", "--limit", "60K", "--", compiled(PROGRAM, target=target), "4")
    assert stats["instructions"] == 60000 and stats["llc.misses"] < FEW


@pytest.mark.parametrize("inputs", [[DEMO], [ROOT / "traces/false_sharing-packed.strata"]])
def test_without_timing_a_skip_is_a_warm_up(strata, inputs):
    skipped, warmed = (strata.stats("run", "-c", "baseline", "--mode", "cache", option, "123457", "--limit", "50K",
                                    *inputs) for option in ("--skip", "--warmup"))
    assert skipped == warmed


@pytest.mark.parametrize("words", [(), ("--skip", "45K"), ("--warmup", "45K"), ("--mode", "cache", "--warmup", "45K"),
                                   ("--warmup", "45K", "--warmup-mode", "cache")])
def test_each_input_is_warmed_however_the_run_starts(strata, recorded, words):
    trace = recorded(PROGRAM, "3")
    assert strata.stats("run", *MACHINE, "--roi", *words, trace)["llc.misses"] < FEW


def test_each_input_of_a_mix_is_warmed(strata, recorded):
    trace = recorded(PROGRAM, "1")
    assert strata.stats("run", *MACHINE, "--roi", trace, trace)["llc.misses"] < 2 * FEW


def test_a_series_and_a_profile_add_up_to_the_run(strata, recorded):
    words = (*MACHINE, "--roi", recorded(PROGRAM, "3"))
    result = strata.result("run", "--interval", "10K", *words)
    for name in ("cycles", "l1d.misses"):
        assert sum(result["series"]["stats"][name]) == result["stats"][name]
    functions = strata.result("profile", *words)["profile"]["functions"]
    assert sum(function["cycles"] for function in functions) == result["stats"]["cycles"]


@pytest.mark.parametrize("at", ["10K", "50K"])
def test_a_checkpoint_goes_on_through_later_gaps(strata, recorded, at):
    words = ("-c", "zen5", "--roi", recorded(PROGRAM, "3"))
    whole = strata.stats("run", *words)
    assert strata.stats("run", "--checkpoint", "saved", "--checkpoint-at", at, *words) == whole
    assert strata.stats("run", "--restore", "saved") == whole


def test_a_sampled_region_is_warmed(strata):
    words = ("-c", "baseline", "--skip", "300K", "--sample", "--sample-windows", "200", DEMO)
    warm, cold = strata.stats("run", *words), strata.stats("run", "--cold", *words)
    assert warm["sample.windows"] == 200 and warm["llc.misses"] < cold["llc.misses"]


def test_a_program_with_no_region_is_named(strata, compiled):
    program = compiled(PROGRAM)
    assert f"{program}: the program exited with status 1" in strata("run", "--roi", "--", program, "0", status=1).stderr
