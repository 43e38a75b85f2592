/* ChampSim's two record layouts. ChampSim finds a branch's kind from its registers, so a branch from any other source
 * is given the registers that spell its kind, and keeps as many of its own as still fit. */
#include "trace/champsim_layout.h"
#include "trace/writers/exporter.h"

#include <string.h>

enum { SPARE_REGISTER = 255 };

/* As sets of roles: the registers that a kind must have, and those of its own that it may keep. */
static const struct spelling {
    uint8_t reads, may_read, writes, may_write;
    bool needs_own_source;
} spellings[BRANCH_KIND_COUNT] = {
    [BRANCH_NONE] = {0, ROLE_STACK | ROLE_FLAGS | ROLE_OTHER, 0, ROLE_STACK | ROLE_FLAGS | ROLE_OTHER, false},
    [BRANCH_CONDITIONAL] = {ROLE_IP, ROLE_FLAGS | ROLE_OTHER, ROLE_IP, ROLE_FLAGS | ROLE_OTHER, true},
    [BRANCH_JUMP] = {0, 0, ROLE_IP, ROLE_OTHER, false},
    [BRANCH_INDIRECT_JUMP] = {0, ROLE_OTHER, ROLE_IP, ROLE_OTHER, true},
    [BRANCH_CALL] = {ROLE_IP | ROLE_STACK, 0, ROLE_IP | ROLE_STACK, ROLE_OTHER, false},
    [BRANCH_INDIRECT_CALL] = {ROLE_IP | ROLE_STACK, ROLE_OTHER, ROLE_IP | ROLE_STACK, ROLE_OTHER, true},
    [BRANCH_RETURN] = {ROLE_STACK, ROLE_OTHER, ROLE_IP | ROLE_STACK, ROLE_OTHER, false},
    [BRANCH_OTHER] = {ROLE_IP | ROLE_STACK, ROLE_FLAGS | ROLE_OTHER, ROLE_IP, ROLE_FLAGS | ROLE_OTHER, false},
};

/* Gives the trace's register `ours` ChampSim's number `theirs`, and its old number to whichever had that. */
static void swap_into_role(uint8_t *numbers, uint8_t ours, uint8_t theirs) {
    *(uint8_t *)memchr(numbers, theirs, REGISTER_COUNT) = numbers[ours];
    numbers[ours] = theirs;
}

static bool start(struct export_state *state, struct error *error) {
    const struct trace_info *info = &state->info;
    if (!(info->facts & TRACE_HAS_INSTRUCTIONS) || !(info->facts & TRACE_HAS_PCS))
        return error_set(error,
                         "%s: ChampSim needs instructions with PCs, and this trace has only accesses; write it as "
                         "xdin or csv",
                         state->name);
    if (!(info->facts & TRACE_HAS_REGISTERS))
        warnings_add(state->warnings, "%s: the trace has no registers, so ChampSim will see no dependences%s",
                     state->name, info->facts & TRACE_HAS_BRANCHES ? "" : " and no branches");
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        state->register_numbers[i] = i;
    /* Where the trace lacks a role, a number that it is unlikely to use takes it. */
    swap_into_role(state->register_numbers, info->stack_pointer ? info->stack_pointer : SPARE_REGISTER - 1,
                   STACK_POINTER);
    swap_into_role(state->register_numbers, info->flags_register ? info->flags_register : SPARE_REGISTER - 2, FLAGS);
    swap_into_role(state->register_numbers, info->pc_register ? info->pc_register : SPARE_REGISTER - 3,
                   INSTRUCTION_POINTER);
    return true;
}

/* Returns how many of the instruction's own registers were kept. */
static unsigned fill_registers(struct export_state *state, char *slots, size_t slot_count, unsigned required,
                               unsigned allowed, const uint8_t *own, unsigned own_count) {
    unsigned used = 0, kept = 0;
    if (required & ROLE_IP)
        slots[used++] = INSTRUCTION_POINTER;
    if (required & ROLE_STACK)
        slots[used++] = STACK_POINTER;
    for (unsigned i = 0; i < own_count; i++) {
        uint8_t number = state->register_numbers[own[i]];
        if ((role_of(number) & allowed) && used < slot_count) {
            slots[used++] = (char)number;
            kept++;
        } else if (!(role_of(number) & (required | ROLE_IP))) {
            state->lost_registers++;
        }
    }
    return kept;
}

