/* gzip is left to zlib, which passes other bytes through, because libarchive's own gzip filter accepts a wrong CRC.
 * A zip file gives its one member, or the chunk.NNNN members of a DynamoRIO trace one after another. */
#include "trace/unpack.h"

#include "base/memory.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { FEED_BYTES = 1 << 16 };

struct unpacker {
    const char *name;
    struct archive *archive;
    gzFile file;
    int descriptor; /* the file's */
    struct input *outer;
    uint64_t outer_bytes; /* still to take */
    uint64_t members;
    uint64_t fed, given; /* bytes into and out of libarchive */
    bool ended, feed_failed, lacks_checksum;
    struct error feed_error;
    uint8_t feed[FEED_BYTES];
};

static const char stray[] = "other bytes follow it";

static bool damaged(const struct unpacker *unpacker, const char *detail, struct error *error) {
    return error_set(error, "%s: the compressed data is cut short or damaged (%s); copy or make the file again",
                     unpacker->name, detail ? detail : "no detail");
}

static bool read_file(struct unpacker *unpacker, uint8_t *buffer, size_t size, size_t *taken, struct error *error) {
    int count = gzread(unpacker->file, buffer, (unsigned)size);
    if (count > 0) {
        *taken = (size_t)count;
        return true;
    }
    int code;
    const char *message = gzerror(unpacker->file, &code); /* the only sign of a cut file */
    if (code == Z_ERRNO)
        return error_from_errno(error, unpacker->name, "read");
    const char *after_name = strstr(message, ": ");
    if (code != Z_OK)
        return damaged(unpacker, after_name ? after_name + 2 : message, error);
    /* zlib stops without a word at anything but another gzip member. */
    return gzdirect(unpacker->file) || read(unpacker->descriptor, buffer, 1) <= 0 || damaged(unpacker, stray, error);
}

static bool read_outer(struct unpacker *unpacker, uint8_t *buffer, size_t size, size_t *taken, struct error *error) {
    size_t wanted = min_u64(size, unpacker->outer_bytes);
    if (!input_read(unpacker->outer, buffer, wanted, taken, error))
        return false;
    unpacker->outer_bytes -= *taken;
    return *taken == wanted || damaged(unpacker, "unexpected end of file", error);
}

static bool read_raw(struct unpacker *unpacker, uint8_t *buffer, size_t size, size_t *taken, struct error *error) {
    *taken = 0;
    bool sound = (unpacker->file ? read_file : read_outer)(unpacker, buffer, size, taken, error);
    unpacker->fed += *taken;
    return sound;
}

/* These three make their checksums optional, and say in a header's flags whether they have one. */
static bool lacks_checksum(const uint8_t *start, size_t size) {
    static const struct {
        char magic[5];
        uint8_t flags_at, checksums;
    } headers[] = {{"\x28\xb5\x2f\xfd", 4, 0x04} /* zstd */,
                   {"\x04\x22\x4d\x18", 4, 0x14} /* LZ4 */,
                   {"\x02\x21\x4c\x18", 4, 0} /* its legacy form */,
                   {"\3757zX", 7, 0x0f} /* xz */};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (size > headers[i].flags_at && memcmp(start, headers[i].magic, 4) == 0)
            return !(start[headers[i].flags_at] & headers[i].checksums);
    return false;
}

static la_ssize_t feed(struct archive *archive, void *context, const void **buffer) {
    (void)archive;
    struct unpacker *unpacker = context;
    size_t taken = 0;
    *buffer = unpacker->feed;
    if (!unpacker->feed_failed)
        unpacker->feed_failed = !read_raw(unpacker, unpacker->feed, FEED_BYTES, &taken, &unpacker->feed_error);
    if (taken && unpacker->fed == taken)
        unpacker->lacks_checksum = lacks_checksum(unpacker->feed, taken);
    return unpacker->feed_failed ? -1 : (la_ssize_t)taken;
}

static bool fail(const struct unpacker *unpacker, struct error *error) {
    if (!unpacker->feed_failed)
        return damaged(unpacker, archive_error_string(unpacker->archive), error);
    *error = unpacker->feed_error;
    return false;
}

static bool starts_with(const char *text, const char *start) {
    return text && strncmp(text, start, strlen(start)) == 0;
}

