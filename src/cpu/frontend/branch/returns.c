#include "cpu/frontend/branch/returns.h"

#include <string.h>

enum { FIRST_GUESS_OF_LENGTH = 4 };

void return_stack_init(struct return_stack *stack, struct component *owner, const struct branch_config *config) {
    *stack = (struct return_stack){
        .calls = component_state(owner, max_u64(config->return_stack, 1), sizeof(struct call)),
        .capacity = config->return_stack,
        .wraps = config->return_stack_wraps,
    };
    memset(stack->state.lengths, FIRST_GUESS_OF_LENGTH, sizeof stack->state.lengths);
    component_keep(owner, &stack->state, sizeof stack->state);
}
