#include "record/qemu/translations.h"

#include "base/memory.h"
#include "record/qemu/encodings.h"
#include "trace/aarch64.h"
#include "trace/spaces.h"

#include <stdlib.h>
#include <strata/roi.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };
/* Processes take their numbers before they send them, so those come a little out of order. */
enum { MOST_NUMBERS_AHEAD = 1 << 16 };

static void join_with_previous(struct accesses *accesses) {
    size_t last = accesses->count - 1;
    struct operand *earlier = &accesses->shapes[last - 1].operand, later = accesses->shapes[last].operand;
    uint64_t *earlier_address = &accesses->addresses[last - 1], address = accesses->addresses[last];
    bool touching = address == *earlier_address + earlier->size || address + later.size == *earlier_address;
    if (earlier->kind == later.kind && touching && earlier->size + later.size <= MAX_ACCESS_SIZE) {
        *earlier_address = min_u64(*earlier_address, address);
        earlier->size += later.size;
    } else if (earlier->kind == ACCESS_LOAD && later.kind == ACCESS_STORE && address == *earlier_address &&
               later.size == earlier->size) {
        earlier->kind = ACCESS_MODIFY;
    } else {
        return;
    }
    if (--accesses->count > 1 && accesses->shapes[last - 2].place == accesses->shapes[last - 1].place)
        join_with_previous(accesses);
}

/* Returns the first word that is not an access. There must be one. */
static const uint64_t *take_accesses(struct accesses *accesses, const uint64_t *first) {
    const uint64_t *words = first;
    for (accesses->count = 0; *words >> WORD_ACCESS_SHIFT; words++) {
        size_t i = accesses->count++;
        accesses->addresses[i] = word_address(*words);
        accesses->first_words[i] = (uint16_t)(words - first);
        accesses->shapes[i] =
            (struct access_shape){.place = (*words >> WORD_PLACE_SHIFT) % TRANSLATION_MAX_LENGTH,
                                  .operand = {.size = word_size(*words),
                                              .kind = *words >> WORD_STORE_SHIFT & 1 ? ACCESS_STORE : ACCESS_LOAD}};
        if (i && accesses->shapes[i - 1].place == accesses->shapes[i].place)
            join_with_previous(accesses);
    }
    return words;
}

static struct marker region_mark(enum trace_isa isa, const uint8_t *bytes, size_t length) {
    bool is_x86 = isa == ISA_X86_64;
    uint32_t word;
    if (is_x86 ? length != 7 || memcmp(bytes, "\x0f\x1f\x80", 3) != 0 : length != sizeof word)
        return (struct marker){0};
    memcpy(&word, bytes + length - sizeof word, sizeof word);
    unsigned shift = is_x86 ? STRATA_ROI_X86_64_SHIFT : STRATA_ROI_AARCH64_SHIFT;
    uint32_t number = word >> shift & STRATA_ROI_MAX, edge = word - (number << shift);
    if (edge == (is_x86 ? STRATA_ROI_X86_64_BEGIN : STRATA_ROI_AARCH64_BEGIN))
        return (struct marker){.kind = MARKER_REGION_BEGIN, .value = number};
    if (edge == (is_x86 ? STRATA_ROI_X86_64_END : STRATA_ROI_AARCH64_END))
        return (struct marker){.kind = MARKER_REGION_END, .value = number};
    return (struct marker){0};
}

/* When an x86 instruction turns out to cross a page, QEMU leaves it for the next translation, but still lists the bytes
 * of it that it had read. */
static bool is_left_over(enum trace_isa isa, const struct instruction *record) {
    return isa == ISA_X86_64 && (record->flags & INSTRUCTION_UNDECODED) &&
           PAGE_BYTES - record->pc % PAGE_BYTES < INSTRUCTION_MAX_BYTES;
}

