/* No record of a chunk is given until all of the chunk that this reader needs has passed its checksums. A plain file's
 * tail and index are checked when it is opened, so a cut is found even by a run that stops early. */
#include "trace/native/reader.h"

#include "trace/native/decoder.h"
#include "trace/native/metadata.h"
#include "trace/native/section.h"
#include "trace/native/upgrade.h"

#include <inttypes.h>
#include <stdlib.h>

struct thread_state {
    uint64_t signal_before_chunk;
    uint64_t units; /* in the chunks so far */
    bool has_part;
    struct part_summary summary;
    uint64_t part_offset;
    struct bytes streams;
    struct decoder *decoder; /* NULL unless this chunk has a part of the thread, and it is in our lane */
};

struct turn {
    uint32_t thread;
    uint64_t blocks;
    struct marker marker;
};

enum stage { BEFORE_CHUNK, BEFORE_PARTS, IN_CHUNK, AT_END };

struct reader {
    struct trace_source source;
    struct section_reader file;
    uint32_t lane, lanes;
    bool salvaging;
    struct warnings *warnings;
    enum stage stage;
    bool used_index; /* so the threads' units are not complete */
    uint64_t chunks_read;

    uint64_t chunk_offset;
    size_t chunk_allowance, chunk_blocks_left;
    struct bytes chunk_streams, spare_streams;
    struct cursor schedule;
    struct turn turn;
    uint32_t signals_to_repeat; /* after a jump: the threads below this */
    uint32_t thread_count;
    struct thread_state threads[TRACE_MAX_THREADS];
    struct catalogue catalogue;

    struct section_tail tail;
    struct bytes index_stream;
    struct cursor chunk_list;
    struct trace_ending ending;
    bool knows_ending;
    struct section symbols_section; /* once loaded */
    struct bytes packed_symbols;
    struct symbols *symbols;
    struct batch_storage storage;
};

static struct reader *reader_of(const struct trace_source *source) {
    return CONTAINER_OF(source, struct reader, source);
}

static bool in_lane(const struct reader *reader, uint32_t thread) {
    return reader->lanes <= 1 || thread % reader->lanes == reader->lane;
}

static bool read_streams(struct reader *reader, const struct section *section, struct cursor *streams, size_t count,
                         struct bytes *storage, size_t *allowance, struct error *error) {
    struct section_reader *file = &reader->file;
    return section_load(file, section, &file->payload, error) &&
           section_unpack(file, section, &file->payload, streams, count, storage, allowance, error);
}

static bool read_head(struct reader *reader, struct error *error) {
    struct section section = {0};
    struct cursor stream = {0};
    uint64_t features;
    if (!section_expect(&reader->file, SECTION_HEAD, &section, error) ||
        !read_streams(reader, &section, &stream, 1, &reader->chunk_streams, &(size_t){CHUNK_MAX_BYTES}, error))
        return false;
    if (!metadata_take_info(&stream, reader->file.version, &reader->source.info, &features))
        return section_malformed(&reader->file, section.offset, "the head", error);
    if (reader->file.version == 1)
        upgrade_info(&reader->source.info);
    return !features || error_at_byte(error, reader->file.name, section.offset,
                                      "the trace holds things that this strata would misread; use a newer strata");
}

/* With `all_read`, the index must agree with the chunks. */
static bool read_index(struct reader *reader, bool all_read, struct error *error) {
    struct section section = {0};
    struct cursor streams[INDEX_STREAM_COUNT] = {0}, *stream = &reader->chunk_list;
    size_t count = reader->file.version == 1 ? 1 : INDEX_STREAM_COUNT;
    if (!section_expect(&reader->file, SECTION_INDEX, &section, error) ||
        !read_streams(reader, &section, streams, count, &reader->index_stream, &(size_t){INDEX_MAX_BYTES}, error))
        return false;
    *stream = streams[INDEX_CHUNKS];
    stream->failed |= count > INDEX_ENDING && !metadata_take_ending(&streams[INDEX_ENDING], &reader->ending);
    reader->knows_ending = !stream->failed;
    struct trace_info *info = &reader->source.info;
    info->threads = take_at_most(stream, TRACE_MAX_THREADS);
    info->length = 0;
    stream->failed |= all_read && info->threads != reader->thread_count;
    for (uint32_t i = 0; i < info->threads; i++) {
        uint64_t units = take_number(stream);
        info->length += in_lane(reader, i) ? units : 0;
        stream->failed |= all_read && units != reader->threads[i].units;
    }
    return !stream->failed || section_malformed(&reader->file, section.offset, "the index", error);
}

