"""Cache-only mode against small models of the tools whose counting rules its presets state."""
import random
from collections import Counter

import pytest
from conftest import ROOT


class Lru:
    def __init__(self, size, ways, line):
        self.sets = [[] for _ in range(size // ways // line)]
        self.ways, self.line, self.evictions = ways, line, 0

    def lines(self, address, size):
        return range(address // self.line, (address + size - 1) // self.line + 1)

    def misses(self, line):
        ways = self.sets[line % len(self.sets)]
        missed = line not in ways
        if not missed:
            ways.remove(line)
        elif len(ways) == self.ways:
            ways.pop(0)
            self.evictions += 1
        ways.append(line)
        return missed


def sets(**keys):
    return [word for key, value in keys.items() for word in ("-s", f"{key.replace('__', '.')}={value}")]


def shape(name, size, ways, line):
    return sets(**{f"{name}__size": size, f"{name}__ways": ways, f"{name}__line": line})


def subset(stats, wanted):
    return {key: stats[key] for key in wanted}


@pytest.fixture(scope="module")
def records():
    """Random visits to runs of instructions of odd lengths, whose accesses often span lines."""
    rng = random.Random(5)
    runs, pc = [], 0x400000
    for _ in range(60):
        runs.append([])
        for _ in range(rng.randint(1, 30)):
            length = rng.randint(1, 9)
            runs[-1].append((pc, length, rng.choice("---LLSM"), rng.choice((1, 4, 8, 16, 32))))
            pc += length
        pc += rng.randint(1, 200)
    made = []
    for _ in range(800):
        for pc, length, kind, size in rng.choice(runs[:rng.randint(1, len(runs))]):
            made.append(("I", pc, length))
            if kind != "-":
                made.append((kind, 0x10000 + rng.randrange(1 + rng.randrange(9000)), size))
    return made


@pytest.fixture(params=["lackey", "native"])
def trace(request, strata, records):
    """A native trace names its blocks, which lets the driver take another path."""
    path = strata.folder / "random.lackey"
    path.write_text("".join(f"{'I ' if kind == 'I' else ' ' + kind} {address:08x},{size}\n"
                            for kind, address, size in records))
    if request.param == "native":
        strata("convert", path, "-o", path := path.with_suffix(".strata"))
    return path


def test_cachegrind_counts_a_spanning_access_once(strata, trace, records):
    caches = {"l1i": Lru(1024, 2, 64), "l1d": Lru(2048, 4, 32), "llc": Lru(6144, 8, 64)}
    wanted = Counter()
    for kind, address, size in records:
        for name in ("l1i" if kind == "I" else "l1d", "llc"):
            wanted[f"{name}.accesses"] += 1
            if not sum(caches[name].misses(line) for line in caches[name].lines(address, size)):
                break
            wanted[f"{name}.{dict(I='fetch', S='write').get(kind, 'read')}_misses"] += 1
    stats = strata.stats("run", "--mode", "cache", "-c", "cachegrind", *shape("l1i", 1024, 2, 64),
                         *shape("l1d", 2048, 4, 32), *shape("llc", 6144, 8, 64), trace)
    assert subset(stats, wanted) == wanted


def test_dinero_counts_each_line(strata, trace, records):
    cache, wanted = Lru(2048, 32, 16), Counter()
    for kind, address, size in records:
        for line in [*cache.lines(address, size)] * (2 if kind == "M" else 1):
            wanted["l1.accesses"] += 1
            wanted["l1.misses"] += cache.misses(line)
    stats = strata.stats("run", "--mode", "cache", "-c", "dinero", *shape("l1", 2048, 32, 16), trace)
    assert subset(stats, wanted) == wanted


def test_the_cache_lab_ignores_fetches_and_sizes(strata, trace, records):
    cache = Lru(96, 3, 2)
    data = [address for kind, address, _ in records if kind != "I" for _ in range(2 if kind == "M" else 1)]
    misses = sum(cache.misses(address // 2) for address in data)
    stats = strata.stats("run", "--mode", "cache", "-c", "cachelab", *shape("l1d", 96, 3, 2), trace)
    assert (stats["l1d.hits"], stats["l1d.misses"], stats["l1d.evictions"]) == \
        (len(data) - misses, misses, cache.evictions)


@pytest.mark.parametrize("spanning", ["each", "once", "first"])
def test_watching_changes_no_count(strata, trace, spanning):
    words = ["--mode", "cache", "-c", "cachegrind", *sets(counting__spanning=spanning, l1i__size=1024), trace]
    plain = strata.stats("run", *words)
    watched = strata.stats("run", *sets(l1i__classify="on", l1d__optimal="on"), *words)
    assert subset(watched, plain) == plain


def with_upkeep(rng, records):
    """In Dinero's extended form, with a clean or an invalidation after some accesses; size 0 is the whole cache."""
    for kind, address, size in records:
        yield f"{dict(I='i', S='w').get(kind.strip(), 'r')} {address:x} {size:x}\n"
        if rng.random() < 0.02:
            yield f"{rng.choice('cv')} {address:x} {rng.choice([0, *[1, 8, 70] * 10]):x}\n"


@pytest.mark.parametrize("seed", range(24))
def test_planned_blocks_and_single_records_count_as_they_do_with_no_filter(strata, records, seed):
    """A cache that classifies its misses must see every access."""
    rng = random.Random(seed)
    form = "xdin" if seed % 4 == 3 else "lackey"
    lackey = (f"{kind} {address:x},{size}\n" for kind, address, size in records)
    (strata.folder / "t").write_text("".join(lackey if form == "lackey" else with_upkeep(rng, records)))
    strata("convert", "--from", form, "t", "-o", "t.strata")
    one_line_size = seed % 3 > 0
    words = ["--mode", "cache", "-c", "cachegrind", "--warmup", rng.randrange(5000), *shape("llc", 4096, 4, 64),
             *rng.choice([[], [*sets(machine__private_caches="l1i+l1d,l2"), *shape("l2", 2048, 2, 64)]]),
             *sets(counting__spanning=rng.choice(["each", "once", "first"]),
                   counting__modify=rng.choice(["both", "read"]), l1d__write_policy="back",
                   llc__write_policy=rng.choice(["back", "discard"]), llc__replacement=rng.choice(["lru", "fifo"]),
                   l1d__write_allocate=rng.choice(["on", "on", "on", "off"]),
                   llc__inclusion="inclusive" if seed % 6 == 1 else "neither")]
    for name in ("l1i", "l1d"):
        ways, line = rng.choice([1, 2, 5]), 64 if one_line_size else rng.choice([4, 16, 64])
        words += [*shape(name, ways * line * rng.choice([1, 8, 256]), ways, line),
                  *rng.choice([[], ["-s", f"{name}.replacement=fifo"], ["-s", f"{name}.replacement.write_hits=off"]])]
    planned = strata.stats("run", *words, "t.strata")
    assert planned == strata.stats("run", *words, "--from", form, "t")
    unfiltered = strata.stats("run", *words, *sets(l1d__classify="on"), "t.strata")
    assert planned == subset(unfiltered, planned)


def test_regions_add_up(strata, trace):
    def counts(*region):
        stats = strata.stats("run", "--mode", "cache", *region, trace)
        return Counter(subset(stats, ["instructions", "loads", "l1i.accesses", "l1d.misses", "l2.misses"]))

    first = counts("--limit", 1001)
    assert first["instructions"] == 1001
    assert first + counts("--warmup", 1001) == counts()


def test_dinero_records_clean_and_invalidate(strata):
    (strata.folder / "a.xdin").write_text("w 100 4\nw 200 4\nc 100 4\nr 100 4\nv 200 4\nr 200 4\nw 300 4\n")
    stats = strata.stats("run", "--mode", "cache", "-c", "dinero", "a.xdin")
    assert (stats["l1.misses"], stats["l1.writebacks"]) == (4, 2)  # 100 when cleaned, and 300 at the end


def test_the_inputs_of_a_mix_share_the_last_level_but_no_line(strata, trace):
    words = ["run", "--mode", "cache", *sets(mmu__tlbs="off")]
    alone, mixed = strata.stats(*words, trace), strata.stats(*words, trace, trace)
    assert mixed["instructions"] == 2 * alone["instructions"]
    assert mixed["llc.misses"] == 2 * alone["llc.misses"]


def test_an_atomic_addition_takes_a_contested_line_once(strata):
    """Four threads make 20,000 additions each. Their other accesses are under 5,000."""
    stats = strata.stats("run", "--mode", "cache", ROOT / "traces" / "false_sharing-packed.strata")
    assert 80_000 < stats["l1d.accesses"] < 85_000
    assert 79_000 < stats["l1d.false_sharing_misses"] <= 80_000
    assert stats["l1d.upgrades"] < 100
