#!/usr/bin/env python3
"""The mesh alone beside BookSim 2: flits per CPU second at one load, then latency over patterns and loads."""
import json
import re
import statistics
import tempfile
from pathlib import Path

import measure

SIDE, SPEED_RATE, SPEED_BAR, ERROR_BAR = 8, 0.2, 20, 3
# Pattern, flits in a packet, and two rates under saturation.
LOADS = [("uniform", 3, (0.1, 0.3)), ("transpose", 2, (0.05, 0.12)), ("bitcomp", 1, (0.1, 0.2)),
         ("bitcomp", 5, (0.08, 0.18)), ("hotspot", 1, (0.03, 0.06)), ("hotspot", 5, (0.02, 0.05))]
# The router of the booksim-mesh preset.
ROUTER = {"topology": "mesh", "k": SIDE, "n": 2, "routing_function": "dor", "num_vcs": 4, "vc_buf_size": 8,
          "wait_for_tail_credit": 0, "vc_allocator": "separable_input_first", "sw_allocator": "separable_input_first",
          "alloc_iters": 1, "credit_delay": 1, "routing_delay": 0, "vc_alloc_delay": 1, "sw_alloc_delay": 1,
          "st_final_delay": 1, "injection_rate_uses_flits": 1, "sim_type": "latency", "warmup_periods": 1,
          "sample_period": 3000, "max_samples": 4, "stopping_thres": 1.0, "acc_stopping_thres": 1.0}


def booksim_pattern(pattern: str) -> str:
    """BookSim's hotspot is a list of nodes and a list of weights; a fifth of ours goes to node 0."""
    nodes = SIDE * SIDE
    weights = [1 + nodes // 4] + [1] * (nodes - 1)
    lists = ",".join("{" + ",".join(map(str, values)) + "}" for values in (range(nodes), weights))
    return f"hotspot({{{lists}}})" if pattern == "hotspot" else pattern


def run_booksim(booksim: Path, pattern: str, flits: int, rate: float) -> tuple[float, float]:
    """Mean latency, and flits per CPU second."""
    values = {**ROUTER, "traffic": booksim_pattern(pattern), "packet_size": flits, "injection_rate": rate}
    with tempfile.NamedTemporaryFile("w") as config:
        config.write("".join(f"{key} = {value};\n" for key, value in values.items()))
        config.flush()
        # Its exit status is 255 after a good run.
        cost = measure.run("sh", "-c", '"$0" "$1"; true', booksim, config.name)

    def last(label: str) -> float:
        return float(re.findall(label + r" ([\d.]+)", cost.output)[-1])

    moved = last("Accepted flit rate average =") * SIDE * SIDE * last("Time taken is")
    return last("Packet latency average ="), moved / cost.cpu_seconds


def run_strata(strata: Path, pattern: str, flits: int, rate: float) -> tuple[float, float]:
    cost = measure.run(strata, "traffic", "-c", "booksim-mesh", "--pattern", pattern, "--flits", flits, "--rate", rate,
                       "--cycles", "60K", "--json", "-")
    stats = json.loads(cost.output)["stats"]
    return stats["noc.packet_latency_cycles"], stats["noc.simulated_flits"] / cost.cpu_seconds


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--booksim", type=measure.absolute, help="a BookSim 2 binary")
    args = parser.parse_args()
    if not args.booksim:
        measure.skipped("the mesh beside BookSim", "--booksim")
        return
    rounds = [(run_strata(args.strata, "uniform", 1, SPEED_RATE)[1],
               run_booksim(args.booksim, "uniform", 1, SPEED_RATE)[1]) for _ in range(3)]
    ours, theirs = (statistics.median(speeds) for speeds in zip(*rounds))
    measure.verdict("mesh speed", f"{ours / 1e3:.0f}K flits/s, {ours / theirs:.1f}x BookSim (bar {SPEED_BAR})",
                    ours / theirs >= SPEED_BAR)
    errors = []
    for pattern, flits, rates in LOADS:
        for rate in rates:
            ours = run_strata(args.strata, pattern, flits, rate)[0]
            theirs = run_booksim(args.booksim, pattern, flits, rate)[0]
            errors.append(100 * abs(ours / theirs - 1))
            print(f"  {pattern:9} {flits} flits at {rate:4}: {ours:6.1f} cycles, BookSim {theirs:6.1f}", flush=True)
    mean = statistics.mean(errors)
    measure.verdict("mesh latency", f"{mean:.1f}% off on average (bar {ERROR_BAR}), worst {max(errors):.1f}%",
                    mean <= ERROR_BAR)


if __name__ == "__main__":
    main()
