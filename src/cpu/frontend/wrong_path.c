#include "cpu/frontend/wrong_path.h"

enum { SURE = 2, SUREST = 3 };

/* Where the path goes after the block. `guess` is the direction, and `target` that of an indirect branch, if known. */
static void path_follow(struct path *path, const struct code_block *block, bool guess, uint64_t target) {
    enum branch_kind kind = block->branch;
    path->steps++;
    if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
        path->returns[path->depth++ % COUNT_OF(path->returns)] = block->fall_through;
    if (kind == BRANCH_RETURN && path->depth && path->returns[--path->depth % COUNT_OF(path->returns)])
        target = path->returns[path->depth % COUNT_OF(path->returns)];
    bool may_fall_through = kind == BRANCH_NONE || kind == BRANCH_CONDITIONAL || kind == BRANCH_OTHER;
    path->pc = may_fall_through && !(guess && block->target) ? block->fall_through : target ? target : block->target;
}

/* One of the last eight guesses, in turn, so that a branch is taken about as often as fetch takes it. */
static bool usual_guess(const struct path *path, const struct code_block *block) {
    return block->guesses >> (path->steps * 5 + path->steps / 8) % 8 & 1;
}

const struct code_block *path_next(struct path *path, struct code_cache *cache) {
    const struct code_block *block = path->pc ? code_cache_at(cache, path->pc) : NULL;
    if (block)
        path_follow(path, block, usual_guess(path, block), 0);
    return block;
}

/* Value numbers. A table is indexed by a number's high bits, which are the well mixed ones. */

