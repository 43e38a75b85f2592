"""Other tools' traces, written here from their layouts, are recognised and give the records worked out by hand."""
import bz2
import gzip
import io
import lzma
import random
import resource
import struct
import subprocess
import tarfile
import zipfile

import pytest


def write(strata, content, name="trace"):
    path = strata.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def records(strata, *words, **options):
    """The dump's lines without their numbers, and without the name of thread 0."""
    text = strata("dump", *words, **options).stdout
    lines = (text if isinstance(text, str) else text.decode()).splitlines()
    return [line.split(" ", 1)[1].removeprefix("t0").strip() for line in lines]


def zstd(content, *options):
    return subprocess.run(["zstd", "-c", *options], input=content, capture_output=True, check=True).stdout


def lz4(content, *options):
    return subprocess.run(["lz4", "-c", "-B4", "-BD", *options], input=content, capture_output=True, check=True).stdout


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return stream.getvalue()


def champsim(ip, writes=(), reads=(), stores=(), loads=(), taken=0, slots=2):
    def padded(values, count):
        return [*values, *[0] * (count - len(values))]
    layout = "<Q2B2B4B2Q4Q" if slots == 2 else "<Q2B4B4B6x4Q4Q8x"
    return struct.pack(layout, ip, 26 in writes, taken, *padded(writes, slots), *padded(reads, 4),
                       *padded(stores, slots), *padded(loads, 4))


def champsim_program(slots):
    return (champsim(0x400, [0, 3], [9, 0, 4], [0x7000], [0, 0x8000], slots=slots)
            + champsim(0x404, [26], [26, 25], taken=1, slots=slots) + champsim(0x500, [26], [26, 25], slots=slots))


def cvp(pc, kind, extra=b"", inputs=(), outputs=()):
    values = b"".join(bytes(16 if 32 <= register < 64 else 8) for register in outputs)
    return struct.pack("<QB", pc, kind) + extra + bytes([len(inputs), *inputs, len(outputs), *outputs]) + values


def taken(target):
    return struct.pack("<BQ", 1, target)


def entries(*rows):
    return b"".join(struct.pack("<HHQ", *row) for row in rows)


def drmemtrace(thread, time, *rows):
    return entries((25, 0, 5), (28, 9, 0x40), (22, 4, thread), (24, 4, 1), (28, 2, time), *rows, (23, 4, thread),
                   (26, 0, 0))


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(fields, start=b""):
    body = start + b"".join(varint(number << 3) + varint(value) for number, value in fields.items())
    return varint(len(body)) + body


def gem5(*packets, header=None):
    return (b"gem5" + message(header or {3: 10**12}, b"\x0a\x03cpu")
            + b"".join(message(dict(enumerate(packet, 1))) for packet in packets))


LD_A0_A1, AMOADD_W, BEQ_A0, C_RET, VLE32 = 0x0005b503, 0x00c5a52f, 0x00050463, 0x8082, 0x02056007
STF = (b"\x01STF" + struct.pack("<BII", 2, 1, 5) + struct.pack("<BI2s", 3, 2, b"hi") + struct.pack("<BHBH", 4, 1, 5, 2)
       + struct.pack("<BQBIBQB", 7, 0x80000, 10, 128, 9, 0x1000, 19)
       + struct.pack("<BHB2Q", 40, 1, 0x33, 0, 0)
       + struct.pack("<BQHHBBQBI", 60, 0x9000, 64, 0, 1, 61, 0, 240, LD_A0_A1)
       + struct.pack("<BQBI", 31, 0x100c, 240, BEQ_A0)
       + struct.pack("<BQBQBQBI", 100, 8, 1, 93, 101, 0x80, 240, 0x73) + struct.pack("<BQBH", 31, 0x1010, 241, C_RET))
STF_RECORDS = ["0x1000 encoding=0005b503 move reads=r11 writes=r10 load=0x9000:8",
               "0x1004 encoding=00050463 conditional reads=r10 taken=0x100c",
               "0x100c encoding=00000073 syscall", "0x80 encoding=8082 return reads=r1 taken=0x1010"]


def zstf():
    frames = zstd(STF[:70]) + zstd(STF[70:])
    return b"ZSTF" + struct.pack("<QQ", 100000, 20 + len(frames)) + frames + struct.pack("<4Q", 1, 20, 0x1000, len(STF))


CHAMPSIM_RECORDS = ["0x400 reads=r9,r4 writes=r3 load=0x8000 store=0x7000",
                    "0x404 conditional reads=pc,flags writes=pc taken=0x500",
                    "0x500 conditional reads=pc,flags writes=pc not_taken"]
DINERO_RECORDS = ["0x400 length=4 load=0xa000:4 store=0xb004:4",
                  "0x404 length=4 misc=0xc:4 clean=0x10:4 invalidate=0x20:4"]