static bool look_ahead_at_index(struct reader *reader, struct error *error) {
    uint64_t offset = reader->file.offset;
    if (!section_read_tail(&reader->file, &reader->tail, error))
        return false;
    reader->file.offset = reader->tail.index_offset;
    bool done = read_index(reader, false, error);
    reader->file.offset = offset;
    return done;
}

static bool load_packed_symbols(struct reader *reader, const struct section *section, struct error *error) {
    if (!section_load(&reader->file, section, &reader->packed_symbols, error))
        return false;
    reader->symbols_section = *section;
    return true;
}

static bool read_ending(struct reader *reader, const struct section *symbols, struct error *error) {
    reader->stage = AT_END;
    return load_packed_symbols(reader, symbols, error) && read_index(reader, !reader->used_index, error) &&
           section_read_tail(&reader->file, &reader->tail, error);
}

static bool take_directory(struct reader *reader, struct cursor *directory) {
    uint32_t count = take_at_most(directory, TRACE_MAX_THREADS), known = reader->source.info.threads;
    if (count < reader->thread_count || (!reader->file.stream && !reader->salvaging && count > known))
        return false;
    reader->thread_count = count;
    size_t code_left = CHUNK_MAX_CODE, nodes_left = CHUNK_MAX_NODES;
    for (uint32_t i = 0; i < count; i++) {
        struct thread_state *thread = &reader->threads[i];
        thread->signal_before_chunk = take_number(directory);
        thread->has_part = take_at_most(directory, 1);
        thread->summary = (struct part_summary){.thread = i};
        if (!thread->has_part)
            continue;
        thread->units += thread->summary.units = take_at_most(directory, UINT32_MAX);
        code_left -= thread->summary.code = take_at_most(directory, code_left);
        nodes_left -= thread->summary.nodes = take_at_most(directory, min_u64(nodes_left, PART_MAX_NODES));
    }
    return cursor_finished(directory);
}

static bool read_directory(struct reader *reader, struct error *error) {
    struct section section = {0};
    if (!section_next(&reader->file, &section, error))
        return false;
    if (section.kind == SECTION_SYMBOLS)
        return read_ending(reader, &section, error);
    if (section.kind != SECTION_CHUNK)
        return section_malformed(&reader->file, section.offset, "the order of sections", error);
    struct cursor streams[CHUNK_STREAM_COUNT];
    reader->chunk_offset = section.offset;
    reader->chunk_allowance = CHUNK_MAX_BYTES;
    reader->chunk_blocks_left = CHUNK_MAX_BLOCKS;
    if (!read_streams(reader, &section, streams, CHUNK_STREAM_COUNT, &reader->chunk_streams, &reader->chunk_allowance,
                      error))
        return false;
    reader->schedule = streams[CHUNK_SCHEDULE];
    reader->stage = BEFORE_PARTS;
    return take_directory(reader, &streams[CHUNK_DIRECTORY]) ||
           section_malformed(&reader->file, section.offset, "a chunk's directory", error);
}

