/* The built-in prefetchers. Each stays within the page of the access unless told not to. */
#pragma once

#include <strata/plugin.h>

#define PREFETCHER(name) extern const struct strata_prefetcher prefetcher_##name;
#include "cache/prefetch/prefetchers.def"
#undef PREFETCHER

/* Ends with NULL. */
extern const struct strata_policy *const prefetchers[];

/* The first members of a built-in prefetcher's definition. */
#define PREFETCHER_NAMED(word) .version = STRATA_PLUGIN_VERSION, .kind = STRATA_PREFETCHER, .name = word

/* A power of two. */
static inline uint64_t lines_per_page(const struct strata_context *context) {
    return context->page_bytes > context->line_bytes ? context->page_bytes >> __builtin_ctz(context->line_bytes) : 1;
}

static inline bool in_same_page(const struct strata_context *context, uint64_t line, uint64_t other) {
    return (line ^ other) < lines_per_page(context);
}
