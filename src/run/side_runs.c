#include "run/side_runs.h"

#include "base/workers.h"

struct side_runs {
    const struct run_request *request;
    side_run *run;
    void *context;
    _Atomic uint64_t instructions; /* of all the runs so far */
};

struct running {
    struct side_runs *runs;
    struct worker *worker;
    uint64_t instructions;
};

static void note_share(void *context, uint64_t instructions, double share) {
    struct running *running = context;
    running->runs->instructions += instructions - running->instructions;
    running->instructions = instructions;
    running->worker->share = share;
}

static void report_share(void *context, const char *unit, uint64_t count, double share) {
    struct side_runs *runs = context;
    const struct run_request *request = runs->request;
    (void)unit, (void)count;
    if (request->progress)
        request->progress(request->progress_context, runs->instructions, share);
}

static bool run_on_worker(void *context, size_t number, struct worker *worker, struct error *error) {
    struct side_runs *runs = context;
    struct run_request request = run_request_plain(runs->request);
    request.jobs = request.threads = 1;
    request.progress = note_share;
    request.progress_context = &(struct running){runs, worker, 0};
    return runs->run(runs->context, number, &request, error);
}

bool side_runs_make(const struct run_request *request, size_t count, side_run *run, void *context,
                    struct error *error) {
    struct side_runs runs = {request, run, context, 0};
    if (request->jobs > 1 && count > 1)
        return workers_run(&(struct pool){request->jobs, request->interrupted, report_share, &runs},
                           &(struct work){.unit = "runs", .count = count, .context = &runs, .task = run_on_worker},
                           error);
    for (size_t number = 0; number < count; number++) {
        struct run_request plain = run_request_plain(request);
        if (!run(context, number, &plain, error))
            return false;
    }
    return true;
}
