"""The presets of real CPUs, and the mechanisms that they need: prefetchers that cross pages, and page faults."""
import json
import random

import pytest
from machines import check_sums, overrides

REAL = ["default", "server", "mobile", "zen3", "zen4", "zen5", "golden-cove", "neoverse-n1",
        "neoverse-v2", "sifive-u74", "xiangshan-nanhu"]
PAGES = "tests/e2e/programs/fresh_pages.c"
FAULTS = ["-c", "baseline", *overrides({"mmu.fault_latency": 3000, "mmu.preload_image": "off"})]
BASE, PAGE_COUNT = 1 << 30, 64


@pytest.mark.parametrize("preset", REAL)
def test_a_real_machine_runs_a_program_and_takes_its_faults(strata, program, preset):
    result = strata.result("run", "-c", preset, "--limit", "30K", program)
    check_sums(result, drained=False)
    assert result["stats"]["mmu.faults"] > 0


def test_the_summary_names_page_faults_only_where_they_are_taken(strata, program):
    run = ["run", "-c", "default", "--limit", "30K", program]
    assert f" {strata.stats(*run)['mmu.faults']:,} page faults" in strata(*run).stdout
    assert "page faults" not in strata(*run, "-s", "mmu.fault_latency=0").stdout


def prefetched(strata, offsets, cache="l1d", mapped=True, **settings):
    """A cache's counts for one instruction's loads, after another has touched each page's last line."""
    touches = [(0x100, page * 4096 + 4032) for page in random.Random(1).sample(range(PAGE_COUNT), PAGE_COUNT)] * mapped
    (strata.folder / "loads.csv").write_text("pc,kind,address,size\n" + "".join(
        f"{pc:#x},R,{BASE + offset:#x},8\n" for pc, offset in touches + [(0x200, offset) for offset in offsets]))
    values = {f"{cache}.prefetcher": "combined"} | {f"{cache}.prefetcher.{key}": settings[key] for key in settings}
    stats = strata.stats("run", "-c", "baseline", "--mode", "cache", *overrides(values), "--warmup", len(touches),
                         "loads.csv")
    return {name[len(cache) + 1:]: value for name, value in stats.items() if name.startswith(cache + ".")}


@pytest.mark.parametrize("step, engine, misses", [(64, "stream", 3), (200, "stride", 3), (-200, "stride", 3)])
def test_a_run_misses_only_until_it_has_taken_two_steps(strata, step, engine, misses):
    offsets = range(0, PAGE_COUNT * 4096 - 512, abs(step))[::1 if step > 0 else -1]
    counts = prefetched(strata, offsets, region="off")
    assert counts["misses"] == misses and counts[f"prefetcher.by_{engine}"] == counts["prefetches"]


def test_a_stream_starts_again_in_each_page_that_is_unmapped_or_seen_as_physical(strata):
    lines = range(0, PAGE_COUNT * 4096, 64)
    assert 3 <= prefetched(strata, lines, cache="l2", mapped=False, region="off")["misses"] / PAGE_COUNT <= 4
    assert prefetched(strata, lines, mapped=False, region="off")["prefetches_dropped"] > PAGE_COUNT


def test_the_fields_of_scattered_records_follow_the_first(strata):
    records = random.Random(2).sample(range(PAGE_COUNT * 4), PAGE_COUNT * 4)
    offsets = [record * 1024 + field for record in records for field in (0, 576, 320)]
    assert prefetched(strata, offsets, region="off")["misses"] == len(offsets)
    assert len(records) <= prefetched(strata, offsets)["misses"] < 1.2 * len(records)


@pytest.mark.parametrize("tlbs", ["on", "off"])
def test_each_new_page_stops_the_core_and_is_left_in_the_cache(strata, recorded, tlbs):
    few, many = (strata.stats("run", *FAULTS, "-s", f"mmu.tlbs={tlbs}", recorded(PAGES, count))
                 for count in ("100", "300"))
    more = {name: many[name] - few[name] for name in few}
    assert more["mmu.faults"] == 200 and more["l1d.kernel_writes"] == 200 * 64
    assert more["cycles"] / 200 == pytest.approx(3000 + 4096 / 16, rel=0.02)
    assert more["dram.reads"] < 100  # the page tables' lines, and none of the 400 that the program touches


