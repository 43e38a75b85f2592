"""Recording x86-64 and AArch64 programs under QEMU."""
import collections
import fcntl
import os
import platform
import re
import shutil
import signal
import subprocess
import termios
import time

import pytest

GUEST, THREADS = "tests/e2e/programs/native_guest.c", "tests/e2e/programs/native_threads.c"
SIGNALS = "tests/e2e/programs/native_signals.c"
HOST = platform.machine()


@pytest.fixture(params=["x86_64", "aarch64"])
def build(request, compiled):
    target = f"{request.param}-linux-gnu-"
    if not shutil.which(target + "gcc") or not shutil.which(f"qemu-{request.param}"):
        pytest.skip(f"needs {target}gcc and qemu-{request.param}")
    return lambda source, **options: compiled(source, target=target, **options)


def record(strata, *words, **options):
    return strata("record", "-o", "t.strata", *words, **options)


def dump(strata):
    return strata("dump", "t.strata").stdout.splitlines()


@pytest.mark.parametrize("static", [True, False])
def test_a_marked_loop_has_its_stores_branches_and_name(strata, build, static):
    record(strata, "--roi", build(GUEST, static=static), "mark")
    stats = strata.stats("info", "t.strata")
    assert (stats["stores"], stats["stored_bytes"], stats["loads"]) == (1000, 8000, 0)
    assert (stats["branch.conditional"], stats["branch.conditional_taken"]) == (1000, 999)
    assert stats["symbols.line_rows"] > 0
    stores = [line for line in dump(strata) if "store=" in line]
    addresses = [int(re.search(r"store=(\w+)", line)[1], 16) for line in stores]
    assert addresses == list(range(addresses[0], addresses[0] + 8000, 8))
    assert all("<mark+" in line for line in stores)


def test_flow_is_unbroken_decoded_and_named_through_shared_libraries(strata, build):
    record(strata, build(GUEST, static=False), "describe")
    lines = [line for line in dump(strata) if line[0].isdigit()]
    for line, following in zip(lines, lines[1:]):
        pc, length, taken = int(line.split()[2], 16), re.search(r"length=(\d+)", line), re.search(r"taken=(\w+)", line)
        expected = {int(taken[1], 16)} if taken else {pc + (int(length[1]) if length else 4), pc}  # or it repeats
        assert int(following.split()[2], 16) in expected, line
    assert any("printf+" in line for line in lines)
    assert strata.stats("info", "t.strata")["undecoded"] == 0


def test_clearing_memory_shows_every_byte(strata, build):
    record(strata, "--roi", build(GUEST), "clear")
    stats = strata.stats("info", "t.strata")
    assert stats["stored_bytes"] >= 65536 and stats["instructions"] < 65536 / 4


@pytest.mark.parametrize("build", ["aarch64"], indirect=True)
def test_the_memory_copy_instructions_are_hidden_and_nothing_else_is(strata, build):
    """Only QEMU 8.2 and later have them to hide."""
    program, memory_instructions = build(GUEST), 1 << 43
    offered = int(subprocess.check_output(["qemu-aarch64", "-cpu", "max,sve=off,sme=off", program, "features"]), 16)
    assert int(record(strata, "--env", "A=1", program, "features").stdout, 16) == offered & ~memory_instructions


@pytest.mark.parametrize("build", ["x86_64"], indirect=True)
def test_each_round_of_a_string_instruction_is_an_instruction(strata, build):
    record(strata, "--roi", build(GUEST), "rounds")
    stats = strata.stats("info", "t.strata")
    rounds = 70000 + 70000 // 8
    assert (stats["loads"], stats["stores"], stats["stored_bytes"]) == (70000, rounds, 140000)
    assert rounds <= stats["instructions"] < rounds + 20


