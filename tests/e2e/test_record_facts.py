"""What a trace knows beside its records: how the program ended, what is left out, marks and the sources' digests."""
import gzip
import hashlib
import os
import random
import re
import shutil
import signal
import struct
import subprocess

import pytest
from conftest import ROOT

PROGRAMS = "tests/record/programs/"
GUEST = "tests/e2e/programs/native_guest.c"
FIXTURES = ROOT / "tests" / "fixtures" / "native"
WHOLE = {"how": "exited", "code": 0, "skipped": 0, "beyond": 0, "cut": False, "only_regions": False,
         "other_processes": False}
architectures = pytest.mark.parametrize("isa", ["riscv64", "x86_64", "aarch64"])


def target(isa):
    prefix = f"{isa}-linux-gnu-"
    if not shutil.which(prefix + "gcc"):
        pytest.skip(f"needs {prefix}gcc")
    return prefix


def record(strata, *words, **options):
    return strata("record", "-o", "t.strata", *words, **options)


def ending(strata, trace="t.strata"):
    """Only what differs from a whole run that succeeded."""
    return dict(strata.result("info", trace)["trace"]["ending"].items() - WHOLE.items())


@architectures
@pytest.mark.parametrize("words, status, expected, shown", [
    (["mark"], 0, {}, "program  exited with status 0"),
    (["other"], 3, {"code": 3}, "program  exited with status 3"),
    (["raise"], 128 + signal.SIGTERM, {"how": "signalled", "code": signal.SIGTERM}, "was ended by signal 15"),
    (["--skip", 70, "--limit", "20K", "spin"], 0, {"how": "stopped", "skipped": 70, "cut": True},
     "omits    the first 70 instructions, and the rest of the run"),
    (["--roi", "mark"], 0, {"only_regions": True}, "omits    all outside the marked regions"),
])
def test_a_trace_remembers_how_its_program_ended(strata, compiled, isa, words, status, expected, shown):
    record(strata, *words[:-1], compiled(GUEST, target=target(isa)), words[-1], status=status)
    assert ending(strata) == expected
    assert shown in strata("info", "t.strata").stdout


def test_a_program_that_fails_before_its_region_is_not_told_to_mark_one(strata, compiled):
    assert "exited with status 3 without" in record(strata, "--roi", compiled(GUEST), "other", status=1).stderr


def test_slices_of_slices_add_up_what_they_leave_out(strata, compiled):
    record(strata, compiled(GUEST), "other", status=3)
    length = strata.stats("info", "t.strata")["instructions"]
    strata("convert", "--skip", 100, "--limit", 1000, "t.strata", "-o", "a.strata")
    strata("convert", "--skip", 10, "--limit", 500, "a.strata", "-o", "b.strata")
    assert ending(strata, "b.strata") == {"code": 3, "skipped": 110, "cut": True, "beyond": length - 610}
    strata("convert", "--limit", length, "t.strata", "-o", "all.strata")
    assert ending(strata, "all.strata") == {"code": 3}
    # A stream that is not read to its end cannot tell how the program ended.
    (strata.folder / "t.gz").write_bytes(gzip.compress((strata.folder / "t.strata").read_bytes()))
    strata("convert", "--limit", 1000, "t.gz", "-o", "c.strata")
    assert ending(strata, "t.gz") == {"code": 3} and ending(strata, "c.strata") == {"how": "unknown", "cut": True}


def test_a_salvaged_trace_says_that_it_broke_off(strata):
    (strata.folder / "cut").write_bytes((ROOT / "traces" / "demo.strata").read_bytes()[:20000])
    strata("convert", "--salvage", "cut", "-o", "t.strata")
    assert ending(strata) == {"how": "interrupted", "cut": True}


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)], ids=["plain", "gzip"])
def test_a_flipped_bit_never_changes_what_a_limit_reads(strata, pack):
    whole = pack((FIXTURES / "v2.strata").read_bytes())
    expected = strata("dump", "--limit", 20, FIXTURES / "v2.strata").stdout
    refused = 0
    for bit in random.Random(1).sample(range(8 * len(whole)), 40):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        (strata.folder / "t").write_bytes(damaged)
        done = subprocess.run([strata.path, "dump", "--limit", "20", "t"], cwd=strata.folder, capture_output=True)
        unnamed = re.sub(r" <.*>", "", expected)  # a stream's symbols lie past the limit
        assert done.returncode == 1 or re.sub(r" <.*>", "", done.stdout.decode()) == unnamed
        refused += done.returncode
    assert refused >= 10


