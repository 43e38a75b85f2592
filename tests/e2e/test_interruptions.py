"""Every command that writes ends cleanly: nothing is overwritten, and nothing half-written is left."""
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import ROOT
from machines import write_champsim

# OUT is the file under test and IN is an input.
READERS = ["convert IN -o OUT", "convert IN --to din -o OUT", "info --json OUT IN", "run --json OUT IN",
           "run --mode cache --json OUT IN", "run --timeline OUT IN", "run --pipeline OUT IN",
           "run --miss-stream OUT IN", "curve --json OUT IN",
           "run --html OUT IN", "curve --html OUT IN",
           "simpoint --json OUT IN", "simpoint --bb OUT IN", "profile --json OUT IN", "profile --callgrind OUT IN",
           "profile --folded OUT IN"]
# A debug log is kept when its run is stopped, which is when it is wanted.
WRITERS = READERS + ["run --debug dram --debug-file OUT IN",
                     "run --checkpoint OUT --checkpoint-at 1K IN", "record -o OUT -- PROGRAM",
                     "traffic -c MACHINE --rate 0.1 --cycles 100 --json OUT", "report RESULT -o OUT"]
EARLIER = " \n\t\n"  # blank, so that an output of any kind may replace it
INPUTS = {"IN": "in", "PROGRAM": "./program", "MACHINE": "machine.ini", "RESULT": "result.json"}
PRINTERS = ["dump in", "info in", "run --all in", "config", "config --keys", "curve in", "simpoint in", "profile in",
            "convert in -o -", "run --json - in", "traffic --rate 0.1 --cycles 100", "sweep --dry-run in", "--help",
            "compare result.json result.json"]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interruptions")
    return write_champsim(folder / "short", 1, 2000), write_champsim(folder / "long", 1, 4000).read_bytes() * 32


@pytest.fixture(autouse=True)
def folder(strata, traces, compiled):
    shutil.copy(traces[0], strata.folder / "in")
    shutil.copy(compiled("tests/e2e/programs/marked.c"), strata.folder / "program")
    shutil.copy(ROOT / "src/config/presets/mesh-4.ini", strata.folder / "machine.ini")
    shutil.copy(next((ROOT / "tests/fixtures/study-1/points").glob("*.json")), strata.folder / "result.json")
    (strata.folder / "out").write_text(EARLIER)
    return strata.folder


def words(command, **names):
    return [(INPUTS | {"OUT": "out"} | names).get(word, word) for word in command.split()]


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def stopped(process, number):
    process.send_signal(number)
    try:
        return process.wait(60) == -number
    finally:
        process.kill()


def bound_by_permissions(strata, arguments):
    unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.getuid() == 0)
    return subprocess.run([*unprivileged, strata.path, *arguments], cwd=strata.folder, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=120)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4))


@pytest.mark.parametrize("command", WRITERS + ["simpoint -o OUT IN"])
def test_a_full_disk(strata, folder, command):
    before = contents(folder)
    message = strata(*words(command), status=1, preexec_fn=limit_file_size).stderr
    assert "out" in message and "free some space" in message
    assert contents(folder) == before


@pytest.mark.parametrize("command", WRITERS + ["simpoint -o OUT IN", "sweep -o OUT IN"])
def test_an_unwritable_folder(strata, folder, command):
    (folder / "locked").mkdir(0o555)
    before = contents(folder)
    done = bound_by_permissions(strata, words(command, OUT="locked/out"))
    assert done.returncode == 1 and "locked/out" in done.stderr and "permissions" in done.stderr
    assert not done.stdout, "the work was done before its output was tried"
    assert contents(folder) == before


def test_a_files_permissions_are_respected_and_kept(strata, folder):
    (folder / "out").chmod(0o400)
    assert "permissions" in bound_by_permissions(strata, words("run --json OUT IN")).stderr
    assert (folder / "out").read_text() == EARLIER
    (folder / "out").chmod(0o600)
    strata(*words("run --json OUT IN"))
    assert (folder / "out").stat().st_mode & 0o777 == 0o600 and (folder / "out").read_text().startswith("{")


def test_a_log_that_the_shell_appends_to_is_kept(strata, folder):
    with open(folder / "out", "a") as log:
        strata("info", "--json", "/dev/stderr", "in", capture_output=False, stdout=subprocess.DEVNULL, stderr=log)
    assert (folder / "out").read_text().startswith(EARLIER + "{")


@pytest.mark.parametrize("command", WRITERS + ["sweep -o OUT IN"])
def test_an_output_named_like_the_input(strata, folder, command):
    name = next(INPUTS[word] for word in command.split() if word in INPUTS)
    (folder / "link").symlink_to(name)
    before = contents(folder)
    for spelling in (name, "link"):
        assert spelling in strata(*words(command, OUT=spelling), status=1).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", READERS + ["simpoint -o OUT IN"])
def test_a_signal_while_the_input_is_being_read(strata, folder, traces, command, stop):
    before = contents(folder)
    with subprocess.Popen([strata.path, *words(command, IN="-")], cwd=folder, stdin=subprocess.PIPE, bufsize=0,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(traces[1])  # far more than a pipe holds, so the work has begun
        assert stopped(process, stop)
    assert contents(folder) == before


def catches(process, number):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("SigCgt:")[1].split()[0], 16) >> (number - 1) & 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["traffic --rate 0.1 --cycles 1G --json OUT", "record -o OUT -- ENDLESS",
                                     "run --json OUT -- ENDLESS", "profile --json OUT -- ENDLESS"])
def test_a_signal_during_endless_work(strata, folder, compiled, command, stop):
    before = contents(folder)
    with subprocess.Popen([strata.path, *words(command, ENDLESS=compiled("tests/e2e/programs/endless.c"))],
                          cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not catches(process, stop):
            time.sleep(0.01)
        assert stopped(process, stop)
    assert contents(folder) == before


def into_closed_pipe(strata, command, stream="stdout"):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, stream: pipe}
        return strata(*command.split(), status=-signal.SIGPIPE, capture_output=False, **streams)


@pytest.mark.parametrize("command", PRINTERS)
def test_standard_output_is_closed_or_full(strata, command):
    assert "pipe" not in into_closed_pipe(strata, command).stderr
    with open("/dev/full", "wb") as full:
        done = strata(*command.split(), status=1, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert "standard output" in done.stderr and "No space" in done.stderr


@pytest.mark.parametrize("command, stream", [
    ("run --pipeline - --timeline out in", "stdout"), ("simpoint --bb - -o out in", "stdout"),
    ("run --debug core --timeline out in", "stderr")])
def test_a_closed_pipe_leaves_no_other_output_half_written(strata, folder, command, stream):
    into_closed_pipe(strata, command, stream)
    assert not list(folder.glob("*.partial"))