BINARY = {
    "champsim": (champsim_program(2), CHAMPSIM_RECORDS),
    "champsim of loads alone": (champsim(0x400, loads=[0x8000]) * 6, ["0x400 load=0x8000"] * 6),
    "champsim-cloudsuite": (champsim_program(4), CHAMPSIM_RECORDS),
    "cvp1": (cvp(0x400, 1, struct.pack("<QB", 0x9000, 8), [31], [0, 32]) + cvp(0x404, 0, inputs=[0])
             + cvp(0x408, 3, b"\0") + cvp(0x40c, 4, taken(0x800), outputs=[30]) + cvp(0x800, 5, taken(0x410), [30]),
             ["0x400 length=4 move reads=sp writes=r1,f0 load=0x9000:16", "0x404 length=4 alu reads=r1 writes=flags",
              "0x408 length=4 conditional reads=flags not_taken", "0x40c length=4 call writes=r31 taken=0x800",
              "0x800 length=4 return reads=r31 taken=0x410"]),
    "cbp2025": (cvp(0x400, 2, struct.pack("<QBBB", 0x9000, 16, 0, 0), [1, 65, 2]) + cvp(0x404, 7, b"", [2], [3])
                + cvp(0x408, 10, taken(0x800), [3], [30]) + cvp(0x800, 6, b"", [33], [34]),
                ["0x400 length=4 move reads=r2,r3 store=0x9000:16", "0x404 length=4 multiply reads=r3 writes=r4",
                 "0x408 length=4 indirect_call reads=r4 writes=r31 taken=0x800",
                 "0x800 length=4 fp_add reads=f1 writes=f2"]),
    "stf": (STF, STF_RECORDS),
    "stf wrapped": (zstf(), STF_RECORDS),
    "drmemtrace": (drmemtrace(7, 1, (47, 2, 0), (10, 2, 0x400), (0, 8, 0x9000), (29, 2, 0x400), (0, 8, 0x9008),
                              (17, 2, 0x0301), (14, 5, 0x406), (1, 8, 0x7000), (48, 2, 0x800), (28, 0, 0x900),
                              (13, 2, 0x50), (10, 1, 0x52), (3, 1, 0x6000)),
                   ["0x400 length=2 load=0x9000:8 load=0x9008:8", "0x402 length=1", "0x403 length=3",
                    "0x406 length=5 call store=0x7000:8 taken=0x800", "0x800 length=2 conditional taken=0x900",
                    "0x50 length=2 conditional not_taken", "0x52 length=1 prefetch=0x6000:1"]),
    "din-binary": (b"".join(struct.pack("<IHBx", address, 4, label) for label, address in
                            [(2, 0x400), (0, 0xa000), (1, 0xb004), (2, 0x404), (3, 0xc), (4, 0x10), (5, 0x20)]),
                   DINERO_RECORDS),
    "gem5": (gem5((1000, 1, 0x400, 16, 0x100), (2000, 4, 2**40, 8)),
             ["0x400 length=16 store=0x10000000000:8 time=2000"]),
    "gem5 with a locked read-modify-write": (gem5((1, 30, 0x40, 4), (2, 32, 0x40, 4), (3, 38, 0, 0)),
                                             ["load=0x40:4 time=1", "store=0x40:4 time=2"]),
    "gem5 of 2013": (gem5((1, 1, 0x40, 64), (2, 6, 0x80, 64)), ["load=0x40:64 time=1", "store=0x80:64 time=2"]),
    "gem5 below a cache": (gem5((5, 25, 0x40, 64, 0x100), (6, 10, 0x80, 64), (7, 7, 0xc0, 64)),
                           ["load=0x40:64 time=5", "store=0xc0:64 time=7"]),
}

