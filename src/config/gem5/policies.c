/* gem5's branch predictors, replacement policies and prefetchers. */
#include "config/gem5/objects.h"

#include <stdlib.h>

/* The policy that stands for each type with this text in it. The first match counts, and the last row fits all. */
struct stand_in {
    const char *type, *policy;
    bool alike; /* it is the same design, and takes the object's parameters */
    void (*map)(struct object object, const char *section);
};

static void choose(struct object object, const char *section, const char *key, const struct stand_in *row) {
    while (!object_is_a(object, row->type))
        row++;
    import_text(object_target(object, section), key, row->policy);
    if (!row->alike)
        import_warn(&object.gem5->import, "gem5's %.80s is not modelled, so %s.%s is %s", object_text(object, "type"),
                    section, key, row->policy);
    if (row->map)
        row->map(object, section);
}

static uint64_t bits_of(struct object object, const char *parameter) {
    return log2_floor(max_u64(object_needed(object, parameter), 1));
}

static void map_local(struct object predictor, const char *section) {
    uint64_t bits = object_needed(predictor, "localCtrBits");
    import_count(object_target(predictor, section), "predictor.counter_bits", bits);
    import_count(object_target(predictor, section), "predictor.entries",
                 object_needed(predictor, "localPredictorSize") / max_u64(bits, 1));
}

static void map_tournament(struct object predictor, const char *section) {
    static const struct renaming rows[] = {
        {"localHistoryTableSize", "predictor.local_histories"}, {"globalCtrBits", "predictor.counter_bits"}, {0}};
    object_rename(predictor, section, rows);
    import_count(object_target(predictor, section), "predictor.local_bits", bits_of(predictor, "localPredictorSize"));
    import_count(object_target(predictor, section), "predictor.global_bits", bits_of(predictor, "globalPredictorSize"));
}

/* The mean of a list of numbers, leaving out the first, which is the untagged table's. */
static uint64_t mean_of_tagged(struct object tage, const char *parameter) {
    char *next;
    uint64_t sum = 0, count = 0;
    strtoull(object_text(tage, parameter), &next, 10);
    for (const char *at = NULL; at != next; count += at != next) {
        at = next;
        sum += min_u64(strtoull(at, &next, 10), UINT32_MAX);
    }
    return (sum + count / 2) / max_u64(count, 1);
}

static void map_tage(struct object predictor, const char *section) {
    static const struct renaming rows[] = {{"nHistoryTables", "predictor.tables"},
                                           {"minHist", "predictor.min_history"},
                                           {"maxHist", "predictor.max_history"},
                                           {"logTagTableSizes", "predictor.base_bits"},
                                           {0}};
    struct object tage = object_has(predictor, "tage") ? object_child(predictor, "tage") : predictor;
    struct import_target target = object_target(tage, section);
    object_rename(tage, section, rows);
    import_count(target, "predictor.index_bits", mean_of_tagged(tage, "logTagTableSizes"));
    import_count(target, "predictor.tag_bits", mean_of_tagged(tage, "tagTableTagWidths"));
    object_child(predictor, "loop_predictor");
    import_switch(target, "predictor.loop", object_is_a(predictor, "LTAGE"));
    import_switch(target, "predictor.corrector", false);
}

/* Before gem5 23.1 the BTB and the return stack were parameters of the predictor, and before 20 the indirect table was.
 */
static void map_targets(struct object unit) {
    static const struct renaming own[] = {
        {"BTBEntries", "btb_entries"}, {"BTBTagSize", "btb_tag_bits"}, {"RASSize", "return_stack"}, {0}};
    static const struct renaming btb[] = {
        {"numEntries", "btb_entries"}, {"tagBits", "btb_tag_bits"}, {"associativity", "btb_ways"}, {0}};
    static const struct renaming stack[] = {{"numEntries", "return_stack"}, {0}};
    static const struct renaming indirect[] = {{"indirectWays", "indirect_ways"},
                                               {"indirectTagSize", "indirect_tag_bits"},
                                               {"indirectPathLength", "indirect_path"},
                                               {0}};
    object_rename(unit, "branch", own);
    object_rename(object_child(unit, "btb"), "branch", btb);
    object_rename(object_child(unit, "ras"), "branch", stack);
    struct object table = object_has(unit, "indirectBranchPred") ? object_child(unit, "indirectBranchPred") : unit;
    object_rename(table, "branch", indirect);
    import_count(object_target(unit, "branch"), "indirect_entries",
                 object_number(table, "indirectSets", 0) *
                     min_u64(object_number(table, "indirectWays", 0), UINT16_MAX));
}

