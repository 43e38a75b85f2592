/* The machine file's section "counting": how records become accesses when there is no timing. */
#pragma once

#include "base/param.h"

/* In the order of the words in counting.def. */
enum { SPANNING_EACH, SPANNING_ONCE, SPANNING_FIRST };
enum { MODIFY_BOTH, MODIFY_READ };
enum { FETCHES_INSTRUCTION, FETCHES_NONE };

struct counting_config {
#define PARAM PARAM_FIELD
#include "cpu/functional/counting.def"
#undef PARAM
};
extern const struct param counting_params[];
