"""Checkpoints and host threads change no result."""
import os
import random
import shutil
import signal
import subprocess
import zlib

import pytest
from conftest import ROOT, Strata
from machines import overrides, write_accesses, write_champsim
from test_formats import drmemtrace

SEEDS = int(os.environ.get("STRATA_CHECKPOINT_SEEDS", 4))
CHOICES = {
    "noc.topology": ["crossbar"], "noc.vcs": [1], "noc.vc_flits": [1, 3], "noc.send_queue": [1], "noc.flit": [8],
    "noc.router_latency": [1, 5], "noc.credit_latency": [0], "noc.frequency": ["1.3GHz", "7GHz"],
    "machine.slices": [1, 3], "machine.shared_frequency": ["1.7GHz"], "machine.cores": [4, 6], "dram.controllers": [2],
    "core.kind": ["in-order", "blocking", "staged"], "core.frequency": ["3.1GHz"], "core.wake_latency": [4],
    "l1d.size": ["1536"], "l2.size": ["4KiB"], "llc.size": ["8KiB"], "l2.mshrs": [1], "llc.mshrs": [1, 2],
    "llc.inclusion": ["inclusive", "exclusive"], "llc.replacement": ["random", "drrip", "ship"],
    "l1d.prefetcher": ["ip_stride"], "l2.prefetcher": ["spp", "stream"], "branch.predictor": ["tage"],
    "machine.coherent": ["off"],
}


@pytest.fixture(scope="module")
def inputs(program, threaded, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), random.Random(1)
    foreign = write_champsim(folder / "random.champsim", 1, 4000)
    (folder / "r.trace").write_text("".join(f"{rng.randrange(1 << 30):#x} {rng.choice(['READ', 'WRITE'])} {3 * i}\n"
                                            for i in range(9000)))
    return {"one": ([program], 6000), "mix": ([program, foreign, foreign, program], 1000),
            "threads": ([threaded], 40000),
            "sharing": ([write_accesses(folder / "shared.csv", 1, 4000, threads=5)], 2000),
            "requests": ([folder / "r.trace"], 6000)}


def outcome(strata, *words):
    return {name: value for name, value in strata.result("run", *words).items() if name != "host"}


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("kind", ["one", "mix", "threads", "sharing", "requests"])
def test_checkpoints_and_host_threads_change_nothing(strata, inputs, kind, seed):
    """Seed 0 is the default machine. Each checkpoint is restored on another number of threads."""
    rng = random.Random(f"{kind}{seed}")
    paths, length = inputs[kind]
    machine = {key: rng.choice(values) for key, values in CHOICES.items() if seed and rng.random() < 0.3}
    if len(paths) > 1 and seed % 2:
        machine |= {"core.1.frequency": "2.3GHz", "core.2.kind": "in-order"}
    words = [*overrides(machine), "--skip", 100, "--warmup", 500, "--limit", length, "--interval", 700,
             "--warmup-mode", rng.choice(["timing", "cache"]), *paths]
    unbroken = outcome(strata, *words)
    for saving, restoring in [(1, 4), (2, 1), (4, 2)]:
        at = rng.randrange(1, length * len(paths))
        assert outcome(strata, "--threads", saving, "--checkpoint", "c", "--checkpoint-at", at, *words) == unbroken
        assert outcome(strata, "--threads", restoring, "--restore", "c") == unbroken


def test_a_restored_run_does_only_the_rest_and_can_be_saved_again(strata, program):
    whole = strata.result("run", "--checkpoint", "c", "--checkpoint-at", "20K", program)
    second = strata.result("run", "--restore", "c", "--checkpoint", "c", "--checkpoint-at", "40K")
    third = strata.result("run", "--restore", "c")
    assert whole["stats"] == second["stats"] == third["stats"]
    assert whole["host"]["kernel"]["events"] > second["host"]["kernel"]["events"] > third["host"]["kernel"]["events"]


@pytest.mark.parametrize("kind", ["one", "mix", "threads"])
def test_a_checkpoint_can_fall_inside_a_warm_up_without_timing(strata, inputs, kind):
    paths = inputs["one"][0] * 2 if kind == "mix" else inputs[kind][0]
    words = ["--warmup", "50K", "--warmup-mode", "cache", "--limit", "3K", *paths]
    unbroken = outcome(strata, *words)
    assert outcome(strata, "--checkpoint", "c", "--checkpoint-at", 20000, *words) == unbroken
    assert outcome(strata, "--restore", "c") == unbroken


@pytest.mark.parametrize("name, copies", [("v1.checkpoint", 1), ("v1-mix.checkpoint", 2)])
def test_a_checkpoint_of_an_earlier_release_is_replayed(name, copies):
    """Its label names every setting of its machine, so this also fails if one of those is no longer understood."""
    strata = Strata(ROOT / "tests/fixtures/machine")
    restored = strata.result("run", "--restore", name)
    assert (restored["stats"]["loads"], restored["stats"]["stores"]) == (12 * copies, 4 * copies)
    assert any("replayed from its start" in warning for warning in restored["warnings"])
    assert "other content" in strata("run", "--restore", name, *["v1.ini"] * copies, status=1).stderr
    words = (strata.folder / name).read_bytes()[56:].split(b"\0")
    saved = {words[at + 1].decode(): words[at + 2].decode() for at, word in enumerate(words) if word == b"setting"}
    assert len(saved) > 100 and all(restored["config"][key] == int(saved[key]) for key in saved if key.endswith("ways"))


