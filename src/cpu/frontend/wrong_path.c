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

/* Value numbers. */

static ALWAYS_INLINE uint32_t scramble(uint64_t value) {
    return (uint32_t)(value * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The number of a computation's result, or of an access's address. */
static ALWAYS_INLINE uint32_t number_of(const struct values *values, const struct uop *uop) {
    const uint32_t *registers = values->registers;
    uint64_t first = registers[uop->sources[0]], others = registers[uop->sources[1]] * 5 + registers[uop->sources[2]];
    return scramble((first << 16 | uop->form) + others * 0x10003);
}

static ALWAYS_INLINE void write_result(struct values *values, const struct uop *uop, uint32_t number) {
    values->registers[uop->destinations[0]] = uop->marks & UOP_COPIES ? values->registers[uop->sources[0]] : number;
    values->registers[uop->destinations[1]] = ~number;
}

static ALWAYS_INLINE uint32_t place_of(const struct wrong_path *wrong, uint64_t address) {
    return scramble(address + ((uint64_t)wrong->walk << 44));
}

/* What nothing has stored to since the branch is the same on both paths, and is numbered by its address. */
static ALWAYS_INLINE uint32_t read_memory(const struct wrong_path *wrong, const struct values *values,
                                          uint64_t address) {
    uint32_t place = place_of(wrong, address);
    const struct stored_value *stored = &values->memory[place % COUNT_OF(values->memory)];
    return stored->place == place ? stored->value : place;
}

static ALWAYS_INLINE void write_memory(const struct wrong_path *wrong, struct values *values, const struct uop *store,
                                       uint32_t number, uint64_t address) {
    uint32_t place = place_of(wrong, address);
    values->memory[place % COUNT_OF(values->memory)] =
        (struct stored_value){place, store->store_data ? values->registers[store->store_data] : number};
}

static ALWAYS_INLINE struct match *match_at(struct wrong_path *wrong, uint32_t number) {
    return &wrong->matches[number % COUNT_OF(wrong->matches)];
}

/* The right path's micro-op with that number, or 0. */
static ALWAYS_INLINE uint64_t find_match(struct wrong_path *wrong, uint32_t number) {
    const struct match *match = match_at(wrong, number);
    return match->number == number && match->walk == (uint16_t)wrong->walk ? wrong->branch + match->distance : 0;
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
    return &wrong->habits[scramble(pc) % COUNT_OF(wrong->habits)];
}

/* NULL if another pair has the place. */
static ALWAYS_INLINE struct steady *offset_at(struct wrong_path *wrong, uint64_t earlier_pc, uint64_t pc, bool claims) {
    uint32_t hash = scramble(earlier_pc * 0x10001 + pc);
    struct steady *offset = &wrong->offsets[hash % COUNT_OF(wrong->offsets)];
    if (offset->tag != hash >> 16 && claims)
        *offset = (struct steady){.tag = (uint16_t)(hash >> 16)};
    return offset->tag == hash >> 16 ? offset : NULL;
}

/* Walks overlap, so only a load that no walk has seen before teaches anything. */
static ALWAYS_INLINE struct habit *watch_load(struct wrong_path *wrong, uint64_t number, const struct uop *load) {
    struct habit *habit = habit_at(wrong, load->pc);
    bool is_new = number >= wrong->trained;
    if (habit->pc != load->pc)
        *habit = (struct habit){.pc = load->pc, .walk = (uint16_t)(wrong->walk - 1)};
    if (habit->walk != (uint16_t)wrong->walk) {
        habit->walk = (uint16_t)wrong->walk;
        habit->next = habit->newest = 0;
    } else if (is_new) {
        learn_step(&habit->stride, load->address - habit->right_address);
    }
    if (is_new && wrong->right_load.pc)
        learn_step(offset_at(wrong, wrong->right_load.pc, load->pc, true),
                   load->address - wrong->right_load.at.address);
    habit->right_address = wrong->right_load.at.address = load->address;
    wrong->right_load.pc = load->pc;
    return habit;
}

static struct wrong_address guess_address(struct wrong_path *wrong, const struct frontend *frontend, uint64_t pc) {
    const struct wrong_address *before = &wrong->wrong_load.at;
    const struct steady *offset = offset_at(wrong, wrong->wrong_load.pc, pc, false);
    if (offset && offset->confidence >= SURE) {
        uint64_t step = (uint64_t)offset->step;
        return (struct wrong_address){before->address + step, before->on_miss + step,
                                      before->source ? ADDRESS_GUESSED : ADDRESS_UNKNOWN};
    }
    struct habit *habit = habit_at(wrong, pc);
    if (habit->pc != pc || !habit->wrong_address)
        return (struct wrong_address){0};
    if (habit->stride.confidence >= SURE) {
        uint64_t address = habit->wrong_address + (uint64_t)habit->stride.step;
        return (struct wrong_address){address, address, ADDRESS_GUESSED};
    }
    if (habit->walk != (uint16_t)wrong->walk || !habit->next)
        return (struct wrong_address){0};
    uint64_t address = frontend_uop(frontend, wrong->branch + habit->next)->address;
    habit->next = wrong->next_of_same_load[habit->next];
    return (struct wrong_address){address, 2 * habit->wrong_address - address, ADDRESS_GUESSED};
}

/* The two paths. */

void wrong_path_begin(struct wrong_path *wrong, const struct frontend *frontend, uint64_t branch, uint64_t first_pc) {
    wrong->path = (struct path){.pc = first_pc, .steps = wrong->walk++};
    wrong->branch = branch;
    wrong->numbered = branch + 1;
    wrong->length = 0;
    for (uint32_t i = 0; i < UOP_REGISTER_COUNT; i++)
        wrong->right.registers[i] = wrong->wrong.registers[i] = i;

    wrong->right_load = (struct last_load){.at.source = ADDRESS_FROM_TRACE};
    for (uint64_t number = branch - WRONG_PATH_PAST; number <= branch; number++) {
        const struct uop *uop = frontend_uop(frontend, number);
        if (uop->kind == UOP_LOAD)
            watch_load(wrong, number, uop)->wrong_address = uop->address;
    }
    wrong->wrong_load = wrong->right_load;
    wrong->wrong_load.at.on_miss = wrong->right_load.at.address;
}

static void number_right_path(struct wrong_path *wrong, const struct frontend *frontend) {
    struct values *values = &wrong->right;
    uint64_t end =
        min_u64(min_u64(wrong_path_needs(wrong), frontend->stream.uop_tail), wrong->branch + WRONG_PATH_REACH);
    for (uint64_t place = wrong->numbered; place < end; place++) {
        const struct uop *uop = frontend_uop(frontend, place);
        uint32_t number = number_of(values, uop);
        uint16_t distance = (uint16_t)(place - wrong->branch);
        if ((uop->kind != UOP_COMPUTE || uop->tally >= TALLY_BRANCH) &&
            match_at(wrong, number)->walk != (uint16_t)wrong->walk)
            *match_at(wrong, number) = (struct match){number, (uint16_t)wrong->walk, distance};
        if (uop->kind == UOP_LOAD) {
            struct habit *habit = watch_load(wrong, place, uop);
            *(habit->next ? &wrong->next_of_same_load[habit->newest] : &habit->next) = distance;
            wrong->next_of_same_load[habit->newest = distance] = 0;
            number = read_memory(wrong, values, uop->address);
        } else if (uop->kind == UOP_STORE) {
            write_memory(wrong, values, uop, number, uop->address);
        }
        write_result(values, uop, number);
    }
    wrong->numbered = max_u64(wrong->numbered, end);
    wrong->trained = max_u64(wrong->trained, end);
}

/* Finds the load's address, and returns the number of its value. */
static uint32_t run_load(struct wrong_path *wrong, const struct frontend *frontend, const struct uop *load,
                         uint32_t number, struct wrong_address *at) {
    uint64_t match = find_match(wrong, number), address = frontend_uop(frontend, match)->address;
    bool found = match && frontend_uop(frontend, match)->kind == UOP_LOAD;
    *at =
        found ? (struct wrong_address){address, address, ADDRESS_FROM_TRACE} : guess_address(wrong, frontend, load->pc);
    wrong->wrong_load = (struct last_load){load->pc, *at};
    if (!at->source)
        return number;
    struct habit *habit = habit_at(wrong, load->pc);
    if (habit->pc == load->pc && at->address == at->on_miss)
        habit->wrong_address = at->address;
    return read_memory(wrong, &wrong->wrong, at->on_miss);
}

static void follow_branch(struct wrong_path *wrong, const struct frontend *frontend, const struct code_block *block,
                          uint32_t number) {
    uint64_t match = block->branch ? find_match(wrong, number) : 0;
    const struct uop *branch = frontend_uop(frontend, match);
    if (!match || branch->pc != block->last_pc || match + 1 == frontend->stream.uop_tail) {
        path_follow(&wrong->path, block, usual_guess(&wrong->path, block), 0);
        return;
    }
    bool taken = branch->marks & UOP_TAKEN, mispredicted = branch->tally & TALLY_MISPREDICTED;
    path_follow(&wrong->path, block, taken != mispredicted,
                taken && !mispredicted ? frontend_uop(frontend, match + 1)->pc : 0);
}

const struct code_block *wrong_path_next(struct wrong_path *wrong, struct frontend *frontend,
                                         struct wrong_address addresses[MAX_BLOCK_UOPS]) {
    const struct code_block *block = wrong->path.pc ? code_cache_at(&frontend->code, wrong->path.pc) : NULL;
    if (!block || block->repeats)
        return NULL;
    wrong->length += block->uop_count;
    number_right_path(wrong, frontend);
    uint32_t number = 0;
    for (unsigned i = 0; i < block->uop_count; i++) {
        const struct uop *uop = &frontend->code.uops[block->first_uop + i];
        uint32_t result = number = number_of(&wrong->wrong, uop);
        if (uop->kind == UOP_LOAD) {
            result = run_load(wrong, frontend, uop, number, &addresses[i]);
        } else if (uop->kind == UOP_STORE) {
            uint64_t match = find_match(wrong, number);
            if (match && frontend_uop(frontend, match)->kind == UOP_STORE)
                write_memory(wrong, &wrong->wrong, uop, number, frontend_uop(frontend, match)->address);
        }
        write_result(&wrong->wrong, uop, result);
    }
    follow_branch(wrong, frontend, block, number);
    return block;
}
