#include "trace/formats/strangers.h"

static const struct stranger {
    size_t offset;
    const char *magic, *explanation;
} strangers[] = {
    {257, "ustar", "this is a tar archive; unpack it and name the traces in it"},
    {0, "\177ELF", "this is an ELF program, not a trace; put -- before it to run it, or trace it with strata record"},
    {0, "7z\xbc\xaf", "this is a 7-Zip archive; unpack it and name the traces in it"},
    {4, "sNaPpY", "this is compressed with Snappy, which cannot be read; unpack it with snzip -d"},
    {0, "Rar!\x1a", "this is a RAR archive; unpack it and name the traces in it"},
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

bool strangers_refuse_files(const struct input *input, struct error *error) {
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

static const struct log {
    const char *phrases[2], *explanation; /* both must be there */
} logs[] = {
    {{"O3PipeView:", ":fetch:"}, "this is gem5's pipeline log; record a packet trace with a MemTraceProbe"},
    {{": system.", " : 0x"},
     "this is gem5's log of executed instructions, which cannot be read; record a packet trace with a MemTraceProbe, "
     "or trace the program with strata record"},
    {{": system.", ""},
     "this is a debug log of gem5, which cannot be read; record a packet trace with a MemTraceProbe"},
    {{"Begin Simulation Statistics", ""}, "this is gem5's file of statistics, not a trace"},
    {{" pc=[", " inst=["},
     "this is Rocket's verbose log, which has no data addresses; run the program in Spike with --log-commits"},
    {{"Decoded instruction", "Register and memory contents"},
     "this is the log of the Ibex or CORE-V tracer, which cannot be read; run the program in Spike with --log-commits"},
    {{"Trace 0: 0x", " ["}, "this is QEMU's execution log, which has no data addresses; use strata record"},
    {{"<marker: ", "version"}, "this is DynamoRIO's view of a trace; name the folder of the trace itself"},
    {{"\nT:", " :"}, "this seems to hold SimPoint's basic-block vectors, not a trace; give it to strata simpoint"},
    {{"<!DOCTYPE html", ""}, "this is a web page; if it should be a trace, download the raw file"},
};

bool strangers_refuse_logs(const struct input *input, struct error *error) {
    enum { SEARCHED_BYTES = 8192 };
    size_t size = min_u64(input_available(input), SEARCHED_BYTES);
    for (const struct log *log = logs; log < logs + COUNT_OF(logs); log++)
        if (memmem(input->next, size, log->phrases[0], strlen(log->phrases[0])) &&
            memmem(input->next, size, log->phrases[1], strlen(log->phrases[1])))
            return error_set(error, "%s: %s", input->name, log->explanation);
    return true;
}
