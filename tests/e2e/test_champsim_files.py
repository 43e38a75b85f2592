"""ChampSim's JSON configurations, and the preset that stands for the stock one."""
import json

import pytest
from conftest import ROOT
from test_machine_files import effective, from_file, refusal

STOCK = ROOT / "tests/fixtures/machine/champsim.json"
CACHES = {"L1I": "l1i", "L1D": "l1d", "L2C": "l2", "LLC": "llc"}


def champsim(strata, description):
    return from_file(strata, json.dumps(description), name="c.json")


def test_champsim_json_is_mapped(strata):
    machine = champsim(strata, {
        "num_cores": 4, "rob_size": 100, "ooo_cpu": [{"branch_predictor": "gshare"}, {"rob_size": 50, "L1D": "tiny"}],
        "L1D": {"sets": 32, "ways": 4, "latency": 7, "prefetcher": "ip_stride"}, "L2C": {"size": "256kB", "ways": 4},
        "caches": [{"name": "tiny", "ways": 2}], "LLC": {"log2_sets": 10, "replacement": "ship", "frequency": 2000},
        "physical_memory": {"data_rate": 1600, "channels": 2}, "virtual_memory": {"randomization": False}})
    expected = {"machine.cores": "4", "core.rob": "100", "core.2.rob": "50", "core.3.rob": "50", "l1d.size": "8KiB",
                "l1d.3.size": "4KiB", "l1d.latency": "3", "l1d.fill_latency": "4", "l2.size": "256KiB",
                "llc.size": "1MiB", "llc.replacement": "ship", "machine.shared_frequency": "2GHz",
                "branch.predictor": "gshare", "dram.tck": "1250ps", "dram.channels": "2", "mmu.placement": "sequential"}
    assert {key: machine.get(key) for key in expected} == expected
    assert "core.1.rob" not in machine


def test_champsim_json_warns_once_for_each_thing_not_modelled(strata):
    (strata.folder / "c.json").write_text(json.dumps({
        "num_cores": 2, "L1D": {"max_fill": 2, "prefetcher": "berti"}, "LLC": {"max_fill": 1, "sets": 3000}}))
    warnings = strata("config", "-c", "c.json").stderr.splitlines()
    assert [line.split("c.json: ")[1] for line in warnings] == [
        'the prefetcher "berti" of L1D is not modelled, so "no" is used',
        "the 3000 sets of LLC become 4096, as they do in ChampSim", '"max_fill" of L1D, LLC is not modelled']


def test_champsim_json_can_leave_out_the_last_level(strata):
    machine = champsim(strata, {"L2C": {"lower_level": "DRAM"}})
    assert machine["machine.shared_caches"] == "none" and "llc.size" not in machine


def test_a_list_of_champsim_configurations_is_refused_as_one(strata):
    assert "this is a list" in refusal(strata, '[{"name": "one"}, {"name": "two"}]', name="c.json")


@pytest.mark.parametrize("prefetcher, replacement, predictor", [
    ("no", "lru", "bimodal"), ("next_line", "srrip", "gshare"), ("ip_stride", "drrip", "hashed_perceptron"),
    ("spp_dev", "ship", "bimodal"), ("no", "random", "gshare")])
def test_preset_equals_the_stock_file_under_the_same_edit(strata, prefetcher, replacement, predictor):
    edited = json.loads(STOCK.read_text())
    edited["ooo_cpu"][0]["branch_predictor"] = predictor
    words = ["-s", "machine.cores=1", "-s", f"branch.predictor={predictor}"]
    for name, section in CACHES.items():
        edited[name] |= {"prefetcher": prefetcher, "replacement": replacement}
        words += ["-s", f"{section}.prefetcher={prefetcher}", "-s", f"{section}.replacement={replacement}"]
    wanted = champsim(strata, edited)
    assert effective(strata, "-c", "champsim", *words) == wanted
    assert effective(strata, "-c", STOCK, *words) == wanted
    printed = strata("config", "-c", "champsim", "-s", "l1d.prefetcher=ip_stride", "-s", "l2.prefetcher=next_line")
    assert from_file(strata, printed.stdout, *words) == wanted


def test_a_modules_cache_settings_yield_to_the_users(strata):
    def share(text, *words):
        return from_file(strata, "extends = champsim\n" + text, *words)["l1d.prefetch_mshr_share"]

    assert share("l1d.prefetcher = ip_stride") == "50"
    assert share("l1d.prefetch_mshr_share = 75\nl1d.prefetcher = ip_stride") == "75"
    assert share("l1d.prefetch_mshr_share = 90", "-s", "l1d.prefetcher=ip_stride") == "90"
    assert share("l1d.prefetcher = ip_stride", "-s", "l1d.prefetcher=stream") == "75"


@pytest.mark.parametrize("choice, key, value", [
    ("branch.predictor=hashed_perceptron", "branch.predictor.all_branches", "on"),
    ("branch.predictor=gshare", "branch.predictor.pc_slices", "3"),
    ("l2.replacement=lru", "l2.replacement.write_hits", "off"),
    ("llc.replacement=srrip", "llc.replacement.writeback_hits", "on"),
    ("l1i.prefetcher=next_line_instr", "l1i.prefetch_across_pages", "on"),
    ("l1d.prefetcher=ip_stride", "l1d.prefetcher.repeat_resets", "on")])
def test_a_policy_on_the_preset_has_its_modules_settings(strata, choice, key, value):
    assert effective(strata, "-c", "champsim", "-s", choice)[key] == value
