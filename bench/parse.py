"""Each text reader beside a plain fgets and sscanf loop over the same file, in CPU time, opening included."""
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

import measure

BAR = 10
LINES = 2_000_000
STEPS = 100_000
ADD, LOAD, STORE = 0x00b50533, 0x0005b503, 0x00a5b023


@dataclass
class Step:
    number: int
    pc: int
    kind: str  # "", "R" or "W"
    address: int


def steps() -> Iterator[Step]:
    """A made-up program of 200 loops, run in random order, whose accesses go to the stack or anywhere in a heap."""
    rng = random.Random(1)
    loops = [[(rng.choices(["", "R", "W"], [65, 25, 10])[0], rng.choice([0x7ffd_1000_0000, 0x1000_0000]))
              for _ in range(rng.randint(4, 24))] for _ in range(200)]
    number = 0
    while number < STEPS:
        loop = rng.randrange(len(loops))
        for _ in range(rng.randint(1, 30)):
            for index, (kind, area) in enumerate(loops[loop]):
                number += 1
                yield Step(number, 0x400000 + 256 * loop + 4 * index, kind, area + 8 * rng.randrange(1 << 20))


def spike(step: Step) -> str:
    encoding, items = {"": (ADD, f"x10 0x{step.number:016x}"),
                       "R": (LOAD, f"x10 0x{step.number:016x} mem 0x{step.address:016x}"),
                       "W": (STORE, f"mem 0x{step.address:016x} 0x{step.number:016x}")}[step.kind]
    return f"core   0: 0 0x{step.pc:016x} (0x{encoding:08x}) {items}\n"


def pick(step: Step, read: str, write: str) -> str:
    return read if step.kind == "R" else write


# The line for every step, and the one for a step's access.
Line = Callable[[Step], str]
FORMS: list[tuple[Line, Line]] = [
    (lambda s: f"I  {s.pc:08x},4\n", lambda s: f" {pick(s, 'L', 'S')} {s.address:08x},8\n"),
    (lambda s: f"2 {s.pc:x}\n", lambda s: f"{pick(s, '0', '1')} {s.address:x}\n"),
    (lambda s: f"i {s.pc:x} 4\n", lambda s: f"{s.kind.lower()} {s.address:x} 8\n"),
    (lambda s: "", lambda s: f"{s.pc:#x}: {s.kind} {s.address:#x}\n"),
    (lambda s: "", lambda s: f"0x{s.address:X} {pick(s, 'READ', 'WRITE')} {s.number * 10}\n"),
    (lambda s: "", lambda s: f"{s.address:#x} {s.kind}\n"),
    (lambda s: "", lambda s: f"{s.pc % 61} {s.address}{pick(s, '', f' {s.address + 4096}')}\n"),
    (lambda s: "", lambda s: f"{s.address:#x},{pick(s, 'read', 'write')},8,{s.pc:#x}\n"),
    (spike, lambda s: ""),
]


def main() -> None:
    arguments = measure.argument_parser(__doc__).parse_args()
    program = list(steps())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace"
        for fetch, access in FORMS:
            text = "".join(fetch(step) + (access(step) if step.kind else "") for step in program)
            copies = LINES // text.count("\n")
            path.write_text(text * copies)
            name, ours, plain = measure.run(arguments.strata.parent / "bench" / "parse", path).output.split()
            ratio, rate = float(plain) / float(ours), text.count("\n") * copies / float(ours) / 1e6
            measure.verdict(f"reading {name}", f"{ratio:.1f}x sscanf (bar {BAR}), {rate:.0f} M lines/s", ratio >= BAR)


if __name__ == "__main__":
    main()
