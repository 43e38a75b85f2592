/* A trace held in memory as one event for each record and marker, so that two compare however they were cut. */
#pragma once

#include "trace/sink.h"

/* Unused members are zero, so two compare as bytes. */
struct event {
    struct instruction record;
    uint64_t addresses[MAX_OPERANDS], times[MAX_OPERANDS];
    uint64_t target;
    struct marker marker; /* if it has a kind, there is no record */
    uint32_t thread, taken;
};

struct script {
    struct trace_info info;
    struct event *events;
    size_t count, capacity;
};

struct recipe {
    uint64_t seed;
    size_t blocks;
    unsigned threads, shapes;
    bool ids, times, all_bare;
};

/* Writes a random trace, and returns what it holds. */
struct script script_write_random(const struct recipe *recipe, const char *path, size_t first_chunk_records,
                                  const struct symbols *symbols);
/* Reads a source to its end and closes it, checking that its batches keep the rules of record.h. */
bool script_read(struct trace_source *source, struct script *script, struct error *error);
void script_expect_equal(const struct script *found, const struct script *expected);
void script_free(struct script *script);

/* A new temporary file's name, and its removal. */
char *scratch_file(void);
void scratch_remove(char *path);
