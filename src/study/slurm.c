#include "study/slurm.h"

#include "base/memory.h"
#include "study/corpus.h"
#include "study/execute.h"
#include "study/manifest.h"
#include "study/plan.h"
#include "study/slurm_client.h"
#include "study/store.h"
#include "study/submission.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TICK_MICROSECONDS = 200000, MOST_TICKS_BETWEEN_POLLS = 150, MOST_FAILED_POLLS = 20 };

/* The answer of squeue, which is asked once for each cluster. */
struct listing {
    char *cluster, *text;
};

static const char *list_tasks(struct listing *listing, const char *cluster, struct error *error) {
    if (listing->text && strcmp(listing->cluster, cluster) == 0)
        return listing->text;
    free(listing->cluster);
    free(listing->text);
    listing->cluster = text_copy(cluster);
    char *user = text_format("--user=%u", (unsigned)getuid()), *clusters = text_format("--clusters=%s", cluster);
    char *words[] = {
        "squeue", "--noheader", "--all", "--array", "--format=%F %K %T %r", user, *cluster ? clusters : NULL, NULL};
    listing->text = slurm_client_run(words, error);
    free(user);
    free(clusters);
    return listing->text;
}

/* These reasons say that the job itself asks for what the cluster does not give. */
static bool bars_job(const char *reason) {
    static const char reasons[] = "@(Partition@(Time|Node)Limit|BadConstraints|DependencyNeverSatisfied|"
                                  "Invalid@(Account|QOS)|@(Account|QOS)NotAllowed|MaxMemPerLimit|QOSMin*|"
                                  "@(Assoc|QOS)Max*Per@(Job|Node)*)";
    return fnmatch(reasons, reason, FNM_EXTMATCH) == 0;
}

static void note_waiting_task(struct slurm_queue *queue, uint64_t job, const char *rest_of_line) {
    char reason[sizeof queue->reason];
    snprintf(reason, sizeof reason, "%.*s", (int)strcspn(rest_of_line, "\n"), rest_of_line);
    queue->waiting_tasks++;
    if (!queue->barred_tasks && strcmp(reason, "None") != 0)
        memcpy(queue->reason, reason, sizeof reason);
    if (bars_job(reason) && !queue->barred_tasks++)
        queue->barred_job = job;
}

char *slurm_describe_queue(const struct slurm_queue *queue) {
    return text_format("%zu running, %zu waiting%s%s%s", queue->running_tasks, queue->waiting_tasks,
                       *queue->reason ? " (" : "", queue->reason, *queue->reason ? ")" : "");
}

/* Adds the numbers of the array's live tasks to `live`. */
static void find_tasks(const char *listing, uint64_t job, uint64_t first, struct map *live, struct slurm_queue *queue) {
    static const char pending[] = " PENDING ";
    for (const char *line = listing; *line; line = strchrnul(line, '\n'), line += *line == '\n') {
        char *at;
        if (strtoull(line, &at, 10) != job || *at != ' ')
            continue;
        *map_at(live, first + strtoull(at, &at, 10)) = 1;
        if (strncmp(at, pending, strlen(pending)) == 0)
            note_waiting_task(queue, job, at + strlen(pending));
        else
            queue->running_tasks++;
    }
}

static bool find_live_tasks(const char *path, struct listing *listing, struct map *live, struct slurm_queue *queue,
                            struct error *error) {
    FILE *arrays = fopen(path, "re");
    bool done = true;
    for (char line[256], *at; done && arrays && fgets(line, sizeof line, arrays);) {
        line[strcspn(line, "\n")] = '\0';
        uint64_t first = strtoull(line, &at, 10), job = strtoull(at, &at, 10);
        const char *text = list_tasks(listing, *at == ';' ? at + 1 : "", error);
        if ((done = text))
            find_tasks(text, job, first, live, queue);
    }
    if (arrays)
        fclose(arrays);
    return done;
}