TEXT = {
    "lackey": ("==7== Lackey\nI  0401ab70,3\n S 1fff000d68,8\n M 0000a010,16\nI  0401ab73,5\n L 00000010,1\n",
               ["0x401ab70 length=3 store=0x1fff000d68:8 modify=0xa010:16", "0x401ab73 length=5 load=0x10:1"]),
    "lackey of the cache lab": (" L 10,1 \n M 20,1\n S 18,4\n", ["load=0x10:1", "modify=0x20:1", "store=0x18:4"]),
    "din": ("2 400\n0 a003\n1 0xb005 8 i2\n2 404\n3 c\n4 10\n5 20\n", DINERO_RECORDS),
    "xdin": ("i 400 2\nr a003 10\nw b005 1\nc 0 0\n",
             ["0x400 length=2 load=0xa003:16 store=0xb005:1 clean=0x0"]),
    "pinatrace": ("0x400810: R 0x602040\n0x4007b0: W 0x7ffc0008\n0x4007b4: R (nil)\n#eof\n",
                  ["0x400810 load=0x602040", "0x4007b0 store=0x7ffc0008", "0x4007b4 load=0x0"]),
    "pinatrace with sizes": ("#\n# Memory Access Trace\n#\n0x400810: R   0x602040  8   0x1\n"
                             f"0x400814: W   0x602050 16   0x{'ab' * 16}\n0x400818: R   0x602060 64\n",
                             ["0x400810 load=0x602040:8", "0x400814 store=0x602050:16", "0x400818 load=0x602060:64"]),
    "pinatrace with threads": ("0x10: R 0xa0; TID: 31\n0x14: W 0xb0; TID: 30\n0x18: R 0xc0; TID: 31\n",
                               ["0x10 load=0xa0", "t1 0x14 store=0xb0", "0x18 load=0xc0"]),
    "dramsim3": ("0x2000D5C0 READ  30\n0x1FF96FC0 P_MEM_WR   160\n0x40 IFETCH 123456789012\n",
                 ["load=0x2000d5c0 time=30", "store=0x1ff96fc0 time=160", "load=0x40 time=123456789012"]),
    "ramulator": ("0x12345680 R\n0x4cbd56c0 W\n0xa0\n", ["load=0x12345680", "store=0x4cbd56c0", "load=0xa0"]),
    "ramulator-loadstore": ("LD 4096\nST 0x2000\nLD 18446744073709551615\n",
                            ["load=0x1000", "store=0x2000", "load=0xffffffffffffffff"]),
    "ramulator-cpu": ("0 8192\n10 4096 140737488355328\n",
                      ["load=0x2000", *[""] * 10, "load=0x1000", "store=0x800000000000"]),
    "ramulator-unfiltered": ("6 0x1000 W\n0 8192 R\n", [*[""] * 6, "store=0x1000", "load=0x2000"]),
    "list": ("0x1000\n0xa000\n", ["load=0x1000", "load=0xa000"]),
    "list in bare hex": ("1000\na000\n", ["load=0x1000", "load=0xa000"]),
    "list in decimal": ("R 3212858292\nW 4096\n", ["load=0xbf8053b4", "store=0x1000"]),
    "list without a header": ("0x10,write,16,0x400\n0x20,read,4,0x404\n", ["0x400 store=0x10:16", "0x404 load=0x20:4"]),
    "list with a header": (',PC,note,is_write,"Virtual Address",size\n0,0x400,"a, b",1,0xa0,8\n1,0x404,,0,0xb0,\n',
                           ["0x400 store=0xa0:8", "0x404 load=0xb0"]),
    "list from pandas": ("address,size,kind\n0xa0,8.0,W\n0xb0,,R\n", ["store=0xa0:8", "load=0xb0"]),
    "list of L and S": ("L,4096,16\nS,8192,4\n", ["load=0x1000:16", "store=0x2000:4"]),
    "list with fetches": ("kind address size\nfetch 0x400 4\nload 0xa0 16\n", ["0x400 length=4 load=0xa0:16"]),
    "list of cores": ("1 r b2001a40\n0 w b2001a44\n2 r c4000e80\n",
                      ["t1 load=0xb2001a40", "store=0xb2001a44", "t2 load=0xc4000e80"]),
    "list of cores and words": ("1 READ 4096\n0 WRITE 8192\n", ["t1 load=0x1000", "store=0x2000"]),
    "list of cores with colons": ("1: R 0x40\n0: W 0x80\n", ["t1 load=0x40", "store=0x80"]),
    "list of named cores": ("P1 R 0x40 8\nP0 W 0x80 4\n", ["t1 load=0x40:8", "store=0x80:4"]),
    "list of cores after kinds": ("R 1 0x40\nW 0 0x80\n", ["t1 load=0x40", "store=0x80"]),
    "list with a column of cores": ("core_id,op,addr\n3,r,0x40\n2,w,0x80\n", ["t3 load=0x40", "t2 store=0x80"]),
    "list with a system's thread ids": ("tid,addr\n901,0x40\n900,0x80\n", ["load=0x40", "t1 load=0x80"]),
    "list with times": ("100 R 0x40\n5000 W 0x80\n5000 R 0xc0\n", ["load=0x40", "store=0x80", "load=0xc0"]),
    "list with gaps": ("l 0x200c 9\ns 0x300c 21\nl 0x400c 0\n", ["load=0x200c", "store=0x300c", "load=0x400c"]),
    "list with data": ("W,0xa0,1465458143\nR,0xa0,\nW,0xb0,-4\n", ["store=0xa0", "load=0xa0", "store=0xb0"]),
    "list with sizes and data": ("S 0xa0, 3, 0xbfd8e6\nL 0xb0, 28\n", ["store=0xa0:3", "load=0xb0:28"]),
    "list with decimal sizes": ("R 0xa0 16\nW 0xc0 32\n", ["load=0xa0:16", "store=0xc0:32"]),
    "list with sizes after words": ("0xa0 READ 8\n0xc0 WRITE 4\n", ["load=0xa0:8", "store=0xc0:4"]),
    "list with sizes first": ("R 8 0xa0\nW 4 0xc0\n", ["load=0xa0:8", "store=0xc0:4"]),
    "list with an unknown name": ("gap op address pc\n12 W 0x5a40 0x400\n", ["0x400 store=0x5a40"]),
    "list with Read/Write": ("Address,Read/Write\n0x10,R\n0x20,W\n", ["load=0x10", "store=0x20"]),
    "list with is_read": ("address,is_read\n0x10,1\n0x20,False\n", ["load=0x10", "store=0x20"]),
    "list with kinds under any name": ("type,data_addr,what\nheap,0x10,R\nstack,0x20,W\n", ["load=0x10", "store=0x20"]),
    "branch": ("302d28 n\n302d30 t\n", ["0x302d28 conditional not_taken", "0x302d30 conditional taken=0x0"]),
    "branch with targets": ("pc,target,taken\n0x400,0x480,1\n0x484,0x400,0\n",
                            ["0x400 conditional taken=0x480", "0x484 conditional not_taken"]),
    "usimm": ("2 R 0x3c81c0 0x401a20\n0 W 0x9a0040\n1 R 0x3c8200 0x401a38\n",
              ["", "", "load=0x3c81c0", "store=0x9a0040", "", "load=0x3c8200"]),
    "nvmain": (f"NVMV1\n10 R 0x40 {'ab' * 64} {'00' * 64} 0\n25 W 0x80 {'01' * 64} {'ab' * 64} 1\n",
               ["load=0x40 time=10", "store=0x80 time=25"]),
    "nvmain of version 0": (f"10 R 4000 {'00' * 64} 0\n", ["load=0x4000 time=10"]),
    "dramsys": (f"3:\tread\t0x4000\n6: (32) write 0x8040 0x{'ff' * 32}\n",
                ["load=0x4000 time=3", "store=0x8040:32 time=6"]),
    "course-hash": ("# 0 7ffd1a40 3\n# 1 1002c0e8 1\n", ["", "", "load=0x7ffd1a40", "store=0x1002c0e8"]),
    "course-work": ("0 0x7a1001\n2 0x3\n1 0x7a1040\n2 0x1\n", ["load=0x7a1001", "", "", "", "store=0x7a1040", ""]),
    "spike from an RTL tracer": (
        f"core   0: 0x0000000000001000 (0x{LD_A0_A1:08x}) DASM({LD_A0_A1:08x})\n"
        f"3 0x0000000000001000 (0x{LD_A0_A1:08x}) x10 0x0000000000000005 mem 0x0000000000009000 0xff\n"
        f"3 0x0000000000001004 (0x{AMOADD_W:08x}) x10 0x0000000000000005 mem 0x00000000000000a0\n",
        ["0x1000 encoding=0005b503 move reads=r11 writes=r10 load=0x9000:8",
         "0x1004 encoding=00c5a52f atomic reads=r11,r12 writes=r10 modify=0xa0:4"]),
    "spike from CVA6, with cycles": (f"  265 0x1000 M (0x{BEQ_A0:08x}) DASM(0)\n  270 0x1008 M (0x{LD_A0_A1:08x})\n",
                                     ["0x1000 encoding=00050463 conditional reads=r10 taken=0x1008",
                                      "0x1008 encoding=0005b503 move reads=r11 writes=r10"]),
    "spike with hart 1 first": (f"core   1: 3 0x0000000000001004 (0x{BEQ_A0:08x})\n",
                                ["t1 0x1004 encoding=00050463 conditional reads=r10 not_taken"]),
    "list-filtered": ("address,kind,cycle,filtered\n0x40,I,3,1\n0x2000,W,10,1\n",
                      ["load=0x40 time=3", "store=0x2000 time=10"]),
    "spike": ("warning: no tohost\ncore   0: 0x0000000000001000 (0x0005b503) ld a0, 0(a1)\n"
              f"core   0: 3 0x0000000000001000 (0x{LD_A0_A1:08x}) x10 0x0000000000000001 mem 0x0000000000009000\n"
              f"core   0: 3 0x0000000000001004 (0x{BEQ_A0:08x})\n"
              f"core   1: 3 0x0000000000002000 (0x{AMOADD_W:08x}) x10 0x00 mem 0x00a0 mem 0x00a0 0x00000001\n"
              f"core   0: 3 0x000000000000100c (0x{VLE32:08x}) e32 m1 l2 v0  0x01 c8_vstart 0x0 mem 0xb0 mem 0xb4\n",
              ["0x1000 encoding=0005b503 move reads=r11 writes=r10 load=0x9000:8",
               "t1 0x2000 encoding=00c5a52f atomic reads=r11,r12 writes=r10 modify=0xa0:4",
               "0x1004 encoding=00050463 conditional reads=r10 taken=0x100c",
               "0x100c encoding=02056007 undecoded load=0xb0:4 load=0xb4:4"]),
    "spike of 2019 on RV32": (f"3 0x80000000 (0x{BEQ_A0:08x})\n3 0x80000004 (0x6108) f 10 0x40200000 mem 0x800002b0\n"
                              "3 0x80000006 (0xc108) mem 0x800002b4\n",
                              ["0x80000000 encoding=00050463 conditional reads=r10 not_taken",
                               "0x80000004 encoding=6108 move reads=r10 writes=f10 load=0x800002b0:4",
                               "0x80000006 encoding=c108 move reads=r10,r10 store=0x800002b4:4"]),
    "spike without commits": ("(spike) core   0: 0x00001000 (0x00008082) ret\ncore   0: >>>>  main\n"
                              "core   0: 0x00002000 (0x0005a503) lw a0, 0(a1)\n"
                              "core   0: exception trap_load_page_fault, epc 0x00002000\n",
                              ["0x1000 encoding=8082 return reads=r1 taken=0x2000",
                               "0x2000 encoding=0005a503 move reads=r11 writes=r10"]),
}


