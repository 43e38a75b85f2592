"""gem5's config.ini and config.json. The system is the one that the preset gem5-o3 stands for."""
import json

import pytest
from conftest import ROOT
from test_machine_files import effective, from_file, refusal

SYSTEM = ROOT / "tests/fixtures/machine/gem5.ini"


def system(**changes):
    """The objects by path. A change's name is a path under `system`, with __ for each dot."""
    objects = {}
    for line in SYSTEM.read_text().splitlines():
        if line.startswith("["):
            current = objects[line.strip("[]")] = {}
        elif line:
            current.update([line.split("=")])
    for name, parameters in changes.items():
        objects.setdefault("system." + name.replace("__", "."), {}).update(parameters)
    return objects


def as_ini(objects):
    return "".join(f"[{path}]\n" + "".join(f"{key}={value}\n" for key, value in parameters.items()) + "\n"
                   for path, parameters in objects.items())


def as_json(objects):
    def value(key, text):
        if "_side" in key or key.endswith("_port"):
            return {"role": "GEM5 REQUESTOR", "peer": text.split() if key.endswith("s") else text}
        return [int(text)] if key == "clock" else int(text) if text.isdigit() else text

    nested = {path: {"path": path} | {key: value(key, str(text)) for key, text in parameters.items()}
              for path, parameters in objects.items()}
    for path, child in list(nested.items())[1:]:
        parent, _, name = path.rpartition(".")
        nested[parent or "root"][name] = child
    return json.dumps(nested["root"] | {"limit": 2**64 - 1})


def read(strata, objects):
    machine = from_file(strata, as_ini(objects), name="config.ini")
    assert from_file(strata, as_json(objects), name="config.json") == machine
    return machine


def expect(machine, expected):
    assert {key: machine.get(key) for key in expected} == {key: value and str(value) for key, value in expected.items()}


def test_the_presets_system_gives_the_preset(strata):
    machine, preset = read(strata, system()), effective(strata, "-c", "gem5-o3")
    same = [key for key in preset if key.split(".")[0] in ("core", "branch", "l1i", "l1d", "l2")]
    expect(machine, {key: preset[key] for key in same} | {"core.frequency": machine["core.frequency"]})
    expect(machine, {"core.frequency": "3003003003Hz", "dram.tck": "833ps", "dram.cl": "14160ps", "dram.rows": 65536,
                     "dram.bank_groups": 4, "dram.row_size": "8KiB", "dram.burst_size": 64, "dram.tfaw": "21ns",
                     "dram.drain_idle_stop": 37, "dram.currents": "1200/384/272/344/1080/984/2000"})
    assert strata("config", "-c", "config.ini").stderr == ""


def test_latencies_add_the_crossbar_in_the_cores_cycles(strata):
    machine = read(strata, system(slow={"type": "SrcClockDomain", "clock": 666}, membus={"clk_domain": "system.slow"},
                                  l2={"sequential_access": "true", "tag_latency": 5}))
    expect(machine, {"l2.latency": 5 + 12, "l2.miss_latency": 5 + 2 * (3 + 4 + 1), "l2.fill_latency": 12 + 2 * 2,
                     "l2.link_width": 8, "l2.link_overhead": 2})


def test_policies_are_mapped_and_the_rest_is_named(strata):
    machine = read(strata, system(
        cpu__branchPred={"type": "LocalBP", "localPredictorSize": 2048, "localCtrBits": 2},
        l2={"prefetcher": "system.l2.prefetcher", "replacement_policy": "system.l2.replacement_policy"},
        l2__replacement_policy={"type": "MRURP"}, cpu__dcache={"prefetcher": "system.cpu.dcache.prefetcher"},
        l2__prefetcher={"type": "StridePrefetcher", "table_entries": 64, "table_assoc": 4, "degree": 2,
                        "confidence_counter_bits": 2, "confidence_threshold": 75},
        cpu__dcache__prefetcher={"type": "STeMSPrefetcher"}, gpu={"type": "Shader"}))
    expect(machine, {"branch.predictor": "bimodal", "branch.predictor.entries": 1024,
                     "l2.prefetcher": "confident_stride",
                     "l2.prefetcher.sets": 16, "l2.prefetcher.degree": 2, "l2.prefetcher.threshold": 3,
                     "l2.prefetcher.ceiling": 3, "l2.prefetch_mshr_share": 93})
    warnings = strata("config", "-c", "config.ini").stderr
    assert "MRURP is not modelled" in warnings and "STeMSPrefetcher is not" in warnings and "over: Shader" in warnings


