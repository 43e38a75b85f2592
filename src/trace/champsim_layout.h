/* ChampSim's fixed records, for their reader and their writer: the instruction pointer, two flags, destination and
 * source registers, then store and load addresses. A zero marks an empty slot. */
#pragma once

#include "base/util.h"

enum { STACK_POINTER = 6, FLAGS = 25, INSTRUCTION_POINTER = 26 };
enum { IS_BRANCH_AT = 8, TAKEN_AT = 9, DESTINATIONS_AT = 10, SOURCE_SLOTS = 4 };

struct layout {
    size_t size, destination_slots, stores_at;
};

static const struct layout standard = {64, 2, 16}, cloudsuite = {96, 4, 24};

/* ChampSim tells a branch's kind from the roles of the registers that it reads and writes. */
enum role { ROLE_STACK = 1, ROLE_FLAGS = 2, ROLE_IP = 4, ROLE_OTHER = 8 };

static inline enum role role_of(uint8_t number) {
    return number == STACK_POINTER         ? ROLE_STACK
           : number == FLAGS               ? ROLE_FLAGS
           : number == INSTRUCTION_POINTER ? ROLE_IP
                                           : ROLE_OTHER;
}
