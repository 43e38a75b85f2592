/* The trace source around a format's functions. */
#include "trace/formats/reader.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char reader_too_many_threads[] = "the trace has more threads than the limit of 1024";
_Static_assert(TRACE_MAX_THREADS == 1024, "the message states the limit");

/* Small compressed files can hold terabytes of blank lines or comments. */
static bool read_some(struct reader *reader, struct error *error) {
    enum { GAP_MAX = 32 << 20 };
    const struct builder *builder = &reader->builder;
    const void *block = builder->block, *record = builder->record;
    if (!reader->format->read(reader, error))
        return false;
    if (builder->block != block || builder->record != record)
        reader->last_addition = input_offset(reader->input);
    return input_offset(reader->input) - reader->last_addition <= GAP_MAX ||
           error_at_byte(error, reader->input->name, reader->last_addition,
                         "no instruction or access follows within the limit of 32 MiB; check that this is a %s trace",
                         reader->format->name);
}

void reader_warn_unverified(struct warnings *warnings, const char *name) {
    warnings_add(warnings,
                 "%s: the part that was read is not verified, as its checksum lies far beyond the region; strata info "
                 "verifies all of it",
                 name);
}

void reader_warn_unchecked(struct warnings *warnings, const char *name, const struct input *input) {
    if (input->packed && !input->checked)
        warnings_add(warnings, "%s was compressed without a checksum, so damage to it may go unseen", name);
}

bool reader_verify(struct reader *reader, uint64_t cost, struct error *error) {
    bool verified = false;
    if (reader_can_afford(cost) && !input_verify(reader->input, cost, &verified, error))
        return false;
    if (!verified)
        reader_warn_unverified(reader->options.warnings, reader->source.name);
    return true;
}

static bool verify(struct trace_source *source, struct error *error) {
    struct reader *reader = CONTAINER_OF(source, struct reader, source);
    return reader_verify(reader, input_verify_cost(reader->input), error);
}

bool reader_blame_damage(struct input *input, struct error *error) {
    bool verified;
    uint64_t cost = input ? input_verify_cost(input) : UINT64_MAX;
    if (reader_can_afford(cost))
        input_verify(input, cost, &verified, error);
    return false;
}

static bool next_batch(struct trace_source *source, struct batch *batch, struct error *error) {
    struct reader *reader = CONTAINER_OF(source, struct reader, source);
    const struct trace_options *options = &reader->options;
    uint32_t own_thread = options->lanes > 1 ? options->lane : 0;
    if (!reader->finished && !read_some(reader, error))
        return reader_blame_damage(reader->input, error);
    *batch = (struct batch){.thread = own_thread};
    if (reader->builder.full || reader->finished) {
        struct batch taken;
        builder_take(&reader->builder, source->info.facts & TRACE_HAS_TIMES, &taken);
        if (options->lanes <= 1 || taken.thread % options->lanes == options->lane)
            *batch = taken;
    }
    if (reader->finished)
        batch->marker.kind = MARKER_END;
    return true;
}

static double progress(const struct trace_source *source) {
    const struct reader *reader = CONTAINER_OF(source, struct reader, source);
    return reader->input ? input_progress(reader->input) : 0;
}

static void close_reader(struct trace_source *source) {
    struct reader *reader = CONTAINER_OF(source, struct reader, source);
    if (reader->format->stop)
        reader->format->stop(reader);
    input_close(reader->input);
    map_free(&reader->thread_numbers);
    free((char *)source->name);
    free(reader->state);
    free(reader);
}

struct reader *reader_create(const struct format *format, struct input *input, const struct trace_options *options) {
    static const struct trace_source_ops ops = {
        .next = next_batch, .verify = verify, .progress = progress, .close = close_reader};
    struct reader *reader = reallocate(NULL, 1, sizeof *reader);
    memset(reader, 0, offsetof(struct reader, builder.blocks)); /* the large arrays are written before they are read */
    reader->source = (struct trace_source){
        .ops = &ops,
        .name = text_copy(input->name),
        .format = format->name,
        .info = {.facts = format->facts, .threads = format->threaded ? 0 : 1},
        .reopenable = input->regular,
    };
    snprintf(reader->source.info.origin, sizeof reader->source.info.origin, "%s", format->name);
    reader->format = format;
    reader->input = input;
    reader->options = *options;
    reader->state = allocate(1, max_u64(format->state_size, 1));
    reader->text.fit = FIT_GOOD;
    builder_start(&reader->builder);
    return reader;
}

bool reader_start(struct reader *reader, struct error *error) {
    return !reader->format->start || reader->format->start(reader, error);
}

const char *reader_columns(const struct reader *reader) {
    const char *colon = reader->options.format ? strchr(reader->options.format, ':') : NULL;
    return colon ? colon + 1 : NULL;
}

bool reader_thread_number(struct reader *reader, uint64_t id, uint32_t *number) {
    if (reader->keeps_thread_ids) {
        *number = (uint32_t)id;
        return id < TRACE_MAX_THREADS;
    }
    uint64_t *known = map_find(&reader->thread_numbers, id);
    if (!known) {
        size_t count = reader->thread_numbers.count;
        if (count == TRACE_MAX_THREADS)
            return false;
        *(known = map_insert(&reader->thread_numbers, id)) = count;
    }
    *number = (uint32_t)*known;
    return true;
}

bool reader_cut(const struct reader *reader, struct error *error) {
    return error_at_byte(error, reader->input->name, input_offset(reader->input),
                         "the file is cut short in %s record %" PRIu64 "; copy or make it again", reader->format->name,
                         reader->records + 1);
}

bool reader_damaged(const struct reader *reader, const char *cause, struct error *error) {
    return error_at_byte(error, reader->input->name, input_offset(reader->input),
                         "%s record %" PRIu64 ": %s; the file is damaged, or needs another --from",
                         reader->format->name, reader->records + 1, cause);
}