static bool sizes_agree(const struct code_message *message, size_t size) {
    if (size < sizeof *message || !message->count || message->count > TRANSLATION_MAX_LENGTH)
        return false;
    size_t total = sizeof *message + message->count;
    for (size_t i = 0; i < message->count; i++)
        total += ((const uint8_t *)(message + 1))[i];
    return total == size;
}

static struct disassembly disassemble(struct translations *translations, uint64_t pc, const uint8_t *bytes,
                                      size_t length) {
    if (translations->isa == ISA_X86_64)
        return x86_64_disassemble(&translations->x86_64, pc, bytes, length);
    struct disassembly result = {0};
    result.record = aarch64_instruction(pc, aarch64_word(bytes, length), &result.target);
    return result;
}

/* A direct branch's target may lie in code of another space, which only the next PC can tell. */
static void note_exit(struct translation *translation) {
    translation->always_taken = translation->branch && translation->branch != BRANCH_CONDITIONAL;
    if (!translation->branch)
        translation->target = translation->target_mask = UINT64_MAX; /* which no PC is */
    else if (translation->target || !translation->always_taken)
        translation->target_mask = low_mask(SPACE_SHIFT);
}

static struct translation *decode_translation(struct translations *translations, const struct code_message *message,
                                              uint64_t pc) {
    const uint8_t *lengths = (const uint8_t *)(message + 1), *bytes = lengths + message->count;
    struct translation *translation =
        allocate(1, sizeof *translation + message->count * sizeof(struct static_instruction));
    translation->pc = pc;
    for (size_t i = 0; i < message->count; bytes += lengths[i++]) {
        struct disassembly decoded = disassemble(translations, pc, bytes, lengths[i]);
        if (i && i + 1 == message->count && is_left_over(translations->isa, &decoded.record))
            break;
        if (translation->branch) /* QEMU went on past it, so it cannot have been taken */
            translation->instructions[i - 1].record.branch = BRANCH_NONE;
        bool synchronises =
            (translations->isa == ISA_X86_64 ? x86_64_synchronises : aarch64_synchronises)(bytes, lengths[i]);
        translation->instructions[translation->length++] = (struct static_instruction){
            decoded.record, region_mark(translations->isa, bytes, lengths[i]), synchronises, decoded.access_size};
        translation->has_atomic |= synchronises;
        translation->branch = decoded.record.branch;
        translation->target = decoded.target;
        pc += lengths[i];
    }
    note_exit(translation);
    return translation;
}

static bool has_code(const struct translation *translation, const struct code_message *message) {
    const uint8_t *lengths = (const uint8_t *)(message + 1), *bytes = lengths + message->count;
    bool same = translation->length == message->count;
    for (size_t i = 0; same && i < message->count; bytes += lengths[i++]) {
        const struct instruction *record = &translation->instructions[i].record;
        same = record->length == lengths[i] && lengths[i] <= MAX_INSTRUCTION_BYTES &&
               memcmp(record->bytes, bytes, lengths[i]) == 0;
    }
    return same;
}

/* QEMU translates code again after each flush. Its blocks keep their ids, so that nobody has to learn them again. */
bool translations_add(struct translations *translations, const struct code_message *message, size_t size, uint64_t pc) {
    if (!sizes_agree(message, size) || !message->number || message->number > translations->count + MOST_NUMBERS_AHEAD ||
        translations_find(translations, message->number))
        return false;
    uint64_t *number = map_at(&translations->latest_at_pc, pc);
    struct translation *translation = translations_find(translations, *number);
    if (!translation || !has_code(translation, message)) {
        translation = decode_translation(translations, message, pc);
        *number = translation->first_number = message->number;
    }
    while (translations->count <= message->number)
        APPEND(translations->items, translations->count, translations->capacity) = NULL;
    translations->items[message->number] = translation;
    return true;
}

static enum hint_kind hint_of(enum trace_isa isa, const struct instruction *record) {
    return isa == ISA_X86_64 ? x86_64_hint(record->bytes, record->length) : aarch64_hint(record->encoding);
}

