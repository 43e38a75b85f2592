#include "analysis/phases/phases.h"

#include "analysis/phases/lines.h"
#include "base/map.h"
#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { JSON_MAX_BYTES = 64 << 20 };

#define LATEST_START (INT64_C(1) << 62)

static int by_start(const void *left, const void *right) {
    const struct phase *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->weight > b->weight) - (a->weight < b->weight);
}

void phases_sort(struct phases *phases) {
    if (phases->count)
        qsort(phases->items, phases->count, sizeof *phases->items, by_start);
}

void phases_free(struct phases *phases) {
    free(phases->items);
    free(phases->trace_path);
    *phases = (struct phases){0};
}

json_t *phases_to_json(const struct phases *phases) {
    json_t *regions = json_array();
    for (const struct phase *phase = phases->items; phase < phases->items + phases->count; phase++)
        json_array_append_new(regions, json_pack("{sI sI sI sf}", "interval", (json_int_t)phase->interval, "start",
                                                 (json_int_t)phase->start, "length", (json_int_t)phase->length,
                                                 "weight", phase->weight));
    const struct trace_identity *identity = &phases->identity;
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, identity->pc_hash);
    return json_pack("{si so s{ss ss sb}}", "version", PHASES_FORMAT_VERSION, "regions", regions, "trace", "content",
                     identity->content.text, "pc_hash", hash, "approximate", identity->approximate);
}

void phases_write_simpoints(const struct phases *phases, FILE *stream) {
    for (size_t i = 0; i < phases->count; i++)
        fprintf(stream, "%" PRIu64 " %zu\n", phases->items[i].interval, i);
}

void phases_write_weights(const struct phases *phases, FILE *stream) {
    for (size_t i = 0; i < phases->count; i++)
        fprintf(stream, "%.17g %zu\n", phases->items[i].weight, i);
}

static double total_weight(const struct phases *phases) {
    double total = 0;
    for (size_t i = 0; i < phases->count; i++)
        total += phases->items[i].weight;
    return total;
}

static bool finish_reading(struct phases *phases, const char *name, struct error *error) {
    double total = total_weight(phases);
    if (total <= 0 || !isfinite(total))
        return error_set(error, "%s: the weights sum to %g; give at least one region, with weights from 0 to 1", name,
                         total);
    phases_sort(phases);
    return true;
}

/* Release 0.1 wrote neither phases.trace nor host.trace_path. */
static void take_identity(const json_t *document, struct phases *phases) {
    const json_t *trace = json_object_get(json_object_get(document, "phases"), "trace");
    const char *name = json_string_value(json_array_get(json_object_get(document, "inputs"), 0));
    const char *path =
        trace ? json_string_value(json_object_get(json_object_get(document, "host"), "trace_path")) : name;
    const char *content = json_string_value(json_object_get(trace, "content"));
    const char *hash = json_string_value(json_object_get(trace, "pc_hash"));
    json_int_t instructions = json_integer_value(json_object_get(json_object_get(document, "stats"), "instructions"));
    phases->identity = (struct trace_identity){
        .instructions = instructions > 0 ? (uint64_t)instructions : 0,
        .pc_hash = hash ? strtoull(hash, NULL, 16) : 0,
        .approximate = trace ? json_is_true(json_object_get(trace, "approximate")) : name && strstr(name, ".bb")};
    snprintf(phases->identity.content.text, sizeof phases->identity.content.text, "%s", content ? content : "");
    phases->trace_path = path ? text_copy(path) : NULL;
}

static bool take_regions(const json_t *document, const char *name, struct phases *phases, struct error *error) {
    const json_t *member = json_object_get(document, "phases"), *regions = json_object_get(member, "regions");
    json_int_t version = json_integer_value(json_object_get(member, "version"));
    if (version > PHASES_FORMAT_VERSION)
        return error_set(error, "%s: its regions are in format %lld, newer than this strata's; run simpoint again",
                         name, version);
    if (!json_is_array(regions))
        return error_set(error, "%s: there is no list phases.regions; name a result of `strata simpoint`", name);
    if (json_array_size(regions) > PHASES_MAX)
        return error_set(error, "%s: there are more regions than the limit of %d; keep fewer", name, PHASES_MAX);
    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_int_t interval = 0, start, length;
        double weight;
        if (json_unpack(json_array_get(regions, i), "{s?I sI sI sF}", "interval", &interval, "start", &start, "length",
                        &length, "weight", &weight) != 0 ||
            start < 0 || length < 1 || (start | length) >= LATEST_START || weight < 0)
            return error_set(
                error, "%s: region %zu needs a whole start and length under 2^62, a length from 1 and a weight from 0",
                name, i);
        APPEND(phases->items, phases->count, phases->capacity) = (struct phase){interval, start, length, weight};
    }
    take_identity(document, phases);
    return finish_reading(phases, name, error);
}

static bool read_whole(struct input *input, char **text, size_t *size, struct error *error) {
    size_t capacity = 0, taken;
    do {
        *text = reserve(*text, &capacity, *size + BUFSIZ, 1);
        if (!input_read(input, *text + *size, BUFSIZ, &taken, error))
            return false;
        *size += taken;
        if (*size > JSON_MAX_BYTES)
            return error_set(error, "%s: it is larger than the limit of 64 MiB; is this the right file?", input->name);
    } while (taken);
    return true;
}

bool phases_read_json(struct input *input, struct phases *phases, struct error *error) {
    char *text = NULL;
    size_t size = 0;
    bool done = read_whole(input, &text, &size, error);
    if (done) {
        size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        json_error_t fault;
        json_t *document = json_loadb(text + mark, size - mark, 0, &fault);
        done = document ? take_regions(document, input->name, phases, error)
                        : error_at_line(error, input->name, fault.line,
                                        "%s; name a result of `strata simpoint`, or a file ending in .simpoints",
                                        fault.text);
        json_decref(document);
    }
    free(text);
    input_close(input);
    return done;
}

