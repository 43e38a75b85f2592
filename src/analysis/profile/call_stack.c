/* Follows calls and returns through a tree with a node for each chain of calls. A jump into another function counts as
 * a call that returns for its caller, and recursion folds into the outermost call, so the tree stays small. */
#include "analysis/profile/tally.h"
#include "base/memory.h"

enum {
    DEEPEST = 1 << 22,
    UNWIND_REACH = 256,
};

static uint32_t home_of(const struct program_tally *tally, uint32_t caller, uint64_t function) {
    while (caller && tally->nodes[caller].function != function)
        caller = tally->nodes[caller].caller;
    return caller ? caller : (uint32_t)tally->node_count;
}

static uint32_t enter(struct program_tally *tally, uint32_t caller, uint64_t site, uint64_t function) {
    uint64_t key = mix64(mix64(mix64(site) + function) + caller + 1);
    uint32_t known = key_index_find(&tally->node_of_call, tally->nodes, sizeof *tally->nodes, key);
    if (known == KEY_ABSENT && caller && tally->node_count >= PROFILE_MOST_PATHS) {
        tally->cut_paths = true;
        return enter(tally, 0, 0, function);
    }
    if (known == KEY_ABSENT) {
        struct call_node node = {key, site, function, .caller = caller, .home = home_of(tally, caller, function)};
        known = (uint32_t)tally->node_count;
        APPEND(tally->nodes, tally->node_count, tally->node_capacity) = node;
        key_index_add(&tally->node_of_call, tally->nodes, sizeof *tally->nodes, tally->node_count);
    }
    tally->nodes[known].calls++;
    return tally->nodes[known].home;
}

/* A return may skip frames, as longjmp and exceptions do, or leave the ones that were seen. */
static uint32_t unwind(struct call_stack *stack, struct program_tally *tally, uint64_t function) {
    for (size_t depth = stack->depth; depth && stack->depth - depth < UNWIND_REACH; depth--) {
        if (!tally_has_functions(tally) || tally->nodes[stack->frames[depth - 1]].function == function) {
            stack->depth = depth - 1;
            return stack->frames[depth - 1];
        }
    }
    return enter(tally, 0, 0, function);
}

void call_stack_follow(struct call_stack *stack, struct program_tally *tally, enum branch_kind branch, uint64_t from,
                       uint64_t function) {
    if (branch == BRANCH_RETURN) {
        stack->node = unwind(stack, tally, function);
        if (tally->nodes[stack->node].function == function)
            return;
    } else if ((branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL) && stack->depth < DEEPEST) {
        APPEND(stack->frames, stack->depth, stack->capacity) = stack->node;
    }
    stack->node = enter(tally, stack->node, from, function);
}
