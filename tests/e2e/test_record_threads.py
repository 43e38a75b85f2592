"""The order of synchronisation in a recording, judged by a replay that takes one step for each instruction."""
import re
from collections import Counter, defaultdict

import pytest

THREADS = "tests/record/programs/threads.c"
LONG_WORK = 200_000  # instructions that one thread runs before it lets the others go on


class Replay:
    """Each thread's time and instructions, and the times at which each region began."""

    def __init__(self, strata, trace):
        self.clocks, self.instructions, self.regions = Counter(), Counter(), defaultdict(list)
        points = {}
        for line in strata("dump", trace).stdout.splitlines():
            first, thread, rest = line.split(" ", 2)
            if first != "#":
                self.clocks[thread] += 1
                self.instructions[thread] += 1
            elif match := re.fullmatch(r"passes point (\d+)", rest):
                points[thread, match[1]] = self.clocks[thread]
            elif match := re.fullmatch(r"waits for point (\d+) of (t\d+)", rest):
                self.clocks[thread] = max(self.clocks[thread], points[match[2], match[1]])
            elif not rest.startswith(("has the kernel copy", "polls")):
                self.regions[int(rest.removeprefix("begins region "))].append(self.clocks[thread])


@pytest.mark.parametrize("way", ["barrier", "condition", "pipe", "spin-lock", "volatile", "flag", "late", "yield"])
def test_waiters_come_after_the_work_and_do_not_spin_through_it(strata, recorded, way):
    replay = Replay(strata, recorded(THREADS, way))
    (started,), (worked,), woken, (joined,) = (replay.regions[number] for number in range(4))
    assert started + LONG_WORK < worked < min(woken) and max(woken) < joined
    assert len(woken) == 3 and joined - started < 1.05 * LONG_WORK
    assert sum(replay.instructions.values()) < 1.1 * LONG_WORK


def test_threads_that_share_a_lock_still_run_side_by_side(strata, compiled):
    assert strata("record", "-o", "t.strata", compiled(THREADS), "mutex").stdout == "1200\n"
    replay = Replay(strata, "t.strata")
    assert replay.regions[3][0] - replay.regions[0][0] < 1.1 * max(replay.instructions.values())


def test_joined_threads_hand_on_their_numbers(strata, recorded):
    assert strata.stats("info", recorded(THREADS, "many"))["threads"] == 5


def test_a_deadlock_is_an_error(strata, compiled):
    assert "deadlock" in strata("record", "-o", "t.strata", compiled(THREADS), "deadlock", status=1).stderr


@pytest.mark.parametrize("options, threads", [((), 4), (("--cpus", 19), 19), (("--env", "OMP_NUM_THREADS=10"), 10)])
def test_openmp_shares_out_the_work_the_same_way_every_time(strata, compiled, options, threads):
    program = compiled("traces/stencil.c", "-fopenmp", static=False)
    alone = strata("record", "-o", "alone.strata", "--cpus", 1, program).stdout
    for trace in ("a.strata", "b.strata"):
        done = strata("record", "-o", trace, *options, program)
        assert (done.stdout, done.stderr) == (alone, "")
    assert (strata.folder / "a.strata").read_bytes() == (strata.folder / "b.strata").read_bytes()
    stats = strata.stats("info", "a.strata")
    assert stats["threads"] == threads
    assert stats["instructions"] < 1.05 * strata.stats("info", "alone.strata")["instructions"]
