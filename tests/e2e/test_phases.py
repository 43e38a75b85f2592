"""strata simpoint, and runs of weighted regions."""
import gzip
import json
import random
from pathlib import Path

import pytest
from conftest import ROOT
from machines import write_champsim

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.fixture
def trace(recorded):
    return recorded("tests/e2e/programs/three_phases.c")


def cpi(strata, *words):
    return 1 / strata.stats("run", *words)["ipc"]


def test_regions_stand_for_the_whole_in_either_format(strata, trace, tmp_path):
    (tmp_path / "regions").mkdir()
    picked = strata.result("simpoint", "-o", "regions", trace)
    assert sum(region["weight"] for region in picked["phases"]["regions"]) == pytest.approx(1)
    assert picked["stats"]["phases.simulated"] < 0.2 * picked["stats"]["instructions"]
    result = strata.result("run", "--regions", "regions", trace)
    full = strata.stats("run", trace)
    assert not result["warnings"] and result["stats"]["instructions"] == full["instructions"]
    assert result["stats"]["cycles"] == pytest.approx(full["cycles"], rel=0.01)
    assert result["endings"][0]["how"] == "exited" and not result["endings"][0]["note"]
    assert result["weighted_regions"] == picked["stats"]["phases.regions"]
    cold = strata.result("run", "--regions", "regions", "--region-warmup", "0", trace)
    assert len(cold["warnings"]) == 1 and "raise --region-warmup" in cold["warnings"][0]
    assert cold["stats"]["instructions"] == full["instructions"]
    words = ["--region-warmup", "20K", trace]
    assert strata.stats("run", "--regions", "regions", *words) == strata.stats(
        "run", "--regions", f"regions/{trace.name}.simpoints", "--region-length",
        picked["stats"]["phases.interval_length"], *words)


def test_stored_regions_are_weighted_by_cpi(strata, trace):
    first = cpi(strata, "--cold", "--skip", 49000, "--warmup", 1000, "--limit", 10000, trace)
    second = cpi(strata, "--cold", "--skip", 599000, "--warmup", 1000, "--limit", 20000, trace)
    assert first > 2 * second
    combined = cpi(strata, "--regions", FIXTURES / "v1.regions.json", "--region-warmup", 1000, trace)
    assert combined == pytest.approx(0.25 * first + 0.75 * second, rel=1e-3)


def test_one_pass_counts_what_separate_runs_from_the_start_count(strata, trace):
    words = ["run", "--mode", "cache", "--regions", FIXTURES / "v1.regions.json", trace]
    assert strata.stats(*words) == pytest.approx(strata.stats(*words, "--region-warmup", "1G"), abs=1)


def test_written_vectors_give_the_same_regions(strata, trace, tmp_path):
    direct = strata.result("simpoint", "--code-only", "--bb", "t.bb", trace)["phases"]
    text = (tmp_path / "t.bb").read_text()
    (tmp_path / "t.bb.gz").write_bytes(gzip.compress(text.encode()))
    for read in (strata.result("simpoint", "t.bb.gz"),
                 json.loads(strata("simpoint", "--json", "-", "-", input=text).stdout)):
        assert all(read["phases"][name] == direct[name] for name in ("regions", "labels"))


def test_one_loop_over_small_and_large_data_is_two_phases(strata):
    """Six loops of 25 instructions and one load. The first also runs over 1 MiB."""
    rng, lines = random.Random(1), []
    for code, data in [(0, 1 << 14), (0, 64), *((code, 64) for code in range(1, 6))] * 2:
        for _ in range(rng.randrange(1000, 1400)):
            lines += [f"I  {0x400000 + code * 4096 + 4 * n:x},4\n" for n in range(25)]
            lines.append(f" L {0x800000 + 64 * rng.randrange(data):x},8\n")
    phases = json.loads(strata("simpoint", "--interval", 2000, "--json", "-", "-", input="".join(lines)).stdout)
    assert phases["phases"]["labels"][8] != phases["phases"]["labels"][22]


