/* QEMU's translations as blocks. Memory operands are learnt from what an execution touched, so one translation has a
 * form for each pattern of accesses that it has shown. */
#pragma once

#include "record/qemu/protocol.h"
#include "record/qemu/x86_64.h"

/* What one execution touched. QEMU reports a wide access in pieces and a modify as two; here they are joined. */
struct accesses {
    size_t count;
    struct access_shape {
        uint16_t place; /* of the instruction in its translation */
        struct operand operand;
    } shapes[RUN_MAX_WORDS];
    uint64_t addresses[RUN_MAX_WORDS];
    uint16_t first_words[RUN_MAX_WORDS]; /* where each began among the access words */
};

struct form {
    struct form *next;
    struct block only_block;
    bool is_usual; /* it has a pattern, one block and no marker */
    uint32_t shape_count, block_count;
    struct access_shape *shapes;
    struct form_block {
        struct block block;
        struct marker marker; /* a region mark that follows it */
    } * blocks;
    struct instruction *code;
    /* The access words that give this form. One that starts an operand is known by its top bits, and is kept as those.
     * One that is joined to the operand before is kept as its difference from the word before. A zero follows the last.
     */
    uint64_t pattern[];
};

/* Whether the access words at *words are the form's. If so it moves past them, and adds their addresses, plus `base`,
 * at *addresses. The words alone say where it stops, so the host need not wait for the form before it starts on the
 * next. */
static ALWAYS_INLINE bool form_takes(const struct form *form, const uint64_t **words, uint64_t base,
                                     uint64_t **addresses) {
    const uint64_t *first = *words;
    uint64_t *address = *addresses;
    size_t i = 0;
    for (; first[i] >> WORD_ACCESS_SHIFT; i++) {
        uint64_t rest = first[i] ^ form->pattern[i];
        if (LIKELY(rest < UINT64_C(1) << WORD_SIZE_SHIFT))
            *address++ = rest | base;
        else if (!form->pattern[i] || first[i] - (first - 1)[i] != form->pattern[i])
            return false;
    }
    if (form->pattern[i])
        return false;
    *words = first + i;
    *addresses = address;
    return true;
}

struct translation {
    uint64_t pc;
    uint64_t target, target_mask; /* its branch is taken if the next PC has these bits */
    struct form *forms;           /* the latest used comes first */
    enum branch_kind branch;
    bool always_taken, has_atomic;
    size_t length;
    size_t first_number; /* later ones may stand for it too */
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
    struct translation **items; /* by number; NULL for one that has not come */
    size_t count, capacity;
    struct map latest_at_pc; /* its first number */
    uint32_t block_count;
    uint64_t undecoded; /* the PC of an instruction that ran and that the decoder lacks; else 0 */
    uint64_t lost_hint; /* the PC of a prefetch or its kin that came without an address; else 0 */
};

/* Takes a MESSAGE_CODE, and its PC as the trace has it. Fails if it is damaged. */
bool translations_add(struct translations *translations, const struct code_message *message, size_t size, uint64_t pc);

static inline struct translation *translations_find(const struct translations *translations, uint64_t number) {
    return number < translations->count ? translations->items[number] : NULL;
}

/* Finds or makes the form of the access words at *words, moves past those, and stores their addresses. It drops the
 * accesses that were QEMU's own, and gives NULL if the rest do not belong to the translation. */
const struct form *translations_form(struct translations *translations, struct translation *translation,
                                     struct accesses *scratch, const uint64_t **words, uint64_t *addresses);
void translations_free(struct translations *translations);
