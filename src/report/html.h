/* Self-contained pages. The files of page/ draw them in the browser, from JSON that the page carries. */
#pragma once

#include "report/json.h"

enum { PAGE_MOST_PROFILE_ROWS = 500 }; /* of each view */

/* Writes a result as JSON, as a page, or as both; either path may be NULL. Takes over the reference. */
bool report_write_result(json_t *document, const char *json_path, const char *html_path, struct error *error);

/* `content` has the member "result" or "sweep". Takes over the reference. */
bool report_html_write(json_t *content, const char *path, struct error *error);
