/* The rig's steps as a trace. */
#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"
#include "core/rig.h"

#include <stdlib.h>
#include <string.h>

struct step_source {
    struct trace_source source;
    const struct rig *rig;
    size_t next;
    struct map ids; /* by a hash of a block's records */
    /* Each batch overwrites the one before, so a core that kept a pointer would go wrong. */
    struct block *blocks;
    struct instruction *code;
    uint64_t *addresses;
};

static uint32_t id_of(struct step_source *steps, const struct block *block) {
    uint64_t hash = 0;
    for (size_t at = 0; at < block->length * sizeof *block->code; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)block->code + at, sizeof word);
        hash = mix64(hash + word + 1);
    }
    uint64_t *id = map_at(&steps->ids, hash);
    *id = *id ? *id : steps->ids.count;
    return (uint32_t)*id;
}

static struct block next_block(struct step_source *steps, struct instruction *code, uint64_t *addresses) {
    const struct rig *rig = steps->rig;
    struct block block = {.code = code};
    while (steps->next < rig->count && block.length < rig->block_length) {
        const struct step *step = &rig->steps[steps->next];
        if (block.length && (step->code.flags ^ code->flags) & INSTRUCTION_BARE)
            break;
        steps->next++;
        code[block.length++] = step->code;
        for (unsigned i = 0; i < step->code.operand_count; i++)
            addresses[block.address_count++] = step->addresses[i];
        if (step->code.branch) {
            block.taken = step->taken;
            block.target = !step->taken ? 0 : steps->next < rig->count ? step[1].code.pc : rig->pc;
            break;
        }
    }
    block.id = rig->gives_ids ? id_of(steps, &block) : 0;
    return block;
}

static bool next_batch(struct trace_source *source, struct batch *batch, struct error *error) {
    struct step_source *steps = (struct step_source *)source;
    const struct rig *rig = steps->rig;
    (void)error;
    *batch = (struct batch){.blocks = steps->blocks, .addresses = steps->addresses};
    for (size_t records = 0; steps->next < rig->count && batch->block_count < rig->batch_blocks;) {
        struct block block = next_block(steps, steps->code + records, steps->addresses + batch->address_count);
        steps->blocks[batch->block_count++] = block;
        records += block.length;
        batch->address_count += block.address_count;
    }
    batch->marker.kind = batch->block_count ? MARKER_NONE : MARKER_END;
    return true;
}

static void close_source(struct trace_source *source) {
    struct step_source *steps = (struct step_source *)source;
    map_free(&steps->ids);
    free(steps->blocks);
    free(steps->code);
    free(steps->addresses);
    free(steps);
}

struct trace_source *rig_open_source(const struct rig *rig) {
    static const struct trace_source_ops ops = {.next = next_batch, .close = close_source};
    struct step_source *steps = allocate(1, sizeof *steps);
    size_t records = (size_t)rig->batch_blocks * rig->block_length;
    steps->rig = rig;
    steps->blocks = allocate(rig->batch_blocks, sizeof *steps->blocks);
    steps->code = allocate(records, sizeof *steps->code);
    steps->addresses = allocate(records * MAX_OPERANDS, sizeof *steps->addresses);
    steps->source = (struct trace_source){.ops = &ops,
                                          .name = "steps",
                                          .info = {.isa = rig->isa,
                                                   .facts = rig->facts,
                                                   .image_start = CODE,
                                                   .image_end = 2ULL * MISSING,
                                                   .stack_pointer = STACK_POINTER,
                                                   .flags_register = FLAGS,
                                                   .first_fp_register = FIRST_FP,
                                                   .last_fp_register = FIRST_FP + 31}};
    return &steps->source;
}
