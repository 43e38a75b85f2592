"""Seeded random machines, extreme ones included, on random traces. STRATA_MACHINES=1000 runs the full set."""
import json
import os
import random
import re
import subprocess

import pytest
from conftest import Strata
from machines import addresses, check_sums, overrides, read_settings, undefined, write_accesses, write_champsim

HIERARCHIES = [("l1i+l1d, l2", "llc")] * 4 + [
    ("l1i+l1d", "llc"), ("l1", "l2, llc"), ("l1i+l1d, l2", "none"), ("l1i+l1d", "none"), ("none", "llc"),
    ("none", "none"), ("l1i+l1d, l2, l3", "l4, l5, llc"), ("l1", "none")]
CHOSEN_HERE = ("machine.", "noc.width", "noc.height", "CACHE.size", "CACHE.ways", "CACHE.line")
LENGTH = 3000


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    rows = read_settings(Strata(tmp_path_factory.mktemp("keys")))
    return [row for row in rows if not row.key.startswith(CHOSEN_HERE)]


def random_row(rng, setting):
    """A row of a port table, on so few ports that the rows overlap."""
    length = 1 if setting.key.endswith(("load_uops", "store_uops")) else rng.choice([1, 1, 1, 2, 4])
    return " + ".join(rng.choice(["p0", "p1", "p01", "p015", "p15", "p23", "p3A"]) + rng.choice(["", "", "/2", "/200"])
                      for _ in range(length))


def random_value(rng, setting):
    if setting.key.endswith("_uops"):
        return random_row(rng, setting)
    if setting.key.endswith("way_masks"):
        return ", ".join(hex(rng.choice([1, 1, 2, 3, 5, 0xf0])) for _ in range(rng.randint(1, 3)))
    if setting.choices is not None:
        return rng.choice(setting.choices or [setting.default])
    if setting.suffix == "Hz":
        return f"{rng.choice([100, 667, 1000, 3200, 5000])}MHz"
    wanted = rng.choice([0, 1, 1, 2, 3, 1 << rng.randrange(8), rng.randrange(100), 1 << rng.randrange(13)])
    if setting.key.startswith("core.") and rng.random() < 0.2:
        wanted = rng.choice([setting.low, setting.high])
    return f"{min(max(wanted, setting.low), setting.high)}{setting.suffix}"


def keys_of(setting, caches):
    return [setting.key.replace("CACHE", cache) for cache in caches] if "CACHE" in setting.key else [setting.key]


def random_machine(rng, settings, threaded):
    private, shared = rng.choice([pair for pair in HIERARCHIES if pair[1] != "none" or not threaded])
    network = private != "none" and rng.random() < 0.6
    values = {"machine.private_caches": private, "machine.shared_caches": shared,
              "machine.network": "on" if network else "off", "machine.slices": rng.choice([0, 0, 1, 3]) * network}
    caches = [name for name in f"{private}, {shared}".replace("+", ", ").split(", ") if name != "none"]
    line, share = rng.choice([16, 64, 64, 64, 256]), rng.choice([0.03, 0.1, 0.3])
    for cache in caches:
        line *= 2 if cache[:2] != "l1" and rng.random() < 0.1 and not threaded else 1
        ways, sets = rng.choice([1, 2, 3, 4, 8, 32]), rng.choice([1, 2, 5, 16, 64])
        values |= {f"{cache}.line": line, f"{cache}.ways": ways, f"{cache}.size": line * ways * sets}
    core_share = rng.choice([share, 0.6])
    for setting in settings:
        odds = core_share if setting.key.startswith("core.") else share
        for key in keys_of(setting, caches):
            chosen = setting.policy is None or values.get(key.rsplit(".", 1)[0]) == setting.policy
            is_policy = key.endswith(("replacement", "prefetcher", "predictor", "kind"))
            if chosen and rng.random() < (0.5 if is_policy else odds / 4 if key.endswith("perfect") else odds):
                values[key] = random_value(rng, setting)
    return values | rare_choices(rng, settings)


