#include "base/sets.h"

#include <inttypes.h>

bool sets_check(uint64_t entries, uint64_t ways, const char *section, const char *prefix, struct error *error) {
    if (!entries || (entries % ways == 0 && is_power_of_two(entries / ways)))
        return true;
    return error_set(error,
                     "%s.%sentries is %" PRIu64 ", which is not a power of two times %s.%sways (%" PRIu64
                     "); set it to %" PRIu64 ", or change the ways",
                     section, prefix, entries, section, prefix, ways,
                     round_up_to_power_of_two(divide_up(entries, ways)) * ways);
}
