"""info, dump and convert, and the formats that convert writes."""
import contextlib
import gzip
import lzma
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "native" / "v1.strata"
LACKEY = "I  1000,4\n L 203c,8\nI  1004,2\n M 5000,4\nI  1006,4\nI  2000,4\n S 2040,1\n"
SP, FLAGS, IP = 6, 25, 26


@pytest.fixture
def lackey(strata):
    (strata.folder / "t.lackey").write_text(LACKEY)
    return "t.lackey"


def champsim_record(pc, flags=(0, 0), writes=(), reads=(), stores=(), loads=(), slots=2):
    def fill(values, count):
        return [*values, *[0] * (count - len(values))]

    layout = "<Q2B2B4B2Q4Q" if slots == 2 else "<Q2B4B4B6x4Q4Q8x"
    return struct.pack(layout, pc, *flags, *fill(writes, slots), *fill(reads, 4), *fill(stores, slots), *fill(loads, 4))


def champsim_branch(record):
    """The kind of branch that ChampSim sees in a standard record."""
    writes, reads = set(record[10:12]), set(record[12:16]) - {0}
    other = bool(reads - {SP, FLAGS, IP})
    if IP not in writes:
        return None
    if reads <= {IP}:
        return "jump"
    if not reads & {SP, FLAGS, IP}:
        return "indirect_jump"
    if IP in reads and SP not in reads | writes:
        return "conditional"
    if SP in reads & writes and IP in reads and FLAGS not in reads:
        return "indirect_call" if other else "call"
    return "return" if SP in reads & writes and IP not in reads else "other"


def test_info_counts_by_hand(strata, lackey):
    result = strata.result("info", lackey)
    expected = {"instructions": 4, "loads": 2, "stores": 2, "loaded_bytes": 12, "stored_bytes": 5, "threads": 1,
                "footprint.data_bytes": 3 * 64, "footprint.data_pages": 2, "footprint.code_bytes": 2 * 64}
    assert expected.items() <= result["stats"].items()
    assert "registers" in result["trace"]["lacks"] and "sizes" in result["trace"]["holds"]
    assert "lacks    registers" in strata("info", lackey).stdout


def test_json_keeps_a_name_that_is_not_utf8(strata):
    name = os.fsdecode(b"caf\xc3\xa9\xff\xe2\x82.lackey")
    (strata.folder / name).write_text(LACKEY)
    assert strata.result("info", name)["inputs"] == ["caf\u00e9\\xff\\xe2\\x82.lackey"]


def test_dump_numbers_a_region(strata, lackey):
    assert strata("dump", lackey, "--skip", 1, "--limit", 2).stdout.splitlines() == [
        "1 t0 0x1004 length=2 modify=0x5000:4", "2 t0 0x1006 length=4"]
    assert "ends after 1 of the region's 9" in strata("dump", lackey, "--skip", 3, "--limit", 9).stderr


def test_version_1_still_opens(strata):
    assert strata("dump", FIXTURE).stdout == gzip.decompress(FIXTURE.with_suffix(".txt.gz").read_bytes()).decode()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_native_trace_passes_through_pipes_and_packing(strata, pack):
    copy = strata("convert", "-", "-o", "-", input=pack(FIXTURE.read_bytes()), text=False).stdout
    (strata.folder / "copy").write_bytes(pack(copy))
    assert strata.stats("info", "copy") == strata.stats("info", FIXTURE)


@pytest.mark.parametrize("name, text", [
    ("t.din", "2 1000\n0 203c\n2 1004\n0 5000\n1 5000\n2 1006\n2 2000\n1 2040\n"),
    ("t.xdin", "i 1000 4\nr 203c 8\ni 1004 2\nr 5000 4\nw 5000 4\ni 1006 4\ni 2000 4\nw 2040 1\n"),
    ("t.ramulator", "0x203c R\n0x5000 R\n0x5000 W\n0x2040 W\n"),
    ("t.dramsim3", "0x203c READ 0\n0x5000 READ 0\n0x5000 WRITE 0\n0x2040 WRITE 0\n"),
    ("t.csv", "address,kind,size,pc\n0x1000,I,4,0x1000\n0x203c,R,8,0x1000\n0x1004,I,2,0x1004\n0x5000,R,4,0x1004\n"
              "0x5000,W,4,0x1004\n0x1006,I,4,0x1006\n0x2000,I,4,0x2000\n0x2040,W,1,0x2000\n"),
])
def test_text_formats_are_chosen_by_name_and_read_back(strata, lackey, name, text):
    strata("convert", lackey, "-o", name)
    assert (strata.folder / name).read_text() == text
    for ending in ".gz", ".xz", ".zst", ".bz2":
        strata("convert", lackey, "-o", name + ending)
        assert not (strata.folder / (name + ending)).read_bytes().startswith(text[:4].encode())
        assert strata("dump", name + ending).stdout == strata("dump", name).stdout


def test_counts_and_seeks_go_past_32_bits(strata):
    strata("convert", "--from", "ramulator-unfiltered", "-", "-o", "t.strata", input="4294967295 0x40 R\n9 0x80 W\n")
    assert strata("dump", "--skip", 2**32 + 9, "t.strata").stdout.split() == [str(2**32 + 9), "t0", "store=0x80"]
    stats = strata.stats("run", "--mode", "cache", "-c", "cachelab", "t.strata")
    assert (stats["instructions"], stats["l1d.misses"]) == (2**32 + 10, 2)


