#include "analysis/phases/cluster.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_MAX = 2000, RESTARTS = 5, MAX_ITERATIONS = 100 };

static const double SCORE_THRESHOLD = 0.9;
/* Intervals that differ by less are alike; without a floor, a perfectly regular program's score has no bound. */
static const double LEAST_VARIANCE = 1e-6;
static const double CLOSE_ENOUGH = 0.1; /* of a cluster's variance */

/* The intervals that centres are fitted to. Their weights are in proportion to their lengths, and average 1. */
struct sample {
    struct member {
        struct point point;
        double weight, distance;
        unsigned cluster;
    } * members;
    size_t count;
    uint64_t random;
};

struct fit {
    struct point centres[CLUSTERS_MAX];
    double weights[CLUSTERS_MAX];
    unsigned count;
    double distortion; /* the weighted sum of squared distances */
};

static double squared_distance(const struct point *a, const struct point *b) {
    double sum = 0;
    for (int i = 0; i < DIMENSIONS; i++)
        sum += (a->at[i] - b->at[i]) * (a->at[i] - b->at[i]);
    return sum;
}

static unsigned nearest(const struct fit *fit, const struct point *point, double *distance) {
    unsigned best = 0;
    *distance = INFINITY;
    for (unsigned i = 0; i < fit->count; i++) {
        double candidate = squared_distance(&fit->centres[i], point);
        if (candidate < *distance) {
            *distance = candidate;
            best = i;
        }
    }
    return best;
}

/* One interval at random from each of SAMPLE_MAX equal stretches, or all of them. */
static struct sample sample_of(const struct intervals *intervals, uint64_t seed) {
    struct sample sample = {.count = min_u64(intervals->count, SAMPLE_MAX), .random = seed};
    sample.members = allocate(sample.count, sizeof *sample.members);
    double total = 0;
    for (size_t i = 0; i < sample.count; i++) {
        size_t first = i * intervals->count / sample.count, end = (i + 1) * intervals->count / sample.count;
        const struct interval *interval = &intervals->items[first + random_below(&sample.random, end - first)];
        sample.members[i] = (struct member){.point = interval->point, .weight = (double)interval->length};
        total += (double)interval->length;
    }
    for (size_t i = 0; i < sample.count; i++)
        sample.members[i].weight *= (double)sample.count / total;
    return sample;
}

/* k-means++: each centre is a member, drawn in proportion to its squared distance from those before. */
static void choose_centres(struct sample *sample, unsigned wanted, struct fit *fit) {
    struct member *end = sample->members + sample->count;
    const struct member *chosen = &sample->members[random_below(&sample->random, sample->count)];
    for (fit->count = 0; chosen && fit->count < wanted;) {
        const struct point *centre = &chosen->point;
        double total = 0;
        for (struct member *member = sample->members; member < end; member++) {
            double distance = squared_distance(centre, &member->point);
            member->distance = fit->count ? fmin(member->distance, distance) : distance;
            total += member->distance * member->weight;
        }
        fit->centres[fit->count++] = *centre;
        double draw = random_fraction(&sample->random) * total;
        chosen = NULL;
        for (const struct member *member = sample->members; member < end && draw >= 0; member++) {
            draw -= member->distance * member->weight;
            chosen = member->distance > 0 ? member : chosen;
        }
    }
}

/* One step of Lloyd's algorithm. Returns whether any member moved. */
static bool refine(struct sample *sample, struct fit *fit) {
    struct point sums[CLUSTERS_MAX] = {0};
    bool moved = false;
    fit->distortion = 0;
    memset(fit->weights, 0, sizeof fit->weights);
    for (struct member *member = sample->members; member < sample->members + sample->count; member++) {
        unsigned cluster = nearest(fit, &member->point, &member->distance);
        moved |= cluster != member->cluster;
        member->cluster = cluster;
        fit->distortion += member->weight * member->distance;
        fit->weights[cluster] += member->weight;
        for (int i = 0; i < DIMENSIONS; i++)
            sums[cluster].at[i] += member->weight * member->point.at[i];
    }
    for (unsigned cluster = 0; cluster < fit->count; cluster++)
        for (int i = 0; i < DIMENSIONS && fit->weights[cluster] > 0; i++)
            fit->centres[cluster].at[i] = sums[cluster].at[i] / fit->weights[cluster];
    return moved;
}

static void fit_clusters(struct sample *sample, unsigned wanted, struct fit *best) {
    for (int restart = 0; restart < RESTARTS; restart++) {
        struct fit fit;
        choose_centres(sample, wanted, &fit);
        refine(sample, &fit);
        for (int iteration = 0; refine(sample, &fit) && iteration < MAX_ITERATIONS;)
            iteration++;
        if (!restart || fit.distortion < best->distortion)
            *best = fit;
    }
}