@architectures
def test_prefetches_and_cache_maintenance_have_their_addresses(strata, compiled, isa):
    program = compiled("tests/e2e/programs/hints.c", target=target(isa))
    done = record(strata, "--roi", program)
    found = re.findall(r"(?:prefetch|clean|invalidate|store)=\S+", strata("dump", "t.strata").stdout)
    assert found == done.stdout.split() and len(found) >= 6 and not done.stderr


def test_a_prefetch_keeps_its_own_bytes_wherever_a_page_ends(strata):
    lines = [f".p2align 12; .skip {4096 - before}, 0x90; prefetcht0 {0x1000 + before}(%rbx, %rbx)"
             for before in range(1, 10)]
    source = [".globl _start", "_start: mov $8, %ebx", *lines, "prefetcht0 %fs:8", "mov $60, %eax", "mov $0, %edi"]
    subprocess.run([target("x86_64") + "gcc", "-nostdlib", "-static", "-xassembler", "-", "-o", "p"],
                   cwd=strata.folder, input="\n".join([*source, "syscall\n"]), text=True, check=True)
    assert "without its address" in record(strata, "./p").stderr
    found = re.findall(r"prefetch=(\w+):1 .*bytes=(\w+)", strata("dump", "--marks", "t.strata").stdout)
    assert found == [(hex(0x1010 + before), f"0f188c1b{before:02x}100000") for before in range(1, 10)]


def test_an_instruction_that_the_decoder_lacks_gets_a_warning(strata):
    source = ".globl _start; _start: .arch armv8.5-a+memtag; subp x1, x2, x3; mov x0, 0; mov x8, 93; svc 0\n"
    subprocess.run([target("aarch64") + "gcc", "-nostdlib", "-static", "-xassembler", "-", "-o", "p"],
                   cwd=strata.folder, input=source, text=True, check=True)
    assert "cannot decode the instruction" in record(strata, "./p").stderr
    assert strata.stats("info", "t.strata")["undecoded"] == 1


def marks(strata, trace):
    """For each record, the sets of registers that are written, stepped and form the address, and its flags."""
    return [[set(re.search(rf" {field}=(\S+)|$", line).groups("")[0].split(","))
             for field in ("writes", "steps", "addressed_by")] + [" copies" in line, " repeats" in line]
            for line in strata("dump", "--marks", trace).stdout.splitlines() if "syscall" not in line]


@pytest.mark.parametrize("isa, stepping", [("x86_64", 16), ("aarch64", 2)])
def test_version_1_gets_the_marks_of_a_new_recording(strata, compiled, isa, stepping):
    record(strata, compiled(PROGRAMS + "marks.S", "-nostdlib", target=target(isa)))
    old = FIXTURES / f"v1-{isa}.strata"
    assert marks(strata, old) == marks(strata, "t.strata")
    assert strata("dump", "--marks", old).stdout.count("steps=") == stepping
    assert ending(strata, old) == {"how": "unknown"}
    if isa == "aarch64":
        assert "encoding=4e836841 vector reads=f2,f3 writes=f1 " in strata("dump", old).stdout  # trn2


def test_version_1_of_risc_v_gets_its_copies(strata):
    lines = strata("dump", "--marks", FIXTURES / "v1.strata").stdout.splitlines()
    moves = [line for line in lines if re.search(r"encoding=8\w\w[26ae] alu", line)]
    assert moves and all(" copies" in line for line in moves)


def test_version_2_still_opens(strata):
    assert strata("dump", "--marks", FIXTURES / "v2.strata").stdout == (FIXTURES / "v2.txt").read_text()
    assert ending(strata, FIXTURES / "v2.strata") == {"skipped": 1}


