#include "qemu/mappings.h"

#include "qemu/channel.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 256 };

struct range {
    uintptr_t start, end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range known[REMEMBERED];
static unsigned known_count;

static void send_mapping(uint64_t address, uint64_t file_offset, const char *path) {
    struct {
        struct mapping_message fixed;
        char path[PATH_MAX];
    } message = {{address, file_offset}, ""};
    size_t length = strcspn(path, "\n");
    if (length < sizeof message.path) {
        memcpy(message.path, path, length);
        channel_send(MESSAGE_MAPPING, 0, &message, sizeof message.fixed + length + 1);
    }
}

/* Each line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void look_up(uint64_t address, uintptr_t host_address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    char *line = NULL, *rest;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        struct range range = {.start = strtoul(line, &rest, 16)};
        range.end = strtoul(rest + 1, &rest, 16);
        if (host_address < range.start || host_address >= range.end)
            continue;
        known[known_count++ % REMEMBERED] = range;
        uint64_t offset = strtoull(rest + strlen(" r-xp "), &rest, 16);
        const char *path = strchr(rest, '/');
        if (path)
            send_mapping(address, offset + (host_address - range.start), path);
        break;
    }
    free(line);
    fclose(maps);
}

void mappings_note(uint64_t address, uintptr_t host_address) {
    pthread_mutex_lock(&lock);
    bool is_known = false;
    for (unsigned i = 0; i < known_count && i < REMEMBERED && !is_known; i++)
        is_known = host_address >= known[i].start && host_address < known[i].end;
    if (!is_known)
        look_up(address, host_address);
    pthread_mutex_unlock(&lock);
}

void mappings_forget(uintptr_t host_address, uint64_t size) {
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < REMEMBERED; i++)
        if (known[i].start < host_address + size && host_address < known[i].end)
            known[i] = (struct range){0};
    pthread_mutex_unlock(&lock);
}
