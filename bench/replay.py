#!/usr/bin/env python3
"""Timing replay beside ChampSim on the same traces, machine and region, from native and from xz files."""
import statistics
import tempfile
from pathlib import Path

import measure

WARMUP, LIMIT = 1_000_000, 4_500_000


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--champsim", type=measure.absolute, help="a ChampSim binary with its stock configuration")
    parser.add_argument("--traces", type=measure.absolute, help="a folder of .champsimtrace.xz files")
    args = parser.parse_args()
    traces = sorted(args.traces.glob("*.champsimtrace.xz")) if args.traces else []
    if not traces or not args.champsim:
        measure.skipped("timing replay beside ChampSim", "--champsim" if traces else "--traces")
        return

    run = [args.strata, "run", "-c", "champsim", "--warmup", WARMUP, "--limit", LIMIT]
    native_ratios, xz_ratios = [], []
    print(f"{'trace':12} {'ChampSim s':>10} {'native s':>9} {'M/s':>6} {'ratio':>6} "
          f"{'xz wall s':>10} {'ratio':>6} {'MiB':>5}")
    with tempfile.TemporaryDirectory() as folder:
        for trace in traces:
            converted = Path(folder) / "trace.strata"
            measure.run(args.strata, "convert", trace, "-o", converted)
            peer = measure.run(args.champsim, "--warmup-instructions", WARMUP, "--simulation-instructions", LIMIT,
                               trace)
            native, direct = measure.median_run(*run, converted), measure.median_run(*run, trace)
            native_ratios.append(peer.cpu_seconds / native.cpu_seconds)
            xz_ratios.append(peer.wall_seconds / direct.wall_seconds)
            print(f"{trace.name.split('.')[0]:12} {peer.cpu_seconds:10.1f} {native.cpu_seconds:9.3f} "
                  f"{(WARMUP + LIMIT) / 1e6 / native.cpu_seconds:6.1f} {native_ratios[-1]:6.0f} "
                  f"{direct.wall_seconds:10.3f} {xz_ratios[-1]:6.0f} {native.peak_mib:5.0f}", flush=True)
    mean, least = statistics.geometric_mean(native_ratios), min(native_ratios)
    measure.verdict("native trace, CPU time", f"{mean:.0f}x ChampSim (bar 150), least {least:.0f}x (60)",
                    mean >= 150 and least >= 60)
    mean = statistics.geometric_mean(xz_ratios)
    measure.verdict("xz trace, wall time", f"{mean:.0f}x ChampSim (bar 80)", mean >= 80)


if __name__ == "__main__":
    main()