static void write_registers(struct export_state *state, const struct instruction *code, size_t destination_slots,
                            char *destinations) {
    char *sources = destinations + destination_slots;
    if (strncmp(state->info.origin, "champsim", strlen("champsim")) == 0 &&
        code->destination_count <= destination_slots && code->source_count <= SOURCE_SLOTS) {
        memcpy(destinations, code->destinations, code->destination_count);
        memcpy(sources, code->sources, code->source_count);
        return;
    }
    const struct spelling *spelling = &spellings[code->branch];
    fill_registers(state, destinations, destination_slots, spelling->writes, spelling->may_write, code->destinations,
                   code->destination_count);
    unsigned kept = fill_registers(state, sources, SOURCE_SLOTS, spelling->reads, spelling->may_read, code->sources,
                                   code->source_count);
    if (spelling->needs_own_source && !kept)
        sources[strnlen(sources, SOURCE_SLOTS)] = (char)(spelling->may_read & ROLE_FLAGS ? FLAGS : SPARE_REGISTER);
}

static void write_addresses(struct export_state *state, const struct export_record *record, size_t store_slots,
                            char *stores) {
    char *loads = stores + store_slots * sizeof(uint64_t);
    size_t load_count = 0, store_count = 0;
    for (unsigned i = 0; i < record->code->operand_count; i++) {
        enum access_kind kind = record->code->operands[i].kind;
        bool reads = access_loads(kind), writes = access_stores(kind);
        /* An address of 0 is how ChampSim marks an empty slot. */
        if (!record->addresses[i] || !(reads || writes) || (reads && load_count == SOURCE_SLOTS) ||
            (writes && store_count == store_slots)) {
            state->lost_accesses++;
            continue;
        }
        if (reads)
            memcpy(loads + load_count++ * sizeof(uint64_t), &record->addresses[i], sizeof(uint64_t));
        if (writes)
            memcpy(stores + store_count++ * sizeof(uint64_t), &record->addresses[i], sizeof(uint64_t));
    }
}

static char *write_record(struct export_state *state, const struct export_record *record, const struct layout *layout,
                          char *out) {
    const struct instruction *code = record->code;
    if (code->flags & INSTRUCTION_BARE) {
        state->lost_accesses += code->operand_count;
        return out;
    }
    memset(out, 0, layout->size);
    memcpy(out, &code->pc, sizeof code->pc);
    /* As in ChampSim's own tracer, calls and returns are known by their registers alone. */
    bool flagged = code->branch != BRANCH_NONE && !(spellings[code->branch].writes & ROLE_STACK);
    out[IS_BRANCH_AT] = (char)flagged;
    out[TAKEN_AT] = (char)(flagged && record->taken);
    write_registers(state, code, layout->destination_slots, out + DESTINATIONS_AT);
    write_addresses(state, record, layout->destination_slots, out + layout->stores_at);
    return out + layout->size;
}

static char *write_standard(struct export_state *state, const struct export_record *record, char *out) {
    return write_record(state, record, &standard, out);
}

static char *write_cloudsuite(struct export_state *state, const struct export_record *record, char *out) {
    return write_record(state, record, &cloudsuite, out);
}

const struct export_format export_champsim = {.name = "champsim",
                                              .endings = {".champsimtrace", ".champsim"},
                                              .kind = OUTPUT_CHAMPSIM_TRACE,
                                              .one_thread = true,
                                              .start = start,
                                              .write = write_standard};

const struct export_format export_cloudsuite = {.name = "champsim-cloudsuite",
                                                .kind = OUTPUT_CHAMPSIM_TRACE,
                                                .one_thread = true,
                                                .start = start,
                                                .write = write_cloudsuite};