@pytest.mark.parametrize("case", [*BINARY, *TEXT])
def test_a_format_is_recognised_and_read(strata, case):
    content, expected = {**BINARY, **TEXT}[case]
    name = case.split()[0]
    assert strata.result("info", write(strata, content))["trace"]["format"] == name
    assert records(strata, "trace") == expected
    assert records(strata, "--from", name.upper(), "trace") == expected


AS_PEOPLE_HAVE_THEM = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "upper case": str.upper,
    "lower case": str.lower,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n  \n"),
    "comments": lambda text: "# made by hand\n" + text.replace("\n", " # note\n// more\n"),
    "banner": lambda text: "Trace of the second run\n-----\n" + text,
    "semicolons": lambda text: text.replace(",", ";"),
    "no final newline": lambda text: text.rstrip("\n"),
    "indented": lambda text: "  " + text.replace("\n", " \n  "),
}


@pytest.mark.parametrize("case", TEXT)
def test_text_is_taken_as_people_have_it(strata, case):
    content, expected = TEXT[case]
    for change, apply in AS_PEOPLE_HAVE_THEM.items():
        assert records(strata, write(strata, apply(content))) == expected, change


@pytest.mark.parametrize("case, header", [("din", "label;address"), ("dramsim3", "address;op;cycle")])
def test_a_known_format_survives_a_spreadsheet(strata, case, header):
    content, expected = TEXT[case]
    rows = [";".join(line.split()[:header.count(";") + 1]) for line in content.splitlines()]
    assert records(strata, "--from", case, write(strata, "\n".join([header, *rows]))) == expected
    assert records(strata, write(strata, "\n".join(rows))) == expected


@pytest.mark.parametrize("reads, writes, kind", [
    ([], [26], "jump"), ([26], [26], "jump"), ([3], [26], "indirect_jump"), ([26, 3], [26], "conditional"),
    ([6, 26], [6, 26], "call"), ([6, 26, 3], [6, 26], "indirect_call"), ([6], [6, 26], "return"),
    ([6, 3, 25], [6, 26], "return"), ([25], [26], "other"), ([6, 26, 25], [6, 26], "other"),
    ([26, 25], [6, 26], "other")])
def test_champsim_branch_kinds_come_from_registers(strata, reads, writes, kind):
    first = records(strata, write(strata, champsim(0x400, writes, reads) + champsim(0x800)))[0].split()
    assert (first[1], first[-1]) == (kind, "not_taken" if kind in ("conditional", "other") else "taken=0x800")


def long_din():
    """Several windows and many batches, with instructions that overflow their operands."""
    rng = random.Random(1)
    lines = []
    while len(lines) < 120_000:
        lines += [(2, 4 * len(lines))] + [(rng.randrange(2), 4 * rng.getrandbits(rng.randint(8, 62)))
                                          for _ in range(rng.choice([0, 0, 1, 2, 20]))]
    return "".join(f"{label} {address:x}\r\n" for label, address in lines).encode(), lines


