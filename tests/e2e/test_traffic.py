"""`strata traffic`: the network alone."""
import pytest
from machines import overrides

MESH = ["-c", "booksim-mesh", *overrides({"noc.width": 4, "noc.height": 4})]


@pytest.mark.parametrize("pattern, hops", [("uniform", 2.5), ("transpose", 2.5), ("bitcomp", 4), ("hotspot", 2.6)])
def test_a_light_load_has_the_latency_of_lone_packets(strata, pattern, hops):
    """The hotspot is a corner, 3 links from an average node: 0.2 * 3 + 0.8 * 2.5."""
    stats = strata.stats("traffic", *MESH, "--pattern", pattern, "--rate", 0.003, "--flits", 3)
    assert stats["noc.hops"] == pytest.approx(hops, rel=0.02)
    assert stats["noc.packet_latency_cycles"] == pytest.approx(4 * stats["noc.hops"] + 5 + 3, abs=0.1)
    assert stats["noc.accepted_rate"] == pytest.approx(0.003, rel=0.03)


def test_links_carry_what_xy_routing_sends_over_them(strata):
    """Under bit-complement, two nodes' packets cross the middle of each row and column, and one's the outer links."""
    stats = strata.stats("traffic", *MESH, "--pattern", "bitcomp", "--rate", 0.2)
    for link, flows in {"0.east": 1, "1.east": 2, "2.west": 2, "4.south": 2, "12.north": 1, "5.local": 1}.items():
        assert stats[f"noc.link.{link}_use"] == pytest.approx(0.2 * flows, rel=0.05), link
    assert "noc.link.3.east_use" not in stats
    assert len(strata("traffic", *MESH, "--rate", 0.01, "--links").stdout.split("local\n")[1].splitlines()) == 16


def test_the_curve_rises_to_the_rate_that_fills_the_busiest_link(strata):
    """Under transpose, three nodes share one link."""
    result = strata.result("traffic", *MESH, "--pattern", "transpose", "--cycles", "4K")
    latencies = [point["noc.packet_latency_cycles"] for point in result["curve"]]
    assert result["stats"]["noc.saturation_rate"] == pytest.approx(1 / 3, abs=0.015)
    assert len(latencies) == 12 and latencies[-5:] == sorted(latencies[-5:]) and latencies[-1] < 3 * 16.5


def test_overload_is_marked(strata):
    done = strata("traffic", *MESH, "--pattern", "bitcomp", "--rate", "0.3,0.9", "--cycles", "1K")
    assert done.stdout.count("saturated") == 1 and "at rate 0.9 the network is saturated" in done.stderr


def test_a_crossbar_has_no_hops(strata):
    stats = strata.stats("traffic", *MESH, "-s", "noc.topology=crossbar", "--pattern", "bitcomp", "--rate", 0.5)
    assert (stats["noc.hops"], stats["noc.packet_latency_cycles"]) == (0, 6)


def test_the_seed_decides_the_traffic(strata):
    first, again, other = (strata.stats("traffic", *MESH, "--rate", 0.3, "--cycles", 500, "--seed", seed)
                           for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("words, status, cause", [
    (["--rate", "1.5"], 2, "at most 1"), (["--rate", "0.1,x"], 2, "'x'"), (["--pattern", "tornado"], 2, "bitcomp"),
    (["--flits", "0"], 2, "at least 1"), (["--hotspot", "3"], 2, "--pattern hotspot"), (["--flits", "1M"], 1, "flits"),
    (["--pattern", "hotspot", "--hotspot", "16"], 1, "0 to 15"), (["-s", "machine.network=off"], 1, "no network"),
    (["--pattern", "transpose", "-s", "noc.width=3"], 1, "square")])
def test_wrong_calls(strata, words, status, cause):
    assert cause in strata("traffic", *MESH, *words, status=status).stderr