def test_cores_share_the_cache_that_both_reach(strata):
    objects = system()
    for path, parameters in system(cpu__dcache={"size": 16384}).items():
        if path.startswith("system.cpu"):
            objects[path.replace(".cpu", ".cpu1")] = {key: str(value).replace("system.cpu", "system.cpu1")
                                                      for key, value in parameters.items()}
    expect(read(strata, objects), {"machine.cores": 2, "machine.private_caches": "l1i+l1d", "l1d.1.size": "16KiB",
                                   "machine.shared_caches": "l2", "l1d.size": "32KiB", "l1i.1.size": None})


@pytest.mark.parametrize("kind, pipeline", [("BaseMinorCPU", "staged"), ("TimingSimpleCPU", "blocking")])
def test_the_cpu_that_takes_over_after_fast_forwarding_is_read(strata, kind, pipeline):
    later = {"type": kind, "cpu_id": 0, "switched_out": "true", "clk_domain": "system.clk_domain"}
    expect(read(strata, system(cpu={"type": "BaseAtomicSimpleCPU"}, switch_cpus=later)), {"core.kind": pipeline})


def test_minor_is_laid_over_its_preset(strata):
    preset = effective(strata, "-c", "gem5-minor")
    core = {key: value for key, value in preset.items() if key.startswith("core.") and key != "core.frequency"}
    expect(read(strata, system(cpu={"type": "BaseMinorCPU"})), core)
    changed = {"type": "BaseMinorCPU", "fetch1ToFetch2ForwardDelay": 3, "executeIssueLimit": 1,
               "executeMaxAccessesInMemory": 4}
    expect(read(strata, system(cpu=changed)), core | {"core.decode_latency": 5, "core.taken_branch_penalty": 4,
                                                      "core.dispatch_width": 1, "core.pending_accesses": 4})


def test_simple_memory_has_its_latency(strata):
    objects = system(ram={"type": "SimpleMemory", "latency": 30000, "bandwidth": "73.000000"})
    del objects["system.mem_ctrl"], objects["system.mem_ctrl.dram"]
    tick = int(read(strata, objects)["dram.tck"].removesuffix("ps"))
    (strata.folder / "t.trace").write_text("".join(f"{line * 64:#x} READ {line * 100}\n" for line in range(100)))
    stats = strata.stats("run", "-c", "config.ini", "t.trace")
    backend = int(effective(strata, "-c", "config.ini")["dram.backend_latency"].removesuffix("ps"))
    assert tick * 8 == 73 * 64 and stats["dram.read_latency_ns"] + backend / 1000 == pytest.approx(30, abs=0.7)


@pytest.mark.parametrize("changes, message", [
    ({"ruby": {"type": "RubySystem"}}, "Ruby caches"), ({"cpu": {"dcache_port": ""}}, "has no CPU"),
    ({"l2": {"size": "1MB"}}, "size of system.l2 is '1MB'"),
    ({"l2": {"mem_side": "system.l2.cpu_side"}}, "over 6 caches"),
    ({"cpu": {"icache_port": "system.membus.cpu_side_ports[1]"}}, "different levels of caches")])
def test_what_cannot_be_read_is_refused_by_name(strata, changes, message):
    assert message in refusal(strata, as_ini(system(**changes)))
