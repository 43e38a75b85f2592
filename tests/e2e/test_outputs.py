"""No output of any command replaces one of its inputs, or a file of another kind."""
import gzip
import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT, Strata

RUN = "run -c small --limit 2K"
# Each writes the file OUT, and belongs to a kind whose members may replace one another.
OUTPUTS = {
    f"{RUN} --json OUT t.strata": "result",
    f"{RUN} --html OUT t.strata": "page",
    f"{RUN} --timeline OUT t.strata": "timeline",
    f"{RUN} --pipeline OUT t.strata": "pipeline",
    f"{RUN} --miss-stream OUT t.strata": "misses",
    f"{RUN} --miss-format ramulator --miss-stream OUT t.strata": "text",
    f"{RUN} --debug all --debug-end 9K --debug-file OUT t.strata": "debug",
    f"{RUN} --checkpoint-at 1K --checkpoint OUT t.strata": "checkpoint",
    "profile -c small --json OUT t.strata": "result",
    "profile -c small --html OUT t.strata": "page",
    "profile -c small --callgrind OUT t.strata": "callgrind",
    "profile -c small --folded OUT t.strata": "folded",
    "info --json OUT t.strata": "result",
    "curve --json OUT t.strata": "result",
    "curve --html OUT t.strata": "page",
    "simpoint --json OUT t.strata": "result",
    "simpoint --bb OUT t.strata": "vectors",
    "traffic -c booksim-mesh -s noc.width=2 -s noc.height=2 --rate 0.01 --json OUT": "result",
    "compare --json OUT r.json r.json": "comparison",
    "report -o OUT r.json": "page",
    "sweep -c small --vary l1d.ways=2,4 -o study --html OUT t.strata": "page",
    "report -o OUT study": "page",
    "record --limit 1K -o OUT ./program": "native",
    "convert -o OUT t.strata": "native",
    "convert --to champsim -o OUT t.strata": "champsim",
    "convert --to champsim-cloudsuite -o OUT t.strata": "champsim",
    **{f"convert --to {name} -o OUT t.strata": "text"
       for name in ("din", "xdin", "dramsim3", "ramulator", "ramulator-loadstore", "csv")},
}
USERS_FILES = {
    "machine": b"l1d.ways = 8\nl2.ways = 8\n",
    "ChampSim machine": b'{\n "executable_name": "champsim",\n "block_size": 64\n}\n',
    "source": b"int main(void) { return 0; }\n",
    "own page": b"<!DOCTYPE html>\n<title>My thesis</title>\n",
    "own table": b"name,mark\nada,10\n",
    "archive": gzip.compress(b"notes\n"),
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory, compiled):
    """A folder with the commands' inputs, and the content of a file of each kind."""
    strata = Strata(tmp_path_factory.mktemp("outputs"))
    shutil.copy(compiled("traces/demo.c"), strata.folder / "program")
    strata("convert", "--limit", "3K", "-o", "t.strata", ROOT / "traces/demo.strata")
    strata(*f"{RUN} --json r.json t.strata".split())
    made = {}
    for call in OUTPUTS:
        strata(*call.split())
        made[call] = (strata.folder / "OUT").read_bytes()
        (strata.folder / "OUT").unlink()
    return strata, made


@pytest.mark.parametrize("call", OUTPUTS)
def test_an_output_replaces_only_its_own_kind(desk, call):
    strata, made = desk
    out, kind = strata.folder / "OUT", OUTPUTS[call]
    others = {**{OUTPUTS[other]: made[other] for other in made}, **USERS_FILES,
              "program": (strata.folder / "program").read_bytes()}
    del others[kind]
    if kind == "text":
        del others["misses"]  # a miss stream is a trace in text
    for name, content in others.items():
        out.write_bytes(content)
        done = strata(*call.split(), status=1)
        assert "OUT: it exists and is not" in done.stderr and not done.stdout, name
        assert out.read_bytes() == content, name
    for content in (b"", made[call], next(made[other] for other in made if OUTPUTS[other] == kind)):
        out.write_bytes(content)
        before = out.stat().st_ino
        strata(*call.split())
        assert out.stat().st_ino != before and out.stat().st_size
    assert not list(strata.folder.glob("*.partial"))


def test_every_option_that_names_an_output_is_tried(strata):
    tried = {(words[0], words[words.index("OUT") - 1]) for words in map(str.split, OUTPUTS)}
    for command in re.findall(r"^  (\w+) ", strata("--help").stdout, re.M):
        rows = re.findall(r"^ +(-\w)?,? *(--[\w-]+)=FILE +(?:Write|Save|Where to write|The page)",
                          strata(command, "--help").stdout, re.M)
        for short, long in rows:
            assert (command, short or long) in tried


def test_a_pattern_after_an_option_costs_no_trace(strata):
    for name in ("a.strata", "b.strata"):
        shutil.copy(ROOT / "traces/demo.strata", strata.folder / name)
    strata("run", "--json", "a.strata", "b.strata", status=1)
    assert (strata.folder / "a.strata").read_bytes() == (strata.folder / "b.strata").read_bytes()


@pytest.mark.parametrize("ending", ["champsimtrace.xz", "din.gz", "csv.zst", "xdin.bz2"])
def test_a_compressed_trace_is_known_by_what_it_holds(desk, ending):
    strata, _ = desk
    for _ in range(2):
        strata("convert", "-o", f"packed.{ending}", "t.strata")
    strata(*RUN.split(), "--miss-stream", f"packed.{ending}", "t.strata", status=1)


def test_simpoint_spares_files_under_its_prefix(desk):
    strata, _ = desk
    for _ in range(2):
        strata("simpoint", "-o", "p", "t.strata")
    (strata.folder / "q.weights").write_bytes(USERS_FILES["own table"])
    strata("simpoint", "-o", "q", "t.strata", status=1)
    assert [path.name for path in strata.folder.glob("q.*")] == ["q.weights"]


@pytest.mark.parametrize("call", ["convert -o link t.strata", "record -o link ./program t.strata",
                                  f"{RUN} --miss-format strata --miss-stream link t.strata"])
def test_an_input_is_spared_even_by_its_own_kind(desk, call):
    strata, _ = desk
    if not (strata.folder / "link").exists():
        (strata.folder / "link").symlink_to("t.strata")
    assert "is also an input" in strata(*call.split(), status=1).stderr


def test_pipes_and_devices_are_written_in_place(desk):
    strata, _ = desk
    os.mkfifo(strata.folder / "pipe")
    with subprocess.Popen(["cp", "pipe", "copy"], cwd=strata.folder):
        strata(*RUN.split(), "--json", "pipe", "--html", "/dev/null", "t.strata")
    assert '"schema"' in (strata.folder / "copy").read_text()
