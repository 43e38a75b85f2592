#include "trace/writers/registry.h"

#include "trace/native/writer.h"
#include "trace/writers/exporter.h"
#include "trace/writers/packer.h"

#include <string.h>

static const struct export_format *const formats[] = {
#define EXPORT_FORMAT(name) &export_##name,
#include "trace/writers/formats.def"
#undef EXPORT_FORMAT
};

static const struct export_format *format_by_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

static const struct export_format *format_by_ending(const char *path) {
    size_t length = strlen(path) - packer_ending_length(path);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < COUNT_OF(formats[i]->endings) && formats[i]->endings[j]; j++) {
            const char *ending = formats[i]->endings[j];
            if (length >= strlen(ending) && strncasecmp(path + length - strlen(ending), ending, strlen(ending)) == 0)
                return formats[i];
        }
    }
    return NULL;
}

/* NULL for the native one. */
static const struct export_format *foreign_format(const char *path, const char *format) {
    return format ? format_by_name(format) : format_by_ending(path);
}

enum output_kind trace_output_kind(const char *path, const char *format) {
    const struct export_format *foreign = foreign_format(path, format);
    return foreign ? foreign->kind : OUTPUT_NATIVE_TRACE;
}

bool trace_check_output_format(const char *name, struct error *error) {
    if (strcasecmp(name, "strata") == 0 || strcasecmp(name, "native") == 0 || format_by_name(name))
        return true;
    error_set(error, "'%.80s' is not a format that strata writes; choose strata", name);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        error_set(error, "%s%s%s", error->message, i + 1 < COUNT_OF(formats) ? ", " : " or ", formats[i]->name);
    return false;
}

struct trace_sink *trace_create(const char *path, const char *format, const struct trace_info *info,
                                struct warnings *warnings, struct error *error) {
    if (format && !trace_check_output_format(format, error))
        return NULL;
    const struct export_format *foreign = foreign_format(path, format);
    if (foreign)
        return exporter_create(foreign, path, info, warnings, error);
    if (!packer_ending_length(path))
        return native_create(path, info, NATIVE_FIRST_CHUNK_RECORDS, warnings, error);
    error_set(error,
              "%s: a native trace is compressed already; end its name with .strata, or name another tool's format",
              path);
    return NULL;
}
