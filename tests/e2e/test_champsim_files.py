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
                "l1d.3.size": "16KiB", "l1d.latency": "3", "l1d.fill_latency": "4", "l2.size": "256KiB",
                "llc.size": "1MiB", "llc.replacement": "ship", "machine.shared_frequency": "2GHz",
                "branch.predictor": "gshare", "dram.tck": "1250ps", "dram.channels": "2", "mmu.placement": "sequential"}
    assert {key: machine.get(key) for key in expected} == expected
    assert "core.1.rob" not in machine


def test_champsim_json_warns_once_for_each_thing_not_modelled(strata):
    (strata.folder / "c.json").write_text(json.dumps({
        "num_cores": 2, "L1D": {"max_fill": 2, "prefetcher": "stream"}, "LLC": {"max_fill": 1, "sets": 3000}}))
    warnings = strata("config", "-c", "c.json").stderr.splitlines()
    assert [line.split("c.json: ")[1] for line in warnings] == [
        "the prefetcher \"stream\" of L1D is not one of ChampSim's, so strata's own of that name is used",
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


def picked(machine, expected):
    return {key: machine.get(key) for key in expected}


def test_the_stock_file_needs_no_warning(strata):
    assert strata("config", "-c", STOCK).stderr == ""


@pytest.mark.parametrize("mark, expected", [
    ({"virtual_memory": {"size": 1 << 33}}, {
        "branch.predictor": "bimodal", "l1d.size": "48KiB", "l1d.mshrs": "16", "l1d.latency": "4",
        "l1d.fill_latency": "1", "llc.size": "4MiB", "llc.mshrs": "128", "llc.ports": "2", "stlb.entries": "1536",
        "core.dispatch_width": "6", "dram.cl": "20", "dram.turnaround": "12", "dram.refresh": "off"}),
    ({"physical_memory": {"turn_around_time": 7.5}}, {
        "branch.predictor": "hashed-perceptron", "l1d.size": "48KiB", "l1d.mshrs": "32", "l2.mshrs": "64",
        "l2.latency": "9", "llc.queue": "64", "dram.bank_groups": "1", "dram.banks_per_group": "8",
        "dram.row_size": "8KiB", "dram.hash": "none"}),
    ({}, {"branch.predictor": "hashed-perceptron", "l1d.size": "96KiB", "l1d.latency": "2", "l1d.fill_latency": "3",
          "l1d.mshrs": "24", "dtlb.mshrs": "8", "stlb.entries": "3072", "llc.size": "4MiB", "llc.queue": "32",
          "core.dispatch_width": "5", "core.int_registers": "128", "dram.cl": "24", "dram.bank_groups": "8"}),
    ({"champsim_version": "2022-01", "L1D": {"max_tag_check": 2}}, {"branch.predictor": "bimodal", "dram.cl": "20"}),
], ids=["2022-01", "2023-08", "2024-12", "stated"])
def test_absent_members_have_their_generations_defaults(strata, mark, expected):
    assert picked(champsim(strata, {"num_cores": 2} | mark), expected) == expected


@pytest.mark.parametrize("memory, clocks, row", [
    ({"frequency": 3200, "columns": 128, "tCAS": 13.75}, "22", "8KiB"),
    ({"frequency": 1600, "columns": 64, "tCAS": 15}, "12", "4KiB"),
    ({"frequency": 2400, "tCAS": 12.6}, "16", "8KiB"),
    ({"data_rate": 3200, "columns": 64, "tCAS": 15}, "15", "4KiB"),
    ({"bank_columns": 512, "tCAS": 12.5}, "12", "4KiB")])
def test_dram_timings_and_columns_are_in_their_generations_units(strata, memory, clocks, row):
    machine = champsim(strata, {"physical_memory": memory})
    assert (machine["dram.cl"], machine["dram.row_size"]) == (clocks, row)


@pytest.mark.parametrize("version, robs, size", [("2022-01", ["10", "20", "20", "10"], "2MiB"),
                                                 ("2024-12", ["10", "10", "20", "20"], "4MiB")])
def test_generations_repeat_cores_and_round_sets_in_their_own_ways(strata, version, robs, size):
    machine = champsim(strata, {"champsim_version": version, "num_cores": 4, "LLC": {"sets": 3000},
                                "ooo_cpu": [{"rob_size": 10}, {"rob_size": 20}]})
    assert [machine.get(f"core.{core}.rob", machine["core.rob"]) for core in range(4)] == robs
    assert machine["llc.size"] == size


@pytest.mark.parametrize("description, private, shared, expected", [
    ({"L1I": {"lower_level": "LLC"}, "L1D": {"lower_level": "LLC"}}, "l1i+l1d", "llc", {}),
    ({"LLC": {"lower_level": "far"}, "caches": [{"name": "far", "sets": 8192, "ways": 16, "latency": 60}]},
     "l1i+l1d, l2", "llc, l4", {"l4.size": "8MiB", "l4.latency": "30"}),
    ({"num_cores": 2, "L2C": {"name": "both", "sets": 2048}}, "l1i+l1d", "l2, llc", {"l2.size": "1MiB"})])
def test_levels_follow_lower_level(strata, description, private, shared, expected):
    expected |= {"machine.private_caches": private, "machine.shared_caches": shared}
    assert picked(champsim(strata, description), expected) == expected


def test_an_override_reaches_every_core_that_the_file_did_not_set_apart(strata):
    cores = [{"branch_predictor": "bimodal"}, {"branch_predictor": "gshare"}]
    machine = from_file(strata, json.dumps({"num_cores": 2, "ooo_cpu": cores}), "-s", "l2.ways=4", name="c.json")
    assert (machine["branch.1.predictor"], machine["branch.1.predictor.pc_slices"]) == ("gshare", "3")
    assert machine["l2.ways"] == "4" and "l2.1.ways" not in machine


def test_a_forks_module_is_replaced_by_a_policy_of_its_name(strata):
    machine = champsim(strata, {"branch_predictor": "branch/tage/",
                                "LLC": {"replacement": " fifo", "mshr_size": "4096"}})
    assert (machine["branch.predictor"], machine["llc.replacement"], machine["llc.mshrs"]) == ("tage", "fifo", "1024")


@pytest.mark.parametrize("description, message", [
    ({"physical_memory": {"refresh_period": 64000}}, '"refresh_period" of physical_memory is 64000'),
    ({"physical_memory": {"refresh_period": 1}}, "give it in milliseconds"),
    ({"LLC": {"lower_level": "L4"}}, 'no cache has the name "L4"'),
    ({"LLC": {"lower_level": "LLC"}}, "over 6 caches follow one another"),
    ({"L1D": {"lower_level": "LLC"}}, "L1I and L1D have different caches below them"),
    ({"champsim_version": 2021}, "is not 2022-01, 2023-08 or 2024-12")])
def test_what_cannot_be_read_is_refused_by_name(strata, description, message):
    assert message in refusal(strata, json.dumps(description), name="c.json")