def test_valgrinds_first_interval_does_not_set_the_length(strata):
    vectors = "T:1:101\nT:1:60   :2:40\nT:2:100\nT:1:7\n\n# Thread 1\n"
    assert "4 intervals of 100" in strata("simpoint", "-", input=vectors).stdout


def test_failures_say_why_and_leave_no_files(strata, trace, tmp_path):
    (tmp_path / "a.din").write_text("0 1a00\n1 2b00\n")
    assert "no PCs" in strata("simpoint", "-o", "out", "--bb", "out.bb", "a.din", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.din"]
    (tmp_path / "a.simpoints").write_text("900 0\n")
    (tmp_path / "a.weights").write_text("1 0\n")
    assert "--region-length" in strata("run", "--regions", "a.simpoints", trace, status=1).stderr
    assert "--region-warmup" in strata("run", "--regions", "a.simpoints", "--warmup", 5, trace, status=1).stderr
    assert "one region" in strata("run", "--regions", "a.simpoints", "--miss-stream", "m", trace, status=2).stderr
    beyond = strata("run", "--regions", "a.simpoints", "--region-length", "1M", trace, status=1)
    assert "the region at instruction 900000000" in beyond.stderr


@pytest.fixture
def namesakes(tmp_path):
    """Two traces of one name and one length."""
    for folder in "ab":
        (tmp_path / folder).mkdir()
        write_champsim(tmp_path / folder / "t.champsim", ord(folder), 4000)
    return "a/t.champsim", "b/t.champsim"


def test_regions_fit_only_their_own_trace_in_whatever_file(strata, namesakes):
    own, other = namesakes
    strata("simpoint", "--interval", 500, "-o", "r", own)
    run = ["run", "--regions", "r.regions.json"]
    strata("convert", "-o", "same.strata", own)
    strata("convert", "--limit", 3999, "-o", "short.strata", own)
    assert strata.stats(*run, "same.strata") == strata.stats(*run, own)
    assert "runs other code" in strata(*run, other, status=1).stderr
    assert "4000 instructions, and short.strata has 3999" in strata(*run, "short.strata", status=1).stderr
    strata(*run, "-", input=(strata.folder / own).read_bytes(), text=False)
    assert b"another trace" in strata(*run, "-", input=(strata.folder / other).read_bytes(), text=False,
                                      status=1).stderr
    listed = ["run", "--regions", "r.simpoints", "--region-length"]
    assert "another trace" in strata(*listed, 500, other, status=1).stderr
    assert "are 500 instructions long" in strata(*listed, 100, own, status=1).stderr


def test_regions_of_a_whole_program_do_not_fit_its_marked_part(strata):
    marked = ROOT / "traces/matrix_walk-rows.strata"
    strata("simpoint", "-o", "r", marked)
    assert "under --roi" in strata("run", "--roi", "--regions", "r.regions.json", marked, status=1).stderr


def test_traces_of_one_name_share_a_folder_of_regions(strata, namesakes):
    (strata.folder / "regions").mkdir()
    for number, path in [*enumerate(namesakes)] * 2:
        strata("simpoint", "--interval", 500, "-k", 2 + number, "-o", "regions", path)
    assert len(list((strata.folder / "regions").glob("*.json"))) == 2
    assert [strata.result("run", "--regions", "regions", path)["weighted_regions"] for path in namesakes] == [2, 3]
    own = "regions/t.champsim.regions.json"
    assert "also an input" in strata("run", "--regions", "regions", "--json", own, namesakes[0], status=1).stderr


def test_regions_of_the_first_release_are_checked_as_far_as_they_can_be(strata, namesakes):
    """That release wrote the trace's name and length alone."""
    own, other = namesakes
    old = strata.result("simpoint", "--interval", 500, own)
    del old["phases"]["trace"], old["host"]["trace_path"]
    (strata.folder / "old.json").write_text(json.dumps(old))
    run = ["run", "--regions", "old.json"]
    strata(*run, own)
    assert "runs other code" in strata(*run, other, status=1).stderr
    (strata.folder / own).rename(strata.folder / "moved")
    strata(*run, "moved")
    assert "with 4000 instructions" in strata(*run, ROOT / "traces/demo.strata", status=1).stderr
