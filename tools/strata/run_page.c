#include "strata/run_page.h"

#include "report/html.h"
#include "report/profile.h"
#include "report/result.h"

void run_page_prepare(struct run_page *page, struct run_request *request) {
    if (request->checkpoint.restore || request->region_count) /* neither sees a whole run */
        return;
    if (!request->interval && !request->sample)
        request->interval = INTERVAL_FITTED;
    if (request->threads > 1 || request->checkpoint.save) /* a watched run has one host thread, and cannot be saved */
        return;
    page->profiler = profiler_create(&page->profile, PROFILE_IF_POSSIBLE);
    profiler_observer(page->profiler)->next = request->observers;
    request->observers = profiler_observer(page->profiler);
}

bool run_page_write(const struct run_page *page, const struct run_result *result, const char *json_path,
                    const char *html_path, struct error *error) {
    json_t *document = report_json_run(result);
    return page->profile.views[VIEW_INSTRUCTIONS].count
               ? report_write_profile(document, &page->profile, NULL, json_path, html_path, error)
               : report_write_result(document, json_path, html_path, error);
}

void run_page_free(struct run_page *page) {
    profiler_destroy(page->profiler);
    profile_free(&page->profile);
}
