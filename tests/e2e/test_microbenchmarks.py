"""Programs recover the configured machine from outside, by cycle counts alone."""
import pytest

MACHINE = """
extends = none
[machine]
private_caches = l1i+l1d, l2
shared_caches = llc
network = off
[core]
frequency = 2GHz
load_latency = 1
decode_latency = 4
fetch_block = 0
[mmu]
tlbs = off
placement = identity
[l1i]
latency = 2
[l1d]
size = 8KiB
latency = 3
miss_latency = 2
fill_latency = 1
link_width = 0
[l2]
size = 32KiB
latency = 11
miss_latency = 5
fill_latency = 2
mshrs = 64
link_width = 0
[llc]
size = 512KiB
latency = 80
miss_latency = 10
fill_latency = 3
mshrs = 64
link_width = 0
[dram]
standard = ddr4-3200
frontend_latency = 10ns
backend_latency = 5ns
"""
L1_HIT = 1 + 3
L2_HIT = 1 + 2 + 11 + 1
LLC_HIT = 1 + 2 + 5 + 80 + 2 + 1


@pytest.fixture
def step(strata, compiled):
    """step(kind, size, *settings) gives each statistic's growth for one step of that microbenchmark."""
    (strata.folder / "machine.ini").write_text(MACHINE)

    def measure(kind, size, *settings, steps=10_000):
        words = ["-c", "machine.ini", *(word for setting in settings for word in ("-s", setting))]
        short, long = (strata.stats("run", *words, "--", compiled("tests/e2e/programs/micro.c"), kind, size, f"{n:07}")
                       for n in (steps, 2 * steps))
        return {name: (long[name] - short[name]) / steps for name in long}

    return measure


@pytest.mark.parametrize("lines, cycles", [(64, L1_HIT), (256, L2_HIT), (2048, LLC_HIT)])
def test_each_cache_shows_its_latency(step, lines, cycles):
    assert step("chase", lines, steps=100_000)["cycles"] == pytest.approx(cycles, abs=0.02)


def test_dram_shows_its_row_hit_latency(step):
    caches = 1 + 2 + 5 + 10 + 3 + 2 + 1
    nanoseconds = 10 + 5 + (22 + 4) * 0.625
    measured = step("chase", 32768, "dram.refresh=off", steps=32768)["cycles"]
    assert caches + 2 * nanoseconds <= measured <= caches + 2 * nanoseconds + 4  # clock edges, and a new row at times


@pytest.mark.parametrize("mshrs", [1, 3, 10])
def test_parallel_misses_stop_at_the_mshrs(step, mshrs):
    in_parallel = LLC_HIT / step("scan", 2048, f"l1d.mshrs={mshrs}")["cycles"]
    assert round(in_parallel) == mshrs


@pytest.mark.parametrize("rob", [48, 200])
def test_two_misses_overlap_only_within_the_rob(step, rob):
    settings = [f"core.rob={rob}", "llc.latency=400"]
    assert step("window", rob - 4, *settings, steps=1000)["cycles"] < 1.3 * 400
    assert step("window", rob + 1, *settings, steps=1000)["cycles"] > 2 * 400


@pytest.mark.parametrize("penalty", [0, 12])
def test_a_misprediction_costs_the_pipeline_and_the_penalty(step, penalty):
    settings = [f"core.mispredict_penalty={penalty}", "core.fetch_width=1", "dram.refresh=off"]
    random, steady = step("branch", 1, *settings), step("branch", 0, *settings)
    lost = (random["cycles"] - random["instructions"]) - (steady["cycles"] - steady["instructions"])
    # Cache, decode, dispatch and execute, less the cycle in which the next fetch would have come anyway.
    assert lost / random["branch.mispredictions"] == pytest.approx(2 + 4 + 1 + 1 - 1 + penalty, abs=0.2)


@pytest.mark.parametrize("standard, peak", [("ddr3-1600", 12.8), ("ddr4-3200", 25.6)])
def test_a_stream_reaches_the_bandwidth_of_dram(step, standard, peak):
    cycles = step("scan", 1 << 17, f"dram.standard={standard}", "l1d.mshrs=64", steps=50_000)["cycles"]
    assert 0.9 * peak < 64 / (cycles / 2) < peak