def test_recording_repeats_and_the_program_sees_what_it_is_told(strata, build):
    words = ["--cpus", "7", "--env", "WORD=a,b", build(GUEST, static=False), "describe"]
    first, trace = record(strata, *words).stdout, (strata.folder / "t.strata").read_bytes()
    assert first.split()[:2] == ["7", "a,b"] and first.split()[3:] == ["7", "7"]
    assert record(strata, *words).stdout == first
    assert (strata.folder / "t.strata").read_bytes() == trace


@pytest.mark.parametrize("cpus", [1, 130])
def test_sysconf_counts_the_processors_that_were_asked_for(strata, build, cpus):
    assert record(strata, "--cpus", cpus, build(GUEST), "describe").stdout.split()[3:] == [str(cpus)] * 2


@pytest.mark.parametrize("words, native, foreign", [
    ([], "mine", "-"), (["--empty-env"], "-", "-"), (["--env", "WORD=given"], "given", "given"),
    (["--env", "WORDS=x"], "mine", "-"), (["--empty-env", "--env", "WORD"], "mine", "mine"),
])
def test_only_a_program_of_the_hosts_architecture_gets_the_environment(strata, build, request, words, native, foreign):
    done = record(strata, *words, build(GUEST), "describe", env={**os.environ, "WORD": "mine", "QEMU_STRACE": "1"})
    assert done.stdout.split()[1] == (native if request.node.callspec.params["build"] == HOST else foreign)
    assert done.stderr == ""


def test_the_trace_holds_nothing_of_the_environment(strata, build):
    traces = set()
    for secret in "abcdefgh", "stuvwxyz":
        record(strata, build(GUEST), "mark", env={**os.environ, "TOKEN": secret})
        traces.add((strata.folder / "t.strata").read_bytes())
    assert len(traces) == 1


def test_markers_keep_the_order_of_locks_barriers_and_joins(strata, build):
    assert record(strata, build(THREADS)).stdout == "600\n"
    # Vector clocks: an event precedes another if its thread's next signal is known to the other's thread.
    clocks, points, events = collections.defaultdict(collections.Counter), {}, collections.defaultdict(list)
    for line in dump(strata):
        thread = line.split()[1]
        if passes := re.match(r"# \w+ passes point (\d+)", line):
            clocks[thread][thread] = int(passes[1])
            points[thread, passes[1]] = clocks[thread].copy()
        elif waits := re.match(r"# \w+ waits for point (\d+) of (\w+)", line):
            clocks[thread] |= points[waits[2], waits[1]]
        elif store := re.search(r"store=.*<(critical|before_barrier|after_barrier|after_join)\+", line):
            events[store[1]].append((thread, clocks[thread].copy()))

    def precedes(earlier, later):
        return earlier[0] == later[0] or later[1][earlier[0]] > earlier[1][earlier[0]]

    assert [len(events[name]) for name in sorted(events)] == [3, 1, 3, 600]
    assert all(precedes(*pair) for pair in zip(events["critical"], events["critical"][1:]))
    assert all(precedes(a, b) for a in events["before_barrier"] for b in events["after_barrier"])
    assert all(precedes(a, events["after_join"][0]) for a in events["after_barrier"])


def test_joined_threads_hand_on_their_numbers(strata, build):
    record(strata, build(THREADS), 12)
    assert strata.stats("info", "t.strata")["threads"] == 4
    workers = collections.Counter(line.split()[1] for line in dump(strata) if re.search("store=.*<after_barrier", line))
    assert list(workers.values()) == [12, 12, 12]
    assert strata.stats("run", "t.strata")["instructions"] == strata.stats("info", "t.strata")["instructions"]


def test_a_timers_signals_add_their_handler_and_no_other_access(strata, build):
    program = build(SIGNALS)
    steps = int(record(strata, program).stdout)
    stores = collections.Counter(re.findall(r"store=.*<(step|tick|main|count|save_state)\+", "\n".join(dump(strata))))
    is_x86 = strata.result("info", "t.strata")["trace"]["isa"] == "x86-64"
    assert stores["step"] == steps * (33 if is_x86 else 1)
    assert stores["count"] >= 12 and bool(stores["save_state"]) == is_x86
    assert stores["main"] + stores["tick"] <= steps * is_x86 + 20  # a call pushes its return address


