/* A cut or damaged trace is an error that names a byte, and never another result. */
#include "native/script.h"
#include "trace/native/metadata.h"
#include "trace/native/reader.h"
#include "trace/native/section.h"
#include "trace/open.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static char *path;
static struct error error;
static struct script script;
static uint8_t bytes[1 << 12];
static size_t size;
static int file;

static void write_trace(void) {
    path = scratch_file();
    struct symbols symbols = {0};
    symbols_add_name(&symbols, "main");
    script = script_write_random(&(struct recipe){.seed = 5, .blocks = 30, .threads = 2, .shapes = 2, .ids = true},
                                 path, 2, &symbols);
    symbols_free(&symbols);
    file = open(path, O_RDWR);
    size = (size_t)read(file, bytes, sizeof bytes);
    cr_assert(size > 500 && size < sizeof bytes);
}

static void remove_trace(void) {
    close(file);
    scratch_remove(path);
    script_free(&script);
}

TestSuite(damage, .init = write_trace, .fini = remove_trace);

static struct trace_source *open_bytes(size_t count) {
    return trace_open_input(input_from_memory("t", bytes, count), &(struct trace_options){0}, &error);
}

/* Reads the records and not the symbols, as a run does. Returns the offset that the error names. */
static uint64_t failing_offset(struct trace_source *source) {
    struct script found;
    bool done = script_read(source, &found, &error);
    script_free(&found);
    const char *position = done ? NULL : strstr(error.message, ": byte ");
    if (!position)
        cr_assert_fail("%s", done ? "it was read" : error.message);
    return position ? strtoull(position + strlen(": byte "), NULL, 10) : 0;
}

Test(damage, a_cut_anywhere_is_named_and_a_file_refuses_to_open) {
    for (size_t count = size - 1; count > 0; count--) {
        cr_assert_eq(ftruncate(file, (off_t)count), 0);
        cr_assert_null(trace_open(path, NULL, &error));
        cr_assert(failing_offset(NULL) == count && failing_offset(open_bytes(count)) == count, "%s", error.message);
    }
}

Test(damage, any_flipped_bit_is_found) {
    for (size_t bit = 0; bit < size * 8; bit++) {
        size_t at = bit / 8;
        bytes[at] ^= 1 << bit % 8;
        bool named = failing_offset(open_bytes(size)) <= at;
        if (bit % 8 == at % 8)
            named &=
                pwrite(file, &bytes[at], 1, (off_t)at) == 1 && failing_offset(trace_open(path, NULL, &error)) <= at;
        bytes[at] ^= 1 << bit % 8;
        if (!named || pwrite(file, &bytes[at], 1, (off_t)at) != 1)
            cr_assert_fail("bit %zu: %s", bit, error.message);
    }
}

Test(damage, bytes_after_the_end_are_refused) {
    cr_assert_eq(write(file, bytes, size), (ssize_t)size);
    cr_expect_eq(failing_offset(trace_open(path, NULL, &error)), size);
    cr_expect_eq(failing_offset(open_bytes(size + 1)), size);
}

Test(damage, salvage_gives_a_beginning_that_grows_to_the_whole) {
    size_t longest = script.count, lengths = 0;
    for (size_t count = size; count > 0; count--) {
        cr_assert_eq(ftruncate(file, (off_t)count), 0);
        struct warnings warnings = {0};
        struct script found, beginning = script;
        if (script_read(native_salvage(path, &warnings, &error), &found, &error))
            cr_assert(found.count && warnings.count == (count < size));
        else
            cr_assert(strstr(error.message, "nothing to salvage"), "%s", error.message);
        cr_assert(found.count <= longest && (count < size - 40 || found.count == script.count));
        lengths += found.count < longest;
        longest = beginning.count = found.count;
        script_expect_equal(&found, &beginning);
        script_free(&found);
        warnings_free(&warnings);
    }
    cr_expect_geq(lengths, 3);
}

/* Writes a stream with sound checksums whose one chunk has this directory and schedule. */
static void expect_chunk_refused(const uint64_t *numbers, size_t count, size_t schedule_bytes, const char *what) {
    struct section_writer writer;
    struct bytes head = {0}, streams[CHUNK_STREAM_COUNT] = {0};
    cr_assert(section_writer_open(&writer, path, &error));
    metadata_put_info(&head, &script.info);
    section_write(&writer, SECTION_HEAD, &head, 1);
    for (size_t i = 0; i < count; i++)
        put_number(&streams[CHUNK_DIRECTORY], numbers[i]);
    memset(bytes_room(&streams[CHUNK_SCHEDULE], schedule_bytes), 0, schedule_bytes);
    streams[CHUNK_SCHEDULE].size = schedule_bytes;
    section_write(&writer, SECTION_CHUNK, streams, CHUNK_STREAM_COUNT);
    cr_assert(section_writer_finish(&writer, 0, 0, &error));
    section_writer_close(&writer);
    failing_offset(native_salvage(path, NULL, &error));
    cr_expect(strstr(error.message, what), "%s", error.message);
    free(head.data);
    free(streams[CHUNK_DIRECTORY].data);
    free(streams[CHUNK_SCHEDULE].data);
}

Test(damage, claims_over_the_limits_are_refused) {
    expect_chunk_refused((uint64_t[]){TRACE_MAX_THREADS + 1}, 1, 0, "directory");
    expect_chunk_refused((uint64_t[]){1, 0, 1, 1, CHUNK_MAX_CODE + 1, 1}, 6, 0, "directory");
    expect_chunk_refused((uint64_t[]){1, 0, 1, 1, 1, PART_MAX_NODES + 1}, 6, 0, "directory");
    expect_chunk_refused((uint64_t[]){0}, 1, CHUNK_MAX_BYTES, "unpacked size");
}
