#include "cpu/functional/warmer.h"

void warmer_resume(struct warmer *warmer, enum filter_width width) {
    if (warmer->walker.setup.warms)
        functional_reset_filter(&warmer->walker, width);
    else
        functional_forget(&warmer->walker);
}

void warmer_run_batch(struct warmer *warmer, struct cursor *cursor, uint64_t *units, bool trains) {
    const struct block *block = cursor->block;
    functional_run_batch(&warmer->walker, cursor, units);
    for (; trains && warmer->branch_unit && block != cursor->block; block++) {
        const struct instruction *last = &block->code[block->length - 1];
        if (last->branch)
            branch_unit_predict(warmer->branch_unit, last->pc, last->length, last->branch, block->taken, block->target);
    }
}