/* The submission may be of another set of points, so they are matched by key. */
static void add_keys(const char *path, const struct map *live, struct map *keys) {
    struct error ignored;
    struct study planned = {.shapes_lock = PTHREAD_MUTEX_INITIALIZER};
    json_t *plan = manifest_load(path, &ignored);
    bool readable = plan && manifest_parse(plan, &planned, &ignored);
    struct map_slot task;
    for (size_t cursor = 0; readable && map_next(live, &cursor, &task);) {
        const json_t *points = json_array_get(json_object_get(plan, "tasks"), task.key);
        for (size_t i = 0; i < json_array_size(points); i++) {
            size_t point = (size_t)json_integer_value(json_array_get(points, i));
            if (point < planned.point_count)
                *map_at(keys, digest_number(&planned.points[point].key)) = 1;
        }
    }
    study_free(&planned);
    json_decref(plan);
}

bool slurm_ask_queue(const struct study *study, struct slurm_queue *queue, struct error *error) {
    *queue = (struct slurm_queue){.queued = allocate(study->point_count, sizeof(bool))};
    char *folder = store_path(study, STORE_SLURM, NULL, NULL);
    struct texts submissions = {0};
    struct listing listing = {0};
    struct map keys = {0};
    bool done = access(folder, F_OK) != 0 || corpus_list_folder(folder, &submissions, error);
    for (size_t i = 0; done && i < submissions.count; i++) {
        char *arrays = text_format("%s/%s/" SUBMISSION_ARRAYS, folder, submissions.items[i]);
        char *plan = text_format("%s/%s/" SUBMISSION_PLAN, folder, submissions.items[i]);
        struct map live = {0};
        if ((done = find_live_tasks(arrays, &listing, &live, queue, error)) && live.count)
            add_keys(plan, &live, &keys);
        map_free(&live);
        free(arrays);
        free(plan);
    }
    for (size_t i = 0; i < study->point_count; i++)
        queue->queued[i] = study_is_due(study, i) && map_find(&keys, digest_number(&study->points[i].key));
    map_free(&keys);
    free(listing.cluster);
    free(listing.text);
    texts_free(&submissions);
    free(folder);
    return done;
}

struct vigil {
    struct submission *submission;
    bool *settled; /* for each point: its outcome has been seen */
    size_t total, finished, failed_polls;
    size_t tasks_after_wave; /* the most that were alive */
    char *news;              /* the last that was given */
    bool busy;
};

static void give_news(const struct slurm_options *options, struct vigil *vigil, const struct slurm_queue *queue) {
    char *tasks = slurm_describe_queue(queue);
    char *news = text_format("%zu of %zu points finished; tasks: %s", vigil->finished, vigil->total, tasks);
    if (!vigil->news || strcmp(news, vigil->news) != 0)
        options->report(options->context, news);
    free(tasks);
    free(vigil->news);
    vigil->news = news;
}

/* The next wave goes once half of the tasks have ended, so that arrays stay large and the queue never runs dry. */
static bool top_up(const struct study *study, const struct slurm_options *options, struct vigil *vigil,
                   const struct slurm_queue *queue, struct error *error) {
    size_t alive = queue->running_tasks + queue->waiting_tasks;
    vigil->tasks_after_wave = max_u64(vigil->tasks_after_wave, alive);
    if (vigil->submission->submitted == vigil->submission->tasks)
        return true;
    vigil->busy = true;
    if (alive > vigil->tasks_after_wave / 2)
        return true;
    vigil->tasks_after_wave = 0;
    return submission_send_wave(vigil->submission, study, options, error);
}

/* A controller that does not answer for a while is no reason to stop waiting. */
static bool poll_cluster(const struct study *study, const struct slurm_options *options, struct vigil *vigil,
                         struct error *error) {
    struct slurm_queue queue;
    bool answered = slurm_ask_queue(study, &queue, error);
    vigil->busy = !answered;
    for (size_t i = 0; i < study->point_count; i++) {
        if (study_is_due(study, i) && !vigil->settled[i] && (vigil->settled[i] = store_has_outcome(study, i)))
            vigil->finished++;
        vigil->busy |= queue.queued[i] && !vigil->settled[i];
    }
    free(queue.queued);
    if (answered && vigil->busy) {
        if (queue.barred_tasks == queue.running_tasks + queue.waiting_tasks && queue.barred_tasks)
            return error_set(error,
                             "%zu task%s can never start, for Slurm's reason %s; change job %" PRIu64
                             " and its like with scontrol, or scancel them and change --sbatch",
                             queue.barred_tasks, study_plural(queue.barred_tasks), queue.reason, queue.barred_job);
        give_news(options, vigil, &queue);
    }
    answered = answered && top_up(study, options, vigil, &queue, error);
    vigil->failed_polls = answered ? 0 : vigil->failed_polls + 1;
    return vigil->failed_polls < MOST_FAILED_POLLS;
}

