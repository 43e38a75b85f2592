#include "qemu/processors.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void processors_fill_mask(unsigned count, uint8_t *mask, size_t size) {
    memset(mask, 0, size);
    for (unsigned cpu = 0; cpu < count && cpu / 8 < size; cpu++)
        mask[cpu / 8] |= 1 << cpu % 8;
}

static bool lists_processors(const char *path) {
    static const char folder[] = "/sys/devices/system/cpu/";
    if (strncmp(path, folder, strlen(folder)) != 0)
        return false;
    const char *name = path + strlen(folder);
    return strcmp(name, "online") == 0 || strcmp(name, "possible") == 0 || strcmp(name, "present") == 0;
}

void processors_replace_list(unsigned count, const char *path, int descriptor) {
    int list = lists_processors(path) ? memfd_create("processors", MFD_CLOEXEC) : -1;
    if (list < 0)
        return;
    int written = count > 1 ? dprintf(list, "0-%u\n", count - 1) : dprintf(list, "0\n");
    if (written > 0 && lseek(list, 0, SEEK_SET) == 0)
        dup3(list, descriptor, fcntl(descriptor, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    close(list);
}