@pytest.mark.parametrize("what, status, message, written", [
    ("other", 3, "", True),
    ("raise", 128 + signal.SIGTERM, "", True),
    ("fork", 5, "started another process", True),
    ("exec", 1, "replaced itself", True),
    ("crash", 1, "SIGSEGV", False),
    ("close", 1, "closes every file descriptor", False),
])
def test_each_way_of_ending(strata, build, what, status, message, written):
    assert message in record(strata, build(GUEST), what, status=status).stderr
    assert [path.name for path in strata.folder.iterdir()] == ["t.strata"] * written
    assert not written or strata.stats("info", "t.strata")["marker.regions"] == 0


def test_a_limit_or_an_interrupt_stops_an_endless_program(strata, build):
    record(strata, "--skip", "100K", "--limit", "5K", build(GUEST), "spin")
    assert strata.stats("info", "t.strata")["instructions"] == 5000
    process = subprocess.Popen([strata.path, "record", "-o", "u.strata", build(GUEST), "spin"], cwd=strata.folder)
    while not list(strata.folder.glob("u.strata*")):
        time.sleep(0.01)
    process.terminate()
    assert process.wait() == -signal.SIGTERM and not list(strata.folder.glob("u.strata*"))


@pytest.mark.parametrize("typed", [True, False])
@pytest.mark.parametrize("what, status, how, code", [("handle", 1, "exited", 1), ("die", -2, "signalled", 2)])
def test_ctrl_c_reaches_the_program_once_and_the_trace_is_kept(strata, build, typed, what, status, how, code):
    keyboard, terminal = os.openpty()
    with subprocess.Popen([strata.path, "record", "-o", "t.strata", build(SIGNALS), what], cwd=strata.folder,
                          stdin=terminal, stdout=subprocess.PIPE, start_new_session=True,
                          preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        assert process.stdout.readline() == b"ready\n"
        while not list(strata.folder.glob("t.strata*")):
            time.sleep(0.01)
        if typed:
            os.write(keyboard, b"\x03")
        else:
            process.send_signal(signal.SIGINT)
        assert process.wait() == status
    os.close(keyboard)
    os.close(terminal)
    ending = strata.result("info", "t.strata")["trace"]["ending"]
    assert (ending["how"], ending["code"]) == (how, code)
    assert any("<step+" in line for line in dump(strata))


def test_missing_parts_are_named(strata, build):
    program = build(GUEST)
    assert "install qemu-user" in record(strata, program, status=1, env={"PATH": "/nonexistent"}).stderr
    strata.path = shutil.copy(strata.path, strata.folder)
    assert "strata-qemu.so" in record(strata, program, status=1).stderr


def test_the_installed_plugin_is_found(strata, build):
    prefix = strata.folder / "odd, name"
    for folder in "bin", "lib/strata":
        (prefix / folder).mkdir(parents=True)
    shutil.copy(strata.path.with_name("strata-qemu.so"), prefix / "lib/strata")
    strata.path = shutil.copy(strata.path, prefix / "bin")
    record(strata, build(GUEST), "mark")
    assert strata.stats("info", "t.strata")["marker.regions"] == 1


@pytest.mark.skipif(not shutil.which(f"qemu-{HOST}"), reason="needs QEMU")
def test_the_machines_own_program_is_found_past_a_wrapper_script(strata):
    wrapper = strata.folder / "tr"
    wrapper.write_text("#!/bin/sh\n")
    wrapper.chmod(0o755)
    done = record(strata, "tr", "a", "b", input="banana", env={"PATH": f"{strata.folder}:/usr/bin:/bin"})
    assert done.stdout == "bbnbnb" and "is recorded instead" in done.stderr