/* The Bayesian information criterion for spherical Gaussians of one variance (Pelleg and Moore, ICML 2000). */
static double score(const struct fit *fit, double members) {
    double variance = fmax(fit->distortion / (members * DIMENSIONS), LEAST_VARIANCE);
    double likelihood = -members * DIMENSIONS / 2 * (log(2 * M_PI * variance) + 1);
    for (unsigned cluster = 0; cluster < fit->count; cluster++)
        if (fit->weights[cluster] > 0)
            likelihood += fit->weights[cluster] * log(fit->weights[cluster] / members);
    return likelihood - fit->count * (DIMENSIONS + 1) / 2.0 * log(members);
}

static void choose_fit(struct sample *sample, const struct cluster_options *options, struct fit *chosen) {
    unsigned most = min_u64(options->max_clusters, sample->count);
    if (options->exactly) {
        fit_clusters(sample, most, chosen);
        return;
    }
    struct fit *fits = allocate(most, sizeof *fits);
    double scores[CLUSTERS_MAX] = {0}, least = INFINITY, greatest = -INFINITY;
    for (unsigned i = 0; i < most; i++) {
        fit_clusters(sample, i + 1, &fits[i]);
        scores[i] = score(&fits[i], (double)sample->count);
        least = fmin(least, scores[i]);
        greatest = fmax(greatest, scores[i]);
    }
    unsigned first = 0;
    while (first + 1 < most && scores[first] < least + SCORE_THRESHOLD * (greatest - least))
        first++;
    *chosen = fits[first];
    free(fits);
}

enum { LONGEST_STREAK = 22 }; /* any that is longer counts as no better */

struct cluster {
    uint64_t instructions;
    double least_distance, distance_sum; /* squared; the sum is over instructions */
    size_t chosen, chosen_streak;        /* a streak counts an interval and those like it just before */
};

/* A region is warmed by what precedes it, so one at the start of its phase meets caches that hold another phase's data.
 * Of the intervals that are nearly as close to the centre as the closest, this takes the furthest into its phase. */
static void choose_regions(size_t count, const uint8_t *labels, const double *distances, struct cluster *clusters) {
    for (size_t i = 0, streak = 0; i < count; i++) {
        struct cluster *cluster = &clusters[labels[i]];
        streak = i && labels[i] == labels[i - 1] ? min_u64(streak + 1, LONGEST_STREAK) : 1;
        double slack = CLOSE_ENOUGH * cluster->distance_sum / (double)cluster->instructions + LEAST_VARIANCE;
        bool better = streak != cluster->chosen_streak ? streak > cluster->chosen_streak
                                                       : distances[i] < distances[cluster->chosen];
        if (better && distances[i] <= cluster->least_distance + slack) {
            cluster->chosen = i;
            cluster->chosen_streak = streak;
        }
    }
}

void intervals_cluster(const struct intervals *intervals, const struct cluster_options *options, struct phases *phases,
                       uint8_t *labels) {
    struct sample sample = sample_of(intervals, options->seed);
    struct fit fit = {0};
    choose_fit(&sample, options, &fit);
    free(sample.members);

    struct cluster clusters[CLUSTERS_MAX] = {0};
    double *distances = allocate(intervals->count, sizeof *distances);
    uint64_t total = 0;
    for (size_t i = 0; i < intervals->count; i++) {
        labels[i] = nearest(&fit, &intervals->items[i].point, &distances[i]);
        struct cluster *cluster = &clusters[labels[i]];
        cluster->least_distance = cluster->instructions ? fmin(cluster->least_distance, distances[i]) : distances[i];
        cluster->distance_sum += distances[i] * (double)intervals->items[i].length;
        cluster->instructions += intervals->items[i].length;
        total += intervals->items[i].length;
    }
    choose_regions(intervals->count, labels, distances, clusters);
    free(distances);

    uint8_t places[CLUSTERS_MAX] = {0};
    for (size_t i = 0; i < intervals->count; i++) {
        if (clusters[labels[i]].chosen != i)
            continue;
        places[labels[i]] = phases->count;
        APPEND(phases->items, phases->count, phases->capacity) =
            (struct phase){i, intervals->items[i].start, intervals->items[i].length,
                           (double)clusters[labels[i]].instructions / (double)total};
    }
    for (size_t i = 0; i < intervals->count; i++)
        labels[i] = places[labels[i]];
}
