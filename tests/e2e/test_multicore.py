"""Mixes, threaded programs and cores that differ."""
import re

import pytest
from machines import check_sums, overrides, write_champsim
from conftest import ROOT

TRACES = ROOT / "traces"
ROUNDS = 40  # of programs/waiting.c


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    return write_champsim(tmp_path_factory.mktemp("foreign") / "random.champsim", 1, 8000)


def test_mix_gives_each_input_a_core_a_region_and_an_address_space(strata, program, foreign):
    region = ["--warmup", "1K", "--limit", "6K"]
    result = strata.result("run", "--alone", *region, program, foreign, program)
    stats = result["stats"]
    check_sums(result, drained=False)
    assert [stats[f"core.{core}.instructions"] for core in range(3)] == [6000] * 3
    assert stats["l2.0.misses"] == pytest.approx(stats["l2.2.misses"], rel=0.05) and "l1d.invalidations" not in stats
    assert stats["core.0.ipc_alone"] == strata.stats("run", "-s", "machine.cores=3", *region, program)["ipc"]
    speedups = [stats[f"core.{core}.ipc"] / stats[f"core.{core}.ipc_alone"] for core in range(3)]
    assert stats["weighted_speedup"] == pytest.approx(sum(speedups))
    assert stats["fairness"] == pytest.approx(min(speedups) / max(speedups))
    assert result["host"]["simulated_instructions"] > 21000
    assert "at most 2" in strata("run", "-s", "machine.cores=2", program, program, program, status=1).stderr


def test_copies_of_one_program_share_no_lines_and_slow_each_other(strata, foreign):
    machine = overrides({"machine.cores": 4, "dram.channels": 1})
    alone, mix = strata.stats("run", *machine, foreign), strata.stats("run", *machine, "--alone", *[foreign] * 4)
    assert mix["llc.misses"] >= 4 * alone["llc.misses"] * 0.98
    assert 1 < mix["weighted_speedup"] < 3.9


def test_a_short_region_repeats_as_its_copies_end_to_end_would(strata, program):
    """The machine keeps missing on these 40 lines. A short pass comes from memory, and a long one from the file."""
    accesses = "".join(f"R,{line << 20:#x}\n" for line in range(1, 41))
    for name, copies in (("short.csv", 1), ("long.csv", 500)):
        (strata.folder / name).write_text("kind,address\n" + accesses * copies)
    short, long = (strata.stats("run", "-s", "mmu.page_size=1GiB", program, name) for name in ("short.csv", "long.csv"))
    assert (short["core.1.instructions"], long["core.1.instructions"]) == (40, 20000)
    assert short["noc.packets"] > 20000 and long["core.1.cycles"] < long["core.0.cycles"]
    assert all(short[name] == long[name] for name in ("core.0.cycles", "noc.packets"))
    assert (short["core.0.cycles"], short["noc.packets"]) == (long["core.0.cycles"], long["noc.packets"])


@pytest.mark.parametrize("warmup", [0, 2000])
def test_shared_parts_count_each_core_over_its_own_region(strata, warmup):
    """No line is used twice in a pass, and the caches are too small to keep one for the next, so each load is one read.
    Core 1 is many times slower than core 0, which repeats its trace meanwhile."""
    loads = "".join(f"R,{64 * line:#x}\n" for line in range(warmup + 4000))
    (strata.folder / "scan.csv").write_text("kind,address\n" + loads)
    machine = overrides({"l1d.size": "3KiB", "l2.size": "8KiB", "llc.size": "16KiB", "mmu.tlbs": "off",
                         "l1d.prefetcher": "none", "l2.prefetcher": "none", "core.1.kind": "blocking"})
    result = strata.result("run", *machine, "--warmup", warmup, "scan.csv", "scan.csv")
    stats = result["stats"]
    assert result["host"]["simulated_instructions"] > 3 * (warmup + 4000)
    for name in ("l2.misses", "llc.accesses", "llc.misses", "dram.reads"):
        assert stats[name] == pytest.approx(8000, abs=100), name  # less what is in flight at the edges
    assert stats["llc.mpki"] == pytest.approx(1000 * stats["llc.misses"] / 8000)
    assert stats["dram.bandwidth_gbs"] > 1.5 * stats["dram.bytes"] / stats["seconds"] / 1e9  # the load, with repeats


