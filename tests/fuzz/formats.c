/* Fuzzes the readers of other tools' formats. With FORMATS set to a list such as "din,xdin", each input is read as each
 * of those, and "list:core+kind+address" names a list's columns. Without it, the input goes through decompression and
 * recognition. Every batch must keep record.h's rules.
 */
#include "base/memory.h"
#include "trace/open.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCHES_MAX = 16 }; /* a few bytes can stand for billions of instructions */

static void check_record(const struct instruction *record) {
    assert(record->op < OP_CLASS_COUNT && record->branch < BRANCH_KIND_COUNT);
    assert(record->source_count <= MAX_SOURCES && record->destination_count <= MAX_DESTINATIONS);
    assert(record->operand_count <= MAX_OPERANDS && record->address_source_count <= record->source_count);
    for (size_t i = 0; i < MAX_SOURCES; i++)
        assert(!record->sources[i] == (i >= record->source_count));
    for (size_t i = 0; i < MAX_DESTINATIONS; i++)
        assert(!record->destinations[i] == (i >= record->destination_count));
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        assert(i < record->operand_count ? record->operands[i].kind < ACCESS_KIND_COUNT
                                         : !record->operands[i].kind && !record->operands[i].size);
}

static void check_block(const struct trace_info *info, const struct block *block) {
    assert(block->length && (block->taken || !block->target));
    assert(block_is_bare(block) || info->facts & TRACE_HAS_INSTRUCTIONS);
    assert(!block->taken || block->code[block->length - 1].branch);
    size_t operands = 0;
    for (size_t i = 0; i < block->length; i++) {
        const struct instruction *record = &block->code[i];
        check_record(record);
        assert(!(record->flags & INSTRUCTION_BARE) == !block_is_bare(block));
        assert(!record->branch || i + 1 == block->length);
        operands += record->operand_count;
    }
    assert(operands == block->address_count);
}

static void read_all(struct input *input, const char *format) {
    struct error error;
    struct warnings warnings = {0};
    struct trace_options options = {.format = format, .warnings = &warnings};
    struct trace_source *source = input ? trace_open_input(input, &options, &error) : NULL;
    struct batch batch = {0};
    for (int i = 0; source && i < BATCHES_MAX && batch.marker.kind != MARKER_END && trace_next(source, &batch, &error);
         i++) {
        size_t operands = 0;
        for (size_t j = 0; j < batch.block_count; j++) {
            if (!j || !batch.blocks[j].id || batch.blocks[j].id != batch.blocks[j - 1].id)
                check_block(&source->info, &batch.blocks[j]);
            operands += batch.blocks[j].address_count;
        }
        assert(operands == batch.address_count);
        assert(batch.thread < (source->info.threads ? source->info.threads : TRACE_MAX_THREADS));
    }
    if (source)
        trace_verify(source, &error);
    trace_close(source);
    warnings_free(&warnings);
}

static void read_as_file(const uint8_t *bytes, size_t size) {
    int descriptor = memfd_create("trace", 0);
    if (write(descriptor, bytes, size) != (ssize_t)size)
        abort();
    char *path = text_format("/proc/self/fd/%d", descriptor);
    struct error error;
    read_all(input_open(path, &error), NULL);
    free(path);
    close(descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *formats = getenv("FORMATS");
    if (!formats) {
        read_as_file(bytes, size);
        return 0;
    }
    char *names = text_copy(formats);
    for (char *rest = names; rest;) {
        char *name = strsep(&rest, ",");
        for (char *plus = name; (plus = strchr(plus, '+'));)
            *plus = ',';
        read_all(input_from_memory("trace", bytes, size), name);
    }
    free(names);
    return 0;
}
