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
PROCESSES, PACE = "tests/e2e/programs/native_processes.c", "tests/e2e/programs/native_pace.c"
HOST = platform.machine()
SPACE_SHIFT = 48
needs_host_qemu = pytest.mark.skipif(not shutil.which(f"qemu-{HOST}"), reason="needs QEMU")


@pytest.fixture(params=["x86_64", "aarch64"])
def build(request, compiled):
    target = f"{request.param}-linux-gnu-"
    if not shutil.which(target + "gcc") or not shutil.which(f"qemu-{request.param}"):
        pytest.skip(f"needs {target}gcc and qemu-{request.param}")
    return lambda source, **options: compiled(source, target=target, **options)


def record(strata, *words, **options):
    return strata("record", "-o", "t.strata", *words, **options)


def x86_qemu_version():
    return int(re.search(r"version (\d+)", subprocess.check_output(["qemu-x86_64", "--version"], text=True))[1])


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


@needs_host_qemu
@pytest.mark.parametrize("given", [[], ["MALLOC_ARENA_MAX=7"]])
def test_the_program_gets_no_variable_that_is_meant_for_qemu(strata, given):
    options = [word for variable in given for word in ("--env", variable)]
    assert record(strata, "--empty-env", *options, "/usr/bin/env", "/usr/bin/env").stdout.split() == given


def test_the_trace_holds_nothing_of_the_environment(strata, build):
    traces = set()
    for secret in "abcdefgh", "stuvwxyz":
        record(strata, build(GUEST), "mark", env={**os.environ, "TOKEN": secret})
        traces.add((strata.folder / "t.strata").read_bytes())
    assert len(traces) == 1


def events_in(strata, *functions):
    """For each function, its stores: the thread, its vector clock, the PC and the address."""
    clocks, points, events = collections.defaultdict(collections.Counter), {}, collections.defaultdict(list)
    pattern = re.compile(rf"\d+ \w+ (\w+) .*store=(\w+).*<({'|'.join(functions)})\+")
    for line in dump(strata):
        thread = line.split()[1]
        if passes := re.match(r"# \w+ passes point (\d+)", line):
            clocks[thread][thread] = int(passes[1])
            points[thread, passes[1]] = clocks[thread].copy()
        elif waits := re.match(r"# \w+ waits for point (\d+) of (\w+)", line):
            clocks[thread] |= points[waits[2], waits[1]]
        elif "store=" in line and (store := pattern.search(line)):
            events[store[3]].append((thread, clocks[thread].copy(), int(store[1], 16), int(store[2], 16)))
    return events


def precedes(earlier, later):
    """An event precedes another if its thread's next signal is known to the other's thread."""
    return earlier[0] == later[0] or later[1][earlier[0]] > earlier[1][earlier[0]]


def test_markers_keep_the_order_of_locks_barriers_and_joins(strata, build):
    assert record(strata, build(THREADS)).stdout == "600\n"
    events = events_in(strata, "critical", "before_barrier", "after_barrier", "after_join")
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


def test_threads_share_out_work_as_on_four_processors_and_the_same_each_time(strata, build):
    shares = record(strata, build(PACE), "share").stdout
    assert all(98 <= int(share) <= 102 for share in shares.split())
    assert record(strata, build(PACE), "share").stdout == shares
    stats = strata.stats("run", "--skip", "600K", "--limit", "600K", "--cold", "t.strata")
    assert stats["cpi.sync"] * stats["ipc"] < 1 / 2  # one after another, threads would wait for three quarters


def test_spinning_is_left_out_and_becomes_a_wait(strata, build):
    record(strata, build(PACE), "spin")
    lengths = strata.result("info", "t.strata")["trace"]["thread_lengths"]
    assert len(lengths) == 4 and sum(lengths[1:]) < lengths[0] / 20
    strata("convert", "--skip", "500K", "t.strata", "-o", "end.strata")
    os.replace(strata.folder / "end.strata", strata.folder / "t.strata")
    events = events_in(strata, "first", "second")
    assert len(events["second"]) == 3 and all(precedes(events["first"][0], event) for event in events["second"])


def test_a_loop_that_only_seems_to_spin_is_whole(strata, build):
    record(strata, build(PACE), "delay")
    assert strata.stats("info", "t.strata")["loads"] > 200000


def expect_forks_in_turn(strata):
    """For a recording of `forks`, by either recorder."""
    events = events_in(strata, "first", "second", "third")
    chain = events["first"] + events["second"] + events["third"]
    assert [event[0] for event in chain] == ["t0"] + ["t1"] * 5 + ["t0"]
    assert all(precedes(*pair) for pair in zip(chain, chain[1:]))
    assert [event[3] - chain[0][3] for event in chain] == [space << SPACE_SHIFT for space in (0, 1, 2, 3, 4, 5, 0)]
    assert not any(event[2] >> SPACE_SHIFT for event in chain)


def test_forked_children_have_their_own_data_and_share_the_code_and_a_core(strata, build):
    assert record(strata, build(PROCESSES), "forks").stderr == ""
    expect_forks_in_turn(strata)
    info = strata.result("info", "t.strata")
    assert not info["trace"]["ending"]["other_processes"]
    assert strata.stats("run", "t.strata")["instructions"] == info["stats"]["instructions"]