def cbp(pc, kind, fields, inputs, outputs):
    values = b"".join(value.to_bytes(16 if 32 <= register < 64 else 8, "little") for register, value in outputs.items())
    return struct.pack("<QB", pc, kind) + fields + bytes([len(inputs), *inputs, len(outputs), *outputs]) + values


@pytest.mark.parametrize("name", ["cvp1", "cbp2025"])
def test_the_championships_base_updates_are_steps(strata, name):
    def fields(size, registers, updates, stores=False):
        if name == "cvp1":
            return struct.pack("<QB", 0x9000, size)
        return struct.pack("<QBB", 0x9000, size * registers, updates) + bytes(stores)

    (strata.folder / "t").write_bytes(
        cbp(0x400, 1, fields(8, 1, True), [4], {4: 0x9008, 5: 7})  # ldr x5, [x4], 8
        + cbp(0x404, 1, fields(8, 2, False), [4], {4: 0x70000, 5: 7})  # ldp x4, x5, [x4]
        + cbp(0x408, 2, fields(8, 1, True, stores=True), [4, 33], {4: 0x9008}))  # str d1, [x4], 8
    lines = strata("dump", "--marks", "--from", name, "t").stdout.splitlines()
    assert lines[0].endswith("load=0x9000:8 addressed_by=r5 steps=r5")
    assert lines[1].endswith("load=0x9000:16 addressed_by=r5") and lines[2].endswith("steps=r5")


def stored_symbols(trace):
    """The unpacked SYMS section, as docs/trace-format.md lays it out."""
    data = trace.read_bytes()
    symbols_offset, index_offset = struct.unpack("<QQ", data[-16:])
    payload = data[symbols_offset + 16:index_offset]
    size_bytes = next(index for index, byte in enumerate(payload) if byte < 128) + 1
    return subprocess.run(["zstd", "-d"], input=payload[size_bytes:], stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("compiler, knows_an_edited_file", [
    (["riscv64-linux-gnu-gcc"], False),
    (["clang", "-gdwarf-5"], True),
    (["clang", "-gdwarf-5", "-gdwarf64", "-gz"], True)])
def test_a_trace_holds_the_digest_of_the_compiled_text_or_none(strata, compiler, knows_an_edited_file):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    source, compiled, edited = strata.folder / "p.c", b"int main(void) { return 0; }\n", b"\nint main(void) {}\n"
    source.write_bytes(compiled)
    subprocess.run([*compiler, "-g", "-static", "p.c", "-o", "p"], cwd=strata.folder, check=True)
    record(strata, "./p")
    assert hashlib.md5(compiled).digest() in stored_symbols(strata.folder / "t.strata")
    source.write_bytes(edited)
    os.utime(source, (0, (strata.folder / "p").stat().st_mtime + 1))
    record(strata, "./p")
    symbols = stored_symbols(strata.folder / "t.strata")
    assert hashlib.md5(edited).digest() not in symbols
    assert (hashlib.md5(compiled).digest() in symbols) == knows_an_edited_file


@pytest.mark.parametrize("lack, message", [
    ("NOTHING", None), ("PAGING", "turns on paging"), ("SUPERVISOR", "supervisor mode"), ("TIMER", "timer (CLINT)"),
    ("VECTOR", "likely from Zvbc")])
def test_a_bare_metal_program_is_told_what_the_recorder_lacks(strata, compiled, lack, message):
    program = compiled(PROGRAMS + "lacks.S", "-nostdlib", "-Wl,-Ttext=0x80000000", f"-D{lack}")
    errors = record(strata, program, status=int(bool(message))).stderr
    assert message in errors if message else not errors


def test_a_trace_replaces_only_a_trace(strata, compiled):
    notes = strata.folder / "t.strata"
    notes.write_text("my notes\n")
    assert "t.strata" in record(strata, compiled(GUEST), "mark", status=1).stderr
    assert notes.read_text() == "my notes\n"
    shutil.copy(FIXTURES / "v1.strata", notes)
    record(strata, compiled(GUEST), "mark")
    assert ending(strata) == {}
