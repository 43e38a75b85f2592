/* A machine file, or a file of ChampSim, gem5 or DRAMsim3; each '|' after it starts an override. What is accepted must
 * print a file that gives the same machine. Names have no slash, so a plugin or an extended file is never found. The
 * files in tests/fixtures/machine are seeds for every reader. */
#include "base/memory.h"
#include "config/config.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char file_name[] = "no such folder/machine";

static char *printed(const struct machine_config *config) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    struct settings settings = machine_config_settings(config);
    settings_write(&settings, stream);
    settings_free(&settings);
    fclose(stream);
    return text;
}

static void check_round_trip(const struct machine_config *config) {
    struct error error;
    char *first = printed(config);
    struct machine_config *again = machine_config_parse(file_name, first, strlen(first), &error);
    bool accepted = again && machine_config_check(again, &error);
    assert(accepted);
    char *second = printed(again);
    assert(strcmp(first, second) == 0);
    free(first);
    free(second);
    machine_config_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size || memchr(data, '/', size) || memmem(data, size, "\\u", 2))
        return -1;
    struct error error;
    char *text = memcpy(allocate(size + 1, 1), data, size), *rest = memchr(text, '|', size);
    struct machine_config *config = machine_config_parse(file_name, text, rest ? (size_t)(rest - text) : size, &error);
    for (char *value; config && (value = strsep(&rest, "|"));) {
        const char *key = strsep(&value, "=");
        if (value)
            machine_config_set(config, key, value);
    }
    if (config && machine_config_check(config, &error))
        check_round_trip(config);
    machine_config_free(config);
    free(text);
    return 0;
}
