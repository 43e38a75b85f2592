"""Random traces, the table of settings, and the sums that every result must satisfy."""
import random
import re
import struct
from collections import namedtuple

import pytest
from conftest import ROOT

Setting = namedtuple("Setting", "key default choices low high suffix policy")
SCALES = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "ps": 1, "ns": 10**3, "us": 10**6, "ms": 10**9,
          "Hz": 1, "kHz": 10**3, "MHz": 10**6, "GHz": 10**9}


def number(text):
    digits, unit = re.fullmatch(r"(\d+)(\w*)", text).groups()
    return int(digits) * SCALES[unit]


def read_settings(strata):
    """Every row of `config --keys`. A policy's own setting names the policy that it needs."""
    settings, policy = [], None
    for line in strata("config", "--keys").stdout.splitlines():
        if line.startswith("#"):
            policy = line.split(" = ")[1] if " = " in line else None
        if not line.startswith("| `"):
            continue
        key, default, values = (cell.strip(" `") for cell in line.split("|")[1:4])
        if bounds := re.match(r"(\d+\w*) to (\d+\w*)", values):
            suffix = "Hz" if "Hz" in bounds[2] else "ps" if bounds[2].endswith("s") else ""
            settings.append(Setting(key, default, None, number(bounds[1]), number(bounds[2]), suffix, policy))
        else:
            words = [word for word in values.split(", ") if word != "text" and " " not in word]
            settings.append(Setting(key, default, words, None, None, "", policy))
    return settings


def undefined(stats):
    """The statistics that the reference does not define."""
    known = set(re.findall(r"^\| `(.*?)`", (ROOT / "docs/statistics.md").read_text(), re.M))
    totals = {re.sub(r"^core\.", "", re.sub(r"\.\d+\.", ".", name)) for name in stats}
    return {re.sub(r"\b(l\d[id]?|llc)\b", "CACHE", name) for name in totals} - known


def overrides(values):
    return [word for key, value in values.items() for word in ("-s", f"{key}={value}")]


def addresses(rng):
    """Strides, a small hot set, conflicting lines and scattered ones, in random proportions."""
    cursors = [rng.randrange(1 << 30) & ~7 for _ in range(4)]
    strides = [rng.choice([8, 64, 192, -64, 4096]) for _ in cursors]
    weights = [rng.random() + 0.05 for _ in range(4)]
    while True:
        kind, stream = rng.choices(range(4), weights)[0], rng.randrange(4)
        cursors[stream] += strides[stream] * (kind == 0)
        yield (1 << 32) + [cursors[stream], rng.randrange(64) * 8, rng.randrange(24) << 16,
                           rng.randrange(1 << 24)][kind]


def write_champsim(path, seed, length):
    """A random program with loops, calls, and up to four loads and two stores in an instruction."""
    rng = random.Random(seed)
    data, size = addresses(rng), rng.choice([40, 400, 4000])
    program = [(rng.choices("alsmbcri", [8, 5, 3, 1, 3, 0.5, 0.5, 0.3])[0], rng.randrange(size), rng.random(),
                rng.choices(range(7, 19), k=3)) for _ in range(size)]
    place, stack, records = 0, [], []
    for _ in range(length):
        kind, target, bias, (first, second, third) = program[place]
        writes, reads = {"b": ([26], [26, 25]), "c": ([26, 6], [26, 6]), "r": ([26, 6], [6]),
                         "i": ([26], [first])}.get(kind, ([first, 25], [second, third]))
        loads = [next(data) for _ in range({"l": 1, "m": rng.randint(1, 4)}.get(kind, 0))]
        stores = [next(data) for _ in range({"s": 1, "m": rng.randint(0, 2)}.get(kind, 0))]
        taken = kind in "cri" or (kind == "b" and rng.random() < bias)
        fields = [(writes + [0] * 4)[:2], (reads + [0] * 4)[:4], (stores + [0] * 4)[:2], (loads + [0] * 4)[:4]]
        records.append(struct.pack("<Q8B6Q", 0x400000 + 4 * place, kind in "bcri", taken, *sum(fields, [])))
        stack += [place + 1] * (kind == "c")
        target = stack.pop() if kind == "r" and stack else rng.randrange(size) if kind in "ri" else target
        place = (target if taken else place + 1) % size
    path.write_bytes(b"".join(records))
    return path


def write_accesses(path, seed, length, threads=1):
    """Bare loads and stores of any size and alignment, from threads that share them."""
    rng = random.Random(seed)
    data = addresses(rng)
    path.write_text("thread,kind,address,size\n" + "".join(
        f"{place % threads if place < threads else rng.randrange(threads)},{rng.choice('RRW')},"
        f"{next(data) + rng.choice([0, 0, 0, 3]):#x},{rng.choice([1, 4, 8, 8, 64, 200])}\n" for place in range(length)))
    return path


def check_sums(result, drained):
    """A mix stops with requests in flight, so those balance only in a run that was counted whole and drained."""
    stats = result["stats"]
    assert all(value is not None and 0 <= value < 2**62 for value in stats.values())
    for part in (name[:-len(".merges")] for name in stats if name.endswith(".merges")):
        assert stats[f"{part}.accesses"] == sum(stats[f"{part}.{kind}"] for kind in ("hits", "merges", "misses")), part
        if f"{part}.prefetches" in stats:
            assert stats[f"{part}.misses"] == sum(stats[f"{part}.{kind}_misses"] for kind in ("fetch", "read", "write"))
            outcomes = ("dropped", "redundant", "timely", "late", "unused", "resident")
            assert stats[f"{part}.prefetches"] == sum(stats[f"{part}.prefetches_{kind}"] for kind in outcomes), part
        if f"{part}.conflict_misses" in stats:
            kinds = ("compulsory", "capacity", "conflict", "coherence")
            assert stats[f"{part}.misses"] == sum(stats.get(f"{part}.{kind}_misses", 0) for kind in kinds), part
    if stats.get("ipc"):
        stack = sum(value for name, value in stats.items() if re.fullmatch(r"cpi\.\w+", name))
        assert stack == pytest.approx(stats["cycles"] / stats["instructions"])
    if drained and "dram.reads" in stats:
        assert stats["dram.reads"] == stats["dram.served_reads"] + stats["dram.forwarded_reads"]
        assert stats["dram.writes"] == stats["dram.served_writes"] + stats["dram.merged_writes"]
    parts = {}
    for name, value in stats.items():
        if isinstance(value, int) and (instance := re.fullmatch(r"(\w+)\.\d+\.(.*)", name)):
            total = instance[2] if instance[1] == "core" else f"{instance[1]}.{instance[2]}"
            parts[total] = parts.get(total, 0) + value
    assert parts == {name: stats[name] for name in parts}
