#include "study/execute.h"

#include "analysis/phases/slices.h"
#include "base/memory.h"
#include "base/workers.h"
#include "study/axes.h"
#include "study/decode.h"
#include "study/plan.h"
#include "study/store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct execution {
    struct study *study;
    struct decoded_trace *decoded;
    struct task {
        size_t point;
        bool only_decode; /* its input's traces */
    } * tasks;
    size_t task_count, task_capacity;
};

/* Whether the input can be read from copies. --from covers a whole mix, so it is all of them or none. */
static bool decode_input(const struct execution *execution, const struct study_input *input) {
    size_t copies = 0;
    for (size_t i = 0; i < input->part_count; i++) {
        decode_trace(execution->study, execution->decoded, input->parts[i].trace);
        copies += execution->decoded[input->parts[i].trace].path != NULL;
    }
    return execution->study->request.format ? copies == input->part_count : copies > 0;
}

static void note_share(void *worker, uint64_t instructions, double share) {
    (void)instructions;
    ((struct worker *)worker)->share = share;
}

static bool run_input(const struct execution *execution, const struct study_input *input, bool from_copies,
                      struct run_request request, struct run_result *result, struct error *error) {
    struct run_input *inputs = allocate(input->part_count, sizeof *inputs);
    struct sliced_program program = {input->name, allocate(input->part_count, sizeof *program.slices),
                                     input->part_count, 0};
    for (size_t i = 0; i < input->part_count; i++) {
        size_t trace = input->parts[i].trace;
        char *copy = from_copies ? execution->decoded[trace].path : NULL;
        program.slices[i] =
            (struct weighted_slice){copy ? copy : execution->study->traces[trace].path, input->parts[i].weight};
        inputs[i].path = program.slices[i].path;
    }
    request.format = from_copies ? NULL : request.format;
    request.inputs = inputs;
    request.input_count = input->part_count;
    request.regions = input->regions;
    request.region_count = input->region_count;
    request.run_alone_too &= input->kind == INPUT_TOGETHER && input->part_count > 1;
    bool done = input->kind == INPUT_SLICES ? slices_run(&request, &program, result, error)
                                            : machine_run(&request, result, error);
    free(program.slices);
    free(inputs);
    return done;
}

static void replace(char **text, const char *old, const char *new) {
    const char *found = strstr(*text, old);
    if (!found)
        return;
    char *changed = text_format("%.*s%s%s", (int)(found - *text), *text, new, found + strlen(old));
    free(*text);
    *text = changed;
}

/* Makes the result speak of the user's traces, as that of a single run does. */
static void hide_copies(const struct execution *execution, const struct study_input *input, struct run_result *result) {
    for (size_t part = 0; part < input->part_count; part++) {
        const struct decoded_trace *decoded = &execution->decoded[input->parts[part].trace];
        const char *original = execution->study->traces[input->parts[part].trace].path;
        if (!decoded->path)
            continue;
        for (size_t i = 0; i < result->input_count; i++)
            replace(&result->inputs[i], decoded->path, original);
        for (size_t i = 0; i < result->warnings.count; i++)
            replace(&result->warnings.messages[i], decoded->path, original);
        for (size_t i = 0; i < decoded->warnings.count; i++)
            warnings_add(&result->warnings, "%s", decoded->warnings.messages[i]);
    }
}

static void remove_copies(const struct execution *execution, const struct study_input *input) {
    for (size_t i = 0; i < input->part_count; i++)
        if (execution->decoded[input->parts[i].trace].path)
            unlink(execution->decoded[input->parts[i].trace].path);
}

/* A failure with copies is tried again without, so that a damaged copy costs only time, and a fault is the trace's. */
static bool simulate(const struct execution *execution, size_t point, struct worker *worker, struct run_result *result,
                     struct error *error) {
    const struct study *study = execution->study;
    const struct study_input *input = study_input_of(study, point);
    struct run_request request = study->request;
    struct machine_config *config = axes_make_machine(study, &study_configuration_of(study, point)->values, error);
    if (!config)
        return false;
    request.config = config;
    request.interrupted = study->pool.interrupted;
    request.progress = note_share;
    request.progress_context = worker;
    bool from_copies = decode_input(execution, input);
    bool done = run_input(execution, input, from_copies, request, result, error);
    if (from_copies && done) {
        hide_copies(execution, input, result);
    } else if (from_copies && study_may_go_on(study, error)) {
        run_result_free(result);
        if ((done = run_input(execution, input, false, request, result, error)))
            remove_copies(execution, input);
    }
    machine_config_free(config);
    for (size_t i = 0; done && i < input->part_count; i++)
        done = plan_trace_is_unchanged(&study->traces[input->parts[i].trace], error);
    return done;
}

static bool do_task(void *context, size_t number, struct worker *worker, struct error *error) {
    const struct execution *execution = context;
    struct study *study = execution->study;
    struct task task = execution->tasks[number];
    if (task.only_decode) {
        decode_input(execution, study_input_of(study, task.point));
        return true;
    }
    struct run_result result = {0};
    struct error failure;
    bool done = simulate(execution, task.point, worker, &result, &failure)
                    ? store_save_result(study, task.point, &result, error)
                    : study_may_go_on(study, error) && store_save_failure(study, task.point, failure.message, error);
    run_result_free(&result);
    return done;
}

static bool is_point(void *context, size_t number) {
    return !((const struct execution *)context)->tasks[number].only_decode;
}

/* Inputs are decoded as many ahead as there are threads, so that no thread waits for another's decoding. */
static void list_tasks(struct execution *execution) {
    const struct study *study = execution->study;
    size_t ahead = 0, inputs_decoded = 0, inputs_begun = 0;
    const struct study_input *last = NULL;
    for (size_t point = 0; point < study->point_count; point++) {
        if (!study_is_due(study, point))
            continue;
        inputs_begun += study_input_of(study, point) != last;
        last = study_input_of(study, point);
        for (; ahead < study->point_count && inputs_decoded < inputs_begun + study->pool.threads; ahead++) {
            if (!study_is_due(study, ahead))
                continue;
            APPEND(execution->tasks, execution->task_count, execution->task_capacity) = (struct task){ahead, true};
            inputs_decoded++;
            ahead += study->configuration_count - 1 - ahead % study->configuration_count;
        }
        APPEND(execution->tasks, execution->task_count, execution->task_capacity) = (struct task){point, false};
    }
}

bool execute_study(struct study *study, struct error *error) {
    struct execution execution = {.study = study, .decoded = decode_start(study)};
    list_tasks(&execution);
    struct work work = {
        .unit = "points", .count = execution.task_count, .context = &execution, .task = do_task, .counts = is_point};
    bool done = workers_run(&study->pool, &work, error);
    decode_finish(study, execution.decoded);
    free(execution.tasks);
    return done;
}
