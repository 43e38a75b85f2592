/* QEMU's translations as blocks. Memory operands are learnt from what an execution touched, so one translation has a
 * form for each pattern of accesses that it has shown. */
#pragma once

#include "qemu/protocol.h"
#include "record/qemu/x86_64.h"

/* What one execution touched. QEMU reports a wide access in pieces and a modify as two; here they are joined. */
struct accesses {
    size_t count;
    struct access_shape {
        uint16_t place; /* of the instruction in its translation */
        struct operand operand;
    } shapes[RUN_MAX_WORDS];
    uint64_t addresses[RUN_MAX_WORDS];
};

/* Takes the access words at the front of `words`, and returns the first word that is not one. There must be one. */
const uint64_t *accesses_take(struct accesses *accesses, const uint64_t *words);

struct form {
    struct form *next;
    size_t shape_count, block_count;
    struct access_shape *shapes;
    struct form_block {
        struct block block;
        struct marker marker; /* a region mark that follows it */
    } * blocks;
    struct instruction *code;
};

struct translation {
    uint64_t pc, end, target;
    struct form *forms; /* the latest used comes first */
    size_t length;
    size_t first_number; /* later ones may stand for it too */
    enum branch_kind branch;
    bool has_atomic;
    struct static_instruction {
        struct instruction record;
        struct marker marker;
        bool synchronises;
        uint8_t access_size;
    } instructions[];
};

/* Set `isa` in a zeroed table. */
struct translations {
    enum trace_isa isa;
    struct x86_64_decoder x86_64;
    struct translation **items; /* translation N is item N - 1 */
    size_t count, capacity;
    struct map latest_at_pc; /* its first number */
    uint32_t block_count;
    uint64_t lost_hint; /* the PC of a prefetch or its kin that came without an address; else 0 */
};

/* Takes a MESSAGE_CODE. Fails if it is damaged. */
bool translations_add(struct translations *translations, const struct code_message *message, size_t size);
/* Drops the accesses that were QEMU's own. NULL if the rest do not belong to the translation. */
const struct form *translations_form(struct translations *translations, struct translation *translation,
                                     struct accesses *accesses);
void translations_free(struct translations *translations);