static bool read_part(struct reader *reader, struct thread_state *thread, bool wanted, struct error *error) {
    struct section section = {0};
    struct cursor streams[PART_STREAM_COUNT];
    if (!section_expect(&reader->file, SECTION_PART, &section, error))
        return false;
    if (!wanted)
        return section_skip(&reader->file, &section, error);
    thread->streams = reader->spare_streams;
    reader->spare_streams = (struct bytes){0};
    if (!read_streams(reader, &section, streams, PART_STREAM_COUNT, &thread->streams, &reader->chunk_allowance, error))
        return false;
    thread->part_offset = section.offset;
    thread->decoder =
        decoder_create(&thread->summary, streams, reader->file.version, &reader->source.info, &reader->catalogue);
    return thread->decoder || section_malformed(&reader->file, section.offset, "a chunk's code", error);
}

static bool read_parts(struct reader *reader, bool wanted, struct error *error) {
    for (uint32_t i = 0; i < reader->thread_count; i++)
        if (reader->threads[i].has_part && !read_part(reader, &reader->threads[i], wanted && in_lane(reader, i), error))
            return false;
    reader->stage = wanted ? IN_CHUNK : BEFORE_CHUNK;
    reader->chunks_read++;
    return true;
}

/* The largest buffer of streams is kept for the next chunk, as fresh memory costs the host a fault for each page. */
static void free_parts(struct reader *reader) {
    for (struct thread_state *thread = reader->threads; thread < reader->threads + reader->thread_count; thread++) {
        bool is_kept = thread->streams.capacity > reader->spare_streams.capacity;
        free((is_kept ? reader->spare_streams : thread->streams).data);
        if (is_kept)
            reader->spare_streams = thread->streams;
        decoder_free(thread->decoder);
        thread->decoder = NULL;
        thread->streams = (struct bytes){0};
    }
}

static bool fail_in_part(const struct reader *reader, const struct thread_state *thread, struct error *error) {
    return section_malformed(&reader->file, thread->part_offset, "a chunk's record stream", error);
}

static bool leave_chunk(struct reader *reader, struct error *error) {
    for (struct thread_state *thread = reader->threads; thread < reader->threads + reader->thread_count; thread++)
        if (thread->decoder && !decoder_finished(thread->decoder))
            return fail_in_part(reader, thread, error);
    free_parts(reader);
    reader->stage = BEFORE_CHUNK;
    return true;
}

static bool take_turn(struct reader *reader, struct error *error) {
    struct cursor *schedule = &reader->schedule;
    struct turn turn = {.thread = take_at_most(schedule, TRACE_MAX_THREADS - 1)};
    reader->chunk_blocks_left -= turn.blocks = take_at_most(schedule, reader->chunk_blocks_left);
    turn.marker.kind = take_at_most(schedule, MARKER_KIND_COUNT - 1);
    if (turn.marker.kind != MARKER_NONE) {
        turn.marker.thread = take_at_most(schedule, TRACE_MAX_THREADS - 1);
        turn.marker.value = take_number(schedule);
    }
    if (schedule->failed || turn.marker.kind == MARKER_END || !reader->threads[turn.thread].has_part)
        return section_malformed(&reader->file, reader->chunk_offset, "a chunk's schedule", error);
    if (in_lane(reader, turn.thread))
        reader->turn = turn;
    return true;
}

static void repeat_a_signal(struct reader *reader) {
    uint32_t thread = --reader->signals_to_repeat;
    uint64_t value = reader->threads[thread].signal_before_chunk;
    if (value && in_lane(reader, thread))
        reader->turn = (struct turn){.thread = thread, .marker = {MARKER_SIGNAL, thread, value}};
}

static bool find_turn(struct reader *reader, struct error *error) {
    bool sound = true;
    while (sound && !reader->turn.blocks && reader->turn.marker.kind == MARKER_NONE) {
        if (reader->signals_to_repeat)
            repeat_a_signal(reader);
        else if (reader->stage == AT_END)
            reader->turn = (struct turn){.marker.kind = MARKER_END};
        else if (reader->stage == BEFORE_CHUNK)
            sound = read_directory(reader, error);
        else if (reader->stage == BEFORE_PARTS)
            sound = read_parts(reader, true, error);
        else
            sound = cursor_left(&reader->schedule) ? take_turn(reader, error) : leave_chunk(reader, error);
    }
    return sound;
}

