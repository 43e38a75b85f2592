/* The return stack: a ring of calls. Where the trace gives no lengths, a call's is learnt from where it returns. */
#pragma once

#include "cpu/frontend/branch/config.h"
#include "trace/record.h"

enum { CALL_LENGTH_SLOTS = 1024 };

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
void return_stack_push(struct return_stack *stack, struct call call);
/* Leaves *target alone if it has no prediction. */
void return_stack_predict(const struct return_stack *stack, uint64_t *target);
void return_stack_pop(struct return_stack *stack, uint64_t true_target);
