/* `run --html`: the series and the profile that a page shows, gathered wherever the run allows them. */
#pragma once

#include "analysis/profile/profile.h"

/* A zeroed one gathers nothing. */
struct run_page {
    struct profile profile;
    struct profiler *profiler;
};

void run_page_prepare(struct run_page *page, struct run_request *request);
/* Writes the result with what was gathered; either path may be NULL. */
bool run_page_write(const struct run_page *page, const struct run_result *result, const char *json_path,
                    const char *html_path, struct error *error);
void run_page_free(struct run_page *page);