/* Turns the fault that ends a salvage into the end of the trace. */
static bool settle_for_whole_chunks(struct reader *reader, struct error *error) {
    char *remedy = strstr(error->message, "; " NATIVE_SALVAGE_REMEDY);
    if (!remedy)
        return false;
    *remedy = '\0';
    if (!reader->chunks_read)
        return error_set(error, "%s; no chunk before it is whole, so there is nothing to salvage", error->message);
    warnings_add(reader->warnings, "%s; salvaged the %" PRIu64 " whole chunk%s before it%s", error->message,
                 reader->chunks_read, reader->chunks_read == 1 ? "" : "s",
                 reader->symbols_section.offset ? "" : ", without symbols");
    if (!reader->knows_ending)
        reader->ending = (struct trace_ending){.how = PROGRAM_INTERRUPTED, .cut = true};
    reader->stage = AT_END;
    return find_turn(reader, error);
}

static bool reader_next(struct trace_source *source, struct batch *batch, struct error *error) {
    struct reader *reader = reader_of(source);
    struct turn *turn = &reader->turn;
    if (!turn->blocks && !find_turn(reader, error) && !(reader->salvaging && settle_for_whole_chunks(reader, error)))
        return false;
    *batch = (struct batch){.thread = turn->thread};
    reader->storage.units = 0;
    if (turn->blocks) {
        struct thread_state *thread = &reader->threads[turn->thread];
        if (!decoder_next(thread->decoder, turn->blocks, &reader->storage, batch))
            return fail_in_part(reader, thread, error);
        turn->blocks -= batch->block_count;
    }
    if (!turn->blocks) {
        batch->marker = turn->marker;
        turn->marker = (struct marker){0};
    }
    return true;
}

static uint64_t reader_batch_units(const struct trace_source *source) {
    return reader_of(source)->storage.units;
}

/* Moves to the last chunk that starts at or before `count`, and returns where that is. */
static uint64_t jump_by_index(struct reader *reader, uint64_t count) {
    uint64_t offset = 0, start = 0;
    for (struct cursor list = reader->chunk_list; cursor_left(&list);) {
        uint64_t step = take_number(&list), units_before = take_number(&list);
        if (list.failed || units_before > count - start || step > reader->tail.symbols_offset - offset)
            break;
        start += units_before;
        reader->file.offset = offset += step;
    }
    reader->used_index = true;
    return start;
}

static uint64_t units_in_lane(const struct reader *reader) {
    uint64_t units = 0;
    for (uint32_t i = 0; i < reader->thread_count; i++)
        units += in_lane(reader, i) ? reader->threads[i].summary.units : 0;
    return units;
}

/* The index counts all threads and a stream has none, so lanes and streams step from directory to directory. */
static bool reader_jump(struct trace_source *source, uint64_t count, uint64_t *passed, struct error *error) {
    struct reader *reader = reader_of(source);
    *passed = 0;
    if (reader->salvaging)
        return true;
    if (!reader->file.stream && reader->lanes <= 1)
        *passed = jump_by_index(reader, count);
    while (read_directory(reader, error)) {
        if (reader->stage == AT_END)
            return true;
        if (units_in_lane(reader) > count - *passed) {
            reader->signals_to_repeat = reader->thread_count;
            return true;
        }
        *passed += units_in_lane(reader);
        if (!read_parts(reader, false, error))
            break;
    }
    return false;
}

static bool look_ahead_at_symbols(struct reader *reader, struct error *error) {
    struct section section = {0};
    uint64_t offset = reader->file.offset;
    reader->file.offset = reader->tail.symbols_offset;
    bool done =
        section_expect(&reader->file, SECTION_SYMBOLS, &section, error) && load_packed_symbols(reader, &section, error);
    reader->file.offset = offset;
    return done;
}

static void drop_symbols(struct reader *reader) {
    if (reader->symbols)
        symbols_free(reader->symbols);
    free(reader->symbols);
    reader->symbols = NULL;
}

