#include "study/metric.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double metric_stat(const struct study_point *point, const char *name) {
    const struct stat_value *stat = point->shape ? stat_list_find(point->shape, name) : NULL;
    if (!stat)
        return NAN;
    const union point_value *value = &point->values[stat - point->shape->values];
    return stat->whole ? (double)value->count : value->real;
}

/* Work per simulated second, so that a change of clock counts. Requests that go straight to DRAM are a fixed job. */
static double speed_of(const struct study_point *point) {
    double instructions = metric_stat(point, "instructions");
    return (instructions > 0 ? instructions : 1) / metric_stat(point, "seconds");
}

double metric_value(const struct study *study, const char *metric, size_t input, size_t configuration) {
    const struct study_point *point = study_point_at(study, input, configuration);
    if (metric ? strcmp(metric, "weighted_speedup") == 0 : point->mix.count)
        return mix_weighted_speedup(&point->mix, &study_point_at(study, input, study->baseline)->mix);
    return metric ? metric_stat(point, metric) : speed_of(point);
}

double metric_ratio(const struct study *study, const char *metric, size_t input, size_t configuration) {
    return metric_value(study, metric, input, configuration) / metric_value(study, metric, input, study->baseline);
}

double metric_speedup_error(const struct study *study, size_t input, size_t configuration) {
    static const struct sample_summary in_full;
    const struct sample_summary *sample = study_point_at(study, input, configuration)->sample;
    const struct sample_summary *baseline = study_point_at(study, input, study->baseline)->sample;
    return sample_speedup_error(sample ? sample : &in_full, baseline ? baseline : &in_full);
}

/* `values` has a row of the configurations' for each input. */
static bool *find_covered_inputs(const struct study *study, const double *values) {
    size_t width = study->configuration_count;
    bool *has_any = allocate(width, sizeof(bool)), *covered = allocate(study->input_count, sizeof(bool));
    for (size_t i = 0; i < study->point_count; i++)
        has_any[i % width] |= !isnan(values[i]);
    memset(covered, true, study->input_count);
    for (size_t i = 0; i < study->point_count; i++)
        covered[i / width] &= !has_any[i % width] || !isnan(values[i]);
    free(has_any);
    return covered;
}

struct metric_means *metric_means(const struct study *study, const char *metric) {
    size_t width = study->configuration_count;
    double *values = allocate(study->point_count, sizeof *values);
    for (size_t i = 0; i < study->point_count; i++)
        values[i] = metric_value(study, metric, i / width, i % width);
    bool *covered = find_covered_inputs(study, values);
    struct metric_means *means = allocate(width, sizeof *means);
    for (size_t configuration = 0; configuration < width; configuration++) {
        double sum = 0, log_sum = 0;
        size_t count = 0, ratios = 0;
        for (size_t input = 0; input < study->input_count; input++) {
            if (!covered[input])
                continue;
            const double *row = values + input * width;
            double quotient = row[configuration] / row[study->baseline];
            sum += row[configuration];
            count++;
            log_sum += isnan(quotient) ? 0 : log(quotient);
            ratios += !isnan(quotient);
        }
        means[configuration] = (struct metric_means){count ? sum / (double)count : NAN,
                                                     ratios ? exp(log_sum / (double)ratios) : NAN, ratios};
    }
    free(covered);
    free(values);
    return means;
}
