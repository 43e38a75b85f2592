/* A process's memory and code, and how its addresses appear in the trace. */
#include "base/memory.h"
#include "record/process/process.h"

#include <stdlib.h>

static uint32_t number_of(const struct address_space *space) {
    return space->world.code.space;
}

static struct address_space *add(struct system *system, uint32_t number, struct memory *memory, const char *path) {
    struct address_space *space = allocate(1, sizeof *space);
    space->system = system;
    space->world.memory = memory;
    space->world.log = &system->log;
    space->world.code.ids = &system->block_ids;
    space->world.code.space = number;
    space->users = 1;
    space->path = text_copy(path);
    space->next = system->address_spaces;
    memory->shared_pages = &system->shared_pages;
    return system->address_spaces = space;
}

struct address_space *space_create(struct system *system, const char *path) {
    uint32_t number = spaces_add(&system->spaces, path);
    return number < TRACE_MAX_SPACES ? add(system, number, memory_create(), path) : NULL;
}

struct address_space *space_fork(struct address_space *parent) {
    uint32_t number = spaces_fork(&parent->system->spaces, number_of(parent));
    struct memory *memory = number < TRACE_MAX_SPACES ? memory_fork(parent->world.memory) : NULL;
    if (!memory)
        return NULL;
    struct address_space *space = add(parent->system, number, memory, parent->path);
    space->had_shared_memory = parent->had_shared_memory;
    space->sysroot = parent->sysroot ? text_copy(parent->sysroot) : NULL;
    space->image_end = parent->image_end;
    space->heap_end = parent->heap_end;
    space->return_code = parent->return_code;
    struct allocators *allocators = &space->world.code.allocators;
    for (size_t i = 0; i < parent->world.code.allocators.count; i++)
        APPEND(allocators->items, allocators->count, allocators->capacity) = parent->world.code.allocators.items[i];
    for (size_t i = 0; i < parent->areas.count; i++)
        ranges_put(&space->areas, parent->areas.items[i]);
    return space;
}

void space_release(struct address_space *space) {
    if (--space->users)
        return;
    /* Others may read its shared files, or reopen them, from now on. */
    memory_discard(space->world.memory, 0, MEMORY_END);
    space->system->has_litter = true;
}

void space_destroy(struct address_space *space) {
    space_name_areas(space);
    memory_destroy(space->world.memory);
    code_free(&space->world.code);
    ranges_free(&space->areas);
    free(space->world.lanes);
    free(space->sysroot);
    free(space->path);
    free(space);
}

void space_note_module(struct address_space *space, const char *path, uint64_t start, uint64_t end, uint64_t offset) {
    uint32_t owner = spaces_map_code(&space->system->spaces, number_of(space), path, start, offset);
    memory_set_owner(space->world.memory, start, end, owner + 1);
    allocators_note_mapping(&space->world.code.allocators, path, start, end, start, offset);
}

void space_note_area(struct address_space *space, enum area area, uint64_t start, uint64_t end) {
    ranges_put(&space->areas, (struct range){.start = start, .end = end, .tag = area, .file = -1});
}

void space_name_areas(const struct address_space *space) {
    struct spaces *spaces = &space->system->spaces;
    spaces->items[number_of(space)].area_count = 0;
    for (size_t i = 0; i < space->areas.count; i++) {
        const struct range *area = &space->areas.items[i];
        spaces_name_area(spaces, number_of(space), area->tag == AREA_STACK ? "[stack]" : "[heap]", area->start,
                         area->end);
    }
}

bool space_is_shared(const struct address_space *space) {
    return space->had_threads || (space->had_shared_memory && space->system->thread_count > 1);
}

static const struct range *shared_range_at(const struct address_space *space, uint64_t address) {
    const struct range *range = space->had_shared_memory ? ranges_find(&space->world.memory->ranges, address) : NULL;
    return range && range->tag & MEMORY_SHARED ? range : NULL;
}

uint64_t space_channel(const struct address_space *space, uint64_t address) {
    const struct range *range = shared_range_at(space, address);
    return range ? memory_shared_key(range, address) : space_base(number_of(space)) | address;
}

static uint64_t with_owner(const struct address_space *space, uint64_t address) {
    return space_base(code_space_at(&space->world.code, space->world.memory, address)) | address;
}

uint64_t space_label(const struct address_space *space, uint64_t address) {
    return shared_range_at(space, address) ? with_owner(space, address) : space_base(number_of(space)) | address;
}

void space_label_log(const struct address_space *space) {
    struct hart_log *log = space->world.log;
    if (space->system->spaces.count == 1)
        return;
    for (uint64_t *address = log->addresses; address < log->addresses + log->address_count; address++)
        *address = space_label(space, *address);
    for (struct block *block = log->blocks, *end = block + log->block_count; block < end; block++)
        if (block->taken)
            block->target = block + 1 < end ? block[1].code->pc : with_owner(space, block->target);
}
