#include "record/qemu/launch.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SCRIPT_LINE_BYTES = 256, MOST_NESTED_SCRIPTS = 5 }; /* as in Linux */

/* Each CPU has all that QEMU offers, but for features that would make the C library choose code that records badly:
 * string instructions that move a byte at a time, and vectors that the decoder lacks. The AArch64 one names itself
 * a Kunpeng 920, for which glibc clears memory without DC ZVA, whose block is larger in QEMU than in hardware. */
static const char x86_64_cpu[] = "max,erms=off,fsrm=off";
static const char aarch64_cpu[] = "max,sve=off,sme=off,pauth=off,midr=0x481fd010";

void words_add(struct words *words, const char *word) {
    APPEND(words->items, words->count, words->capacity) = text_copy(word);
}

char **words_list(struct words *words) {
    APPEND(words->items, words->count, words->capacity) = NULL;
    words->count--;
    return words->items;
}

void words_free(struct words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}

static char *path_under(const char *sysroot, const char *path) {
    char *inside = sysroot && *path == '/' ? text_format("%s%s", sysroot, path) : NULL;
    if (inside && access(inside, F_OK) == 0)
        return inside;
    free(inside);
    return text_copy(path);
}

/* Gives what follows the `#!` of an executable file, without the blanks around it; otherwise NULL. */
static char *read_script_line(const char *path, char line[SCRIPT_LINE_BYTES]) {
    struct stat status;
    bool is_executable = stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    int file = is_executable ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    ssize_t size = read(file, line, SCRIPT_LINE_BYTES - 1);
    close(file);
    if (size < 2 || memcmp(line, "#!", 2) != 0)
        return NULL;
    line[size] = '\0';
    size_t end = strcspn(line, "\n");
    while (line[end - 1] == ' ' || line[end - 1] == '\t')
        end--;
    line[end] = '\0';
    char *start = line + 2 + strspn(line + 2, " \t");
    return *start ? start : NULL;
}

char *launch_find_program(const char *path, const char *sysroot, struct words *arguments) {
    char *program = path_under(sysroot, path), line[SCRIPT_LINE_BYTES], *interpreter;
    for (int depth = 0; depth < MOST_NESTED_SCRIPTS && (interpreter = read_script_line(program, line)); depth++) {
        char *end = interpreter + strcspn(interpreter, " \t"), *option = end + strspn(end, " \t");
        struct words before = *arguments;
        *arguments = (struct words){0};
        *end = '\0';
        words_add(arguments, interpreter);
        if (*option)
            words_add(arguments, option);
        words_add(arguments, program);
        for (size_t i = 1; i < before.count; i++)
            words_add(arguments, before.items[i]);
        words_free(&before);
        free(program);
        program = path_under(sysroot, interpreter);
    }
    return program;
}

static void add_option(struct words *words, const char *option, const char *value) {
    words_add(words, option);
    words_add(words, value);
}

static char *with_commas_doubled(const char *text) {
    char *escaped = allocate(strlen(text) + 1, 2), *end = escaped;
    for (; *text; text++) {
        *end++ = *text;
        if (*text == ',')
            *end++ = ',';
    }
    return escaped;
}

static void add_plugin(struct words *command, const struct launch *launch, const char *program) {
    char *plugin = with_commas_doubled(launch->plugin), *path = with_commas_doubled(program);
    char *value = text_format("file=%s,ring=%d,process=%u,program=%s", plugin, launch->ring_id, launch->process, path);
    add_option(command, "-plugin", value);
    free(value);
    free(path);
    free(plugin);
}

/* QEMU hands on its own environment. Variables that would steer QEMU itself go to the program alone, by an option. */
static void add_variable(struct words *command, struct words *environment, const char *variable) {
    bool steers =
        strncmp(variable, "LD_", 3) == 0 || strncmp(variable, "QEMU_", 5) == 0 || strncmp(variable, "MALLOC_", 7) == 0;
    if (steers && strchr(variable, '=') && !strchr(variable, ','))
        add_option(command, "-E", variable);
    else
        words_add(environment, variable);
}

/* One that QEMU has, and the program does not. */
static void add_own_variable(struct words *command, struct words *environment, const char *name, unsigned value) {
    char *variable = text_format("%s=%u", name, value);
    words_add(environment, variable);
    add_option(command, "-U", name);
    free(variable);
}

void launch_build(const struct launch *launch, const char *program, const struct words *arguments,
                  const struct words *variables, struct words *command, struct words *environment) {
    char *seed = text_format("%u", launch->process + 1);
    words_add(command, launch->qemu);
    add_option(command, "-cpu", launch->is_x86 ? x86_64_cpu : aarch64_cpu);
    add_option(command, "-seed", seed);
    add_option(command, "-0", arguments->count ? arguments->items[0] : "");
    if (launch->sysroot)
        add_option(command, "-L", launch->sysroot);
    add_plugin(command, launch, program);
    /* Newer versions put the program's memory among their own, where a second thread's arena would race with it. */
    add_own_variable(command, environment, "MALLOC_ARENA_MAX", 1);
    add_own_variable(command, environment, QEMU_VERSION_VARIABLE, launch->qemu_version);
    for (size_t i = 0; i < variables->count; i++)
        add_variable(command, environment, variables->items[i]);
    add_option(command, "--", program);
    for (size_t i = 1; i < arguments->count; i++)
        words_add(command, arguments->items[i]);
    free(seed);
}
