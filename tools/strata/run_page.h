/* `run --html`: the series and the profile that a page shows, gathered wherever the run allows them. */
#pragma once

#include "analysis/profile/profile.h"

#include <jansson.h>

/* A zeroed one gathers nothing. */
struct run_page {
    struct profile profile;
    struct profiler *profiler;
};

void run_page_prepare(struct run_page *page, struct run_request *request);
/* The result with what was gathered; a new reference. */
json_t *run_page_result(const struct run_page *page, const struct run_result *result);
void run_page_free(struct run_page *page);
