"""Short sequences cost on the gem5-o3 preset what they were measured to cost in gem5 24.0."""
import pytest

STEPS = 12800
CYCLES = {"multiply": 3, "divide": 20, "free_divides": 20 / 2, "fp_add": 2, "fp_minimum": 2, "fp_there_and_back": 4,
          "fp_convert_and_back": 4, "fp_multiply": 4, "fp_multiply_add": 5, "fp_move": 3, "fp_divide": 12,
          "fp_root": 24, "chained_loads": 3, "free_stores": 1 / 2.4, "free_loads": 1 / 2.6, "forwarded": 3,
          "partly_covered": 9, "control_register": 9, "fence": 6, "atomic": 8, "system_call": 30}
# gem5 frees queue entries in steps that one release latency only approximates.
TOLERANCES = {"free_stores": 0.1, "free_loads": 0.2, "system_call": 0.1}


@pytest.mark.parametrize("probe", CYCLES)
def test_a_sequence_costs_what_it_does_in_gem5(strata, compiled, probe):
    short, long = (strata.stats("run", "-c", "gem5-o3", "--", compiled("tests/e2e/programs/probes.c"), probe, steps)
                   for steps in (STEPS, 2 * STEPS))
    assert (long["cycles"] - short["cycles"]) / STEPS == pytest.approx(CYCLES[probe], rel=TOLERANCES.get(probe, 0.03))
