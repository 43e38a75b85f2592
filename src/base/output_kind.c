/* A file's kind is told from its first bytes, never from its name. In doubt the file is kept, since a refusal costs
 * the user one command. */
#include "base/output_kind.h"

#include <archive.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAD_BYTES = 1 << 14, CHAMPSIM_RECORD = 64, CLOUDSUITE_RECORD = 96, CHAMPSIM_BRANCH_FLAGS = 8 };

struct head {
    char bytes[HEAD_BYTES + 1]; /* a zero follows them */
    size_t size;
};

#define SPACE "[[:space:]]*"
#define HEX "[0-9a-f]+"
#define ACCESS_LINE "([0-9] " HEX "|[a-z] " HEX " " HEX "|0x" HEX " ([RW]|(READ|WRITE) [0-9]+)|(LD|ST) 0x" HEX ")\n"

/* Each pattern is a POSIX extended expression for the head, up to its first zero byte. */
static const struct kind {
    const char *name, *pattern;
    bool may_be_packed;
} kinds[] = {
    [OUTPUT_TEXT_TRACE] = {"a trace in text", "^(address,kind[,\n]|" ACCESS_LINE ")", true},
    [OUTPUT_CHAMPSIM_TRACE] = {"a ChampSim trace", NULL, true},
    [OUTPUT_NATIVE_TRACE] = {"a native trace", "^\x89STRATA\n", false},
    [OUTPUT_MISS_STREAM] = {"a miss stream", "^address,kind[a-z,]*,filtered[,\n]", true},
    [OUTPUT_RESULT] = {"a result", "^" SPACE "[{]" SPACE "(\"schema\"|[}])", false},
    [OUTPUT_COMPARISON] = {"a comparison", "^" SPACE "[{]" SPACE "(\"comparison\"|[}])", false},
    [OUTPUT_PAGE] = {"a page of strata's", "^<!DOCTYPE html>.*<title>strata", false},
    [OUTPUT_TIMELINE] = {"a timeline", "^[{]\"displayTimeUnit\"", false},
    [OUTPUT_PIPELINE_LOG] = {"a pipeline log", "^Kanata\t", false},
    [OUTPUT_DEBUG_LOG] = {"a debug log", "^[0-9]+: [^ \n]+: ", false},
    [OUTPUT_CHECKPOINT] = {"a checkpoint", "^STRATACK", false},
    [OUTPUT_CALLGRIND] = {"a callgrind profile", "^# callgrind format\n", false},
    [OUTPUT_FOLDED_STACKS] = {"a list of folded stacks", "^[^#;\n][^\n]* [0-9]+\n", false},
    [OUTPUT_SIMPOINTS] = {"a list of SimPoint's", "^[0-9][-+.e0-9]* [0-9]+\n", false},
    [OUTPUT_BLOCK_VECTORS] = {"a list of basic-block vectors", "^T:[0-9]+:", false},
    [OUTPUT_CALIBRATION] = {"a calibrated machine", "^# Measured by strata calibrate\n", false},
};

/* Settings and lists of accesses can also end each line with a number, as folded stacks do. */
#define NOT_A_STACK "^([^\n]* = |([0-9][-+.e0-9]*:?|[A-Za-z]|LD|ST) |0x" HEX " [A-Z])"

static bool matches(const struct head *head, const char *pattern) {
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&expression, head->bytes, 0, NULL, 0) == 0;
    regfree(&expression);
    return found;
}

/* ChampSim's files have no header, but each record has a PC and then two bytes that are 0 or 1. */
static bool holds_records(const struct head *head, size_t record) {
    static const char no_pc[CHAMPSIM_BRANCH_FLAGS];
    bool fits = head->size == HEAD_BYTES || head->size % record == 0;
    for (const char *at = head->bytes; fits && at + record <= head->bytes + head->size; at += record)
        fits = (uint8_t)(at[CHAMPSIM_BRANCH_FLAGS] | at[CHAMPSIM_BRANCH_FLAGS + 1]) <= 1;
    return fits && memcmp(head->bytes, no_pc, sizeof no_pc) != 0 && !matches(head, "^\177ELF|^STRATACK|^\x89STRATA");
}

static bool is_of_kind(const struct head *head, enum output_kind kind) {
    if (kind == OUTPUT_CHAMPSIM_TRACE)
        return holds_records(head, CHAMPSIM_RECORD) || holds_records(head, CLOUDSUITE_RECORD);
    return matches(head, kinds[kind].pattern) && !(kind == OUTPUT_FOLDED_STACKS && matches(head, NOT_A_STACK));
}

static bool read_head(const char *path, struct head *head, struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_from_errno(error, path, "read the file that would be replaced");
    head->size = fread(head->bytes, 1, HEAD_BYTES, file);
    bool done = !ferror(file) || error_from_errno(error, path, "read the file that would be replaced");
    fclose(file);
    return done;
}

/* Leaves the head as it is if the file cannot be unpacked. */
static void unpack_head(const char *path, struct head *head) {
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    struct archive_entry *entry;
    struct head unpacked = {0};
    int status = archive_read_open_filename(archive, path, HEAD_BYTES);
    status = status == ARCHIVE_OK ? archive_read_next_header(archive, &entry) : status;
    la_ssize_t size = status == ARCHIVE_OK ? archive_read_data(archive, unpacked.bytes, HEAD_BYTES) : -1;
    unpacked.size = size > 0 ? (size_t)size : 0;
    if (size >= 0 || status == ARCHIVE_EOF)
        *head = unpacked;
    archive_read_free(archive);
}

static bool is_blank(const struct head *head) {
    return head->size < HEAD_BYTES && strspn(head->bytes, " \t\r\n") == head->size;
}

bool output_kind_may_replace(enum output_kind kind, const char *path, struct error *error) {
    struct stat status;
    if (kind == OUTPUT_IN_OWN_FOLDER || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    struct head head = {0};
    if (!read_head(path, &head, error))
        return false;
    if (kinds[kind].may_be_packed)
        unpack_head(path, &head);
    return is_blank(&head) || is_of_kind(&head, kind) ||
           error_set(error,
                     "%s: it exists and is not %s, so writing one there would destroy it; choose another name, "
                     "or remove the file first",
                     path, kinds[kind].name);
}
