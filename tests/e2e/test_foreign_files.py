"""DRAMsim3's device files are read, and no other tool's file passes as a machine."""
import random

import pytest
from conftest import ROOT
from test_machine_files import effective, from_file, refusal

DEVICE = ROOT / "tests/fixtures/machine/dramsim3.ini"


def test_the_presets_device_gives_the_presets_figures(strata):
    rng = random.Random(1)
    (strata.folder / "t.trace").write_text("".join(
        f"{rng.randrange(1 << 16) * 64:#x} {rng.choice(['READ', 'READ', 'WRITE'])} {5 * i}\n" for i in range(3000)))
    assert strata.stats("run", "-c", DEVICE, "t.trace") == strata.stats("run", "-c", "dramsim3-ddr4", "t.trace")
    assert strata("config", "-c", DEVICE).stderr == ""


def test_a_device_keeps_the_default_machines_caches(strata):
    machine = effective(strata, "-c", DEVICE)
    assert all(machine[key] == value for key, value in effective(strata).items() if not key.startswith("dram."))


@pytest.mark.parametrize("more, expected", [
    ("[timing]\nAL = 10", {"cl": "32", "cwl": "26", "trcd": "12", "trtp": "22"}),
    ("[dram_structure]\nbankgroup_enable = false", {"bank_groups": "1", "banks_per_group": "16", "tccd_l": "4"}),
    ("[dram_structure]\nprotocol = HBM\nBL = 4\ncolumns = 64\n[system]\nbus_width = 128\nchannel_size = 1",
     {"standard": "hbm2-2000", "row_size": "2KiB", "burst": "2", "ranks": "1", "trcd": "24", "trcd_write": "20"}),
    ("[dram_structure]\nprotocol = GDDR5\ncolumns = 128", {"row_size": "8KiB", "burst": "2", "tfaw": "42"}),
    ("[system]\nrefresh_policy = BANK_LEVEL_STAGGERED\nrow_buf_policy = CLOSE_PAGE",
     {"refresh": "per-bank", "trefi": str(1950 * 32), "page_policy": "closed"})])
def test_a_device_is_read_as_dramsim3_reads_it(strata, more, expected):
    machine = from_file(strata, DEVICE.read_text() + more)
    assert {key: machine[f"dram.{key}"] for key in expected} == expected


@pytest.mark.parametrize("more, message", [
    ("[dram_structure]\nprotocol = HMC", "protocol 'hmc' is not modelled"), ("[timing]\ntCK = 0,63", "is '0,63'"),
    ("[system]\naddress_mapping = rorabgbach", "six fields"), ("[dram_structure]\nrows = 0", "is 0")])
def test_a_bad_device_is_refused_by_name(strata, more, message):
    assert message in refusal(strata, DEVICE.read_text() + more)


@pytest.mark.parametrize("text, tool", [
    ("[general]\ntotal_cores = 2\n[perf_model/l1_dcache]\ncache_size = 32", "Sniper"),
    ("// two cores\nsys = {\n  lineSize = 64;\n};", "zsim"),
    (" standard = DDR4\n speed = DDR4_2400R\n org = DDR4_4Gb_x8", "Ramulator"),
    ("Frontend:\n  impl: SimpleO3\nMemorySystem:\n  impl: GenericDRAM", "Ramulator 2"),
    ('{"simulation": {"memspec": "part.json"}}', "DRAMSys"), ("-gpgpu_n_clusters 15", "GPGPU-Sim"),
    ("-size (bytes) 32768", "CACTI"), ("NUM_BANKS=8\ntCK=1.5 ;ns", "DRAMSim2"), ("import m5", "gem5 script"),
    ('{"type": "Root", "system": {}}', "gem5"),
    ('{"name": "mine", "dependencies": {}}', 'not a ChampSim configuration, which has no "dependencies"'),
    ('{"num_cores": 2, "L1D": {"size": 32768, "assoc": 8}}', 'has no "assoc"'),
    ('{"caches": [{"name": "L1", "size": 1024}]}', 'has no "L1"'),
    ('{"block_size": 64, "replacement": "lru"}', 'has no "replacement"')])
def test_another_tools_file_is_refused_by_name(strata, text, tool):
    assert tool in refusal(strata, text)


def test_unknown_sections_do_not_vanish_when_an_override_names_the_caches(strata):
    assert "no part 'cache'" in refusal(strata, "[cache]\nsize = 1024\n", "-s", "machine.shared_caches=none")
