#include "trace/writers/packer.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>
#include <zstd.h>

static const struct codec {
    const char *ending;
    int filter;
    const char *options;
} codecs[] = {
    {".gz", ARCHIVE_FILTER_GZIP, "!timestamp"}, /* equal traces give equal files */
    {".xz", ARCHIVE_FILTER_XZ, "compression-level=3"},
    {".zst", ARCHIVE_FILTER_ZSTD, ""},
    {".bz2", ARCHIVE_FILTER_BZIP2, ""},
    {"", ARCHIVE_FILTER_NONE, ""},
};

static const struct codec *codec_of(const char *path) {
    const char *dot = strrchr(path, '.');
    const struct codec *codec = codecs;
    while (*codec->ending && !(dot && strcasecmp(dot, codec->ending) == 0))
        codec++;
    return codec;
}

size_t packer_ending_length(const char *path) {
    return strlen(codec_of(path)->ending);
}

static bool fail(struct packer *packer, struct error *error) {
    errno = archive_errno(packer->archive);
    if (ferror(packer->output.file))
        return error_from_errno(error, packer->output.path, "write");
    return error_set(error, "%s: cannot compress: %s", packer->output.path, archive_error_string(packer->archive));
}

static la_ssize_t write_packed(struct archive *archive, void *context, const void *bytes, size_t size) {
    struct packer *packer = context;
    if (!packer->output.file || fwrite(bytes, 1, size, packer->output.file) == size)
        return (la_ssize_t)size;
    archive_set_error(archive, errno, "write failed");
    return -1;
}

/* libarchive cannot be made to give zstd a checksum, so this codec goes straight to its library. */
static bool write_zstd(struct packer *packer, const void *bytes, size_t size, ZSTD_EndDirective step,
                       struct error *error) {
    ZSTD_inBuffer in = {bytes, size, 0};
    for (size_t pending = 1; step == ZSTD_e_end ? pending : in.pos < in.size;) {
        uint8_t packed[1 << 15];
        ZSTD_outBuffer out = {packed, sizeof packed, 0};
        pending = ZSTD_compressStream2(packer->zstd, &out, &in, step);
        if (ZSTD_isError(pending))
            return error_set(error, "%s: cannot compress: %s", packer->output.path, ZSTD_getErrorName(pending));
        if (fwrite(packed, 1, out.pos, packer->output.file) != out.pos)
            return error_from_errno(error, packer->output.path, "write");
    }
    return true;
}

static bool open_zstd(struct packer *packer, struct error *error) {
    packer->zstd = ZSTD_createCCtx();
    return (packer->zstd && !ZSTD_isError(ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1))) ||
           error_set(error, "%s: cannot start to compress with zstd", packer->output.path);
}

bool packer_open(struct packer *packer, const char *path, enum output_kind kind, struct error *error) {
    *packer = (struct packer){0};
    if (!output_open(&packer->output, path, kind, error))
        return false;
    const struct codec *codec = codec_of(path);
    if (codec->filter == ARCHIVE_FILTER_ZSTD)
        return open_zstd(packer, error);
    struct archive *archive = packer->archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    bool done = archive_write_add_filter(archive, codec->filter) == ARCHIVE_OK &&
                archive_write_set_options(archive, codec->options) == ARCHIVE_OK &&
                archive_write_set_format_raw(archive) == ARCHIVE_OK &&
                archive_write_set_bytes_per_block(archive, 0) == ARCHIVE_OK &&
                archive_write_open(archive, packer, NULL, write_packed, NULL) == ARCHIVE_OK &&
                archive_write_header(archive, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return done || fail(packer, error);
}

bool packer_write(struct packer *packer, const void *bytes, size_t size, struct error *error) {
    if (packer->zstd)
        return write_zstd(packer, bytes, size, ZSTD_e_continue, error);
    return !size || archive_write_data(packer->archive, bytes, size) == (la_ssize_t)size || fail(packer, error);
}

bool packer_commit(struct packer *packer, struct error *error) {
    bool ended = packer->zstd ? write_zstd(packer, NULL, 0, ZSTD_e_end, error)
                              : archive_write_close(packer->archive) == ARCHIVE_OK || fail(packer, error);
    return ended && output_commit(&packer->output, error);
}

void packer_close(struct packer *packer) {
    /* In this order, so that an abandoned stream never gets the ending that would make it look whole. */
    output_abandon(&packer->output);
    archive_write_free(packer->archive);
    ZSTD_freeCCtx(packer->zstd);
}
