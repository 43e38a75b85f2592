#include "strata/progress.h"

#include "strata/command.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, HINT_SECONDS = 10 };
static const double quiet_seconds = 0.5, seconds_between_drawings = 0.2;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

struct progress progress_start(const char *unit) {
    double started = now();
    return (struct progress){.unit = unit,
                             .on_terminal = isatty(STDERR_FILENO),
                             .started = started,
                             .next_drawing = started + quiet_seconds};
}

double progress_seconds(const struct progress *progress) {
    return now() - progress->started;
}

static int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void draw(const struct progress *progress, uint64_t count, double share) {
    char amount[64], line[192];
    double seconds = progress_seconds(progress);
    if (count < 1000000)
        snprintf(amount, sizeof amount, "%u %s", (unsigned)count, progress->unit);
    else
        snprintf(amount, sizeof amount, "%.1f M %s", (double)count * 1e-6, progress->unit);
    if (share > 0) {
        double left = seconds * (1 - share) / share + 0.5;
        unsigned whole = left < UINT32_MAX ? (unsigned)left : UINT32_MAX;
        bool hints = progress->hint && whole >= HINT_SECONDS;
        size_t width = hints ? BAR_WIDTH / 2 : BAR_WIDTH; /* so that the line fits in 80 columns */
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '-', width);
        memset(bar, '#', (size_t)(share * (double)width));
        snprintf(line, sizeof line, "[%s] %3.0f%%  %s  %u:%02u:%02u left%s", bar, share * 100, amount, whole / 3600,
                 whole / 60 % 60, whole % 60, hints ? progress->hint : "");
    } else {
        snprintf(line, sizeof line, "%s in %.0f s", amount, seconds);
    }
    fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, line);
}

void progress_update(struct progress *progress, uint64_t count, double share) {
    if (!progress->on_terminal || now() < progress->next_drawing)
        return;
    draw(progress, count, share < 1 ? share : 1);
    progress->drawn = true;
    progress->next_drawing = now() + seconds_between_drawings;
}

void progress_clear(struct progress *progress) {
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}

struct trace_progress trace_progress_start(const struct trace_source *source) {
    const char *unit = source->info.facts & TRACE_HAS_INSTRUCTIONS ? "instructions" : "records";
    return (struct trace_progress){.bar = progress_start(unit), .source = source};
}

bool trace_progress_watch(void *context, uint64_t units, struct error *error) {
    struct trace_progress *progress = context;
    const struct trace_source *source = progress->source;
    if (progress->bar.on_terminal) {
        double share = ratio((double)units, (double)source->info.length);
        if (!source->info.length && source->ops->progress)
            share = source->ops->progress(source);
        progress_update(&progress->bar, units, share);
    }
    return command_not_interrupted(error);
}
