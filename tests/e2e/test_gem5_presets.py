"""Short sequences cost on the gem5 presets what they were measured to cost in gem5 24.0."""
import pytest

STEPS = 3200
O3 = {"multiply": 3, "divide": 20, "free_divides": 20 / 2, "fp_add": 2, "fp_minimum": 2, "fp_there_and_back": 4,
      "fp_convert_and_back": 4, "fp_multiply": 4, "fp_multiply_add": 5, "fp_move": 3, "fp_divide": 12, "fp_root": 24,
      "chained_loads": 3, "free_stores": 12 / 32, "free_loads": 11.5 / 32, "forwarded": 3, "partly_covered": 9,
      "control_register": 9, "fence": 6, "atomic": 8, "system_call": 30}
MINOR = {"multiply": 3, "free_divides": 9, "fp_add": 4, "free_stores": 33 / 32, "forwarded": 67 / 32,
         "jump": 132 / 32, "fp_among_integers": 98.5 / 32}
CYCLES = {("o3", probe): O3[probe] for probe in O3} | {("minor", probe): MINOR[probe] for probe in MINOR}
# gem5 frees queue entries in steps that one release latency only approximates.
TOLERANCES = {("o3", "free_loads"): 0.05, ("o3", "system_call"): 0.1}


@pytest.mark.parametrize("machine, probe", CYCLES)
def test_a_sequence_costs_what_it_does_in_gem5(strata, compiled, machine, probe):
    program = compiled("tests/e2e/programs/probes.c")
    short, long = (strata.stats("run", "-c", f"gem5-{machine}", "--roi", "--", program, probe, steps)["cycles"]
                   for steps in (STEPS, 2 * STEPS))
    tolerance = TOLERANCES.get((machine, probe), 0.02)
    assert (long - short) / STEPS == pytest.approx(CYCLES[machine, probe], rel=tolerance)


def test_a_line_passes_between_first_levels_with_two_snoop_latencies(strata):
    """The second core's read waits for the first core's dirty line, once on the way there and once on the way back."""
    rows = ["0,W,0x1000"] + [f"1,R,{0x100000 + 64 * line:#x}" for line in range(200)] + ["1,R,0x1000"]
    (strata.folder / "t.csv").write_text("thread,kind,address\n" + "\n".join(rows) + "\n")
    near, far = (strata.stats("run", "-c", "gem5-o3-quad", "-s", "core.kind=blocking", "-s",
                              f"l2.snoop_latency={latency}", "t.csv")["seconds"] * 3e9 for latency in (1, 101))
    assert far - near == pytest.approx(2 * 100, abs=1)