PACKERS = {"plain": bytes, "gzip": lambda data: gzip.compress(data, 1), "zstd": zstd,
           "xz": lambda data: lzma.compress(data, preset=0), "bzip2": lambda data: bz2.compress(data, 1),
           "lz4": lz4, "zip": lambda data: zipped(trace=data),
           "two gzip members": lambda data: gzip.compress(data[:999], 1) + gzip.compress(data[999:], 1)}


@pytest.fixture(scope="module")
def long_trace():
    return long_din()


@pytest.mark.parametrize("packer", PACKERS)
def test_long_files_come_whole_through_any_compression_and_pipes(strata, long_trace, packer):
    content, lines = long_trace
    packed = PACKERS[packer](content)
    expected = [f"{['load=', 'store=', ''][label]}{address:#x}{':4' * (label < 2)}" for label, address in lines]
    assert " ".join(records(strata, write(strata, packed))).replace("length=4", "").split() == expected
    assert strata("dump", "-", input=packed, text=False).stdout == strata("dump", "trace", text=False).stdout
    if packer != "plain":
        for cut in (len(packed) // 50, len(packed) * 3 // 4):
            assert "cut short or damaged" in strata("info", write(strata, packed[:cut]), status=1).stderr


@pytest.mark.parametrize("packer", ["gzip", "xz", "zstd", "bzip2", "lz4"])
def test_damage_where_a_second_stream_starts_is_found(strata, long_trace, packer):
    packed = PACKERS[packer](long_trace[0][:long_trace[0].index(b"\n", 200_000) + 1])
    assert "cut short or damaged" in strata("info", write(strata, packed + b"?" + packed[1:]), status=1).stderr


def test_reading_ahead_tells_only_of_what_the_region_reaches(strata):
    log = "==7== Lackey\n" + "I  00000400,3\n" * 30_000
    wrong_total = write(strata, zstd((log + "==7==   guest instrs:  1\n").encode()), "total")
    broken = write(strata, zstd((log + "I  04,999\n").encode()), "broken")
    assert "the file holds 30000" in strata("info", wrong_total).stderr
    assert "broken:30002:" in strata("info", broken, status=1).stderr
    for trace in (wrong_total, broken):
        assert strata("dump", "--limit", 25_000, trace).stderr == ""


def test_a_wrong_gzip_checksum_is_found(strata):
    packed = bytearray(gzip.compress(b"2 4a0\n" * 100_000))
    packed[-6] ^= 1
    assert "damaged" in strata("info", write(strata, packed), status=1).stderr


def flipped(packed, position):
    return packed[:position] + bytes([packed[position] ^ 4]) + packed[position + 1:]


@pytest.mark.parametrize("packer", ["gzip", "xz", "zstd", "bzip2", "lz4", "zip"])
def test_damage_within_a_region_is_found_though_the_run_stops_early(strata, long_trace, packer):
    packed = PACKERS[packer](long_trace[0])
    for position in range(2000, 2400, 100):
        write(strata, flipped(packed, position))
        assert "damaged" in strata("run", "--mode", "cache", "--limit", 2000, "trace", status=1).stderr


def test_what_cannot_be_verified_is_said(strata):
    lines = b"".join(b"2 %x\n" % (4 * index) for index in range(10_000))
    long = write(strata, zstd(lines * 20) * 1000, "long")
    assert "long: the part that was read is not verified" in strata("dump", "--limit", 5, long).stderr
    assert b"not verified" in strata("dump", "--limit", 5, "-", input=gzip.compress(lines * 20, 1), text=False).stderr
    assert strata("dump", "--limit", 5, write(strata, zstd(lines * 20))).stderr == ""
    for packed in zstd(lines, "--no-check"), lz4(lines, "--no-frame-crc"), lzma.compress(lines, check=lzma.CHECK_NONE):
        assert "without a checksum" in strata("info", write(strata, packed)).stderr


@pytest.mark.parametrize("ending", ["gz", "xz", "zst", "bz2"])
def test_compressed_output_has_a_checksum(strata, ending):
    rng = random.Random(1)
    write(strata, "".join(f"0 {4 * rng.getrandbits(40):x}\n" for _ in range(2000)))
    strata("convert", "trace", "-o", f"out.din.{ending}")
    assert records(strata, f"out.din.{ending}") == records(strata, "trace")
    packed = (strata.folder / f"out.din.{ending}").read_bytes()
    for position in range(500, 8500, 1000):
        assert "damaged" in strata("info", write(strata, flipped(packed, position), "bad"), status=1).stderr


def test_steps_larger_than_a_batch_are_whole(strata):
    elements = "".join(f" mem {4 * index:#x}" for index in range(1000))
    line = f"core   0: 3 0x0000000000001000 (0x{VLE32:08x}) e32 m8 l1000{elements}\n"
    stats = strata.stats("info", write(strata, line * 3))
    assert (stats["instructions"], stats["loads"], stats["loaded_bytes"]) == (3, 3000, 12000)
    counts = [*range(600), 200_000]
    stats = strata.stats("info", write(strata, "".join(f"{count} 8192 4096\n" for count in counts)))
    assert (stats["instructions"], stats["loads"], stats["stores"]) == (sum(counts) + 601, 601, 601)


def test_a_drmemtrace_folder_is_merged_by_time(strata):
    late = drmemtrace(1, 20, (10, 4, 0xb0), (28, 2, 40), (10, 4, 0xb4))
    write(strata, zipped(chunk_0000=late[:72], chunk_0001=late[72:]), "run/trace/drmemtrace.app.1.0.trace.zip")
    write(strata, gzip.compress(drmemtrace(2, 10, (10, 4, 0xa0), (28, 2, 30), (10, 4, 0xa4))),
          "run/trace/drmemtrace.app.2.0.trace.gz")
    write(strata, b"not a thread", "run/trace/serial_schedule.bin")
    assert records(strata, "run") == records(strata, "run/trace") == [
        "0xa0 length=4", "t1 0xb0 length=4", "0xa4 length=4", "t1 0xb4 length=4"]
    assert "this is a folder" in strata("info", ".", status=1).stderr


def test_other_names_and_codecs_of_drmemtrace_files(strata):
    threads = [drmemtrace(1, 20, (10, 4, 0xb0)), drmemtrace(2, 10, (10, 4, 0xa0))]
    for number, thread in enumerate(threads):
        write(strata, zipped(chunk_0000=thread), f"google/trace/1636203198.{number}.memtrace.zip")
        write(strata, lz4(thread, "--no-frame-crc"), f"quick/drmemtrace.app.{number}.0.trace.lz4")
        of_core = thread.replace(entries((28, 9, 0x40)), entries((28, 9, 0x10040)))
        write(strata, of_core, f"cores/drmemtrace.core.00000{number}.trace")
    assert records(strata, "google") == records(strata, "quick") == ["0xa0 length=4", "t1 0xb0 length=4"]
    assert records(strata, "cores") == ["t1 0xa0 length=4", "0xb0 length=4"]
    assert strata("info", "quick").stderr.count("without a checksum") == 1


def test_relative_dramsys_times_add_up(strata):
    content, expected = "3: read 0x40\n2: write 0x80\n", ["load=0x40 time=3", "store=0x80 time=5"]
    assert records(strata, write(strata, gzip.compress(content.encode()), "t.rstl.gz")) == expected
    assert records(strata, "--from", "dramsys-relative", write(strata, content)) == expected


@pytest.mark.parametrize("case, said", [
    ("list of cores", "column 1 was read as the core"), ("list with gaps", "column 3 was passed over"),
    ("list with an unknown name", 'column "gap" was passed over'), ("list with a header", 'columns 1, "note" were'),
    ("branch", "for each 1000 branches"), ("nvmain", "2 GHz")])
def test_what_is_inferred_or_passed_over_is_named(strata, case, said):
    assert said in strata("info", write(strata, TEXT[case][0])).stderr


def test_from_settles_what_columns_mean(strata):
    write(strata, "0x400 1\n0x440 0\n")
    assert records(strata, "--from", "list", "trace") == ["store=0x400", "load=0x440"]
    assert records(strata, "--from", "branch", "trace") == [
        "0x400 conditional taken=0x0", "0x440 conditional not_taken"]
    write(strata, "7, 1, 0, 64, 1000, 400, x\n8, 0, 1, 8, 2000, 404\n")
    done = strata("dump", "--from", "list-hex:skip,core,is_write,size,address,pc", "trace")
    assert done.stderr == "" and done.stdout.split() == "0 t1 0x400 load=0x1000:64 1 t0 0x404 store=0x2000:8".split()
    assert '"adress" is not a column' in strata("info", "--from", "list:adress", "trace", status=2).stderr


@pytest.mark.parametrize("content", ["LD 0x1000\nST 0x1040\nLD 0x1000\n", "0x1000 R\n0x1040 W\n0x1000 R\n"])
def test_a_list_of_requests_goes_through_the_caches_if_only_they_are_simulated(strata, content):
    stats = strata.stats("run", "--mode", "cache", write(strata, content))
    assert (stats["l1d.accesses"], stats["l1d.misses"]) == (3, 2)
    assert strata.stats("run", "trace")["dram.reads"] == 2


def test_simpoint_files_may_have_banners_and_leave_out_clusters(strata):
    write(strata, "".join(f"2 {4 * index:x}\n0 {4096 * (index if index < 100 else 1):x}\n" for index in range(300)))

    def stats(simpoints, weights, name="t.simpoints"):
        write(strata, weights, name.replace("simpoints", "weights"))
        return strata.stats("run", "--regions", write(strata, simpoints, name), "--region-length", 100, "trace")

    expected = stats("2 0\n0 1\n", "0.25 1\n0.75 0\n")
    assert stats("2\n0\n", "0.75\n0.25\n", "simpoints.out") == expected != stats("2\n0\n", "0.25\n0.75\n")
    assert stats("Points of run 3\n-----\n2 4\n0 7\n", "Information\n0.75\n0.25\n") == expected
    vectors = "T:1:90 :2:10\nT:3:100\nT:1:90 :2:10\n"
    with_extras = "SliceSize: 100\n" + vectors.replace("\n", "\nS: 0x400 1\n") + "Total instructions 300\nEnd of bb\n"
    assert (strata.result("simpoint", write(strata, with_extras, "a.bb"))["phases"]
            == strata.result("simpoint", write(strata, vectors, "b.bb"))["phases"])


def test_a_dram_request_of_several_lines_is_sent_whole(strata):
    stats = strata.stats("run", write(strata, "0: (256) read 0x0\n9: (65) write 0x1000\n12: (8) read 0x2000\n"))
    assert (stats["dram.reads"], stats["dram.writes"]) == (5, 2)
    stats = strata.stats("run", "--warmup", 1, "--limit", 1, "trace")
    assert (stats["loads"], stats["stores"]) == (0, 2)


def test_a_header_may_end_in_a_column_with_no_name(strata):
    assert records(strata, write(strata, "address,kind,\n0xa0,W,0\n0xb0,R,1\n")) == ["store=0xa0", "load=0xb0"]


def test_a_run_keeps_the_files_core_numbers(strata):
    stats = strata.stats("run", "--mode", "cache", write(strata, "core,address\n2,0x40\n2,0x80\n0,0x40\n"))
    assert [stats[f"l1d.{core}.accesses"] for core in range(3)] == [1, 0, 2]
    assert strata.stats("run", "trace")["l1d.2.accesses"] == 2


def test_loads_that_a_log_gives_no_address_are_counted(strata):
    assert "1 loads and stores are logged with no address" in strata(
        "info", write(strata, f"3 0x0000000000001000 (0x{LD_A0_A1:08x}) x10 0x0000000000000005\n")).stderr


@pytest.mark.parametrize("layout", ["<I", ">I", "<H", "<Q", "<f"])
@pytest.mark.parametrize("most", [2, 1000, 2**16])
def test_an_array_of_numbers_is_no_trace(strata, layout, most):
    rng = random.Random(1)
    write(strata, b"".join(struct.pack(layout, rng.randrange(most)) for _ in range(3072)))
    assert "in no trace format" in strata("info", "trace", status=1).stderr


@pytest.mark.parametrize("case, filtered, lacks", [
    ("dramsim3", True, "sizes"), ("ramulator-cpu", True, "pcs"), ("ramulator-unfiltered", False, "registers"),
    ("gem5 below a cache", True, "instructions"), ("gem5", False, "branches"), ("pinatrace", False, "sizes"),
    ("lackey of the cache lab", False, "instructions"), ("spike without commits", False, "addresses")])
def test_a_trace_says_what_it_lacks(strata, case, filtered, lacks):
    trace = strata.result("info", write(strata, {**BINARY, **TEXT}[case][0]))["trace"]
    assert trace["filtered"] == filtered and lacks in trace["lacks"]


def test_a_run_of_dram_requests_counts_its_region_in_requests(strata):
    write(strata, "".join(f"{300 + line} {8192 * line} {2**20 + 64 * line}\n" for line in range(1, 20)))
    result = strata.result("run", "--skip", 3, "--limit", 7, "trace")
    assert (result["stats"]["dram.reads"], result["stats"]["dram.writes"]) == (3, 4)
    assert len(result["warnings"]) == 1 and "regions count requests" in result["warnings"][0]


def test_a_lackey_log_may_hold_the_programs_output_and_a_wrong_total(strata):
    log = "==7== Lackey\nI  00000400,3\nhello\nno line endI  00000403,2\n==7==   guest instrs:  1,002\n"
    result = strata.result("info", write(strata, log))
    assert result["stats"]["instructions"] == 2
    assert "count 1002 instructions, but the file holds 2" in result["warnings"][0]
    assert "own output (1)" in result["warnings"][1]


def test_the_base_of_a_list_can_be_stated(strata):
    assert "read as decimal" in strata("info", write(strata, "1000\n2000\n")).stderr
    assert records(strata, "--from", "list-hex", "trace") == ["load=0x1000", "load=0x2000"]
    assert strata("dump", "--from", "list-decimal", "trace").stderr == ""


def test_champsim_code_beyond_what_the_reader_keeps_is_still_read(strata):
    """Each block is new, and one instruction pointer has two sets of operands."""
    blocks = 70_000
    once = b"".join(champsim(0x400 + 8 * index, loads=[0x8000]) + champsim(0x404 + 8 * index, [26], [26, 25])
                    for index in range(blocks))
    changed = champsim(0x400, stores=[8]) + champsim(0x404, [26], [26, 25])
    stats = strata.stats("info", write(strata, once * 2 + changed))
    assert (stats["loads"], stats["stores"], stats["branch.conditional"]) == (2 * blocks, 1, 2 * blocks + 1)


def tar():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("empty"))
    return stream.getvalue()


