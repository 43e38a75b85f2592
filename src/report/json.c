#include "report/json.h"

#include "base/memory.h"
#include "base/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The length of the valid UTF-8 character at the start of the text, or 0. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

json_t *report_json_text(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char *escaped = allocate(strlen(text) + 1, 4), *end = escaped;
    while (*text) {
        size_t length = character_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    string = json_string(escaped);
    free(escaped);
    return string;
}

json_t *report_json_count(uint64_t count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static json_t *stat_json(const struct stat_value *stat) {
    if (stat->whole)
        return report_json_count(stat->count);
    return isfinite(stat->value) ? json_real(stat->value) : json_null();
}

json_t *report_json_stats(const struct stat_list *stats) {
    json_t *object = json_object();
    for (size_t i = 0; stats && i < stats->count; i++) {
        json_t *name = report_json_text(stats->values[i].name);
        json_object_set_new(object, json_string_value(name), stat_json(&stats->values[i]));
        json_decref(name);
    }
    return object;
}

json_t *report_json_ending(struct trace_ending ending) {
    return json_pack("{ss sI so so sb sb sb}", "how", program_end_name(ending.how), "code", (json_int_t)ending.code,
                     "skipped", report_json_count(ending.skipped), "beyond", report_json_count(ending.beyond), "cut",
                     ending.cut, "only_regions", ending.only_regions, "other_processes", ending.other_processes);
}

json_t *report_json_result(const struct result_parts *parts) {
    json_t *inputs = json_array(), *warnings = json_array();
    for (size_t i = 0; i < parts->input_count; i++)
        json_array_append_new(inputs, report_json_text(parts->inputs[i]));
    for (size_t i = 0; parts->warnings && i < parts->warnings->count; i++)
        json_array_append_new(warnings, report_json_text(parts->warnings->messages[i]));
    return json_pack("{si ss so so so so s{sf}}", "schema", RESULT_SCHEMA, "version", STRATA_VERSION, "inputs", inputs,
                     "config", parts->config ? parts->config : json_object(), "stats", report_json_stats(parts->stats),
                     "warnings", warnings, "host", "seconds", parts->host_seconds);
}

void report_json_print(json_t *document, FILE *stream) {
    json_dumpf(document, stream, JSON_INDENT(1));
    fputc('\n', stream);
    json_decref(document);
}

bool report_json_write(json_t *document, const char *path, enum output_kind kind, struct error *error) {
    struct output output;
    if (!output_open(&output, path, kind, error)) {
        json_decref(document);
        return false;
    }
    report_json_print(document, output.file);
    return output_commit(&output, error);
}

json_t *report_json_read(const char *path, struct error *error) {
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!stream) {
        error_from_errno(error, path, "open it");
        return NULL;
    }
    json_error_t problem;
    json_t *document = json_loadf(stream, 0, &problem);
    if (!document && ferror(stream))
        error_from_errno(error, path, "read it");
    else if (!document)
        error_at_line(error, path, (uint64_t)(problem.line > 1 ? problem.line : 1),
                      "%s; give a whole file as --json wrote it, in UTF-8 with no byte-order mark", problem.text);
    if (stream != stdin)
        fclose(stream);
    return document;
}
