"""A sweep beside ChampSim's runs of the same points, its gain from a second core, and its growth with the points."""
import tempfile
from pathlib import Path

import measure

VARY = ["--vary", "l2.size=256KiB,512KiB,1MiB", "--vary", "l2.replacement=lru,drrip"]
CONFIGURATIONS = 6


def sweep(strata: Path, *words: object) -> measure.Cost:
    with tempfile.TemporaryDirectory() as folder:
        return measure.run(strata, "sweep", *words, "-o", folder)


def compare(strata: Path, corpus: Path, champsim: Path | None) -> None:
    traces = measure.files_in(corpus, "*.champsimtrace.xz")
    gain = measure.median_ratio(lambda: sweep(strata, *VARY, "-j", 1, corpus).wall_seconds,
                                lambda: sweep(strata, *VARY, "-j", 2, corpus).wall_seconds, pairs=3)
    measure.verdict("-j 2 beside -j 1", f"{gain:.2f}x (bar 1.8)", gain >= 1.8)
    two = sweep(strata, *VARY, "-j", 2, corpus)
    what = (f"{CONFIGURATIONS * len(traces)} points in {two.wall_seconds:.1f} s, or {two.cpu_seconds:.1f} s of CPU "
            "time, beside ChampSim")
    if not champsim:
        measure.skipped(what, "--champsim")
        return
    theirs = CONFIGURATIONS * sum(measure.run(champsim, trace).cpu_seconds for trace in traces)
    ratio = theirs / two.cpu_seconds
    measure.verdict(what, f"{theirs:.0f} s, or {ratio:.0f}x (bar 60)", ratio >= 60)


def growth(strata: Path) -> None:
    """100 tiny traces on 10 and on 100 configurations."""
    seconds: dict[str, list[float]] = {"planning": [], "running": [], "resuming": []}
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus"
        corpus.mkdir()
        for number in range(100):
            (corpus / f"{number}.din").write_text(f"2 4a0\n0 {64 * number:x}\n")
        for count in (10, 100):
            words = ["sweep", "--vary", f"core.rob=101..{100 + count}+1", "-o", Path(folder) / str(count), corpus]
            seconds["planning"].append(measure.median_run(strata, *words, "--dry-run").cpu_seconds)
            seconds["running"].append(measure.run(strata, *words).cpu_seconds)
            seconds["resuming"].append(measure.median_run(strata, *words).cpu_seconds)
    for step, (small, large) in seconds.items():
        measure.verdict(f"{step} 10,000 points beside 1,000",
                        f"{large:.2f} s / {small:.2f} s = {large / small:.1f}x (bar 13)", large <= 13 * small)


def main() -> None:
    parser = measure.argument_parser(__doc__)
    parser.add_argument("--traces", type=measure.absolute, help="a folder of .champsimtrace.xz files")
    parser.add_argument("--champsim", type=measure.absolute, help="ChampSim, built with its stock configuration")
    arguments = parser.parse_args()
    if arguments.traces:
        compare(arguments.strata, arguments.traces, arguments.champsim)
    else:
        measure.skipped("a sweep of a corpus", "--traces")
    growth(arguments.strata)


if __name__ == "__main__":
    main()
