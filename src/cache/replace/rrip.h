/* What the re-reference interval policies share (Jaleel, Theobald, Steely and Emer, ISCA 2010). Each line has a
 * prediction from 0, to be used at once, up to `distant`. It is the first byte of the line's state. */
#pragma once

#include "cache/replace/registry.h"

/* The first setting of each such policy. */
enum { RRIP_BITS };
#define RRIP_BITS_SETTING                                                                                              \
    { "bits", 2, 1, 8, "bits", "Width of each line's re-reference prediction" }

static inline uint8_t rrip_distant(const struct strata_context *context) {
    return (1U << context->settings[RRIP_BITS]) - 1;
}

static inline uint8_t rrip_long(const struct strata_context *context) {
    return rrip_distant(context) - 1;
}

static inline void *rrip_line(const struct strata_context *context, const struct strata_access *access,
                              size_t line_size) {
    return (char *)context->line_state + ((size_t)access->set * context->ways + access->way) * line_size;
}

/* Ages the set until a line is distant, and returns the first that is. */
static inline uint32_t rrip_age(const struct strata_context *context, uint32_t set, size_t line_size) {
    uint8_t *lines = (uint8_t *)context->line_state + (size_t)set * context->ways * line_size;
    uint32_t farthest = 0;
    for (uint32_t way = 1; way < context->ways; way++)
        farthest = lines[way * line_size] > lines[farthest * line_size] ? way : farthest;
    uint8_t steps = rrip_distant(context) - lines[farthest * line_size];
    for (uint32_t way = 0; way < context->ways; way++)
        lines[way * line_size] += steps;
    return farthest;
}

/* A write-back says nothing of when the program will next want its line. */
static inline bool rrip_is_use(const struct strata_access *access) {
    return access->cause != STRATA_WRITEBACK;
}

/* The hook of a policy whose lines hold only the prediction. */
uint32_t rrip_victim(const struct strata_context *context, const struct strata_access *access);
