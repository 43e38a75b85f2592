#include "calibrate/host.h"

#include "base/memory.h"
#include "base/units.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

struct word {
    char text[32];
};

/* Empty if Linux does not say. */
static struct word read_about_processor(const char *name) {
    struct word word = {""};
    char *path = text_format("/sys/devices/system/cpu/cpu%d/%s", sched_getcpu(), name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (fscanf(file, "%31s", word.text) != 1)
            word.text[0] = '\0';
        fclose(file);
    }
    free(path);
    return word;
}

#if defined(__x86_64__)
const char *host_nearest_preset(void) {
    unsigned signature = 0, unused;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    if (__builtin_cpu_is("intel"))
        return "golden-cove";
    /* Zen 3 and Zen 4 share a family. */
    return family > 0x19 ? "zen5" : __builtin_cpu_supports("gfni") ? "zen4" : "zen3";
}
#else
/* Arm's own cores up to the Cortex-A78, and the Neoverse N2, are nearer the N1. Later ones and others' are wider. */
const char *host_nearest_preset(void) {
    enum { ARM = 0x41, NEOVERSE_V1 = 0xd40, CORTEX_A78 = 0xd41, NEOVERSE_N2 = 0xd49 };
    unsigned long identity = strtoul(read_about_processor("regs/identification/midr_el1").text, NULL, 16);
    unsigned maker = identity >> 24 & 0xff, part = identity >> 4 & 0xfff;
    bool narrow = maker == ARM && (part < NEOVERSE_V1 || part == CORTEX_A78 || part == NEOVERSE_N2);
    return narrow ? "neoverse-n1" : "neoverse-v2";
}
#endif

static struct word read_about_cache(unsigned index, const char *fact) {
    char name[64];
    snprintf(name, sizeof name, "cache/index%u/%s", index, fact);
    return read_about_processor(name);
}

static uint64_t number_about_cache(unsigned index, const char *fact) {
    uint64_t number = 0;
    struct error error;
    return units_parse(UNIT_SIZE, read_about_cache(index, fact).text, &number, &error) ? number : 0;
}

void host_apply_reported_sizes(struct draft *draft) {
    static const char *const data_keys[] = {"l1d.size", "l2.size", "llc.size"};
    draft_set(draft, "mmu.page_size", (uint64_t)sysconf(_SC_PAGESIZE));
    uint64_t level;
    for (unsigned index = 0; (level = number_about_cache(index, "level")) && level <= COUNT_OF(data_keys); index++) {
        bool holds_code = strcmp(read_about_cache(index, "type").text, "Instruction") == 0;
        uint64_t size = number_about_cache(index, "size");
        if (size)
            draft_set_capacity(draft, holds_code ? "l1i.size" : data_keys[level - 1], (double)size,
                               number_about_cache(index, "ways_of_associativity"));
    }
}
