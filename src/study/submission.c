#include "study/submission.h"

#include "base/memory.h"
#include "base/output.h"
#include "report/json.h"
#include "study/manifest.h"
#include "study/slurm_client.h"
#include "study/store.h"
#include "trace/input.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Rough figures, which only decide how many points share a task. */
static const double task_seconds = 60, point_seconds = 0.005, instructions_per_second = 10e6;
static const double instructions_per_packed_byte = 8, instructions_per_plain_byte = 1.0 / 16;

static double estimated_length(const struct study *study, const struct study_trace *trace) {
    struct error ignored;
    struct trace_options options = study_trace_options(study, NULL);
    struct trace_source *source = trace_open(trace->path, &options, &ignored);
    double length = source ? (double)source->info.length : 0;
    if (source && length == 0) {
        struct input *input = input_open(trace->path, &ignored);
        length = (double)trace->bytes *
                 (input && !input->packed ? instructions_per_plain_byte : instructions_per_packed_byte);
        input_close(input);
    }
    trace_close(source);
    return length;
}

static double estimated_seconds(const struct study *study, const struct study_input *input) {
    const struct region *region = &study->request.region;
    double instructions = 0;
    for (size_t i = 0; i < input->region_count; i++)
        instructions += (double)input->regions[i].region.warmup + (double)input->regions[i].region.limit;
    for (size_t i = 0; !input->region_count && i < input->part_count; i++) {
        double length = estimated_length(study, &study->traces[input->parts[i].trace]);
        instructions += region->limit ? fmin(length, (double)region->warmup + (double)region->limit) : length;
    }
    return point_seconds + instructions / instructions_per_second;
}

/* An array of tasks, each an array of point numbers. Neighbours share a task, and so a decoded trace. */
static json_t *pack_points(const struct study *study, const struct slurm_options *options, const bool *queued,
                           size_t *count) {
    json_t *tasks = json_array(), *task = NULL;
    const struct study_input *estimated = NULL;
    double seconds = 0, packed_seconds = 0;
    for (size_t point = 0; point < study->point_count; point++) {
        if (!study_is_due(study, point) || queued[point])
            continue;
        if (!options->pack && estimated != study_input_of(study, point))
            seconds = estimated_seconds(study, estimated = study_input_of(study, point));
        if (!task ||
            (options->pack ? json_array_size(task) == options->pack : packed_seconds + seconds > task_seconds)) {
            json_array_append_new(tasks, task = json_array());
            packed_seconds = 0;
        }
        json_array_append_new(task, json_integer((json_int_t)point));
        packed_seconds += seconds;
        store_forget(study, point);
        ++*count;
    }
    return tasks;
}

static uint64_t number_after(const char *text, const char *name, uint64_t otherwise) {
    const char *found = strstr(text, name);
    return found ? strtoull(found + strlen(name) + strspn(found + strlen(name), " ="), NULL, 10) : otherwise;
}

static bool ask_limits(struct submission *submission, struct error *error) {
    char *text = slurm_client_run((char *[]){"scontrol", "show", "config", NULL}, error);
    if (!text)
        return false;
    submission->array_size = submission->array_limit =
        min_u64(number_after(text, "MaxArraySize", 1001), number_after(text, "max_array_tasks", UINT64_MAX));
    submission->job_limit = number_after(text, "MaxJobCount", UINT64_MAX);
    free(text);
    return submission->array_limit ||
           error_set(error,
                     "this cluster allows no job arrays (MaxArraySize is 0); submit jobs that use --shard instead");
}

/* MaxJobCount covers everyone's jobs, and those that ended lately too. A wave takes half of what is free, since a full
 * cluster would refuse other people's work. */
static bool ask_room(const struct submission *submission, uint64_t *room, struct error *error) {
    char *text = slurm_client_run(
        (char *[]){"squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i", NULL}, error);
    if (!text)
        return false;
    uint64_t jobs = *text != '\0';
    for (const char *at = text; *at; at++)
        jobs += *at == '\n';
    *room = (submission->job_limit - min_u64(jobs, submission->job_limit)) / 2;
    free(text);
    return true;
}

/* Paths come as arguments, so no shell ever parses one. */
static bool write_script(const char *path, struct error *error) {
    struct output output;
    if (!output_open(&output, path, OUTPUT_IN_OWN_FOLDER, error))
        return false;
    fputs("#!/bin/sh\n"
          "# Usage: job.sh WORKING-FOLDER STRATA STUDY PLAN FIRST-TASK\n"
          "cd \"$1\" || exit\n"
          "exec \"$2\" sweep -o \"$3\" -j \"${SLURM_CPUS_ON_NODE:-1}\" --task \"$(($5 + SLURM_ARRAY_TASK_ID)):$4\"\n",
          output.file);
    return output_commit(&output, error);
}

/* In a log's name, sbatch takes % for a pattern, and a backslash turns all patterns off. */
static char *log_option(const char *folder) {
    if (strchr(folder, '\\'))
        return text_copy("--output=/dev/null");
    char *escaped = allocate(strlen(folder) + 1, 2), *end = escaped;
    for (; *folder; folder++) {
        if (*folder == '%')
            *end++ = '%';
        *end++ = *folder;
    }
    char *option = text_format("--output=%s/%%A_%%a.log", escaped);
    free(escaped);
    return option;
}

