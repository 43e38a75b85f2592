#!/usr/bin/env python3
"""The event kernel beside a plain binary heap in the hold model, by the program built from hold.c."""
import measure

BAR = 2
SHAPES = ("exponential", "uniform", "cycles")


def main() -> None:
    program = measure.argument_parser(__doc__).parse_args().strata.parent / "bench" / "hold"
    for pending in (100, 10_000, 1_000_000):
        ratios = []
        for shape in SHAPES:
            kernel, heap = map(float, measure.run(program, pending, shape).output.split())
            ratios.append(heap / kernel)
            print(f"  {pending:9,} pending, {shape:11} delays: {kernel:6.1f} ns an event, heap {heap:6.1f}", flush=True)
        measure.verdict(f"hold model, {pending:,} pending", f"at least {min(ratios):.1f}x a binary heap (bar {BAR})",
                        min(ratios) >= BAR)


if __name__ == "__main__":
    main()