REFUSED = {
    "the file is empty": b"",
    "only blank lines and comments": "\n# nothing\n",
    "tar archive": tar(),
    "ELF program": b"\x7fELF" + bytes(100),
    "UTF-16": "2 4a0\n0 4b0\n".encode("utf-16"),
    "several files": zipped(a="2 4a0\n", b="2 4a0\n"),
    "fork with 72-byte records": b"".join(champsim(0x400 + index, [3], [4]) + bytes(8) for index in range(64)),
    "--from din or --from ramulator-cpu": "0 20734016\n1 20846400\n",
    "--from cvp1 or --from cbp2025": cvp(0x400, 0) + cvp(0x404, 0),
    "DRAM coordinates": "R 0,0,1,2,30,4\nW 0,1,1,2,30,4\n",
    "dependency half": gem5(header={3: 10**12, 4: 120}),
    "filtered this trace": entries((25, 0, 5), (28, 9, 0x41), (26, 0, 0)),
    "--from list or --from branch": "0x401038 0\n0x401054 1\n",
    "--from ramulator-unfiltered or --from list": "0 0x1000 R\n1 0x2000 W\n",
    "column 1 holds numbers that could be cores, times or counts": "14 R 0x1000\n0 W 0x2000\n220 R 0x3000\n",
    "column 1 holds numbers that could be cores, kinds": "0 1 7ffc1a40\n1 0 7ffc1a80\n",
    "could be cores, kinds or counts": "".join(f"{index % 4} 0x{index:x}a0\n" for index in range(40)),
    "column 3 could be the address": "0x400a10 R 0x7ffc40\n0x400a14 W 0x7ffc00\n",
    "column 1 may not be the address": "0 R 16\n1 W 32\n",
    'column "dir" holds 0 and 1': "address,dir\n0x10,1\n0x20,0\n",
    "column 1 holds numbers": "0 R 0x3e262680 0x10000d28 1\n3 W 0x3e262680 1\n" * 2 + "90 R 0x40 0x10000d28 0\n",
    "header has no column of addresses": "core,op\n3,r\n2,w\n",
    'text that starts "Licence"':
        "Licence\n" + "of many words,\nand an address, too\n" * 9 + "2019, 2021, 0x40 0x5000\n",
    "binary digits": "".join(f"{index:016b}\n" for index in range(8)),
    'text that starts "size,ways"': "size,ways\n4096,4\n8192,8\n",
    "gem5's log of executed": "   1000: system.cpu: T0 : 0x10150 @walk    : c_addi sp, -16 : IntAlu :  D=0x7fe0\n",
    "Rocket's": "C0:  19 [1] pc=[0000000000010040] W[r10=0000000000010040][1] inst=[00000517] auipc a0, 0x0\n",
    "command 21 does not fit": gem5((1, 21, 0x40, 64)),
    "command 7 does not fit": gem5((1, 6, 0x40, 64), (2, 7, 0x80, 64)),
    'trace:3: "# 1 4z 1": a record is': "# 0 40 1\n# 0 80 1\n# 1 4z 1\n",
    'trace:3: "0x80 READ 3x0" is not a dramsim3': "0x0 READ 10\n0x40 READ 20\n0x80 READ 3x0\n",
    'trace:4: "3 0x0000000000001004 " is not a spike':
        "core   0: 0x0000000000001000 (0x00000001)\n3 0x0000000000001000 (0x00000001)\n"
        "core   0: 0x0000000000001004 (0x00000001)\n3 0x0000000000001004 ",
    "no trace format": "Dear reader,\nthis is a letter.\n",
    "this binary file": bytes(4096),
    'trace:3: "2 4z8" is not a din record': "2 4a0\n2 4a4\n2 4z8\n2 4ac\n",
    'trace:1: "2 4z0" is not a din record': "2 4z0\n2 4a4\n2 4a8\n",
    'trace:3: "2 11111111111111111" is not': "2 4a0\n2 4a4\n2 11111111111111111\n",
    'trace:3: "LD 18446744073709551616" is not': "LD 1\nLD 2\nLD 18446744073709551616\n",
    'trace:3: "I 0401" is not a lackey record (I|L|S|M ADDRESS,SIZE); the file seems cut': "==7== x\nI  04,3\nI 0401",
    'trace:2: "core   0: 3 0x0000" is not': "core   0: 3 0x00001000 (0x0001)\ncore   0: 3 0x0000",
    'trace:2: "n/a,read,8" is not': "address,kind,size\nn/a,read,8\n0x10,read,8\n0x20,read,8\n",
    'trace:2: "4096,,8" is not a list': "address,kind,size\n4096,,8\n8192,,4\n",
    "the kind must be": "address,kind,size\n0x10,read,8\n0x20,reed,8\n",
    "the address must be a whole number": "address,kind,size\n1.4E+11,read,8\n4096,read,8\n",
    "the size must be a whole number": "address;kind;size\n0x10;read;8\n0x20;read;1.024\n",
    "as many columns as the first row": "address,kind,size\n0x10,read,8\n0x20,read,8,9\n",
    'trace:2: "#DIV/0!,read,8": this is a spreadsheet': "address,kind,size\n#DIV/0!,read,8\n0x10,read,8\n",
    'trace:3: "#N/A": this is a spreadsheet': "0x10\n0x20\n#N/A\n0x30\n",
    'trace:2: "core?? 0: 3': "core   0: 3 0x00001000 (0x0001)\ncore\u00a0 0: 3 0x00001002 (0x0001)\n",
    "no list record": "address,kind,size\n",
    "limit of 4095 bytes": " L 10,1\n L 10,2\n L 10,4096\n",
    "limit of 128 KiB": "2 4a0\n2 4a4\n" + "x" * 600_000,
    "first fetch": " L 10,1\n" * 40_000 + "I  400,4\n",
    "limit of 1024": "".join(f"0x10: R 0xa0; TID: {thread}\n" for thread in range(1025)),
    "byte 128: the file is cut short in champsim record 3": champsim_program(2)[:-1],
    "byte 1280: champsim record 21": champsim(0x400) * 20 + champsim(0x400, taken=2),
    "cut short in cbp2025 record 4": BINARY["cbp2025"][0][:-1],
    "cut short in stf": STF[:-1],
    "cut short or damaged": zstf()[:60],
    "cut short in drmemtrace": BINARY["drmemtrace"][0][:-12],
    "cut short in gem5 record 3": BINARY["gem5"][0][:-1],
    "cut short in din-binary record 7": BINARY["din-binary"][0][:-1],
}


