#include "cpu/frontend/branch/returns.h"

#include <string.h>

enum { FIRST_GUESS_OF_LENGTH = 4, LONGEST_CALL = 15 };

void return_stack_init(struct return_stack *stack, struct component *owner, const struct branch_config *config) {
    *stack = (struct return_stack){
        .calls = component_state(owner, max_u64(config->return_stack, 1), sizeof(struct call)),
        .capacity = config->return_stack,
        .wraps = config->return_stack_wraps,
    };
    memset(stack->state.lengths, FIRST_GUESS_OF_LENGTH, sizeof stack->state.lengths);
    component_keep(owner, &stack->state, sizeof stack->state);
}

void return_stack_push(struct return_stack *stack, struct call call) {
    stack->state.top = stack->state.top + 1 < stack->capacity ? stack->state.top + 1 : 0;
    stack->state.depth += stack->state.depth < stack->capacity;
    stack->calls[stack->state.top] = call;
}

static bool has_top(const struct return_stack *stack) {
    return stack->state.depth || (stack->wraps && stack->capacity);
}

void return_stack_predict(const struct return_stack *stack, uint64_t *target) {
    const struct call *call = &stack->calls[stack->state.top];
    if (has_top(stack))
        *target = call->pc + (call->length ? call->length : stack->state.lengths[call->pc % CALL_LENGTH_SLOTS]);
}

void return_stack_pop(struct return_stack *stack, uint64_t true_target) {
    if (!has_top(stack))
        return;
    const struct call *call = &stack->calls[stack->state.top];
    if (true_target - call->pc <= LONGEST_CALL)
        stack->state.lengths[call->pc % CALL_LENGTH_SLOTS] = true_target - call->pc;
    stack->state.top = (stack->state.top ? stack->state.top : stack->capacity) - 1;
    stack->state.depth -= stack->state.depth > 0;
}
