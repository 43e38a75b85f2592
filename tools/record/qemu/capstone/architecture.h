/* What the two architectures' decoders share. They go by Capstone's mnemonics and register names, which are steadier
 * between its versions than its numbers. */
#pragma once

#include "record/qemu/disassembler.h"

#include <capstone/capstone.h>

/* A table of these ends with a null pattern. */
struct mnemonic_rule {
    const char *patterns; /* extended shell patterns, parted by spaces */
    unsigned value;
};

struct architecture {
    cs_arch arch;
    cs_mode mode;
    uint8_t stack_pointer, flags_register, first_fp_register, last_fp_register;
    uint8_t (*register_number)(const char *name); /* 0 for one that is left out */
    /* Optional. Decodes what Capstone 4 cannot, and says whether it did. */
    bool (*decode_by_hand)(struct instruction *record);
    void (*decode)(struct disassembler *disassembler, const cs_insn *instruction, struct disassembly *result);
};

extern const struct architecture architecture_x86_64, architecture_aarch64;

/* The value of the table's first rule that fits, or that of its last row. */
unsigned disassembler_rule(struct disassembler *disassembler, const struct mnemonic_rule *table, const char *mnemonic);
uint8_t disassembler_register(const struct disassembler *disassembler, unsigned capstone_register);

/* These leave out register 0, repeats, and any that no longer fit. */
void add_source(struct instruction *record, uint8_t number);
void add_destination(struct instruction *record, uint8_t number);
