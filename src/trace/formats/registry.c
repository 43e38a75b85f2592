#include "trace/formats/registry.h"

#include "trace/formats/columns.h"
#include "trace/formats/strangers.h"

enum { SHORT_SAMPLE = 1 << 15 };

static const struct format *const formats[] = {
#define FORMAT(name) &format_##name,
#include "trace/formats/formats.def"
#undef FORMAT
};

static bool spells(const char *name, size_t length, const char *spelling) {
    return spelling && strlen(spelling) == length && strncasecmp(name, spelling, length) == 0;
}

static bool check_columns(const struct format *format, const char *names, struct error *error) {
    struct columns columns;
    return format->takes_columns ? columns_from_names(&columns, names, error)
                                 : error_set(error, "the columns of %s are fixed; name them for a list, as in list:%s",
                                             format->name, names);
}

const struct format *format_named(const char *name, struct error *error) {
    size_t length = strcspn(name, ":");
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (spells(name, length, formats[i]->name) || spells(name, length, formats[i]->alias))
            return !name[length] || check_columns(formats[i], name + length + 1, error) ? formats[i] : NULL;
    error_set(error, "\"%s\" is not a trace format; choose from strata", name);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        error_set(error, "%s, %s", error->message, formats[i]->name);
    return NULL;
}

static bool is_text(const struct input *input) {
    return !memchr(input->next, 0, min_u64(input_available(input), 64));
}

struct candidate {
    const struct format *format;
    uint64_t score;
};

/* A text format that is sure of a file comes first, and one that has to assume something comes last. Between equals,
 * it is the one that reads the most lines, and then the one that fits best. */
static uint64_t score(const struct format *format, const struct input *input, const struct sample *sample) {
    if (format->recognise)
        return (uint64_t)format->recognise(input) << 32;
    if (format->only_by_name || !is_text(input))
        return 0;
    struct text_trial trial = text_try(format, NULL, input);
    enum fit fit = trial.fit && format->judge ? format->judge(sample, trial.fit) : trial.fit;
    uint64_t standing = (fit > FIT_INFERRED) + (fit == FIT_CERTAIN);
    return fit ? standing << 28 | trial.records << 3 | fit : 0;
}

static void rank(const struct input *input, struct candidate *best, struct candidate *second) {
    *best = *second = (struct candidate){0};
    struct sample sample = {0};
    if (is_text(input))
        sample_records(&sample, input);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct candidate candidate = {formats[i], score(formats[i], input, &sample)};
        if (candidate.score > best->score) {
            *second = *best;
            *best = candidate;
        } else if (candidate.score > second->score) {
            *second = candidate;
        }
    }
}

static void explain_unknown(const struct input *input, struct error *error) {
    if (!is_text(input)) {
        error_set(error,
                  "%s: this binary file is in no trace format that strata knows; if it is one, name it with --from",
                  input->name);
        return;
    }
    uint64_t number = 0;
    TEXT_FOR_SAMPLE(line, input) {
        number++;
        if (!scan_is_done(line)) {
            error_at_line(error, input->name, number,
                          "the text that starts \"%s\" is in no trace format that strata knows; name its format with "
                          "--from, or, if it is a table, name its columns in a header row such as pc,kind,address",
                          text_quote(line).text);
            return;
        }
    }
    if (input->ended)
        error_set(error, "%s: the file holds only blank lines and comments; check how it was made", input->name);
    else
        error_set(error,
                  "%s: no trace record starts in the first 256 KiB; if this is a trace, name its format with --from",
                  input->name);
}

const struct format *format_recognise(const struct input *input, bool *familiar, struct error *error) {
    *familiar = false;
    if (!strangers_refuse_files(input, error))
        return NULL;
    struct candidate best, second;
    struct input start = *input; /* a short look is mostly enough, and takes a sixth of the time */
    if (input_available(input) > SHORT_SAMPLE)
        start = (struct input){.next = input->next, .end = input->next + SHORT_SAMPLE, .name = input->name};
    rank(&start, &best, &second);
    if (best.score == second.score && start.end != input->end)
        rank(input, &best, &second);
    if (best.score > second.score)
        return best.format;
    if (best.format && second.format) {
        *familiar = true;
        error_set(error, "%s: this could be a %s or a %s trace; say which with --from %s or --from %s", input->name,
                  best.format->name, second.format->name, best.format->name, second.format->name);
        return NULL;
    }
    if (is_text(input) && !strangers_refuse_logs(input, error))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(formats) && !*familiar; i++)
        *familiar = formats[i]->excuse && is_text(input) == !formats[i]->recognise && !formats[i]->excuse(input, error);
    if (*familiar)
        return NULL;
    explain_unknown(input, error);
    return NULL;
}
