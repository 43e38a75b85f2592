/* Passing records with no timing, before a run starts. */
#include "cpu/access.h"
#include "cpu/decode.h"
#include "cpu/reader.h"
#include "cpu/sync.h"

static void touch(struct core *core, enum packet_cause cause, uint64_t pc, uint64_t address, unsigned size) {
    bool fetches = cause == CAUSE_FETCH;
    struct port *peer = core->ports[fetches ? PORT_FETCH : PORT_DATA].peer;
    struct packet packet = core_packet(core, cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ, cause, 0);
    packet.address = mmu_translate_functional(core->mmu, fetches ? MMU_FETCH : MMU_DATA, address);
    packet.virtual_address = address;
    packet.pc = pc;
    packet.size = (uint16_t)size;
    peer->ops->functional(peer, &packet);
}

static void warm_operand(struct core *core, uint64_t pc, struct operand operand, uint64_t address) {
    if (!access_loads(operand.kind) && !access_stores(operand.kind))
        return;
    struct access rest = {.address = address, .size = (uint16_t)max_u64(operand.size, 1)};
    while (rest.size) {
        unsigned bytes = bytes_in_line(core, &rest);
        touch(core, access_stores(operand.kind) ? CAUSE_STORE : CAUSE_LOAD, pc, rest.address, bytes);
        rest.address += bytes;
        rest.size -= bytes;
    }
}

static void warm_records(struct core *core, const struct block *block, size_t count) {
    struct uop *uops = decode_block(core, block);
    const uint64_t *address = core->cursor.address;
    size_t end = core->cursor.offset + count;
    for (size_t i = core->cursor.offset; i < end; i++) {
        struct uop *uop = &uops[i];
        if (uop->notes.marks & MARK_NEW_REGISTERS)
            decode_note_registers(core, uop);
        unsigned marks = uop->notes.marks & MARK_ENTERS_WINDOW ? reader_place(core, uop) : 0;
        if (marks & MARK_NEEDS_LINE)
            touch(core, CAUSE_FETCH, uop->pc, uop->pc, 1);
        if (marks & MARK_NEEDS_NEXT_LINE)
            touch(core, CAUSE_FETCH, uop->pc, uop->pc + uop->length - 1, 1);
        for (unsigned k = 0; k < uop->notes.operand_count; k++)
            warm_operand(core, uop->pc, block->code[i].operands[k], *address++);
    }
    if (end == block->length && uops[end - 1].notes.branch) {
        core->reader.jumped = -(uint64_t)block->taken;
        branch_unit_predict(core->branch_unit, uops[end - 1].pc, uops[end - 1].stated_length,
                            uops[end - 1].notes.branch, block->taken, block->target);
    }
}

bool core_warm(struct core *core, uint64_t count, struct error *error) {
    core_learn_ports(core);
    const struct trace_info *info = &core->setup.source->info;
    while (count) {
        const struct block *block;
        if (!reader_seek(core, &block, error))
            return false;
        if (!block) {
            struct marker marker = reader_take_marker(core);
            if (marker.kind == MARKER_SIGNAL)
                sync_signal_at_once(core, marker.thread, marker.value);
            if (marker.kind != MARKER_END)
                continue;
            core->reader.ended = false; /* so that the run itself meets the end, and finishes */
            break;
        }
        bool counted = trace_units(info, block);
        size_t records = reader_available(core, block, counted ? count : UINT64_MAX);
        warm_records(core, block, records);
        reader_skip(core, block, records);
        count -= counted ? records : 0;
        core->retire.warmed += counted ? records : 0;
    }
    return true;
}