BOMBS = {
    "line feeds": (b"2 4a0\n", b"\n", "limit of 32 MiB"),
    "comments": (b"==1== Lackey\nI  400,4\n", b"==1== more\n", "limit of 32 MiB"),
    "one line": (b"2 4a0\n2 4a4\n", b"0", "limit of 128 KiB"),
    "zeros": (b"", b"\0", "in no trace format"),
    "zeros after ChampSim records": (champsim(0x400) * 600, b"\0", "instruction pointers are 0"),
    "drmemtrace markers": (drmemtrace(1, 1, (10, 4, 0x400))[:-24], entries((28, 2, 1)), "limit of 32 MiB"),
    "STF comments": (STF, struct.pack("<BI2s", 3, 2, b"hi"), "limit of 32 MiB"),
    "an STF comment of 4 GiB": (STF + struct.pack("<BI", 3, 2**32 - 1), b"a", "256 KiB"),
    "a gem5 message of 1 TiB": (gem5((1, 1, 64, 8)) + varint(2**40), b"\0", "64 KiB"),
}


@pytest.mark.parametrize("case", BOMBS)
def test_a_bomb_is_refused_before_much_of_it_is_unpacked(strata, case):
    """Each stands for 40 GiB."""
    start, filler, message = BOMBS[case]
    bomb = zstd(start) + zstd(filler * (2**22 // len(filler))) * 10_000

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    assert message in strata("info", write(strata, bomb), status=1, preexec_fn=cap).stderr


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(strata, cause):
    assert cause in strata("info", write(strata, REFUSED[cause]), status=1).stderr