static bool next_member(struct unpacker *unpacker, struct error *error) {
    for (;;) {
        struct archive_entry *entry;
        int status = archive_read_next_header(unpacker->archive, &entry);
        if (status < ARCHIVE_WARN || unpacker->feed_failed)
            return fail(unpacker, error);
        if (status == ARCHIVE_EOF) {
            unpacker->ended = true;
            /* The bzip2 filter stops without a word at anything but another stream. */
            bool all_used = (uint64_t)archive_filter_bytes(unpacker->archive, -1) == unpacker->fed;
            return all_used || archive_filter_count(unpacker->archive) == 1 || damaged(unpacker, stray, error);
        }
        const char *name = archive_entry_pathname(entry);
        if (archive_entry_filetype(entry) == AE_IFDIR || starts_with(name, "__MACOSX/"))
            continue;
        if (unpacker->members++ && !starts_with(name, "chunk."))
            return error_set(error, "%s: this zip archive holds several files; unpack it and name the trace",
                             unpacker->name);
        return true;
    }
}

static struct unpacker *start(struct unpacker *unpacker, struct error *error) {
    struct archive *archive = unpacker->archive = archive_read_new();
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_zip_streamable(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    if (archive_read_open(archive, unpacker, NULL, feed, NULL) == ARCHIVE_OK ? next_member(unpacker, error)
                                                                             : fail(unpacker, error))
        return unpacker;
    unpacker_close(unpacker);
    return NULL;
}

struct unpacker *unpacker_from_descriptor(const char *name, int descriptor, struct error *error) {
    gzFile file = gzdopen(descriptor, "rb");
    if (!file) {
        error_from_errno(error, name, "open");
        close(descriptor);
        return NULL;
    }
    gzbuffer(file, FEED_BYTES / 8); /* gzread skips its own buffer only for much larger reads */
    struct unpacker *unpacker = allocate(1, sizeof *unpacker);
    unpacker->name = name;
    unpacker->file = file;
    unpacker->descriptor = descriptor;
    return start(unpacker, error);
}

struct unpacker *unpacker_from_input(struct input *outer, uint64_t size, struct error *error) {
    struct unpacker *unpacker = allocate(1, sizeof *unpacker);
    unpacker->name = outer->name;
    unpacker->outer = outer;
    unpacker->outer_bytes = size;
    return start(unpacker, error);
}

void unpacker_close(struct unpacker *unpacker) {
    if (!unpacker)
        return;
    archive_read_free(unpacker->archive);
    if (unpacker->file)
        gzclose(unpacker->file);
    free(unpacker);
}

static bool is_transformed(const struct unpacker *unpacker) {
    return archive_filter_count(unpacker->archive) > 1 ||
           (archive_format(unpacker->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
}

/* Once libarchive has given back the bytes that it only looked at, the rest go past it: plain text is read 15% faster.
 */
static bool read_some(struct unpacker *unpacker, uint8_t *buffer, size_t size, size_t *taken, struct error *error) {
    uint64_t held = is_transformed(unpacker) ? UINT64_MAX : unpacker->fed - unpacker->given;
    if (!held) {
        bool sound = unpacker->feed_failed ? fail(unpacker, error) : read_raw(unpacker, buffer, size, taken, error);
        unpacker->ended = !*taken;
        return sound;
    }
    la_ssize_t count = archive_read_data(unpacker->archive, buffer, min_u64(size, held));
    if (count < 0)
        return fail(unpacker, error);
    *taken = (size_t)count;
    return count || next_member(unpacker, error);
}

bool unpacker_read(struct unpacker *unpacker, uint8_t *buffer, size_t size, size_t *taken, struct error *error) {
    for (*taken = 0; *taken < size && !unpacker->ended;) {
        size_t part = 0; /* a call that fails loses what it had copied, so each asks for little */
        if (!read_some(unpacker, buffer + *taken, min_u64(size - *taken, FEED_BYTES), &part, error))
            return false;
        *taken += part;
        unpacker->given += part;
    }
    return true;
}

static bool is_gzip(const struct unpacker *unpacker) {
    return unpacker->file && !gzdirect(unpacker->file);
}

bool unpacker_is_packed(const struct unpacker *unpacker) {
    return is_gzip(unpacker) || is_transformed(unpacker);
}

bool unpacker_has_checksum(const struct unpacker *unpacker) {
    return is_gzip(unpacker) || (is_transformed(unpacker) && !unpacker->lacks_checksum);
}

/* An xz chunk holds at most 2 MiB, and its range decoder must end in a fixed state. A bzip2 block has its own CRC, and
 * holds 900 kB once runs are shortened, which is under 12 MiB of even the emptiest records. */
uint64_t unpacker_reach(const struct unpacker *unpacker) {
    int filter = archive_filter_code(unpacker->archive, 0);
    return filter == ARCHIVE_FILTER_XZ ? 2 << 20 : filter == ARCHIVE_FILTER_BZIP2 ? 12 << 20 : 0;
}

uint64_t unpacker_position(const struct unpacker *unpacker) {
    return is_gzip(unpacker) ? (uint64_t)gzoffset(unpacker->file) : unpacker->fed;
}
