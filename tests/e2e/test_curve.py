"""strata curve beside cache-only runs."""
import json
import random

import pytest
from conftest import ROOT


@pytest.fixture
def lackey(tmp_path):
    rng = random.Random(1)
    lines = [f"I  {0x400000 + 7 * rng.randrange(3000):08x},7\n"
             f" {rng.choice('LLSM')} {rng.randrange(1 << rng.randrange(8, 20)):08x},{rng.choice([1, 8, 32])}\n"
             for _ in range(20000)]
    (tmp_path / "t.lackey").write_text("".join(lines))
    return "t.lackey"


@pytest.mark.parametrize("machine, cache, options", [
    (["-c", "cachelab"], "l1d", ["--spanning", "first"]),
    (["-c", "cachegrind"], "l1d", ["--spanning", "once", "--modify", "read"]),
    (["-c", "cachegrind"], "l1i", ["--spanning", "once", "--stream", "fetches"]),
    (["-c", "dinero"], "l1", ["--stream", "all"]),
    (["-s", "mmu.tlbs=off", "-s", "mmu.placement=identity"], "l1d", []),
])
def test_points_equal_cache_only_runs(strata, lackey, machine, cache, options):
    region = ["--skip", 100, "--warmup", 3000, "--limit", 15000]
    result = strata.result("curve", *options, *region, lackey)
    points = {(point["size"], point["ways"]): point for point in result["curve"]["points"]}
    for size, ways in [(4096, 1), (8192, 4), (49152, 12), (65536, 16), (5120, 0)]:
        stats = strata.stats("run", "--cold", "--mode", "cache", *machine, *region, "-s", f"{cache}.size={size}",
                             "-s", f"{cache}.ways={ways or size // 64}", "-s", f"{cache}.line=64", lackey)
        assert points[size, ways]["misses"] == stats[f"{cache}.misses"]
        assert result["stats"]["curve.accesses"] == stats[f"{cache}.accesses"]


def test_an_atomic_is_one_access_as_in_a_cache_only_run(strata):
    trace = ROOT / "traces" / "false_sharing-packed.strata"
    stats = strata.stats("run", "--mode", "cache", "-c", "cachelab", "-s", "machine.cores=1", trace)
    accesses = strata.stats("curve", "--spanning", "first", trace)["curve.accesses"]
    assert accesses == stats["l1d.accesses"] < stats["loads"] + stats["stores"]


def test_formats_agree_and_the_parts_sum(strata, lackey):
    strata("convert", lackey, "-o", "t.strata")
    result = strata.result("curve", lackey)
    assert strata.result("curve", "t.strata")["curve"] == result["curve"]
    stats, curve = result["stats"], result["curve"]
    assert len(curve["points"]) >= 100
    assert sum(bucket["accesses"] for bucket in curve["reuse"]) + stats["curve.first_uses"] == stats["curve.accesses"]
    assert curve["working_set"]["bytes_so_far"][-1] == stats["curve.footprint_bytes"] == 64 * stats["curve.first_uses"]


def test_text_shows_the_same_ratios(strata, lackey, tmp_path):
    text = strata("curve", "--ways", "2", "--sample-lines", "256", "--json", "c.json", lackey).stdout
    points = [point for point in json.loads((tmp_path / "c.json").read_text())["curve"]["points"]
              if point["size"] == 65536]
    row = next(line for line in text.splitlines() if line.strip().startswith("64 KiB"))
    assert row.split()[2:] == [f"{100 * points[0]['miss_ratio']:.3f}", f"{100 * points[1]['miss_ratio']:.3f}", "+/-",
                               f"{100 * points[1]['error']:.3f}"]


@pytest.mark.parametrize("options", [["--line", "48"], ["--ways", "65"], ["--stream", "code"], ["--max-size", "1KiB"]])
def test_wrong_calls_name_the_option(strata, lackey, options):
    assert options[0] in strata("curve", *options, lackey, status=2).stderr


def test_the_input_is_not_overwritten(strata, lackey, tmp_path):
    strata("curve", "--json", lackey, lackey, status=1)
    assert (tmp_path / lackey).read_text().startswith("I ")


def test_a_region_past_the_end_is_empty_and_says_so(strata, lackey):
    result = strata.result("curve", "--warmup", "1M", lackey)
    assert result["stats"]["curve.accesses"] == 0 and result["warnings"]
    assert not any(point["misses"] for point in result["curve"]["points"])
