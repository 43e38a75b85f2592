"""The peak memory of profiles and curves, for each instruction, page or line that a trace has."""
import json
import subprocess

import pytest


@pytest.fixture
def peak(strata):
    """peak(*words) runs the command, and gives its peak memory in bytes."""
    if b"__asan_init" in strata.path.read_bytes():
        pytest.skip("AddressSanitizer keeps freed memory")

    def measure(*words):
        # A child of Python starts with Python's own peak memory, so GNU time stands between them.
        done = subprocess.run(["time", "-f", "%M", strata.path, *words], cwd=strata.folder, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True, check=True)
        return 1024 * int(done.stderr.split()[-1])

    return measure


@pytest.mark.parametrize("words", [
    ["run", "--html", "p.html"],
    ["profile", "--json", "p.json", "--html", "p.html", "--callgrind", "p.out", "--folded", "p.txt"]])
def test_a_static_instruction_takes_under_300_bytes(strata, peak, words):
    """Every third one loads a new line. The smaller trace gives what does not depend on the program."""
    few, many = 2000, 100_000
    for count in (few, many):
        (strata.folder / f"{count}.lackey").write_text("".join(
            f"I  {0x400000 + 4 * i:08x},4\n" + (f" L {0x10000000 + 64 * i:x},8\n" if i % 3 == 0 else "")
            for i in range(count)))
    less, more = (peak(*words, f"{count}.lackey") - peak("run", f"{count}.lackey") for count in (few, many))
    assert (more - less) / (many - few) < 300
    if "--json" in words:
        assert len(json.loads((strata.folder / "p.json").read_text())["profile"]["instructions"]) == many


def test_a_sparse_page_adds_under_300_bytes_to_a_profile(strata, peak):
    few, many = 20_000, 80_000
    (strata.folder / "t.din").write_text("".join(f"0 {page << 16:x}\n" for page in range(many)))
    regions = [["-c", "small", f"--limit={count}", "t.din"] for count in (few, many)]
    less, more = (peak("profile", *words) - peak("run", *words) for words in regions)
    assert (more - less) / (many - few) < 300


def test_a_line_takes_under_40_bytes_of_a_curve(strata, peak):
    """Just past a power of two is the worst case."""
    few, many = 1 << 12, (1 << 19) + 1
    (strata.folder / "t.din").write_text("".join(f"0 {line << 12:x}\n" for line in range(many)))
    less, more = (peak("curve", "--max-size=64KiB", f"--limit={count}", "t.din") for count in (few, many))
    assert (more - less) / (many - few) < 40


def test_a_page_of_many_idle_threads_has_a_whole_series(strata, recorded):
    """Its stretches end near their counts, and at the same cycles on any number of host threads."""
    trace = recorded("tests/e2e/programs/planted.c", "sharing")
    one, two = (strata.result("run", "--html", "p.html", "--threads", threads, trace) for threads in (1, 2))
    counts = one["series"]["stats"]["instructions"]
    assert one["series"] == two["series"] and sum(counts) == one["stats"]["instructions"]
    assert sorted(counts)[len(counts) // 2] == pytest.approx(one["series"]["interval"], rel=0.125)
