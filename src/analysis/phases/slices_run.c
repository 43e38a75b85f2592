#include "analysis/phases/slices.h"
#include "base/memory.h"

#include <stdlib.h>

bool slices_run(const struct run_request *request, const struct sliced_program *program, struct run_result *result,
                struct error *error) {
    struct run_result *parts = allocate(program->count, sizeof *parts);
    double *weights = allocate(program->count, sizeof *weights);
    bool done = true;
    *result = (struct run_result){0};
    for (size_t i = 0; done && i < program->count; i++) {
        struct run_request one = *request;
        one.inputs = &(struct run_input){.path = program->slices[i].path,
                                         .copy = request->inputs ? request->inputs[i].copy : NULL};
        one.input_count = 1;
        weights[i] = program->slices[i].weight;
        done = machine_run(&one, &parts[i], error);
    }
    done = done && run_results_combine(parts, weights, program->count, 0, result, error);
    if (done) {
        free(result->inputs[0]);
        result->inputs[0] = text_copy(program->name);
        result->region = request->region;
    }
    for (size_t i = 0; i < program->count; i++)
        run_result_free(&parts[i]);
    free(weights);
    free(parts);
    return done;
}
