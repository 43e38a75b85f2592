#include "trace/writers/exporter.h"

#include "base/memory.h"
#include "trace/writers/packer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 16, NO_THREAD = TRACE_MAX_THREADS };

struct exporter {
    struct trace_sink sink;
    const struct export_format *format;
    struct export_state state;
    struct packer packer;
    char *name;
    uint32_t thread;
    bool mixed_threads;
    char *end;
    char buffer[BUFFER_BYTES + EXPORT_RECORD_MAX];
};

static bool flush(struct exporter *exporter, struct error *error) {
    size_t size = (size_t)(exporter->end - exporter->buffer);
    exporter->end = exporter->buffer;
    return packer_write(&exporter->packer, exporter->buffer, size, error);
}

static bool note_thread(struct exporter *exporter, uint32_t thread, struct error *error) {
    exporter->mixed_threads |= exporter->thread != NO_THREAD && exporter->thread != thread;
    exporter->thread = thread;
    return !exporter->mixed_threads || !exporter->format->one_thread ||
           error_set(error,
                     "%s: a %s file holds one thread, and this trace has several; write a file for each with "
                     "`strata convert --thread N`",
                     exporter->name, exporter->format->name);
}

static bool exporter_write(struct trace_sink *sink, const struct batch *batch, struct error *error) {
    struct exporter *exporter = CONTAINER_OF(sink, struct exporter, sink);
    if (batch->block_count && !note_thread(exporter, batch->thread, error))
        return false;
    struct export_record record = {.addresses = batch->addresses, .times = batch->times};
    for (size_t b = 0; b < batch->block_count; b++) {
        const struct block *block = &batch->blocks[b];
        for (unsigned i = 0; i < block->length; i++) {
            record.code = &block->code[i];
            record.taken = block->taken && i + 1 == block->length;
            exporter->end = exporter->format->write(&exporter->state, &record, exporter->end);
            if (record.code->operand_count) {
                record.addresses += record.code->operand_count;
                record.times = record.times ? record.times + record.code->operand_count : NULL;
            }
            if (exporter->end >= exporter->buffer + BUFFER_BYTES && !flush(exporter, error))
                return false;
        }
    }
    return true;
}

static void warn_of_loss(const struct exporter *exporter, uint64_t count, const char *what) {
    if (count)
        warnings_add(exporter->state.warnings, "%s: the %s format has no room for %" PRIu64 " of the trace's %s",
                     exporter->name, exporter->format->name, count, what);
}

static bool exporter_finish(struct trace_sink *sink, const struct symbols *symbols, struct error *error) {
    (void)symbols;
    struct exporter *exporter = CONTAINER_OF(sink, struct exporter, sink);
    warn_of_loss(exporter, exporter->state.lost_accesses, "accesses");
    warn_of_loss(exporter, exporter->state.lost_registers, "register operands");
    if (exporter->mixed_threads)
        warnings_add(exporter->state.warnings,
                     "%s: the threads are merged into one stream; `strata convert --thread N` writes only one",
                     exporter->name);
    return flush(exporter, error) && packer_commit(&exporter->packer, error);
}

static void exporter_close(struct trace_sink *sink) {
    struct exporter *exporter = CONTAINER_OF(sink, struct exporter, sink);
    packer_close(&exporter->packer);
    free(exporter->name);
    free(exporter);
}

struct trace_sink *exporter_create(const struct export_format *format, const char *path, const struct trace_info *info,
                                   struct warnings *warnings, struct error *error) {
    static const struct trace_sink_ops ops = {exporter_write, exporter_finish, exporter_close};
    struct exporter *exporter = allocate(1, sizeof *exporter);
    exporter->sink.ops = &ops;
    exporter->format = format;
    exporter->name = text_copy(strcmp(path, "-") == 0 ? "standard output" : path);
    exporter->state = (struct export_state){.info = *info, .name = exporter->name, .warnings = warnings};
    exporter->thread = NO_THREAD;
    exporter->end = format->write_heading ? format->write_heading(info, exporter->buffer) : exporter->buffer;
    if ((!format->start || format->start(&exporter->state, error)) &&
        packer_open(&exporter->packer, path, format->kind, error))
        return &exporter->sink;
    exporter_close(&exporter->sink);
    return NULL;
}
