/* The public interface, as a thin layer over machine/run.h. */
#include "api/custom.h"
#include "base/memory.h"

#include <stdlib.h>

struct strata_trace {
    char *path;
    bool reopenable;
    struct trace_source *unread; /* of a pipe, until it is run */
    struct warnings warnings;
};

struct strata_machine {
    struct machine_config *config;
    struct custom_parts parts;
};

struct strata_result {
    struct run_result run;
};

static void *fail(struct strata_error *public_error, const struct error *error) {
    if (public_error)
        snprintf(public_error->message, sizeof public_error->message, "%s", error->message);
    return NULL;
}

const char *strata_version(void) {
    return STRATA_VERSION;
}

struct strata_trace *strata_trace_open(const char *path, struct strata_error *error) {
    struct error cause;
    struct strata_trace *trace = allocate(1, sizeof *trace);
    trace->path = text_copy(path);
    trace->unread = trace_open(trace->path, &(struct trace_options){.warnings = &trace->warnings}, &cause);
    if (!trace->unread) {
        strata_trace_close(trace);
        return fail(error, &cause);
    }
    trace->reopenable = trace->unread->reopenable;
    if (trace->reopenable) {
        trace_close(trace->unread);
        trace->unread = NULL;
    }
    return trace;
}

void strata_trace_close(struct strata_trace *trace) {
    if (!trace)
        return;
    trace_close(trace->unread);
    warnings_free(&trace->warnings);
    free(trace->path);
    free(trace);
}

struct strata_machine *strata_machine_create(const char *preset_or_file, struct strata_error *error) {
    struct error cause;
    struct machine_config *config = machine_config_load(preset_or_file, &cause);
    if (!config)
        return fail(error, &cause);
    struct strata_machine *machine = allocate(1, sizeof *machine);
    machine->config = config;
    return machine;
}

void strata_machine_set(struct strata_machine *machine, const char *key, const char *value) {
    machine_config_set(machine->config, key, value);
}

bool strata_machine_add(struct strata_machine *machine, const struct strata_component_definition *definition,
                        void *user, struct strata_error *error) {
    struct error cause;
    return custom_parts_add(&machine->parts, (struct custom_part){definition, user}, &cause) || fail(error, &cause);
}

void strata_machine_free(struct strata_machine *machine) {
    if (!machine)
        return;
    machine_config_free(machine->config);
    free(machine->parts.items);
    free(machine);
}

static bool take_inputs(struct strata_trace *const *traces, size_t count, struct run_input *inputs,
                        struct error *error) {
    if (!count || count > MACHINE_MAX_CORES)
        return error_set(error, "a run was given %zu traces; give it 1 to %d", count, MACHINE_MAX_CORES);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = (struct run_input){.path = traces[i]->path, .source = traces[i]->unread};
        traces[i]->unread = NULL;
        if (inputs[i].source || traces[i]->reopenable)
            continue;
        error_set(error, "%s: it can be read only once; save it to a file first", traces[i]->path);
        while (i--)
            traces[i]->unread = inputs[i].source;
        return false;
    }
    return true;
}

struct strata_result *strata_run(struct strata_machine *machine, struct strata_trace *const *traces, size_t count,
                                 const struct strata_region *region, struct strata_error *error) {
    struct error cause;
    struct run_input inputs[MACHINE_MAX_CORES];
    if (!machine_config_check(machine->config, &cause) || !take_inputs(traces, count, inputs, &cause))
        return fail(error, &cause);
    struct run_observer observer = custom_parts_observer(&machine->parts);
    struct run_request request = {.config = machine->config,
                                  .inputs = inputs,
                                  .input_count = count,
                                  .observers = machine->parts.count ? &observer : NULL};
    if (region)
        request.region = (struct region){region->skip, region->warmup, region->limit};
    struct strata_result *result = allocate(1, sizeof *result);
    if (!machine_run(&request, &result->run, &cause)) {
        strata_result_free(result);
        return fail(error, &cause);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < traces[i]->warnings.count; j++)
            warnings_add(&result->run.warnings, "%s", traces[i]->warnings.messages[j]);
    return result;
}

bool strata_result_value(const struct strata_result *result, const char *name, double *value) {
    const struct stat_value *found = stat_list_find(&result->run.stats, name);
    if (found)
        *value = found->value;
    return found;
}

const char *strata_result_name(const struct strata_result *result, size_t index) {
    return index < result->run.stats.count ? result->run.stats.values[index].name : NULL;
}

const char *strata_result_warning(const struct strata_result *result, size_t index) {
    return index < result->run.warnings.count ? result->run.warnings.messages[index] : NULL;
}

void strata_result_free(struct strata_result *result) {
    if (result)
        run_result_free(&result->run);
    free(result);
}