def test_a_shared_caches_prefetches_are_followed_for_the_core_that_caused_them(strata):
    """The fast core's repeats keep prefetching lines that nobody uses, which the slow core then evicts."""
    (strata.folder / "fast.csv").write_text("kind,address\n" + "".join(f"R,{192 * n:#x}\n" for n in range(600)))
    (strata.folder / "slow.csv").write_text("kind,address\n" + "".join(f"R,{64 * n:#x}\n" for n in range(3000)))
    machine = overrides({"l1d.size": "3KiB", "l2.size": "8KiB", "llc.size": "16KiB", "llc.prefetcher": "next_line",
                         "l1d.prefetcher": "none", "l2.prefetcher": "none", "core.1.kind": "blocking"})
    result = strata.result("run", *machine, "--warmup", 300, "fast.csv", "slow.csv")
    check_sums(result, drained=False)
    assert result["stats"]["llc.prefetches_unused"] > 200 and result["stats"]["llc.prefetch_accuracy"] <= 1


def test_settings_of_a_core_that_does_not_exist_are_a_warning(strata, program):
    assert "core 2 has settings" in strata("run", "-s", "core.2.rob=20", "--limit", 100, program, program).stderr


def test_cores_may_differ_in_kind_and_clock(strata, program):
    words = overrides({"core.1.kind": "blocking", "core.2.frequency": "1GHz"})
    stats = strata.stats("run", *words, "--limit", "10K", program, program, program)
    assert stats["core.1.ipc"] < stats["core.0.ipc"] < stats["core.2.ipc"]  # memory is fewer slow cycles away


@pytest.mark.parametrize("cores", [4, 16, 64])
def test_tiled_presets_use_every_slice_and_controller(strata, foreign, cores):
    result = strata.result("run", "-c", f"mesh-{cores}", "--limit", 300, *[foreign] * cores)
    stats, config = result["stats"], result["config"]
    assert all(stats[f"core.{core}.instructions"] == 300 and stats[f"llc.{core}.accesses"] for core in range(cores))
    controllers = [value for name, value in stats.items() if re.fullmatch(r"dram\.\d+\.reads", name)]
    assert len(controllers or [0]) == config["dram.controllers"] and all(controllers)
    # Slices are spread evenly, so a packet crosses about the mean distance of a k by k mesh.
    side = cores ** 0.5
    assert stats["noc.total_hops"] / stats["noc.packets"] == pytest.approx(2 * (side - 1 / side) / 3, rel=0.2)


def test_a_miss_crosses_the_network_four_times(strata):
    """To the slice, to memory and back; on one node, each crossing passes one router."""
    (strata.folder / "t.csv").write_text("kind,address\nR,0x1000\n")

    def latency(router):
        values = {"noc.router_latency": router, "noc.frequency": "1GHz", "core.frequency": "1GHz", "mmu.tlbs": "off"}
        return strata.stats("run", *overrides(values), "t.csv")["cycles"]

    assert latency(13) - latency(3) == 4 * 10


@pytest.mark.parametrize("cores", [0, 1, 2, 16])
def test_threads_are_spread_over_the_cores(strata, threaded, cores):
    result = strata.result("run", "-s", f"machine.cores={cores}", threaded)
    stats = result["stats"]
    check_sums(result, drained=True)
    assert stats["instructions"] == strata.stats("info", threaded)["instructions"]
    used = {0: 4, 1: 0, 2: 2, 16: 4}[cores]
    assert len([name for name in stats if re.fullmatch(r"core\.\d+\.ipc", name)]) == used
    assert (stats.get("cpi.sync", 0) > 0) == (stats.get("l1d.invalidations", 0) > 0) == (cores != 1)


def test_threads_wake_each_other_across_host_threads_without_coherence(strata, threaded):
    words = ["-s", "machine.coherent=off", "--limit", "40K", threaded]
    assert strata.stats("run", "--threads", 4, *words) == strata.stats("run", *words)