static bool unpack_symbols(struct reader *reader, struct error *error) {
    struct bytes storage = {0};
    struct cursor stream = {0};
    bool done = section_unpack(&reader->file, &reader->symbols_section, &reader->packed_symbols, &stream, 1, &storage,
                               &(size_t){SYMBOLS_MAX_BYTES}, error);
    if (done && cursor_left(&stream)) {
        reader->symbols = allocate(1, sizeof *reader->symbols);
        if (!metadata_take_symbols(&stream, reader->file.version, reader->symbols)) {
            drop_symbols(reader);
            done = section_malformed(&reader->file, reader->symbols_section.offset, "the symbol table", error);
        }
    }
    free(storage.data);
    return done;
}

static bool reader_symbols(struct trace_source *source, const struct symbols **symbols, struct error *error) {
    struct reader *reader = reader_of(source);
    *symbols = NULL;
    if (!reader->symbols_section.offset && reader->tail.symbols_offset && !look_ahead_at_symbols(reader, error))
        return false;
    if (reader->symbols_section.offset && !reader->symbols && !unpack_symbols(reader, error))
        return false;
    if (reader->symbols && reader->lanes > 1) /* their times count the other threads' units too */
        reader->symbols->allocations.size = 0;
    *symbols = reader->symbols;
    return true;
}

static struct trace_ending reader_ending(const struct trace_source *source) {
    return reader_of(source)->ending;
}

static double reader_progress(const struct trace_source *source) {
    const struct section_reader *file = &reader_of(source)->file;
    return file->stream ? input_progress(file->stream) : ratio((double)file->offset, (double)file->file_size);
}

static void reader_close(struct trace_source *source) {
    struct reader *reader = reader_of(source);
    section_reader_close(&reader->file);
    free_parts(reader);
    drop_symbols(reader);
    catalogue_free(&reader->catalogue);
    free(reader->chunk_streams.data);
    free(reader->spare_streams.data);
    free(reader->index_stream.data);
    free(reader->packed_symbols.data);
    free(reader);
}

bool native_recognise(const uint8_t *bytes, size_t size) {
    size_t wrong = 0;
    for (size_t i = 0; i < min_u64(size, NATIVE_MAGIC_BYTES); i++)
        wrong += bytes[i] != (uint8_t)NATIVE_MAGIC[i];
    return size && wrong <= (size >= NATIVE_MAGIC_BYTES);
}

static struct trace_source *open_reader(const char *path, struct input *input, const struct trace_options *options,
                                        bool salvaging, struct error *error) {
    static const struct trace_source_ops ops = {.next = reader_next,
                                                .jump = reader_jump,
                                                .batch_units = reader_batch_units,
                                                .symbols = reader_symbols,
                                                .ending = reader_ending,
                                                .progress = reader_progress,
                                                .close = reader_close};
    struct reader *reader = allocate(1, sizeof *reader);
    reader->source = (struct trace_source){.ops = &ops, .format = "strata", .reopenable = input->regular};
    reader->lane = options->lane;
    reader->lanes = options->lanes;
    reader->warnings = options->warnings;
    reader->salvaging = salvaging;
    if (section_reader_open(&reader->file, path, input, error) && read_head(reader, error) &&
        (reader->file.stream || salvaging || look_ahead_at_index(reader, error))) {
        reader->source.name = reader->file.name;
        return &reader->source;
    }
    if (salvaging)
        settle_for_whole_chunks(reader, error);
    reader_close(&reader->source);
    return NULL;
}

struct trace_source *native_open(const char *path, struct input *input, const struct trace_options *options,
                                 struct error *error) {
    return open_reader(path, input, options, false, error);
}

struct trace_source *native_salvage(const char *path, struct warnings *warnings, struct error *error) {
    struct input *input = input_open(path, error);
    return input ? open_reader(path, input, &(struct trace_options){.warnings = warnings}, true, error) : NULL;
}
