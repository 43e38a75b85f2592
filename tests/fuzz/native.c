/* Checksums would stop nearly every input at the door, so the input is the content of a trace's streams, and is framed
 * here. It starts with a byte of choices. Each section is a byte for its kind, then each stream's size and bytes.
 * An input that starts with the magic is read as it is. */
#include "trace/native/reader.h"
#include "trace/native/section.h"
#include "trace/summary.h"

#include <stdlib.h>
#include <unistd.h>

enum { AS_STREAM = 1, BY_LANE = 2, SKIP = 4, SALVAGE = 8, MOST_UNITS = 200000 };

static const struct {
    enum section_kind kind;
    size_t streams;
} kinds[] = {{SECTION_HEAD, 1},
             {SECTION_CHUNK, CHUNK_STREAM_COUNT},
             {SECTION_PART, PART_STREAM_COUNT},
             {SECTION_SYMBOLS, 1},
             {SECTION_INDEX, INDEX_STREAM_COUNT}};

static void frame(struct cursor cursor, const char *path) {
    struct section_writer writer;
    struct error error;
    uint64_t offsets[COUNT_OF(kinds)] = {0};
    if (!section_writer_open(&writer, path, &error))
        abort();
    while (cursor_left(&cursor)) {
        size_t kind = take_byte(&cursor) % COUNT_OF(kinds);
        struct bytes streams[PART_STREAM_COUNT];
        for (size_t i = 0; i < kinds[kind].streams; i++) {
            size_t size = take_number(&cursor);
            streams[i] = (struct bytes){.data = (uint8_t *)cursor.next, .size = min_u64(size, cursor_left(&cursor))};
            cursor.next += streams[i].size;
        }
        offsets[kind] = writer.offset;
        section_write(&writer, kinds[kind].kind, streams, kinds[kind].streams);
    }
    if (!section_writer_finish(&writer, offsets[3], offsets[4], &error))
        abort();
    section_writer_close(&writer);
}

static struct trace_source *open_framed(const uint8_t *data, size_t size, struct error *error) {
    char *path = text_format("/tmp/strata-fuzz-%d", getpid());
    frame((struct cursor){.next = data + 1, .end = data + size}, path);
    struct trace_source *source;
    if (*data & SALVAGE) {
        source = native_salvage(path, NULL, error);
    } else {
        struct input *input = input_open(path, error);
        input->regular = !(*data & AS_STREAM);
        source = native_open(path, input, &(struct trace_options){.lanes = *data & BY_LANE}, error);
    }
    unlink(path);
    free(path);
    return source && (*data & SKIP) ? trace_slice(source, *data, 300) : source;
}

static bool is_short(void *context, uint64_t units, struct error *error) {
    return (units < MOST_UNITS && ++*(size_t *)context < MOST_UNITS / 200) || error_set(error, "long enough");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct trace_summary summary;
    struct error error;
    if (!size)
        return 0;
    struct trace_source *source =
        native_recognise(data, size)
            ? native_open("input", input_from_memory("input", data, size), &(struct trace_options){0}, &error)
            : open_framed(data, size, &error);
    if (source)
        trace_summarise(source, &summary, is_short, &(size_t){0}, &error);
    trace_close(source);
    return 0;
}