/* QEMU reports an atomic as a load and a store while there is one thread, and later as a store alone. */
static struct operand settle_operand(enum trace_isa isa, const struct static_instruction *instruction,
                                     struct operand operand, bool is_first) {
    const struct instruction *record = &instruction->record;
    switch (hint_of(isa, record)) {
    case HINT_PREFETCH: return (struct operand){1, ACCESS_PREFETCH};
    case HINT_CLEAN: return (struct operand){1, ACCESS_CLEAN};
    case HINT_FLUSH: return (struct operand){1, is_first ? ACCESS_CLEAN : ACCESS_INVALIDATE};
    case HINT_ZERO: return (struct operand){AARCH64_ZEROED_BYTES, ACCESS_STORE};
    default: break;
    }
    operand.size = instruction->access_size ? instruction->access_size : operand.size;
    bool stores_exclusively = isa == ISA_AARCH64 && (record->encoding & 0x3fc00000) == 0x08000000 &&
                              (record->encoding & 0x80200000) != 0x00200000;
    if (record->op == OP_ATOMIC)
        operand.kind = stores_exclusively ? ACCESS_STORE : ACCESS_MODIFY;
    return operand;
}

static bool continues_block(const struct form_block *last, const struct instruction *record) {
    return last->block.length < MAX_BLOCK_LENGTH && last->marker.kind == MARKER_NONE && !record[-1].branch &&
           !((record[-1].flags ^ record->flags) & INSTRUCTION_BARE);
}

static struct instruction *add_record(struct translations *translations, struct form *form, struct instruction *record,
                                      struct instruction content) {
    *record = content;
    if (!form->block_count || !continues_block(&form->blocks[form->block_count - 1], record))
        form->blocks[form->block_count++].block = (struct block){.code = record, .id = ++translations->block_count};
    form->blocks[form->block_count - 1].block.length++;
    return record;
}

static void free_form(struct form *form) {
    free(form->shapes);
    free(form->blocks);
    free(form->code);
    free(form);
}

/* An operand's address must be that of its first word, and the later words must lie higher or be stores. */
static bool learn_pattern(struct form *form, const struct accesses *accesses, const uint64_t *words, size_t count) {
    for (size_t i = 0, operand = 0; i < count; i++) {
        bool starts = operand < accesses->count && accesses->first_words[operand] == i;
        form->pattern[i] = starts ? words[i] - word_address(words[i]) : words[i] - words[i - 1];
        if (starts ? accesses->addresses[operand++] != word_address(words[i]) : form->pattern[i] >> WORD_ACCESS_SHIFT)
            return false;
    }
    return true;
}

static struct form *make_form(struct translations *translations, const struct translation *translation,
                              const struct accesses *accesses, const uint64_t *words, size_t word_count) {
    size_t most_records = translation->length + accesses->count / MAX_OPERANDS, taken = 0;
    struct form *form = allocate(1, sizeof *form + (word_count + 1) * sizeof *words);
    form->shape_count = accesses->count;
    form->shapes = allocate(accesses->count, sizeof *form->shapes);
    memcpy(form->shapes, accesses->shapes, accesses->count * sizeof *form->shapes);
    form->blocks = allocate(most_records, sizeof *form->blocks);
    struct instruction *next = form->code = allocate(most_records, sizeof *form->code);
    for (size_t place = 0; place < translation->length; place++) {
        const struct static_instruction *instruction = &translation->instructions[place];
        struct instruction *record = add_record(translations, form, next++, instruction->record);
        for (; taken < accesses->count && accesses->shapes[taken].place == place; taken++) {
            if (record->operand_count == MAX_OPERANDS)
                record = add_record(translations, form, next++,
                                    (struct instruction){.pc = record->pc, .flags = INSTRUCTION_BARE});
            record->operands[record->operand_count] =
                settle_operand(translations->isa, instruction, accesses->shapes[taken].operand, !record->operand_count);
            record->operand_count++;
            form->blocks[form->block_count - 1].block.address_count++;
        }
        if (instruction->record.flags & INSTRUCTION_UNDECODED)
            translations->undecoded = record->pc;
        if (!record->operand_count && hint_of(translations->isa, record) != HINT_NONE)
            translations->lost_hint = record->pc;
        form->blocks[form->block_count - 1].marker = instruction->marker;
    }
    form->blocks = reallocate(form->blocks, form->block_count, sizeof *form->blocks);
    form->only_block = form->blocks->block;
    form->is_usual = form->block_count == 1 && form->blocks->marker.kind == MARKER_NONE &&
                     learn_pattern(form, accesses, words, word_count);
    if (taken == accesses->count)
        return form;
    free_form(form);
    return NULL;
}