def rare_choices(rng, settings):
    """An odd mesh, one core unlike the rest, a clock for the shared caches and one DRAM timing."""
    own = rng.choice([row for row in settings if row.key.startswith("core.")])
    timing = rng.choice([row.key for row in settings if re.fullmatch(r"dram\.(cl|cwl|t(?!ck|refi)\w+)", row.key)])
    choices = [{"noc.width": rng.choice([1, 2, 7]), "noc.height": rng.choice([6, 7])},
               {own.key.replace("core.", "core.1."): random_value(rng, own)},
               {"machine.shared_frequency": f"{rng.choice([333, 1700, 9000])}MHz"}, {timing: rng.choice([1, 7, 90])}]
    return {key: value for choice in choices if rng.random() < 0.25 for key, value in choice.items()}


def write_requests(path, rng):
    clock, data, lines = 0, addresses(rng), []
    for _ in range(LENGTH):
        clock += rng.choice([0, 0, 1, 9, 200])
        lines.append(f"{next(data):#x} {rng.choice(['READ', 'READ', 'WRITE'])} {clock}\n")
    path.write_text("".join(lines))
    return path


def run_dropping_refused_settings(strata, values, words):
    """An impossible choice must be refused by name. It is then left out, so that the rest are still tried."""
    while True:
        command = [str(word) for word in (strata.path, "run", "--json", "-", *overrides(values), *words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        named = [key for key in values if not key.startswith("machine.") and key in done.stderr]
        named = named or [key for key in values if key.endswith("_uops") and "*_uops" in done.stderr]
        named = named or [key for key in values if key.split(".")[0] + "." in done.stderr and key[:8] != "machine."]
        if done.returncode != 1 or not named or "progress" in done.stderr or done.stderr.count("\n") > 1:
            assert done.returncode == 0, f"{subprocess.list2cmdline(command)}\n{done.stderr[-3000:]}"
            print(subprocess.list2cmdline(command))
            return json.loads(done.stdout)
        for key in [key for key in values if key == named[-1] or key.startswith(named[-1] + ".")]:
            del values[key]


@pytest.mark.parametrize("seed", range(int(os.environ.get("STRATA_MACHINES", 40))))
def test_random_machine(strata, settings, recorded, tmp_path, seed):
    rng = random.Random(seed)
    kind = rng.choice(["one", "one", "bare", "program", "program", "mix", "threads", "threaded program", "requests"])
    values = random_machine(rng, settings, "thread" in kind)
    warmup = rng.choice([0, 0, 500])
    words = ["--warmup", warmup, "--limit", LENGTH - warmup, "--warmup-mode", rng.choice(["timing", "cache"])]
    if kind in ("one", "mix"):
        cores = range(1 if kind == "one" else 3)
        words += [write_champsim(tmp_path / f"{core}.champsim", seed + core, LENGTH) for core in cores]
    elif kind in ("bare", "threads"):
        words += [write_accesses(tmp_path / "accesses.csv", seed, LENGTH, 1 if kind == "bare" else rng.randint(2, 6))]
    elif kind == "requests":
        words[4:] = [write_requests(tmp_path / "requests", rng)]
    elif kind == "program":
        target = rng.choice(["riscv64", "aarch64", "x86_64"]) + "-linux-gnu-"
        words += ["--skip", rng.randrange(40000), recorded("tests/e2e/programs/varied.c", target=target)]
    else:
        words[3] = 40000
        name, way = rng.choice([("varied", "threads"), ("waiting", "spin"), ("waiting", "near"), ("waiting", "sleep")])
        words += [recorded(f"tests/e2e/programs/{name}.c", way, flags=("-pthread",))]
    timed = rng.random() < 0.85 or kind == "requests" or not any(key.endswith(".line") for key in values)
    words += ["--mode", "timing" if timed else "cache"]
    result = run_dropping_refused_settings(strata, values, words)
    check_sums(result, drained=kind != "mix" and not warmup)
    assert not undefined(result["stats"])
    if kind in ("one", "program", "mix"):
        assert result["stats"]["instructions"] == (LENGTH - warmup) * len(result["inputs"])
    if timed:
        checkpoint = ["--checkpoint", tmp_path / "saved", "--checkpoint-at", rng.randrange(1, LENGTH - 100)]
        saving = run_dropping_refused_settings(strata, values, [*words, *checkpoint, "--threads", rng.choice([1, 2])])
        assert saving["stats"] == result["stats"]
        restored = strata.result("run", "--restore", tmp_path / "saved", "--threads", rng.choice([1, 2]))
        assert (restored["stats"], restored["warnings"]) == (result["stats"], result["warnings"])
