"""Each use of a plugin has its own globals, and a checkpoint never restores a run without them."""
import csv
import subprocess

import pytest
from conftest import ROOT

TRACE = ROOT / "traces" / "demo.strata"
REGION = ["--limit", "5K"]

# A policy of each kind that counts its calls twice: in memory that strata holds, and through NEXT(), which each way
# of keeping state defines. `strangers` counts the calls in which the two disagree.
PROBE = """
#include <stdlib.h>
#include <strata/plugin.h>
%s
static void step(const struct strata_context *context) {
    context->counters[0]++;
    context->counters[1] += NEXT() != ++*(uint64_t *)context->state;
}
static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = sizeof(uint64_t);
    return NULL;
}
static const struct strata_setting settings[] = {{"unused", 0, 0, 9, "none", "Tells points apart"}, {0}};
static const struct strata_counter counters[] = {{"probed", "calls", "All"}, {"strangers", "calls", "Wrong"}, {0}};
#define POLICY(kind) {STRATA_PLUGIN_VERSION, kind, "probe", "Counts its calls", settings, counters, plan}
static uint32_t victim(const struct strata_context *c, const struct strata_access *a) { return 0; }
static void on_fill(const struct strata_context *c, const struct strata_access *a) { step(c); }
static uint32_t on_access(const struct strata_context *c, const struct strata_access *a, uint64_t *l) {
    return step(c), 0;
}
static bool predict(const struct strata_context *c, uint64_t pc) { return true; }
static void update(const struct strata_context *c, const struct strata_branch *b) { step(c); }
static const struct strata_replacement replacement = {POLICY(STRATA_REPLACEMENT), victim, NULL, on_fill};
static const struct strata_prefetcher prefetcher = {POLICY(STRATA_PREFETCHER), on_access};
static const struct strata_predictor predictor = {POLICY(STRATA_PREDICTOR), predict, update};
STRATA_PLUGIN(%s);
"""
STATES = {
    "context.c": "#define NEXT() (*(uint64_t *)context->state + 1)",
    "static.c": "static uint64_t calls;\n#define NEXT() ++calls",
    "global.c": "uint64_t calls[1 << 16];\n#define NEXT() ++calls[777]",
    "rand.c": """#define NEXT() (*(uint64_t *)context->state + (context->counters[0] == 1 ? first() : 1))
                 static int first(void) { int drawn = rand(); srand(1); int again = rand(); return drawn == again; }""",
    "unique.cc": """template <class T> struct Holder { static T calls; };
                    template <class T> T Holder<T>::calls;
                    inline uint64_t &local() { static uint64_t calls; return calls; }
                    #define NEXT() ((++Holder<uint64_t>::calls + ++local()) / 2)""",
    "heap.cc": "#include <vector>\nstatic std::vector<uint64_t> calls(1);\n#define NEXT() ++calls[0]",
}


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")

    def build(state, kind="prefetcher"):
        source = folder / f"{kind}-{state}"
        if not source.exists():
            source.write_text(PROBE % (STATES.get(state, "#define NEXT() random()"), kind))
            subprocess.run(["c++" if state.endswith(".cc") else "cc", "-O1", "-shared", "-fPIC", f"-I{ROOT}/include",
                            source, "-o", f"{source}.so"], check=True)
        return f"{source}.so"

    return build


def counts(stats, name):
    return [int(value) for key, value in stats.items() if key.endswith(f".{name}")]


@pytest.mark.parametrize("state", list(STATES)[1:])
def test_no_point_or_cache_of_a_sweep_sees_anothers_state(strata, plugin, state):
    strata("sweep", "-s", f"l1d.prefetcher={plugin(state)}", "-s", f"l2.prefetcher={plugin(state)}", *REGION,
           "--vary", "l2.prefetcher.unused=0..3+1", "-j", 2, "-o", "study", TRACE)
    with open(strata.folder / "study" / "results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4
    assert all(min(counts(row, "probed")) > 0 and counts(row, "strangers") == [0, 0] for row in rows)


def test_each_of_64_cores_has_its_own_copies_of_every_kind(strata, plugin):
    keys = ["l1d.prefetcher", "l2.prefetcher", "l1d.replacement", "l2.replacement", "branch.predictor"]
    settings = [word for key in keys for word in ("-s", f"{key}={plugin('static.c', key.split('.')[1])}")]
    stats = strata.stats("run", *settings, "--limit", 200, *[TRACE] * 64)
    assert len(counts(stats, "probed")) == 65 * len(keys) and min(counts(stats, "probed")) > 0
    assert set(counts(stats, "strangers")) == {0}


def test_a_what_if_starts_afresh(strata):
    """The predictor's guesses depend on how often it has been called."""
    source = strata.folder / "tiring.c"
    source.write_text((PROBE % (STATES["static.c"], "predictor")).replace("return true;", "return calls < 300;"))
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", f"{source}.so"], check=True)
    words = ["run", "-s", f"branch.predictor={source}.so", *REGION, TRACE]
    for row in strata.result(*words, "--what-if")["what_if"]:
        assert row["ipc"] == strata.stats(*words, *row["overrides"].split())["ipc"]


@pytest.mark.parametrize("state", STATES)
def test_a_restored_run_is_right_whatever_the_plugin_keeps(strata, plugin, state):
    whole = strata.stats("run", "-s", f"l1d.prefetcher={plugin(state)}", *REGION, "--checkpoint", "saved",
                         "--checkpoint-at", "3K", TRACE)
    restored = strata.result("run", "--restore", "saved")
    assert restored["stats"] == whole
    assert any("keeps state of its own" in warning for warning in restored["warnings"]) == (state != "context.c")


def test_a_generator_that_the_whole_process_shares_is_refused(strata, plugin):
    assert "C library's random" in strata("run", "-s", f"l2.prefetcher={plugin('random.c')}", TRACE, status=1).stderr
