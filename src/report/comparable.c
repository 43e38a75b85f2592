#include "report/comparable.h"

#include <stdlib.h>
#include <string.h>

/* A version 1 result has no endings, but one that counted as much as its limit was cut there. */
static struct input_ending ending_of(const struct run_result *result, size_t input) {
    if (result->endings)
        return result->endings[input];
    const struct stat_value *instructions = stat_list_find(&result->stats, "instructions");
    bool ended_sooner = instructions && instructions->count && instructions->count < result->region.limit;
    return (struct input_ending){
        .ending = {.skipped = result->region.skip, .cut = result->region.limit && !ended_sooner}};
}

/* Two recordings that a limit stopped may be equal though their programs then differ, so those must share a name too.
 */
static bool is_same_part_of_one_trace(const struct run_result results[2], size_t input) {
    struct input_ending before = ending_of(&results[0], input), after = ending_of(&results[1], input);
    return *before.content.text && strcmp(before.content.text, after.content.text) == 0 &&
           before.ending.beyond == after.ending.beyond &&
           (before.ending.how != PROGRAM_STOPPED || strcmp(results[0].inputs[input], results[1].inputs[input]) == 0) &&
           results[0].region.limit == results[1].region.limit &&
           results[0].weighted_regions == results[1].weighted_regions;
}

static void check_success(const struct run_result *result, const char *path, size_t input, struct warnings *obstacles) {
    struct trace_ending ending = ending_of(result, input).ending;
    if (!program_failed(&ending) && ending.how != PROGRAM_INTERRUPTED)
        return;
    char *end = ending_describe_end(&ending);
    warnings_add(obstacles, "%s: the program of %s %s, so it may not have done its work; mend that and run it again",
                 path, result->inputs[input], end);
    free(end);
}

static void check_whole(const struct run_result *result, const char *path, size_t input, struct warnings *obstacles) {
    struct trace_ending ending = ending_of(result, input).ending;
    const char *part = result->weighted_regions ? "all but its weighted regions"
                       : ending.cut             ? "all that came after a --limit"
                       : ending.other_processes ? "the processes that it started"
                                                : NULL;
    if (part)
        warnings_add(
            obstacles,
            "%s: the run of %s leaves out %s, which could hide a change; run the whole program, with a smaller "
            "input or --roi if it is long",
            path, result->inputs[input], part);
}

/* Work that is added before the start moves the rest along, and so still shows if both runs start alike. */
static bool start_alike(const struct run_result results[2], size_t input) {
    struct trace_ending before = ending_of(&results[0], input).ending, after = ending_of(&results[1], input).ending;
    bool both_say = results[0].endings && results[1].endings;
    return results[0].region.skip == results[1].region.skip && results[0].region.warmup == results[1].region.warmup &&
           (!both_say || (before.skipped == after.skipped && before.only_regions == after.only_regions));
}

void comparable_find_obstacles(const struct run_result results[2], const char *const paths[2], bool same_run,
                               struct warnings *obstacles) {
    for (size_t side = 0; side < 2; side++)
        for (size_t input = 0; input < results[side].input_count; input++)
            check_success(&results[side], paths[side], input, obstacles);
    if (results[0].input_count != results[1].input_count) {
        warnings_add(obstacles, "the results are of %zu and %zu inputs; run the same programs for both",
                     results[0].input_count, results[1].input_count);
        return;
    }
    for (size_t input = 0; !same_run && input < results[0].input_count; input++) {
        for (size_t side = 0; side < 2 && !is_same_part_of_one_trace(results, input); side++)
            check_whole(&results[side], paths[side], input, obstacles);
        if (!start_alike(results, input))
            warnings_add(obstacles, "the results count different parts of their programs; give both the same --skip, "
                                    "--warmup and --roi");
    }
}
