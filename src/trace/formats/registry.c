#include "trace/formats/registry.h"

#include "trace/formats/text.h"

enum { SHORT_SAMPLE = 1 << 15 };

static const struct format *const formats[] = {
#define FORMAT(name) &format_##name,
#include "trace/formats/formats.def"
#undef FORMAT
};

const struct format *format_named(const char *name, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0 || (formats[i]->alias && strcasecmp(name, formats[i]->alias) == 0))
            return formats[i];
    error_set(error, "\"%s\" is not a trace format; choose from strata", name);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        error_set(error, "%s, %s", error->message, formats[i]->name);
    return NULL;
}

/* Files that are often given by mistake. */
static const struct stranger {
    size_t offset;
    const char *magic, *explanation;
} strangers[] = {
    {257, "ustar", "this is a tar archive; unpack it and name the traces in it"},
    {0, "\177ELF", "this is an ELF program, not a trace; put -- before it to run it, or trace it with strata record"},
    {0, "7z\xbc\xaf", "this is a 7-Zip archive; unpack it and name the traces in it"},
    {0, "\x04\x22\x4d\x18", "this is compressed with LZ4, which cannot be read; unpack it with unlz4"},
    {0, "\x1f\x8b\x08", "this is a gzip file inside another compressed file; unpack the outer one"},
    {0,
     "\xfd"
     "7zXZ",
     "this is an xz file inside a zip archive; unpack the archive"},
    {0, "version https://git-lfs", "this is a Git LFS pointer, not the trace itself; fetch it with git lfs pull"},
};

static bool holds(const struct input *input, size_t offset, const char *magic) {
    size_t length = strlen(magic);
    return input_available(input) >= offset + length && memcmp(input->next + offset, magic, length) == 0;
}

static bool refuse_strangers(const struct input *input, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        if (holds(input, strangers[i].offset, strangers[i].magic))
            return error_set(error, "%s: %s", input->name, strangers[i].explanation);
    bool marked_wide = holds(input, 0, "\xff\xfe") || holds(input, 0, "\xfe\xff");
    if (marked_wide && input_available(input) >= 12 && input->next[8] + input->next[9] >= '\t')
        return error_set(error,
                         "%s: this is UTF-16 text; save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8",
                         input->name);
    return true;
}

static bool is_text(const struct input *input) {
    return !memchr(input->next, 0, min_u64(input_available(input), 64));
}

struct candidate {
    const struct format *format;
    uint64_t score;
};

/* A text format ranks by the lines that it reads, and only then by its fit. */
static uint64_t score(const struct format *format, const struct input *input) {
    if (format->recognise) {
        enum fit fit = format->recognise(input);
        return fit ? (uint64_t)fit << 32 : 0;
    }
    if (format->only_by_name || !is_text(input))
        return 0;
    struct text_trial trial = text_try(format, input);
    return trial.fit ? trial.records << 3 | trial.fit : 0;
}

static void rank(const struct input *input, struct candidate *best, struct candidate *second) {
    *best = *second = (struct candidate){0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct candidate candidate = {formats[i], score(formats[i], input)};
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
    if (!refuse_strangers(input, error))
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
    *familiar = true;
    if (best.format && second.format) {
        error_set(error, "%s: this could be a %s or a %s trace; say which with --from %s or --from %s", input->name,
                  best.format->name, second.format->name, best.format->name, second.format->name);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->excuse && !formats[i]->excuse(input, error))
            return NULL;
    *familiar = false;
    explain_unknown(input, error);
    return NULL;
}
