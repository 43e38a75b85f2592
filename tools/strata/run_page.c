#include "strata/run_page.h"

#include "report/profile.h"
#include "report/result.h"

void run_page_prepare(struct run_page *page, struct run_request *request) {
    if (request->checkpoint.restore || request->region_count) /* neither sees a whole run */
        return;
    request->interval = request->interval ? request->interval : INTERVAL_FITTED;
    if (request->threads > 1 || request->checkpoint.save) /* a watched run has one host thread, and cannot be saved */
        return;
    page->profiler = profiler_create(&page->profile, PROFILE_IF_POSSIBLE);
    profiler_observer(page->profiler)->next = request->observers;
    request->observers = profiler_observer(page->profiler);
}

json_t *run_page_result(const struct run_page *page, const struct run_result *result) {
    json_t *document = report_json_run(result);
    if (page->profile.instructions.count)
        report_json_add_profile(document, &page->profile, NULL);
    return document;
}

void run_page_free(struct run_page *page) {
    profiler_destroy(page->profiler);
    profile_free(&page->profile);
}
