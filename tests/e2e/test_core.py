"""The core on compiled programs: instructions that need care, wrong paths, and checkpoints of its deeper state."""
import itertools
import struct

import pytest
from machines import overrides

IDIOMS = "tests/e2e/programs/idioms.c"
ARM, X86 = "aarch64-linux-gnu-", "x86_64-linux-gnu-"


@pytest.fixture
def idiom(strata, recorded):
    def run(name, target, *flags, **settings):
        trace = recorded(IDIOMS, name, flags=flags, options=("--roi",), target=target)
        words = overrides({f"core.{key}": value for key, value in settings.items()})
        return strata.stats("run", "-c", "server", *words, trace)

    return run


@pytest.mark.parametrize("name", ["stepped_store", "pair_load"])
def test_a_loop_with_a_compound_instruction_is_close_to_its_twin(idiom, name):
    """The twin does the same work in more instructions, so it is no faster, and slower by their ratio at most."""
    joined, apart = idiom(name, ARM), idiom(name, ARM, "-DAPART")
    share = joined["instructions"] / apart["instructions"]
    assert 0.7 < share < 0.8 and share < joined["cycles"] / apart["cycles"] < 1.02


def test_a_string_move_costs_its_start_and_a_cycle_for_each_piece(strata, recorded):
    trace = recorded(IDIOMS, "rep_copy", options=("--roi",), target=X86)
    machine = {"l1i.perfect": "on", "l1d.perfect": "on", "mmu.tlbs": "off", "core.store_ports": 1,
               "core.store_queue": 16, "core.string_width": 16, "core.string_latency": 40}
    stats = strata.stats("run", *overrides(machine), trace)
    assert stats["l1d.writes"] == pytest.approx(128 * 512 / 16, abs=10) and stats["stores"] >= 128 * 512 / 8
    # The last stores of one copy drain while the next copy starts.
    assert 40 + 512 / 16 - 16 <= stats["cycles"] / 128 <= 40 + 512 / 16 + 5


def test_store_sets_do_not_serialise_a_row_update(idiom):
    ideal = idiom("row_update", X86, "-O3", disambiguation="oracle")["cycles"]
    assert idiom("row_update", X86, "-O3")["cycles"] < 1.05 * ideal
    assert idiom("row_update", X86, "-O3", split_stores="off")["cycles"] < 1.2 * ideal
    assert idiom("row_update", X86, "-O3", split_stores="off", store_set_patience=0)["cycles"] > 2 * ideal


def test_wrong_paths_run_by_default_and_not_in_champsim(strata, program):
    usual, peer = strata.stats("run", program), strata.stats("run", "-c", "champsim", program)
    for name in ("wrong_path_loads", "l1d.wrong_path_misses", "l1i.wrong_path_accesses"):
        assert usual[name] > 0 == peer[name], name


def write_detours(path, stretches, body):
    """Each stretch of code runs twice: two dependent misses, a branch on the second, and then `body` instructions of
    four loads each. The second time the branch is taken, and its wrong path still runs when the first miss commits."""
    lines = itertools.count()

    def record(pc, writes, reads, loads=0, taken=None):
        addresses = [(1 << 32) + 64 * (next(lines) * 37 % 128)] * loads
        return struct.pack("<Q8B6Q", pc, taken is not None, bool(taken), writes, 0, *[*reads, 0, 0, 0][:4], 0, 0,
                           *[*addresses, 0, 0, 0, 0][:4])

    def run(pc, again):
        yield from (record(pc, 8, [8], 1), record(pc + 4, 25, [8], 1), record(pc + 8, 26, [26, 25], taken=again))
        yield from [] if again else [record(pc + 12, 9, [9])]
        yield from (record(pc + 16 + 4 * place, 11, [10], 4) for place in range(body))
        yield from (record(pc + 16 + 4 * body, 10, [10]), record(pc + 20 + 4 * body, 26, [26, 25], taken=not again))

    path.write_bytes(b"".join(part for stretch in range(stretches) for again in (False, True)
                              for part in run(0x400000 + (24 + 4 * body) * stretch, again)))
    machine = {"l1d.size": "3KiB", "l1i.perfect": "on", "branch.predictor": "bimodal"}
    return [*overrides(machine), "--from", "champsim", path]


def check_restores(strata, point, words):
    whole = strata.stats("run", *words)
    assert strata.stats("run", "--checkpoint", "saved", "--checkpoint-at", point, *words) == whole
    restored = strata.result("run", "--restore", "saved")
    assert restored["stats"] == whole and not any("replayed" in warning for warning in restored["warnings"])
    return whole


@pytest.mark.parametrize("stretch", [40, 41, 70])
def test_a_checkpoint_may_fall_in_a_wrong_path(strata, stretch):
    words = write_detours(strata.folder / "t", 100, body=2)
    assert check_restores(strata, 15 * stretch + 8 + 1, words)["wrong_paths"] > 80


def test_a_checkpoint_may_follow_a_flush_of_the_code_cache(strata):
    """The cache holds 2**18 micro-ops, and each load is one."""
    words = write_detours(strata.folder / "t", 1200, body=30)
    whole = check_restores(strata, 71 * 1150 + 36 + 1, words)
    assert whole["loads"] * 1150 / 1200 > 1 << 18 and whole["wrong_path_loads"] > 1000