def test_exec_is_followed_with_its_arguments_and_environment(strata, build):
    done = record(strata, build(PROCESSES), "spawns", status=7)
    assert done.stdout.startswith("other name ") and sorted(done.stdout.split()[2:]) == ["LD_WORD=a", "WORD=b"]
    (first,), (second,), (third,) = events_in(strata, "first", "second", "third").values()
    assert precedes(first, second) and precedes(second, third) and done.stderr == ""
    assert second[3] - first[3] == 3 << SPACE_SHIFT  # a fork, and two programs


def test_a_reader_comes_after_the_writer_of_its_pipe(strata, build):
    record(strata, build(PROCESSES), "pipes")
    (first,), (second,), (third,) = events_in(strata, "first", "second", "third").values()
    assert first[0] != third[0] and precedes(first, third) and precedes(second, third)


def test_shared_memory_has_one_address_in_parent_and_child(strata, build):
    address = record(strata, build(PROCESSES), "shares").stdout.strip()
    assert {line.split()[1] for line in dump(strata) if f"={address}:" in line} == {"t0", "t1"}


def test_a_childs_death_is_left_to_its_parent(strata, build):
    assert record(strata, build(PROCESSES), "kills", status=128 + signal.SIGKILL).stderr == ""
    assert strata.result("info", "t.strata")["trace"]["ending"]["how"] == "exited"


def test_a_child_that_outlives_the_program_goes_on_and_is_reported(strata, build):
    with subprocess.Popen([strata.path, "record", "-o", "t.strata", build(PROCESSES), "leaves"], cwd=strata.folder,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.wait() == 0
        output, messages = process.communicate()
    assert output == "went on\n" and "have it wait for its children" in messages
    assert strata.result("info", "t.strata")["trace"]["ending"]["other_processes"]


def test_a_limit_ends_every_process(strata, build):
    record(strata, "--limit", "1M", build(PROCESSES), "loops")  # this returns once nobody holds its output open
    assert strata.stats("info", "t.strata")["instructions"] == 1000000


def test_a_program_that_qemu_cannot_run_runs_unrecorded_and_is_named(strata, build):
    program = strata.folder / "setgid"
    shutil.copy("/bin/false", program)
    program.chmod(0o2755)
    assert f"ran {program}, which is not in the trace" in record(strata, build(PROCESSES), program, status=1).stderr
    assert strata.result("info", "t.strata")["trace"]["ending"]["cut"]


def test_signals_may_come_while_new_prefetches_are_met(strata, compiled):
    """The variable makes QEMU crash for certain if it uses an array that it has freed."""
    record(strata, "--env", "G_SLICE=always-malloc", compiled(SIGNALS, target="x86_64-linux-gnu-"), "prefetch")
    assert strata("dump", "t.strata").stdout.count("prefetch=0x40:1") == 40


def test_a_timers_signals_add_their_handler_and_no_other_access(strata, build):
    program = build(SIGNALS)
    steps = int(record(strata, program).stdout)
    stores = collections.Counter(re.findall(r"store=.*<(step|tick|main|count|save_state)\+", "\n".join(dump(strata))))
    is_x86 = strata.result("info", "t.strata")["trace"]["isa"] == "x86-64"
    assert stores["step"] == steps * (33 if is_x86 else 1)
    assert stores["count"] >= 12
    if not is_x86 or x86_qemu_version() < 9:  # later ones tell plugins of no access by fxsave
        assert bool(stores["save_state"]) == is_x86
    assert stores["main"] + stores["tick"] <= steps * is_x86 + 20  # a call pushes its return address


@pytest.mark.parametrize("what, status, message, written", [
    ("other", 3, "", True),
    ("raise", 128 + signal.SIGTERM, "", True),
    ("crash", 1, "SIGSEGV", False),
    ("close", 0, "", True),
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


@needs_host_qemu
def test_a_shim_on_the_path_is_recorded_with_all_that_it_runs(strata):
    for name, text in ("tr", "#! /usr/bin/env  sh \nplain | /usr/bin/tr \"$@\" | cat\n"), ("plain", "exec cat\n"):
        (strata.folder / name).write_text(text)
        (strata.folder / name).chmod(0o755)
    done = record(strata, "tr", "a", "b", input="banana", env={"PATH": f"{strata.folder}:/usr/bin:/bin"})
    assert (done.stdout, done.stderr) == ("bbnbnb", "")
    trace = strata.result("info", "t.strata")["trace"]
    assert trace["programs"][0] == "env" and {"tr", "cat"} < set(trace["programs"])
    assert len(trace["thread_lengths"]) == 4 and not trace["ending"]["other_processes"]


@needs_host_qemu
@pytest.mark.parametrize("line, message", [(b"#!/nonexistent/sh\n", "the interpreter of ./s: /nonexistent/sh"),
                                           (b"#!/bin/sh\r\n", "save it with Unix line ends")])
def test_a_script_that_linux_cannot_run_is_refused_with_the_cause(strata, line, message):
    (strata.folder / "s").write_bytes(line)
    (strata.folder / "s").chmod(0o755)
    assert message in record(strata, "./s", status=1).stderr
