#include "report/html.h"

#include "base/embedded.h"
#include "base/output.h"
#include "report/document.h"
#include "report/text_reference.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file page_files[];

static const struct embedded_file *page_file(const char *name, size_t length) {
    const struct embedded_file *file = page_files;
    while (file->name && (strlen(file->name) != length || memcmp(file->name, name, length) != 0))
        file++;
    assert(file->name);
    return file;
}

/* Only a "<" could end the script element that holds the JSON, or open a comment in it. */
static int write_data(const char *text, size_t size, void *stream) {
    for (const char *letter = text; letter < text + size; letter++) {
        if (*letter == '<')
            fputs("\\u003c", stream);
        else
            putc_unlocked(*letter, stream);
    }
    return 0;
}

/* The template names a file, or the data, between double braces. */
static void fill_template(const json_t *content, FILE *stream) {
    const char *rest = page_file("page.html", strlen("page.html"))->text;
    for (const char *opening; (opening = strstr(rest, "{{"));) {
        const char *name = opening + 2;
        size_t length = strcspn(name, "}");
        fwrite(rest, 1, (size_t)(opening - rest), stream);
        if (strncmp(name, "data}", length + 1) == 0)
            json_dump_callback(content, write_data, stream, JSON_COMPACT | JSON_REAL_PRECISION(12));
        else
            fputs(page_file(name, length)->text, stream);
        rest = name + length + 2;
    }
    fputs(rest, stream);
}

/* A page takes each statistic's unit and meaning from the manual's table of them. */
static bool add_reference(json_t *content, struct error *error) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return error_from_errno(error, "the page", "make");
    bool done = report_statistics_reference(stream, error);
    fclose(stream);
    json_object_set_new(content, "reference", json_string(text));
    free(text);
    return done;
}

bool report_html_write(json_t *content, const char *path, struct error *error) {
    struct output output;
    json_object_set_new(content, "version", json_string(STRATA_VERSION));
    bool done = add_reference(content, error) && output_open(&output, path, OUTPUT_PAGE, error);
    if (done) {
        fill_template(content, output.file);
        done = output_commit(&output, error);
    }
    json_decref(content);
    return done;
}

static void keep_costliest_rows(json_t *profile) {
    const char *name;
    json_t *rows;
    json_object_foreach(profile, name, rows) {
        while (json_array_size(rows) > PAGE_MOST_PROFILE_ROWS)
            json_array_remove(rows, json_array_size(rows) - 1);
    }
}

bool report_write_result(json_t *document, const char *json_path, const char *html_path, struct error *error) {
    bool done = !json_path || report_json_write(json_incref(document), json_path, OUTPUT_RESULT, error);
    if (done && html_path) {
        keep_costliest_rows(json_object_get(document, "profile"));
        done = report_html_write(
            json_pack("{sO so}", "result", document, "settings", report_document_settings(document)), html_path, error);
    }
    json_decref(document);
    return done;
}