/* Some files leave the clusters out, and then a line's place is its cluster. *listed says which the first line did. */
static bool take_cluster(const char *at, size_t place, bool *listed, uint64_t *cluster) {
    *cluster = place;
    bool has_cluster = lines_take_count(&at, cluster);
    *listed = place ? *listed : has_cluster;
    return has_cluster == *listed && (!*at || *at == '#');
}

/* `places` maps a cluster to its place in the list. A weight of -1 marks one that has none yet. */
static bool take_simpoints(struct lines *lines, uint64_t length, struct map *places, struct phases *phases,
                           struct error *error) {
    for (bool listed = false; lines_next_of_numbers(lines, error);) {
        const char *at = lines->text;
        uint64_t interval, cluster;
        if (!at)
            return true;
        if (!lines_take_count(&at, &interval) || !take_cluster(at, phases->count, &listed, &cluster))
            return LINES_FAIL(lines, error, "expected an interval's number and its cluster's, such as '42 0'");
        if (interval >= LATEST_START / length)
            return LINES_FAIL(lines, error, "the interval starts after 2^62 instructions; check the intervals' length");
        if (map_find(places, cluster))
            return LINES_FAIL(lines, error, "cluster %" PRIu64 " is listed twice; keep one", cluster);
        if (phases->count == PHASES_MAX)
            return LINES_FAIL(lines, error, "there are more regions than the limit of %d; keep fewer", PHASES_MAX);
        *map_insert(places, cluster) = phases->count;
        APPEND(phases->items, phases->count, phases->capacity) =
            (struct phase){interval, interval * length, length, -1};
    }
    return false;
}

static bool take_weights(struct lines *lines, struct map *places, struct phases *phases, struct error *error) {
    bool listed = false;
    for (uint64_t row = 0; lines_next_of_numbers(lines, error); row++) {
        const char *at = lines->text;
        uint64_t cluster;
        double weight;
        if (!at)
            return true;
        if (!lines_take_weight(&at, &weight) || !take_cluster(at, row, &listed, &cluster))
            return LINES_FAIL(lines, error, "expected a weight and a cluster's number, such as '0.25 0'");
        const uint64_t *place = listed ? map_find(places, cluster) : row < phases->count ? &row : NULL;
        if (!place)
            return LINES_FAIL(lines, error,
                              "cluster %" PRIu64 " has no interval; use the two files of one SimPoint run", cluster);
        if (phases->items[*place].weight >= 0)
            return LINES_FAIL(lines, error, "cluster %" PRIu64 " is listed twice; keep one", cluster);
        phases->items[*place].weight = weight;
    }
    return false;
}

bool phases_read_simpoints(struct input *simpoints, struct input *weights, uint64_t interval_length,
                           struct phases *phases, struct error *error) {
    struct lines first = {.input = simpoints}, second = {.input = weights};
    struct map places = {0};
    bool done = take_simpoints(&first, interval_length, &places, phases, error) &&
                take_weights(&second, &places, phases, error);
    for (size_t i = 0; done && i < phases->count; i++)
        if (phases->items[i].weight < 0)
            done = error_set(error, "%s: interval %" PRIu64 " has no weight; use the two files of one SimPoint run",
                             weights->name, phases->items[i].interval);
    done = done && finish_reading(phases, weights->name, error);
    map_free(&places);
    lines_close(&first);
    lines_close(&second);
    return done;
}

/* NULL unless the file has one of the names that SimPoint's users give it: NAME.simpoints, NAME.simpts, or one that
 * starts with the word, as simpoints.out and simpoints0 do. */
static char *weights_beside(const char *path) {
    const char *dot = strrchr(path, '.'), *name = basename(path);
    if (dot && (strcasecmp(dot, ".simpoints") == 0 || strcasecmp(dot, ".simpts") == 0))
        return text_format("%.*s.weights", (int)(dot - path), path);
    if (strncmp(name, "simpoints", strlen("simpoints")) != 0 || strcasestr(name, ".json"))
        return NULL;
    return text_format("%.*sweights%s", (int)(name - path), path, name + strlen("simpoints"));
}

bool phases_read(const char *path, uint64_t interval_length, struct phases *phases, struct error *error) {
    char *weights_path = weights_beside(path);
    struct input *input = input_open(path, error), *weights = NULL;
    bool done = input;
    if (done && weights_path && !interval_length)
        done = error_set(error, "%s: SimPoint's files do not say how long an interval is; give --region-length", path);
    else if (done && !weights_path && interval_length)
        done = error_set(error, "%s: --region-length is only for a file ending in .simpoints; leave it out", path);
    else if (done && weights_path)
        done = (weights = input_open(weights_path, error)) != NULL;
    if (!done)
        input_close(input);
    else if (weights)
        done = phases_read_simpoints(input, weights, interval_length, phases, error);
    else
        done = phases_read_json(input, phases, error);
    free(weights_path);
    return done;
}

struct weighted_region *phases_regions(const struct phases *phases, uint64_t warmup) {
    struct weighted_region *regions = allocate(phases->count, sizeof *regions);
    for (size_t i = 0; i < phases->count; i++) {
        const struct phase *phase = &phases->items[i];
        uint64_t warmed = min_u64(warmup, phase->start);
        regions[i] = (struct weighted_region){{phase->start - warmed, warmed, phase->length}, phase->weight};
    }
    return regions;
}