def test_times_survive_the_native_format(strata):
    text = "0x40 READ 3\n0x2000 WRITE 10\n0x80 READ 5000000000\n"
    strata("convert", "-", "-o", "t.strata", input=text)
    done = strata("convert", "t.strata", "--to", "dramsim3", "-o", "-")
    assert (done.stdout, done.stderr) == (text, "")
    assert strata("convert", "t.strata", "--to", "csv", "-o", "-").stdout.endswith("0x80,R,5000000000,1\n")
    assert strata("convert", "t.strata", "--to", "ramulator-loadstore", "-o", "-").stdout.startswith("LD 0x40\nST")
    assert "needs instructions" in strata("convert", "t.strata", "-o", "t.champsimtrace", status=1).stderr


@pytest.mark.parametrize("name, slots", [("champsim", 2), ("champsim-cloudsuite", 4)])
def test_champsim_to_native_and_back_is_exact(strata, name, slots):
    original = b"".join(champsim_record(*fields, slots=slots) for turn in range(300) for fields in [
        (0x400, (0, 0), range(3, 3 + slots), (9, 9, 255, IP), range(8, 8 + slots), (turn + 1, 2 ** 64 - 1, 3, 4)),
        (0x404, (1, turn % 2), (IP,), (FLAGS, IP)),
        (0x408 + turn % 2 * 64, (0, 0), (SP, IP), (IP, SP), (0x7000,)),
        (0x900, (0, 0), (IP, SP), (SP,), (), (0x7000,))])
    (strata.folder / "original").write_bytes(original)
    strata("convert", "original", "-o", "t.strata")
    assert strata("convert", "t.strata", "--to", name, "-o", "-", text=False).stdout == original


@pytest.mark.parametrize("target", ["riscv64", "aarch64", "x86_64"])
def test_champsim_sees_a_recorded_programs_branches(strata, compiled, target):
    if not shutil.which(f"{target}-linux-gnu-gcc") or not shutil.which(f"qemu-{target}"):
        pytest.skip("needs a compiler and QEMU")
    program = compiled("tests/e2e/programs/native_guest.c", target=f"{target}-linux-gnu-")
    strata("record", "-o", "t.strata", program, "describe")
    strata("convert", "t.strata", "-o", "t.champsimtrace")
    data = (strata.folder / "t.champsimtrace").read_bytes()
    kinds = [champsim_branch(data[at:at + 64]) for at in range(0, len(data), 64)]
    ours, theirs = strata.stats("info", "t.strata"), strata.stats("info", "t.champsimtrace")
    for kind in "conditional", "jump", "indirect_jump", "call", "indirect_call", "return":
        assert kinds.count(kind) == ours[f"branch.{kind}"] > 0
    assert all(ours[name] == theirs[name] for name in ("instructions", "branch.total", "branch.conditional_taken"))


def test_threads_are_written_one_at_a_time(strata):
    assert "--thread N" in strata("convert", FIXTURE, "-o", "t.champsimtrace", status=1).stderr
    strata("convert", FIXTURE, "--thread", 1, "-o", "t.champsimtrace")
    lengths = strata.result("info", FIXTURE)["trace"]["thread_lengths"]
    assert strata.stats("info", "t.champsimtrace")["instructions"] == lengths[1]
    assert "no thread 9" in strata("info", FIXTURE, "--thread", 9, status=1).stderr


@pytest.mark.parametrize("words, status, message", [
    (["-o", "./t.lackey"], 1, "is also an input"),
    (["-o", "missing/t.strata"], 1, "check the path"),
    (["-o", "/dev/full"], 1, "No space left"),
    (["-o", "/dev/full", "--to", "din"], 1, "No space left"),
    (["-o", "t.xz"], 1, "compressed already"),
    (["-o", "t", "--salvage"], 1, "not how a native trace begins"),
    (["-o", "t", "--to", "pin"], 2, "champsim"),
    ([], 2, "-o FILE"),
])
def test_a_refused_conversion_changes_nothing(strata, lackey, words, status, message):
    assert message in strata("convert", lackey, *words, status=status).stderr
    assert [path.read_text() for path in strata.folder.iterdir()] == [LACKEY]


@pytest.mark.parametrize("name", ["t.strata", "t.din", "t.din.xz"])
def test_a_file_that_cannot_grow_is_removed(strata, name):
    done = strata("convert", FIXTURE, "-o", name, status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "File too large" in done.stderr and not list(strata.folder.iterdir())


def start_endless_conversion(strata, **options):
    """Returns once a chunk has been written, with the input still open."""
    process = subprocess.Popen([strata.path, "convert", "-", "-o", "t.strata"], cwd=strata.folder,
                               stdin=subprocess.PIPE, **options)
    while sum(path.stat().st_size for path in strata.folder.iterdir()) < 100:
        process.stdin.write(LACKEY.encode() * 10000)
    return process


def test_an_interrupt_leaves_no_file(strata):
    with start_endless_conversion(strata) as process:
        process.terminate()
    assert process.returncode == -signal.SIGTERM and not list(strata.folder.iterdir())


def test_a_killed_conversion_is_refused_but_can_be_salvaged(strata):
    with start_endless_conversion(strata) as process:
        process.kill()
    [partial] = strata.folder.iterdir()
    assert f"byte {partial.stat().st_size}: " in strata("info", partial, status=1).stderr
    assert "salvaged the" in strata("convert", "--salvage", partial, "-o", "t.strata").stderr
    assert strata.stats("info", "t.strata")["instructions"] >= 2 ** 18


def test_progress_shows_on_a_terminal_and_is_wiped(strata):
    ours, theirs = pty.openpty()
    with start_endless_conversion(strata, stderr=theirs) as process:
        time.sleep(0.6)
        process.stdin.write(LACKEY.encode() * 10000)
    os.close(theirs)
    shown = b""
    # A terminal may hand over its text in pieces, and marks the end with an error.
    with contextlib.suppress(OSError):
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert b"instructions in " in shown and shown.endswith(b"\r\033[K")