static char *submit_array(const struct study *study, const struct slurm_options *options,
                          const struct submission *submission, uint64_t size, struct error *error) {
    struct texts words = {0};
    texts_add(&words, "sbatch");
    texts_add(&words, "--job-name=strata");
    texts_take(&words, log_option(submission->folder));
    for (size_t i = 0; i < options->sbatch.count; i++)
        texts_add(&words, options->sbatch.items[i]);
    uint64_t last = size - 1;
    texts_take(&words, options->most_at_once
                           ? text_format("--array=0-%" PRIu64 "%%%" PRIu64, last, options->most_at_once)
                           : text_format("--array=0-%" PRIu64, last));
    const char *rest[] = {"--parsable",     submission->script, submission->working_folder,
                          options->program, study->folder,      submission->plan};
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        texts_add(&words, rest[i]);
    texts_take(&words, text_format("%" PRIu64, submission->submitted));
    texts_take(&words, NULL);
    char *printed = slurm_client_run(words.items, error);
    texts_free(&words);
    return printed;
}

/* A site's wrapper may print lines before the id. */
static bool record_array(const struct submission *submission, const char *printed, struct error *error) {
    const char *newline = strrchr(printed, '\n'), *id = newline ? newline + 1 : printed;
    if (*id < '0' || *id > '9')
        return error_set(error, "sbatch gave no job id, but \"%.200s\"; check the options passed with --sbatch",
                         printed);
    FILE *arrays = fopen(submission->arrays, "ae");
    if (arrays)
        fprintf(arrays, "%" PRIu64 " %s\n", submission->submitted, id);
    return (arrays && fclose(arrays) == 0) || error_from_errno(error, submission->arrays, "write");
}

/* The limit on the number of jobs that an error of sbatch names, or NULL. Those of an account or a QOS have names such
 * as AssocMaxSubmitJobLimit, and only trying tells which of them apply. */
static const char *limit_named_in(const struct error *error) {
    return strstr(error->message, "SubmitJob")         ? "MaxSubmitJobs"
           : strstr(error->message, "temporarily una") ? "MaxJobCount"
                                                       : NULL;
}

static void report_wave(struct submission *submission, const struct slurm_options *options, uint64_t tasks,
                        uint64_t arrays, const char *limit) {
    char *news;
    if (tasks == submission->tasks)
        news = text_format("submitted %zu point%s as %" PRIu64 " task%s in %" PRIu64 " job array%s; the logs go to %s",
                           submission->points, study_plural(submission->points), tasks, study_plural(tasks), arrays,
                           study_plural(arrays), submission->folder);
    else if (submission->submitted == submission->tasks)
        news = text_format("submitted all %" PRIu64 " tasks; the logs go to %s", submission->tasks, submission->folder);
    else
        news = text_format("submitted %" PRIu64 " of %" PRIu64 " tasks; because of the cluster's %s, the rest %s",
                           submission->submitted, submission->tasks, limit,
                           options->wait ? "follow as jobs end" : "need the same command again later");
    if (tasks || !submission->has_said_full)
        options->report(options->context, news);
    submission->has_said_full = true;
    free(news);
}

/* An array that is refused for its size is tried again at half the size. */
bool submission_send_wave(struct submission *submission, const struct study *study, const struct slurm_options *options,
                          struct error *error) {
    uint64_t room, tasks = 0, arrays = 0;
    if (!ask_room(submission, &room, error))
        return false;
    room = min_u64(room, submission->tasks - submission->submitted);
    const char *limit = "MaxJobCount";
    for (uint64_t size = submission->array_size; (size = min_u64(size, room - tasks));) {
        char *printed = study_may_go_on(study, error) ? submit_array(study, options, submission, size, error) : NULL;
        bool accepted = printed,
             sound = accepted ? record_array(submission, printed, error) : (limit = limit_named_in(error)) != NULL;
        free(printed);
        if (!sound)
            return false;
        if (accepted) {
            submission->submitted += size;
            tasks += size;
            arrays++;
        } else {
            size /= 2;
        }
    }
    submission->array_size = min_u64(2 * tasks + 1, submission->array_limit);
    report_wave(submission, options, tasks, arrays, limit);
    return true;
}

/* Submissions are numbered from 1. */
static bool make_folder(const struct study *study, struct submission *submission, struct error *error) {
    char *relative = store_path(study, STORE_SLURM, NULL, NULL);
    char *parent = store_make_folder(relative, error) ? realpath(relative, NULL) : NULL;
    submission->working_folder = getcwd(NULL, 0);
    bool done = parent && submission->working_folder;
    for (unsigned number = 1; done; number++) {
        free(submission->folder);
        if (mkdir(submission->folder = text_format("%s/%u", parent, number), 0777) == 0)
            break;
        done = errno == EEXIST;
    }
    if (!done)
        error_from_errno(error, relative, "make a folder there");
    free(relative);
    free(parent);
    return done;
}

bool submission_start(struct submission *submission, const struct study *study, const struct slurm_options *options,
                      const bool *queued, struct error *error) {
    *submission = (struct submission){0};
    json_t *tasks = pack_points(study, options, queued, &submission->points);
    submission->tasks = json_array_size(tasks);
    bool done = !submission->tasks || (ask_limits(submission, error) && make_folder(study, submission, error));
    if (done && submission->tasks) {
        submission->plan = text_format("%s/" SUBMISSION_PLAN, submission->folder);
        submission->script = text_format("%s/job.sh", submission->folder);
        submission->arrays = text_format("%s/" SUBMISSION_ARRAYS, submission->folder);
        json_t *plan = manifest_json(study);
        json_object_set(plan, "tasks", tasks);
        done = report_json_write(plan, submission->plan, OUTPUT_IN_OWN_FOLDER, error) &&
               write_script(submission->script, error) && submission_send_wave(submission, study, options, error);
    }
    json_decref(tasks);
    return done;
}

void submission_free(struct submission *submission) {
    free(submission->folder);
    free(submission->working_folder);
    free(submission->plan);
    free(submission->script);
    free(submission->arrays);
}