static ALWAYS_INLINE uint32_t scramble(uint64_t value) {
    return (uint32_t)(value * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static ALWAYS_INLINE uint32_t number_of_sources(const struct values *values, const struct uop *uop) {
    const uint32_t *registers = values->registers;
    return registers[uop->sources[0]] * 0x2c9277b5U + registers[uop->sources[1]] * 0x5f356495U +
           registers[uop->sources[2]] * 0x3d4d51cbU;
}

/* The number of a computation's result, or of an access's address. */
static ALWAYS_INLINE uint32_t number_of(const struct uop *uop, uint32_t sources) {
    return sources + uop->form * 0x6c8e9cf5U;
}

static ALWAYS_INLINE void write_result(struct values *values, const struct uop *uop, uint32_t number) {
    if (UNLIKELY(uop->marks & UOP_COPIES))
        number = values->registers[uop->sources[0]];
    values->registers[uop->destinations[0]] = number;
    values->registers[uop->destinations[1]] = number ^ number >> 15;
}

static ALWAYS_INLINE uint32_t place_of(const struct wrong_path *wrong, uint64_t address) {
    return scramble(address) + wrong->walk;
}

/* What nothing has been seen to store to is the same on both paths, and is numbered by its address. */
static ALWAYS_INLINE uint32_t read_memory(const struct wrong_path *wrong, const struct values *values,
                                          uint64_t address) {
    uint32_t place = place_of(wrong, address);
    const struct stored_value *stored = &values->memory[place >> (32 - MEMORY_VALUE_BITS)];
    return stored->place == place ? stored->value : place;
}

static ALWAYS_INLINE void write_memory(const struct wrong_path *wrong, struct values *values, const struct uop *store,
                                       uint32_t number, uint64_t address) {
    uint32_t place = place_of(wrong, address);
    values->memory[place >> (32 - MEMORY_VALUE_BITS)] =
        (struct stored_value){place, store->store_data ? values->registers[store->store_data] : number};
}

/* Numbers are linear in each other, so two chains of one shape keep a constant difference. The fold breaks that. */
static ALWAYS_INLINE uint32_t match_place(uint32_t number) {
    return (number ^ number >> 15) * 0x2c9277b5U >> (32 - MATCH_BITS);
}

static ALWAYS_INLINE void offer_match(struct wrong_path *wrong, uint32_t number, uint16_t distance) {
    struct match *match = &wrong->matches[match_place(number)];
    if (match->walk != (uint16_t)wrong->walk)
        *match = (struct match){number, (uint16_t)wrong->walk, distance};
}

/* The right path's micro-op with that number, or NULL. */
static ALWAYS_INLINE const struct uop *find_match(const struct wrong_path *wrong, const struct frontend *frontend,
                                                  uint32_t number) {
    const struct match *match = &wrong->matches[match_place(number)];
    bool found = match->number == number && match->walk == (uint16_t)wrong->walk;
    return found ? frontend_uop(frontend, wrong->origin + match->distance) : NULL;
}

/* Habits. */

static ALWAYS_INLINE void learn_step(struct steady *steady, uint64_t step) {
    if (step == (uint64_t)steady->step)
        steady->confidence += steady->confidence < SUREST;
    else if (steady->confidence)
        steady->confidence--;
    else
        steady->step = (int32_t)step;
}

static ALWAYS_INLINE struct habit *habit_at(struct wrong_path *wrong, uint64_t pc) {
    return &wrong->habits[scramble(pc) >> (32 - HABIT_BITS)];
}

/* NULL if another pair has the place. */
static ALWAYS_INLINE struct steady *offset_at(struct wrong_path *wrong, uint64_t earlier_pc, uint64_t pc, bool claims) {
    uint32_t hash = scramble(earlier_pc * 0x10001 + pc);
    struct steady *offset = &wrong->offsets[hash >> (32 - OFFSET_BITS)];
    if (offset->tag != (uint16_t)hash && claims)
        *offset = (struct steady){.tag = (uint16_t)hash};
    return offset->tag == (uint16_t)hash ? offset : NULL;
}

/* Walks overlap, so only a load that no walk has seen before teaches anything. */
static ALWAYS_INLINE void watch_load(struct wrong_path *wrong, const struct uop *load, uint16_t distance) {
    struct habit *habit = habit_at(wrong, load->pc);
    bool is_new = wrong->origin + distance >= wrong->trained;
    if (habit->pc != load->pc)
        *habit = (struct habit){.pc = load->pc, .lowest = load->address, .walk = (uint16_t)(wrong->walk - 1)};
    if (habit->walk != (uint16_t)wrong->walk) {
        habit->walk = (uint16_t)wrong->walk;
        habit->next = 0;
    } else if (is_new) {
        learn_step(&habit->stride, load->address - habit->right_address);
    }
    if (is_new && wrong->right_load.pc)
        learn_step(offset_at(wrong, wrong->right_load.pc, load->pc, true),
                   load->address - wrong->right_load.at.address);
    habit->lowest = min_u64(habit->lowest, load->address);
    habit->highest = max_u64(habit->highest, load->address);
    habit->right_address = wrong->right_load.at.address = load->address;
    wrong->right_load.pc = load->pc;

    if (distance < WRONG_PATH_PAST) {
        habit->wrong_address = load->address;
        return;
    }
    *(habit->next ? &wrong->next_of_same_load[habit->newest] : &habit->next) = distance;
    wrong->next_of_same_load[habit->newest = distance] = 0;
}

static struct wrong_address guessed(uint64_t address, uint64_t on_miss) {
    return (struct wrong_address){address, on_miss, ADDRESS_GUESSED};
}

/* `beside` is an access of the right path's that has the same address registers, or NULL. */
static struct wrong_address guess_address(struct wrong_path *wrong, const struct frontend *frontend, uint64_t pc,
                                          const struct uop *beside, bool *is_exact) {
    const struct wrong_address *before = &wrong->wrong_load.at;
    const struct steady *offset = offset_at(wrong, wrong->wrong_load.pc, pc, false);
    bool keeps_offset = offset && offset->confidence >= SURE;
    if (keeps_offset && before->source)
        return guessed(before->address + (uint64_t)offset->step, before->on_miss + (uint64_t)offset->step);
    struct habit *habit = habit_at(wrong, pc);
    bool has_habit = habit->pc == pc && habit->wrong_address;
    if (has_habit && habit->stride.confidence >= SURE) {
        uint64_t address = habit->wrong_address + (uint64_t)habit->stride.step;
        return guessed(address, address);
    }
    *is_exact = false;
    if (beside)
        return guessed(beside->address, beside->address);
    if (keeps_offset || !has_habit || habit->walk != (uint16_t)wrong->walk || !habit->next)
        return (struct wrong_address){0};
    uint64_t address = frontend_uop(frontend, wrong->origin + habit->next)->address;
    habit->next = wrong->next_of_same_load[habit->next];
    uint64_t mirrored = 2 * habit->wrong_address - address;
    return guessed(address, max_u64(habit->lowest, min_u64(mirrored, habit->highest)));
}

/* The two paths. */

static NEVER_INLINE void number_right_path(struct wrong_path *wrong, const struct frontend *frontend, uint64_t end) {
    struct values *values = &wrong->right;
    for (uint64_t place = wrong->numbered; place < end; place++) {
        const struct uop *uop = frontend_uop(frontend, place);
        uint32_t sources = number_of_sources(values, uop), number = number_of(uop, sources);
        if (uop->tally >= TALLY_LOAD) {
            uint16_t distance = (uint16_t)(place - wrong->origin);
            offer_match(wrong, number, distance);
            if (uop->kind == UOP_LOAD) {
                offer_match(wrong, sources, distance);
                watch_load(wrong, uop, distance);
                number = read_memory(wrong, values, uop->address);
            } else if (uop->kind == UOP_STORE) {
                write_memory(wrong, values, uop, number, uop->address);
            }
        }
        write_result(values, uop, number);
    }
    wrong->numbered = end;
    wrong->trained = max_u64(wrong->trained, end);
}

void wrong_path_begin(struct wrong_path *wrong, const struct frontend *frontend, uint64_t branch, uint64_t first_pc) {
    wrong->path = (struct path){.pc = first_pc, .steps = wrong->walk++};
    wrong->numbered = wrong->origin = branch + 1 - WRONG_PATH_PAST;
    wrong->length = 0;
    wrong->right_load = (struct last_load){.at.source = ADDRESS_FROM_TRACE};
    /* Any numbers do that differ from register to register, and from those of the walks before. */
    uint32_t number = wrong->walk * 0x9e3779b1U;
#pragma GCC unroll 8
    for (unsigned i = 0; i < UOP_REGISTER_COUNT; i++)
        wrong->right.registers[i] = number += 0x632be5abU;
    number_right_path(wrong, frontend, branch + 1);
    wrong->wrong = wrong->right;
    wrong->wrong_load = wrong->right_load;
    wrong->wrong_load.at.on_miss = wrong->right_load.at.address;
}

/* Finds the load's address, and returns the number of its value. */
static ALWAYS_INLINE uint32_t run_load(struct wrong_path *wrong, const struct frontend *frontend,
                                       const struct uop *load, uint32_t sources, struct wrong_address *at) {
    const struct uop *match = find_match(wrong, frontend, number_of(load, sources));
    bool is_exact = true;
    if (match && match->kind == UOP_LOAD) {
        *at = (struct wrong_address){match->address, match->address, ADDRESS_FROM_TRACE};
    } else {
        match = find_match(wrong, frontend, sources);
        *at = guess_address(wrong, frontend, load->pc, match && match->kind == UOP_LOAD ? match : NULL, &is_exact);
    }
    wrong->wrong_load = (struct last_load){load->pc, *at};
    if (!is_exact)
        return number_of(load, sources);
    struct habit *habit = habit_at(wrong, load->pc);
    if (habit->pc == load->pc && at->address == at->on_miss)
        habit->wrong_address = at->address;
    return read_memory(wrong, &wrong->wrong, at->on_miss);
}

static void follow_branch(struct wrong_path *wrong, const struct frontend *frontend, const struct code_block *block,
                          uint32_t number) {
    const struct uop *branch = block->branch ? find_match(wrong, frontend, number) : NULL;
    if (!branch || branch->pc != block->last_pc) {
        path_follow(&wrong->path, block, usual_guess(&wrong->path, block), 0);
        return;
    }
    const struct uop *next = frontend_uop(frontend, (uint64_t)(branch - frontend->uops) + 1);
    bool taken = branch->marks & UOP_TAKEN, mispredicted = branch->tally & TALLY_MISPREDICTED;
    path_follow(&wrong->path, block, taken != mispredicted, taken && !mispredicted ? next->pc : 0);
}

NEVER_INLINE const struct code_block *wrong_path_next(struct wrong_path *wrong, struct frontend *frontend,
                                                      struct wrong_address addresses[MAX_BLOCK_UOPS]) {
    enum { NUMBERED_AT_A_TIME = 32 };
    const struct code_block *block = wrong->path.pc ? code_cache_at(&frontend->code, wrong->path.pc) : NULL;
    if (!block || block->repeats)
        return NULL;
    wrong->length += block->uop_count;
    /* The last micro-op that has been read is left out, since a branch's target is the PC of the next. */
    uint64_t end = min_u64(frontend->stream.uop_tail - 1, wrong->origin + WRONG_PATH_REACH);
    if (wrong->numbered < min_u64(wrong_path_needs(wrong) - NUMBERED_AT_A_TIME, end))
        number_right_path(wrong, frontend, min_u64(wrong_path_needs(wrong), end));

    uint32_t number = 0;
    const struct uop *uop = &frontend->code.uops[block->first_uop];
    for (const struct uop *uops_end = uop + block->uop_count; uop < uops_end; uop++, addresses++) {
        uint32_t sources = number_of_sources(&wrong->wrong, uop), result = number = number_of(uop, sources);
        if (uop->kind == UOP_LOAD) {
            result = run_load(wrong, frontend, uop, sources, addresses);
        } else if (uop->kind == UOP_STORE) {
            const struct uop *match = find_match(wrong, frontend, number);
            if (match && match->kind == UOP_STORE)
                write_memory(wrong, &wrong->wrong, uop, number, match->address);
        }
        write_result(&wrong->wrong, uop, result);
    }
    follow_branch(wrong, frontend, block, number);
    return block;
}