def test_a_checkpoint_of_another_model_revision_is_replayed(strata, program):
    whole = strata.result("run", "--checkpoint", "c", "--checkpoint-at", "1K", "--limit", "2K", program)
    content = bytearray((strata.folder / "c").read_bytes())
    content[content.index(b"\0models\0") + 8] = ord("x")
    content[48:52] = zlib.crc32(content[56:]).to_bytes(4, "little")
    content[52:56] = zlib.crc32(content[:52]).to_bytes(4, "little")
    (strata.folder / "c").write_bytes(content)
    replayed = strata.result("run", "--restore", "c")
    assert replayed["stats"] == whole["stats"] and "replayed from its start" in replayed["warnings"][0]


def test_a_checkpoint_tells_folders_apart_by_their_trace_subfolders(strata):
    for name, stride in (("a", 8), ("b", 4096)):
        (strata.folder / name / "trace").mkdir(parents=True)
        rows = [row for n in range(200) for row in ((10, 4, 0x400 + 4 * n), (0, 8, 0x9000 + stride * n))]
        (strata.folder / name / "trace/drmemtrace.app.1.0.trace").write_bytes(drmemtrace(1, 1, *rows))
    whole = strata.stats("run", "--checkpoint", "c", "--checkpoint-at", 100, "a")
    assert strata.stats("run", "--restore", "c") == whole
    assert "other content" in strata("run", "--restore", "c", "b", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_a_checkpoint(strata, program, number):
    strata.machine = None
    command = [strata.path, "run", "--checkpoint", "c", "--json", "r.json", "--debug", "event", program]
    with subprocess.Popen(command, cwd=strata.folder, stderr=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stderr.readline()  # its log fills the pipe, which holds the run until the signal has come
        process.send_signal(number)
        assert "--restore c" in process.stderr.read()
    assert process.returncode == -number and os.listdir(strata.folder) == ["c"]
    assert strata.stats("run", "--restore", "c") == strata.stats("run", program)


@pytest.mark.parametrize("words, expected", [
    (["-c", "machine.json"], ['"max_fill" of L1D is not modelled']),
    (["-s", "core.rob=64", "-s", "core.1.rob=32"], ["core 1 has settings of its own"]),
    (["-s", "core.rob=64", "-s", "core.1.rob=64"], []),
])
def test_a_restored_run_repeats_the_warnings_about_its_machine(strata, program, words, expected):
    (strata.folder / "machine.json").write_text('{"L1D": {"max_fill": 7}}')
    whole = strata.result("run", *words, "--checkpoint", "c", "--checkpoint-at", "1K", "--limit", "2K", program)
    assert len(whole["warnings"]) == len(expected) and all(map(str.__contains__, whole["warnings"], expected))
    assert strata.result("run", "--restore", "c")["warnings"] == whole["warnings"]


def test_a_checkpoint_refuses_another_run(strata, program, inputs):
    strata.machine = None
    strata("run", "--checkpoint", "c", "--checkpoint-at", "1K", "--limit", "2K", program)
    for words, cause in [(inputs["sharing"][0], "other content"), (["-s", "l2.ways=4"], "l2.ways at '16', not '4'"),
                         (["-s", "core.0.rob=9"], "core.0.rob"), (["--limit", "3K"], "--limit at '2000'"),
                         ([program, program], "the number of inputs")]:
        assert cause in strata("run", "--restore", "c", *words, status=1).stderr
    shutil.copy(program, strata.folder / "moved")
    assert strata.stats("run", "--restore", "c", "moved") == strata.stats("run", "--limit", "2K", program)
    assert "read only once" in strata("run", "--checkpoint", "c", "-", status=1).stderr


def test_a_damaged_checkpoint_is_an_error(strata, program):
    strata("run", "--checkpoint", "c", "--checkpoint-at", "1K", "--limit", "2K", program)
    whole = (strata.folder / "c").read_bytes()
    for content, cause in [(whole[:-1], "cut short"), (whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:], "damaged"),
                           (whole[:8] + b"\x63" + whole[9:], "version 99"), (program.read_bytes(), "not a checkpoint")]:
        (strata.folder / "bad").write_bytes(content)
        message = strata("run", "--restore", "bad", status=1).stderr
        assert "bad: byte " in message and cause in message


def test_a_checkpoint_past_the_end_is_a_warning(strata, program):
    done = strata("run", "--checkpoint", "c", "--checkpoint-at", "1G", "--limit", "1K", program)
    assert "no checkpoint was saved" in done.stderr and not os.listdir(strata.folder)