@pytest.mark.parametrize("options", [(), ("--threads", 2), ("-s", "machine.cores=1"), ("-s", "llc.inclusion=exclusive"),
                                     ("-s", "llc.inclusion=inclusive"), ("--limit", "1M")], ids=str)
def test_a_page_that_threads_share_faults_once_and_is_not_read(strata, recorded, options):
    """At most the two lines that a thread touches are read, if it reaches a page before the one that faults on it."""
    few, many = (strata.stats("run", *FAULTS, *options, recorded(PAGES, count, "threads")) for count in ("100", "300"))
    assert many["mmu.faults"] - few["mmu.faults"] == 400
    assert many["l1d.kernel_writes"] - few["l1d.kernel_writes"] == 400 * 64
    assert many["dram.reads"] - few["dram.reads"] < 2 * 400


def test_a_page_that_one_thread_touched_before_the_region_is_new_to_no_other(strata, recorded):
    trace = recorded(PAGES, "300", "threads")
    start = next(line for line in strata("dump", trace).stdout.splitlines() if "pthread_create" in line)
    stats = strata.stats("run", *FAULTS, "--skip", start.split()[0], trace)
    assert 300 <= stats["mmu.faults"] < 320 and stats["core.1.instructions"]  # the rest are code and the new stack


def test_a_run_that_missed_the_start_cannot_tell_which_pages_are_new(strata, recorded):
    strata("convert", "--skip", 100, "-o", "late.strata", recorded(PAGES, "100"))
    stats = strata.stats("run", *FAULTS, "late.strata")
    assert stats["mmu.faults"] == 0 and stats["mmu.first_touches"] > 100


def test_cache_only_mode_counts_the_programs_accesses_alone(strata, recorded):
    assert strata.stats("run", *FAULTS, "--mode", "cache", recorded(PAGES, "100"))["l1d.kernel_writes"] == 0


def test_what_if_ranks_changes_apart_from_bounds(strata, recorded):
    text = strata("run", "-c", "default", "--what-if", "--json", "r.json", recorded(PAGES, "300")).stdout
    changes, bounds = text.split("\nWhat if")[1].split("\nBounds")
    assert changes.splitlines()[1].startswith("  no page faults") and "perfect" not in changes
    assert "huge pages" in changes and "prefetching twice as far" in changes and "perfect l1d" in bounds
    rows = json.loads((strata.folder / "r.json").read_text())["what_if"]
    assert all(row["bound"] == row["name"].startswith("perfect") for row in rows)


@pytest.mark.parametrize("target", ["riscv64", "x86_64", "aarch64"])
def test_a_read_takes_time_for_each_byte(strata, recorded, target):
    trace = recorded("tests/e2e/programs/reads.c", "60000", target=f"{target}-linux-gnu-")
    free, copied = (strata.stats("run", "-s", f"core.kernel_copy_width={width}", trace) for width in (0, 4))
    assert copied["cycles"] - free["cycles"] == pytest.approx(10 * 60000 / 4, rel=0.02)
    assert copied["instructions"] == free["instructions"]


def test_prefetching_in_two_stages_keeps_a_stream_in_the_first_level(strata):
    """Far more lines must be in flight than the first level has MSHRs. Each line is read eight times."""
    words = range(0, PAGE_COUNT * 4096, 8)
    (strata.folder / "loads.csv").write_text("kind,address,size\n" + "".join(
        f"R,{BASE + offset:#x},8\n" for offset in [*words[::512], *words]))
    below, both = (strata.stats("run", "-c", "default", "-s", "core.load_ports=1", "-s", "core.rob=16",
                                "-s", f"l1d.prefetch_throttle={mode}", "loads.csv") for mode in ("below", "both"))
    assert both["l1d.misses"] < below["l1d.misses"] / 2 and both["cycles"] < below["cycles"]
