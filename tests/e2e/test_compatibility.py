"""What a release promised still holds. Each has a folder in tests/fixtures, which never changes afterwards.

Run as a program, this prints today's names, for a new release's names.txt.
"""
import os
import re
import subprocess

import pytest

from conftest import ROOT, Strata

RELEASES = sorted((ROOT / "tests" / "fixtures").glob("release-*"))


def first_column(table):
    return re.findall(r"^\| `([^`]+)` \|", table, re.MULTILINE)


def names(strata):
    found = set()
    for command in re.findall(r"^  ([a-z]\w+)", strata("--help").stdout, re.MULTILINE):
        found |= {f"option {command} {option}"
                  for option in re.findall(r"\[(--?\w[\w-]*)", strata(command, "--usage").stdout)}
    found |= {f"preset {line.split()[0]}" for line in strata("config", "--list").stdout.splitlines()}
    found |= {f"setting {key}" for key in first_column(strata("config", "--keys").stdout)}
    found |= {f"statistic {name}" for name in first_column(strata("config", "--stats").stdout)}
    for header in (ROOT / "include" / "strata").glob("*.h"):
        found |= {f"c {name}" for name in re.findall(r"\b(?:strata|STRATA)_\w+", header.read_text())}
    return found


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_every_name_of_a_release_is_still_there(strata, release):
    assert set((release / "names.txt").read_text().splitlines()) - names(strata) == set()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_script_written_for_a_release_still_runs(strata, compiled, release):
    done = subprocess.run(["bash", "-x", release / "script.sh", ROOT / "traces", compiled("traces/demo.c")],
                          cwd=strata.folder, env={**os.environ, "PATH": f"{strata.path.parent}:{os.environ['PATH']}"},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    print(*sorted(names(Strata(ROOT))), sep="\n")