static bool has_shapes(const struct form *form, const struct accesses *accesses) {
    return form->shape_count == accesses->count &&
           memcmp(form->shapes, accesses->shapes, accesses->count * sizeof *form->shapes) == 0;
}

static struct form **find_form(struct translation *translation, const struct accesses *accesses) {
    struct form **link = &translation->forms;
    while (*link && !has_shapes(*link, accesses))
        link = &(*link)->next;
    return link;
}

/* Saved x86 state starts with three control words, a gap and two pointers. Nothing else stores in that pattern. */
static bool starts_saved_state(const struct accesses *accesses, size_t i) {
    const struct access_shape *words = &accesses->shapes[i], *pointers = words + 1;
    return words->operand.kind == ACCESS_STORE && words->operand.size == 6 && pointers->place == words->place &&
           pointers->operand.size >= 16 && accesses->addresses[i + 1] == accesses->addresses[i] + 8;
}

/* QEMU 7 reports its own saving of the x86 registers in a signal's frame, as if the latest instruction that left a
 * translation had done it. Returns whether there was a frame. */
static bool drop_signal_frame(const struct translation *translation, struct accesses *accesses) {
    for (size_t i = 0; i + 1 < accesses->count; i++) {
        if (!starts_saved_state(accesses, i))
            continue;
        struct access_shape shape = accesses->shapes[i];
        const struct instruction *record =
            shape.place < translation->length ? &translation->instructions[shape.place].record : NULL;
        bool is_first = !i || accesses->shapes[i - 1].place < shape.place;
        if (!record || !is_first || !x86_64_saves_state(record->bytes, record->length)) {
            accesses->count = i;
            return true;
        }
    }
    return false;
}

const struct form *translations_form(struct translations *translations, struct translation *translation,
                                     struct accesses *scratch, const uint64_t **words, uint64_t *addresses) {
    const uint64_t *first = *words;
    *words = take_accesses(scratch, first);
    size_t word_count = (size_t)(*words - first);
    struct form **link = find_form(translation, scratch);
    if (!*link && translations->isa == ISA_X86_64 && drop_signal_frame(translation, scratch)) {
        link = find_form(translation, scratch);
        word_count = scratch->first_words[scratch->count];
    }
    memcpy(addresses, scratch->addresses, scratch->count * sizeof *addresses);
    struct form *form = *link;
    if (form && link == &translation->forms)
        return form;
    if (form)
        *link = form->next;
    else if (!(form = make_form(translations, translation, scratch, first, word_count)))
        return NULL;
    form->next = translation->forms;
    return translation->forms = form;
}

void translations_free(struct translations *translations) {
    for (size_t i = 0; i < translations->count; i++)
        if (translations->items[i] && translations->items[i]->first_number != i)
            translations->items[i] = NULL;
    for (size_t i = 0; i < translations->count; i++) {
        if (!translations->items[i])
            continue;
        for (struct form *form = translations->items[i]->forms, *next; form; form = next) {
            next = form->next;
            free_form(form);
        }
        free(translations->items[i]);
    }
    free(translations->items);
    map_free(&translations->latest_at_pc);
    x86_64_decoder_free(&translations->x86_64);
}
