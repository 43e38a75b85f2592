#include "trace/aarch64.h"
#include "isa/describe.h"

#include <criterion/criterion.h>
#include <stdio.h>

static void name_register(uint8_t number, char *name, size_t size) {
    if (number == 31 || number == 64)
        snprintf(name, size, "%s", number == 31 ? "sp" : "flags");
    else
        snprintf(name, size, "%c%d", number / 32 == 1 ? 'v' : 'x', number == 65 ? 0 : number % 32);
}

/* The encodings are the GNU assembler's, and the registers those of the architecture's pseudocode. */
Test(aarch64, registers_are_those_of_the_architecture) {
    static const struct {
        uint32_t word;
        const char *text, *expected;
    } cases[] = {
        {0x4f003421, "orr v1.4s, #1, lsl 8", "vector v1 > v1"},
        {0x6f009421, "bic v1.8h, #1", "vector v1 > v1"},
        {0x4f00c421, "movi v1.4s, #1, msl 8", "vector > v1"},
        {0x4e836841, "trn2 v1.4s, v2.4s, v3.4s", "vector v2 v3 > v1"},
        {0x4e835841, "uzp2 v1.4s, v2.4s, v3.4s", "vector v2 v3 > v1"},
        {0x0e612841, "xtn v1.4h, v2.4s", "vector v2 > v1"},
        {0x4e612841, "xtn2 v1.8h, v2.4s", "vector v2 v1 > v1"},
        {0x6e631c41, "bsl v1.16b, v2.16b, v3.16b", "vector v2 v3 v1 > v1"},
        {0x6ea03841, "usqadd v1.4s, v2.4s", "vector v2 v1 > v1"},
        {0x4fb3e041, "sdot v1.4s, v2.16b, v19.4b[1]", "vector v2 v19 v1 > v1"},
        {0x6f730841, "mla v1.8h, v2.8h, v3.h[7]", "vector v2 v3 v1 > v1"},
        {0x4fb31041, "fmla v1.4s, v2.4s, v19.s[1]", "fp_multiply_add v2 v19 v1 > v1"},
        {0x4fc39841, "fmul v1.2d, v2.2d, v3.d[1]", "fp_multiply v2 v3 > v1"},
        {0x4e0323e1, "tbl v1.16b, {v31.16b, v0.16b}, v3.16b", "vector v31 v0 v3 > v1"},
        {0x4e031041, "tbx v1.16b, {v2.16b}, v3.16b", "vector v2 v3 v1 > v1"},
        {0x4e0c1c41, "mov v1.s[1], w2", "fp_add x2 v1 > v1"},
        {0x0e0c3c41, "umov w1, v2.s[1]", "fp_add v2 > x1"},
        {0x9eaf0041, "fmov v1.d[1], x2", "fp_add x2 v1 > v1"},
        {0x4e284841, "aese v1.16b, v2.16b", "vector v2 v1 > v1"},
        {0xce031041, "eor3 v1.16b, v2.16b, v3.16b, v4.16b", "vector v2 v3 v4 > v1"},
        {0x4ea21c41, "mov v1.16b, v2.16b", "vector v2 > v1 copies"},
        {0x4ea31c41, "orr v1.16b, v2.16b, v3.16b", "vector v2 v3 > v1"},
        {0x1e604041, "fmov d1, d2", "fp_misc v2 > v1 copies"},
        {0x1e602028, "fcmp d1, #0.0", "fp_add v1 > flags"},
        {0x1e630c41, "fcsel d1, d2, d3, eq", "fp_misc v2 v3 flags > v1"},
        {0x6e23fc41, "fdiv v1.4s, v2.4s, v3.4s", "fp_divide v2 v3 > v1"},
        {0xaa0203e0, "mov x0, x2", "alu x2 > x0 copies"},
        {0x910003fd, "mov x29, sp", "alu sp > x29 copies"},
        {0xaa1f03e1, "mov x1, xzr", "alu > x1"},
        {0xca020041, "eor x1, x2, x2", "alu x2 > x1"},
        {0xf10007ff, "cmp sp, #1", "alu sp > flags"},
        {0x927cec3f, "and sp, x1, #-16", "alu x1 > sp"},
        {0xf2a00021, "movk x1, #1, lsl 16", "alu x1 > x1"},
        {0xb37d0c41, "bfi x1, x2, #3, #4", "alu x2 x1 > x1"},
        {0xfa421820, "ccmp x1, #2, #0, ne", "alu x1 flags > flags"},
        {0x9b031041, "madd x1, x2, x3, x4", "multiply x2 x3 x4 > x1"},
        {0xdac02041, "abs x1, x2", "alu x2 > x1"},
        {0x9ac36041, "smax x1, x2, x3", "alu x2 x3 > x1"},
        {0x11cc1c41, "umin w1, w2, #7", "alu x2 > x1"},
        {0xd53b4201, "mrs x1, nzcv", "alu flags > x1"},
        {0xd51b4201, "msr nzcv, x1", "alu x1 > flags"},
        {0xd53bd041, "mrs x1, tpidr_el0", "alu > x1"},
        {0xd53b4401, "mrs x1, fpcr", "csr > x1"},
        {0xfc008401, "str d1, [x0], #8", "move [x0] v1 > x0+"},
        {0xf9000021, "str x1, [x1]", "move [x1] x1"},
        {0xf8408c41, "ldr x1, [x2, #8]!", "move [x2] > x1 x2+"},
        {0xf863d841, "ldr x1, [x2, w3, sxtw 3]", "move [x2 x3] > x1"},
        {0x58000001, "ldr x1, .", "move > x1"},
        {0xa9400800, "ldp x0, x2, [x0]", "move [x0] > x0 x2"},
        {0xa8c17bfd, "ldp x29, x30, [sp], #16", "move [sp] > x29 x30 sp+"},
        {0xa9bf7bfd, "stp x29, x30, [sp, #-16]!", "move [sp] x29 x30 > sp+"},
        {0x4cc10801, "ld4 {v1.4s-v4.4s}, [x0], x1", "move [x0 x1] > v1 v2 v3 v4 x0+"},
        {0x0dff9001, "ld2 {v1.s, v2.s}[1], [x0], #8", "move [x0] v1 v2 > v1 v2 x0+"},
        {0x4d40c801, "ld1r {v1.4s}, [x0]", "move [x0] > v1"},
        {0x4c004801, "st3 {v1.4s-v3.4s}, [x0]", "move [x0] v1 v2 v3"},
        {0xf8a26820, "prfm pldl1keep, [x1, x2]", "move [x1 x2]"},
        {0xd50b7423, "dc zva, x3", "move [x3]"},
        {0xc801fc62, "stlxr w1, x2, [x3]", "atomic [x3] x2 > x1"},
        {0xf8210062, "ldadd x1, x2, [x3]", "atomic [x3] x1 > x2"},
        {0x48227cc4, "casp x2, x3, x4, x5, [x6]", "atomic [x6] x2 x3 x4 x5 > x2 x3"},
        {0xf8bfc041, "ldapr x1, [x2]", "move [x2] > x1"},
        {0xd63f0020, "blr x1", "indirect_call x1 > x30"},
        {0xd65f03c0, "ret", "return x30"},
        {0xd5033bbf, "dmb ish", "fence"},
        {0x04a30041, "add z1.s, z2.s, z3.s", "undecoded"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t target;
        struct instruction record = aarch64_instruction(0x1000, cases[i].word, &target);
        expect_description(&record, name_register, cases[i].expected, cases[i].text);
    }
}

Test(aarch64, direct_branches_give_their_targets) {
    uint64_t target;
    cr_expect(aarch64_instruction(0x1000, 0x97ffffff, &target).branch == BRANCH_CALL && target == 0xffc);
    cr_expect(aarch64_instruction(0x1000, 0x54000041, &target).branch == BRANCH_CONDITIONAL && target == 0x1008);
    cr_expect(aarch64_instruction(0x1000, 0x3607ffc1, &target).branch == BRANCH_CONDITIONAL && target == 0xff8);
    cr_expect(aarch64_instruction(0x1000, 0xd61f0020, &target).branch == BRANCH_INDIRECT_JUMP && !target);
}