def test_a_barrier_waits_for_the_slowest_core(strata):
    even = strata.stats("run", TRACES / "stencil.strata")
    uneven = strata.stats("run", "-s", "core.3.frequency=500MHz", TRACES / "stencil.strata")
    assert uneven["core.1.cycles"] > 2 * even["core.1.cycles"]
    assert uneven["cpi.1.sync"] > 0.6 / uneven["core.1.ipc"] and uneven["cpi.3.sync"] < even["cpi.3.sync"]


def waiting(recorded, how, target="riscv64-linux-gnu-"):
    return recorded("tests/e2e/programs/waiting.c", how, flags=("-pthread",), target=target)


@pytest.mark.parametrize("how, on_critical_path", [("sleep", 2 * ROUNDS), ("spin", 0), ("count", 0)])
def test_only_a_thread_that_slept_pays_for_waking(strata, recorded, how, on_critical_path):
    """Two threads hand a turn to and fro, or add to one counter. Starting and joining cost a wake-up at most each."""
    quick, slow = (strata.stats("run", "-s", f"core.wake_latency={latency}", waiting(recorded, how))
                   for latency in (10000, 20000))
    paid = (slow["core.0.cycles"] - quick["core.0.cycles"]) / 10000
    assert on_critical_path - 1 <= round(paid) <= on_critical_path + 2
    assert round(paid) <= slow["wake_ups"] <= on_critical_path + 2
    assert (slow["polls"] > ROUNDS) == (how == "spin")


@pytest.mark.parametrize("target", ["riscv64-linux-gnu-", "aarch64-linux-gnu-", ""])
def test_a_polling_thread_takes_its_line_back_after_each_write_to_it(strata, recorded, target):
    """One thread waits for a flag while the other writes, now and then, a word in the flag's line or in another."""
    near, far = (strata.stats("run", waiting(recorded, how, target)) for how in ("near", "far"))
    for name in ("core.1.polls", "l1d.1.invalidations", "l1d.0.upgrades"):
        assert near[name] - far[name] == pytest.approx(ROUNDS, abs=2), name
    assert near["l1d.1.false_sharing_misses"] >= ROUNDS - 2
    assert " polls 0x" in strata("dump", waiting(recorded, "near", target)).stdout


@pytest.mark.parametrize("how", ["near", "spin", "sleep"])
def test_waiting_is_the_same_on_any_number_of_host_threads_and_after_a_checkpoint(strata, recorded, how):
    trace = waiting(recorded, how)
    whole = strata.stats("run", trace)
    assert strata.stats("run", "--threads", 2, trace) == whole
    strata("run", "--checkpoint", "saved", "--checkpoint-at", whole["instructions"] // 2, trace)
    assert strata.stats("run", "--restore", "saved") == whole


def test_padding_cures_false_sharing(strata):
    packed, padded = (strata.stats("run", TRACES / f"false_sharing-{layout}.strata") for layout in ("packed", "padded"))
    assert packed["l1d.false_sharing_misses"] > 100 * max(packed["l1d.true_sharing_misses"],
                                                          padded["l1d.coherence_misses"])
    assert packed["llc.forwards"] >= packed["l1d.false_sharing_misses"] * 0.99
    assert packed["cycles"] > 2 * padded["cycles"]


@pytest.mark.parametrize("kind", ["one", "mix", "threads"])
def test_warming_without_timing_leaves_the_caches_as_a_timed_warm_up_does(strata, program, threaded, kind):
    inputs = {"one": [program], "mix": [program, program], "threads": [threaded]}[kind]
    start = 100000 if kind == "threads" else 30000
    cold, timed, untimed = (strata.stats("run", *words, "--limit", "20K", *inputs) for words in (
        ["--cold", "--skip", start], ["--warmup", start], ["--warmup", start, "--warmup-mode", "cache"]))
    assert untimed["instructions"] == pytest.approx(timed["instructions"], abs=50)
    # The private caches of threads miss mostly by coherence, whatever the warm-up.
    # A line that the warm-up lacks is missed by a demand or by a wrong path, whichever comes first.
    for name in ("llc.total_misses" if kind == "threads" else "l2.total_misses", "branch.mpki"):
        assert abs(untimed[name] - timed[name]) < abs(cold[name] - timed[name]) / 2, name
