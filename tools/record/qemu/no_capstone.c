/* Stands in for capstone/ in a build that lacks Capstone's headers. */
#include "record/qemu/disassembler.h"

struct disassembler *disassembler_open(struct trace_info *info, struct error *error) {
    (void)info;
    error_set(error, "recording it needs Capstone, and this strata was built without; install libcapstone-dev and "
                     "qemu-user, then run `make clean all`");
    return NULL;
}

void disassembler_close(struct disassembler *disassembler) {
    (void)disassembler;
}

struct disassembly disassemble(struct disassembler *disassembler, uint64_t pc, const uint8_t *bytes, size_t length) {
    (void)disassembler, (void)bytes;
    return (struct disassembly){.record = {.pc = pc, .length = length, .flags = INSTRUCTION_UNDECODED}};
}
