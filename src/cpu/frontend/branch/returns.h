/* The return stack: a ring of calls. Where the trace gives no lengths, a call's is learnt from where it returns. */
#pragma once

#include "cpu/frontend/branch/config.h"
#include "trace/record.h"

enum { CALL_LENGTH_SLOTS = 1024, LONGEST_CALL = 15 };

struct return_stack {
    struct call {
        uint64_t pc;
        uint64_t length; /* 0 if unknown */
    } * calls;
    uint32_t capacity;
    bool wraps;
    struct {
        uint32_t top, depth;
        uint8_t lengths[CALL_LENGTH_SLOTS];
    } state;
};

void return_stack_init(struct return_stack *stack, struct component *owner, const struct branch_config *config);

static inline void return_stack_push(struct return_stack *stack, struct call call) {
    stack->state.top = stack->state.top + 1 < stack->capacity ? stack->state.top + 1 : 0;
    stack->state.depth += stack->state.depth < stack->capacity;
    stack->calls[stack->state.top] = call;
}

static inline bool return_stack_has_top(const struct return_stack *stack) {
    return stack->state.depth || (stack->wraps && stack->capacity);
}

/* Returns `otherwise` if it has no prediction. */
static inline uint64_t return_stack_predict(const struct return_stack *stack, uint64_t otherwise) {
    if (!return_stack_has_top(stack))
        return otherwise;
    const struct call *call = &stack->calls[stack->state.top];
    return call->pc + (call->length ? call->length : stack->state.lengths[call->pc % CALL_LENGTH_SLOTS]);
}

static inline void return_stack_pop(struct return_stack *stack, uint64_t true_target) {
    if (!return_stack_has_top(stack))
        return;
    const struct call *call = &stack->calls[stack->state.top];
    if (!call->length && true_target - call->pc <= LONGEST_CALL)
        stack->state.lengths[call->pc % CALL_LENGTH_SLOTS] = true_target - call->pc;
    stack->state.top = (stack->state.top ? stack->state.top : stack->capacity) - 1;
    stack->state.depth -= stack->state.depth > 0;
}
