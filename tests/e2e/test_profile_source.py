"""A profile quotes a file only if it is the one that was compiled, and otherwise says why not."""
import json
import re
import shutil
import subprocess

import pytest
from conftest import ROOT

PROGRAM = "volatile int v;\nint main(void) {\n    for (int i = 0; i < 9000; i++) v += i; /* compiled */\n}\n"
SECRET = "a secret\n" * 9


def record(strata, text, trace):
    source = strata.folder / "hot.c"
    source.write_text(text)
    subprocess.run(["riscv64-linux-gnu-gcc", "-O1", "-g", "-static", source, "-o", strata.folder / "hot"], check=True)
    strata("record", "-o", trace, "--", "./hot")
    return source


def outputs(strata, *words):
    """The text, the JSON and the page of a profile, and the page of a run."""
    text = strata("profile", "--json", "p.json", "--html", "p.html", *words).stdout
    return [text, *((strata.folder / name).read_text() for name in ("p.json", "p.html")),
            strata("run", "--html", "-", *(word for word in words if not word.startswith("--source"))).stdout]


@pytest.mark.parametrize("change, reason", [
    (lambda source: source.write_text("/* edited */\n" + PROGRAM), "it is not the text that was compiled"),
    (lambda source: source.write_text(SECRET), "it is not the text that was compiled"),
    (lambda source: source.unlink(), "it cannot be read here"),
])
def test_a_file_is_quoted_until_it_changes(strata, change, reason):
    source = record(strata, PROGRAM, "t.strata")
    assert all("/* compiled */" in output for output in outputs(strata, "t.strata"))
    change(source)
    for output in outputs(strata, "t.strata"):
        assert reason in output and "volatile" not in output and "a secret" not in output


def test_the_compiled_text_is_found_among_files_of_its_name(strata):
    source = record(strata, PROGRAM, "t.strata")
    source.write_text(SECRET)
    nearer = strata.folder / "old" / source.parent.name
    nearer.mkdir(parents=True)
    shutil.copy(source, nearer)
    (strata.folder / "old" / "hot.c").write_text(PROGRAM)
    assert re.search(r"% +3 +for .* compiled", strata("profile", "--source", "old", "t.strata").stdout)


def test_two_builds_of_one_file_are_not_added_up(strata):
    record(strata, "\n" + PROGRAM, "before.strata")
    record(strata, PROGRAM, "after.strata")
    text = strata("profile", "after.strata", "before.strata").stdout
    assert "hot.c is not shown: the inputs were compiled from different texts" in text and "volatile" not in text


def test_a_file_with_no_digest_is_never_quoted(strata):
    """The fixture is a loop on line 3 of `hot.c`, recorded by version 0.1.0, whose traces had no digests."""
    shutil.copy(ROOT / "tests" / "fixtures" / "lines-v1.strata", strata.folder)
    (strata.folder / "hot.c").write_text(SECRET)
    shown = outputs(strata, "--source=.", "lines-v1.strata")
    assert all("record it again" in output and "a secret" not in output for output in shown)
    assert json.loads(shown[1])["profile"]["lines"][0]["line"] == 3


def test_a_sample_traces_source_is_found_in_the_named_folder(strata):
    words = ["profile", "--limit", "50K", ROOT / "traces" / "demo.strata"]
    assert "demo.c is not shown: it cannot be read here; `strata profile --source`" in strata(*words).stdout
    for folder in (ROOT, ROOT / "traces"):
        assert re.search(r"% +\d+ +nodes\[i\]\.next = ", strata(*words, "--source", folder).stdout)


@pytest.mark.parametrize("trace", sorted((ROOT / "traces").glob("*.strata")), ids=lambda trace: trace.stem)
def test_the_sample_traces_match_their_sources(strata, trace):
    host = strata.result("profile", "--limit", "100K", "--source", ROOT, trace)["host"]
    assert any(host["source"].values()) and not host["source_not_shown"]
