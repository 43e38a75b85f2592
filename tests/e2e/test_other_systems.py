"""What the build and the recorder need of a system that is not Debian 12."""
import os
import re
import subprocess

import pytest
from conftest import ROOT

OLDEST_GLIBC = (2, 28)
# Older versions of glibc link these statically, or under other names, from the same source.
RENAMED = re.compile(r"(__.*|[fl]?stat(64)?|fstatat(64)?|mknod(at)?)$")


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def glibc_symbols(path, which):
    """Each symbol with the version of glibc that it comes from."""
    return [(name, (int(major), int(minor))) for name, major, minor in
            re.findall(r"(\w+)@+GLIBC_(\d+)\.(\d+)", output("nm", "-D", which, path))]


def test_nothing_is_taken_from_a_newer_glibc_or_from_debians_inih(strata):
    libraries = re.findall(r"/\S*/lib[cm]\.so\.6", output("ldd", strata.path))
    too_new = {name for library in libraries for name, _ in glibc_symbols(library, "--defined-only")}
    too_new -= {name for library in libraries for name, version in glibc_symbols(library, "--defined-only")
                if version <= OLDEST_GLIBC}
    assert "gettid" in too_new and "pthread_create" not in too_new
    for path in strata.path.parent.glob("strata*"):
        if os.access(path, os.X_OK):
            used = {name for name, _ in glibc_symbols(path, "--undefined-only") if not RENAMED.match(name)}
            assert used and not used & too_new, path
    assert re.findall(r"\bini_\w+", output("nm", "-D", strata.path)) == ["ini_parse_stream"]


def make(folder, *words, **environment):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    return subprocess.run(["make", "-s", "-C", ROOT, f"BUILD={folder}", *words], capture_output=True, text=True,
                          env={**kept, **environment})


def test_chart_js_may_be_any_file_and_its_lack_has_a_remedy(tmp_path):
    embedded = tmp_path / "generated/page_files.c"
    assert "npm install" in make(tmp_path, f"CHART_JS={tmp_path}/mine.js", embedded).stderr and not embedded.exists()
    (tmp_path / "mine.js").write_text("ABC")
    assert make(tmp_path, f"CHART_JS={tmp_path}/mine.js", embedded).returncode == 0
    assert "{\n65,66,67,\n0}" in embedded.read_text() and '"chart.min.js"' in embedded.read_text()


def test_a_missing_library_stops_the_build_by_name(tmp_path):
    done = make(tmp_path, tmp_path / "obj/src/base/map.o", PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    assert done.returncode and "zlib" in done.stderr and "docs/installing.md" in done.stderr


@pytest.mark.parametrize("options, version, cause, remedy", [
    ("-seed", "10.0.13", "cannot load plugins", "--enable-plugins"),
    ("-plugin", "12.0.1", "is version 12.0,", "--enable-plugins"),
    ("-plugin", "6.2.0", "is version 6.2,", "--enable-plugins"),
    ("-plugin", "11.1.2", "could not start it", "--sysroot"),
])
def test_a_qemu_that_cannot_load_the_plugin_is_named_with_a_remedy(strata, options, version, cause, remedy):
    for name in "qemu-x86_64", "qemu-aarch64":
        (strata.folder / name).write_text(f'#!/bin/sh\ncase $1 in\n-h) echo "usage\n{options}  X";;\n'
                                          f'-version) echo "{name} version {version} (a build)";;\n*) exit 1;;\nesac\n')
        (strata.folder / name).chmod(0o755)
    message = strata("record", "-o", "t.strata", "--", "/bin/true", status=1, env={"PATH": str(strata.folder)}).stderr
    assert cause in message and remedy in message and not (strata.folder / "t.strata").exists()


def test_the_plugin_speaks_the_interface_of_qemu_11_1(strata, compiled):
    stand_in = compiled("tests/e2e/programs/newer_qemu.c", "-rdynamic", "-ldl", target="", static=False)
    (strata.folder / "qemu-x86_64").symlink_to(stand_in)
    program = compiled("traces/demo.c", target="x86_64-linux-gnu-")
    strata("record", "-o", "t.strata", "--", program, status=3, env={"PATH": str(strata.folder)})
    assert re.findall(r"load=\S+|syscall", strata("dump", "t.strata").stdout) == [
        "load=0x1230:8", "syscall", "load=0x4560:8", "syscall"]