/* Polls grow further apart, to spare the controller. */
static bool wait_for_tasks(const struct study *study, const struct slurm_options *options,
                           struct submission *submission, struct error *error) {
    struct vigil vigil = {
        .submission = submission, .settled = allocate(study->point_count, sizeof(bool)), .busy = true};
    for (size_t i = 0; i < study->point_count; i++)
        vigil.total += study_is_due(study, i);
    bool done = true;
    for (uint64_t tick = 0, next_poll = 0; done && vigil.busy; tick++) {
        usleep(TICK_MICROSECONDS);
        done = study_may_go_on(study, error);
        if (done && tick >= next_poll) {
            next_poll = tick + min_u64(2 + tick / 8, MOST_TICKS_BETWEEN_POLLS);
            done = poll_cluster(study, options, &vigil, error);
        }
        if (study->pool.progress)
            study->pool.progress(study->pool.progress_context, "points", vigil.finished,
                                 ratio((double)vigil.finished, (double)vigil.total));
    }
    free(vigil.settled);
    free(vigil.news);
    return done ||
           error_set(error, "%s; the jobs stay in the queue, and the same command picks them up again", error->message);
}

/* The queue is asked first: a task that ends in between has left its outcomes for the loading to find. */
static bool run_round(struct study *study, const struct slurm_options *options, struct error *error) {
    struct slurm_queue queue;
    struct submission submission = {0};
    bool done = slurm_ask_queue(study, &queue, error) && store_load(study, !options->wait, error) &&
                submission_start(&submission, study, options, queue.queued, error);
    free(queue.queued);
    if (done && options->wait)
        done = wait_for_tasks(study, options, &submission, error) && store_load(study, true, error);
    submission_free(&submission);
    return done;
}

bool slurm_run(struct study *study, const struct slurm_options *options, struct error *error) {
    uint64_t retries = options->wait ? options->retries : 0;
    for (uint64_t round = 0; round <= retries && study_count(study).of[POINT_MISSING]; round++)
        if (!run_round(study, options, error))
            return false;
    return true;
}

static bool choose_points(struct study *study, const json_t *points, struct error *error) {
    for (size_t i = 0; i < study->point_count; i++)
        study->points[i].state = POINT_ELSEWHERE;
    for (size_t i = 0; i < json_array_size(points); i++) {
        size_t point = (size_t)json_integer_value(json_array_get(points, i));
        if (point < study->point_count)
            study->points[point].state = POINT_MISSING;
    }
    return study_count(study).of[POINT_MISSING] ||
           error_set(error, "the plan has no such task; submit the sweep again");
}

/* What the node sees may differ from what was planned. The failure goes under the key that the submitter waits for. */
static bool check_keys(struct study *study, struct error *error) {
    struct digest *planned = allocate(study->point_count, sizeof *planned);
    for (size_t i = 0; i < study->point_count; i++)
        planned[i] = study->points[i].key;
    struct error fault;
    bool sound = plan_configurations(study, &fault) && plan_keys(study, &fault), done = study_may_go_on(study, error);
    if (sound)
        error_set(&fault,
                  "a trace, the machine or strata itself changed after the points were submitted; run the sweep again");
    for (size_t i = 0; done && i < study->point_count; i++) {
        struct study_point *point = &study->points[i];
        if (point->state == POINT_ELSEWHERE ||
            (sound && point->state == POINT_MISSING && strcmp(point->key.text, planned[i].text) == 0))
            continue;
        struct error reason;
        error_set(&reason, "%s", point->reason ? point->reason : fault.message);
        point->key = planned[i];
        done = store_save_failure(study, i, reason.message, error);
    }
    free(planned);
    return done;
}

bool slurm_run_task(struct study *study, const char *plan, uint64_t task, struct error *error) {
    json_t *document = manifest_load(plan, error);
    bool done = document && manifest_parse(document, study, error) &&
                choose_points(study, json_array_get(json_object_get(document, "tasks"), task), error);
    json_decref(document);
    return done && check_keys(study, error) && store_load(study, false, error) && execute_study(study, error);
}
