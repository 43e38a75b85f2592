#include "trace/formats/riscv_steps.h"

/* An atomic is logged as a load and a store. */
static void join_atomic(struct riscv_steps *steps, const struct instruction *decoded) {
    struct logged_access *accesses = steps->accesses;
    if (decoded->operands[0].kind == ACCESS_MODIFY && steps->access_count == 2 &&
        accesses[0].address == accesses[1].address) {
        accesses[0].kind = ACCESS_MODIFY;
        steps->access_count = 1;
    }
}

bool riscv_steps_add_accesses(struct riscv_steps *steps, struct builder *builder, uint64_t pc,
                              const struct instruction *decoded) {
    join_atomic(steps, decoded);
    if (!steps->added) {
        if (!riscv_steps_add_instruction(builder, pc, decoded))
            return false;
        builder->record[-1].address_source_count = decoded->address_source_count;
        steps->added = 1;
    }
    for (; steps->added <= steps->access_count; steps->added++) {
        const struct logged_access *access = &steps->accesses[steps->added - 1];
        unsigned size = decoded->operand_count ? decoded->operands[0].size : access->size;
        if (!builder_access(builder, pc, access->kind, size, access->address))
            return false;
    }
    steps->added = steps->access_count = 0;
    return true;
}
