#include "trace/ending.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *program_end_name(enum program_end how) {
    static const char *const names[PROGRAM_END_COUNT] = {"unknown", "exited", "signalled", "stopped", "interrupted"};
    return names[how];
}

char *ending_describe_end(const struct trace_ending *ending) {
    switch (ending->how) {
    case PROGRAM_EXITED: return text_format("exited with status %" PRIu32, ending->code);
    case PROGRAM_SIGNALLED:
        return text_format("was ended by signal %" PRIu32 " (%s)", ending->code, strsignal((int)ending->code));
    case PROGRAM_STOPPED: return text_copy("was stopped at the limit");
    case PROGRAM_INTERRUPTED: return text_copy("was still running when the recording broke off");
    default: return text_copy("ended in a way that the trace does not tell");
    }
}

/* Takes both texts. The list may be NULL. */
static char *joined(char *list, char *item) {
    if (!list)
        return item;
    char *both = text_format("%s, and %s", list, item);
    free(list);
    free(item);
    return both;
}

static char *counted(const char *which, uint64_t count) {
    return count == 1 ? text_format("the %s instruction", which)
                      : text_format("the %s %" PRIu64 " instructions", which, count);
}

char *ending_describe_omissions(const struct trace_ending *ending) {
    char *list = ending->only_regions ? text_copy("all outside the marked regions") : NULL;
    if (ending->other_processes)
        list = joined(list, text_copy("the processes that it started"));
    if (ending->skipped)
        list = joined(list, counted("first", ending->skipped));
    if (ending->beyond)
        return joined(list, counted("last", ending->beyond));
    return ending->cut ? joined(list, text_copy("the rest of the run")) : list;
}