void gem5_map_prediction(struct object cpu) {
    static const struct stand_in predictors[] = {{"LocalBP", "bimodal", true, map_local},
                                                 {"TournamentBP", "tournament", true, map_tournament},
                                                 {"Perceptron", "hashed-perceptron", false, NULL},
                                                 {"TAGE_SC_L", "tage", false, NULL},
                                                 {"TAGE", "tage", true, map_tage},
                                                 {"BiMode", "gshare", false, NULL},
                                                 {"share", "gshare", false, NULL},
                                                 {"", "tournament", false, NULL}};
    struct object unit = object_child(cpu, "branchPred");
    if (!unit.parameters)
        return;
    struct object direction =
        object_has(unit, "conditionalBranchPred") ? object_child(unit, "conditionalBranchPred") : unit;
    choose(direction, "branch", "predictor", predictors);
    object_rename(unit, "branch",
                  (const struct renaming[]){{"instShiftAmt", "pc_shift"}, {"instShiftAmt", "predictor.pc_shift"}, {0}});
    map_targets(unit);
}

static void map_rrip(struct object policy, const char *section) {
    struct import_target target = object_target(policy, section);
    import_count(target, "replacement.bits", object_number(policy, "num_bits", 2));
    import_switch(target, "replacement.frequency_priority", !object_is(policy, "hit_priority", "true"));
    if (object_number(policy, "btp", 100) != 100)
        import_warn(&policy.gem5->import, "bimodal insertion is not modelled, so %s.replacement is srrip", section);
}

static void map_stride(struct object prefetcher, const char *section) {
    struct import_target target = object_target(prefetcher, section);
    uint64_t ways = max_u64(object_number(prefetcher, "table_assoc", 4), 1);
    import_count(target, "prefetcher.ways", ways);
    import_count(target, "prefetcher.sets",
                 object_number(prefetcher, "table_sets", object_number(prefetcher, "table_entries", 64) / ways));
    import_count(target, "prefetcher.degree", object_number(prefetcher, "degree", 4));
    uint64_t ceiling = low_mask(min_u64(object_number(prefetcher, "confidence_counter_bits", 3), 8));
    uint64_t percent = min_u64(object_number(prefetcher, "confidence_threshold", 50), 100);
    import_count(target, "prefetcher.ceiling", ceiling);
    import_count(target, "prefetcher.threshold", max_u64(divide_up(ceiling * percent, 100), 1));
}

static void map_tagged(struct object prefetcher, const char *section) {
    import_count(object_target(prefetcher, section), "prefetcher.degree", object_number(prefetcher, "degree", 2));
    import_switch(object_target(prefetcher, section), "prefetcher.tagged",
                  !object_is(prefetcher, "prefetch_on_access", "true"));
}

static void map_prefetcher(struct object cache, const char *section) {
    static const struct stand_in prefetchers[] = {{"StridePrefetcher", "confident_stride", true, map_stride},
                                                  {"TaggedPrefetcher", "next_line", true, map_tagged},
                                                  {"BOPPrefetcher", "best_offset", false, NULL},
                                                  {"SignaturePath", "spp", false, NULL},
                                                  {"", "none", false, NULL}};
    struct object prefetcher = object_child(cache, "prefetcher");
    struct import_target target = object_target(cache, section);
    if (!prefetcher.parameters) {
        import_text(target, "prefetcher", "none");
        return;
    }
    choose(prefetcher, section, "prefetcher", prefetchers);
    /* gem5 keeps one MSHR more than the reserve from prefetches. */
    uint64_t mshrs = max_u64(object_needed(cache, "mshrs"), 1),
             kept = object_number(cache, "demand_mshr_reserve", 1) + 1;
    import_count(target, "prefetch_mshr_share", max_u64((mshrs - min_u64(kept, mshrs)) * 100 / mshrs, 1));
    import_count(target, "prefetch_queue", object_number(prefetcher, "queue_size", 32));
    import_switch(target, "prefetch_on_stores", !object_is(prefetcher, "on_write", "false"));
}

/* Before 2018 the tags were the replacement policy. */
void gem5_map_policies(struct object cache, const char *section) {
    static const struct stand_in replacements[] = {
        {"TreePLRU", "plru", true, NULL}, {"WeightedLRU", "lru", false, NULL}, {"LRU", "lru", true, NULL},
        {"FIFO", "fifo", true, NULL},     {"Random", "random", true, NULL},    {"RRIP", "srrip", true, map_rrip},
        {"SHiP", "ship", false, NULL},    {"Dueling", "drrip", false, NULL},   {"", "lru", false, NULL}};
    struct object policy = object_child(cache, object_has(cache, "replacement_policy") ? "replacement_policy" : "tags");
    if (policy.parameters)
        choose(policy, section, "replacement", replacements);
    map_prefetcher(cache, section);
}
