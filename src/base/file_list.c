#include "base/file_list.h"

#include "base/memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int by_name(const struct dirent **first, const struct dirent **second) {
    return strcmp((*first)->d_name, (*second)->d_name);
}

static bool add(const char *path, bool top, struct file_list *list, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno(error, path, "open");
    if (S_ISREG(status.st_mode)) {
        APPEND(list->paths, list->count, list->capacity) = text_copy(path);
        list->bytes += (uint64_t)status.st_size;
        return true;
    }
    if (!S_ISDIR(status.st_mode))
        return !top || error_set(error, "%s: it can be read only once; save it as a file first", path);
    if (!top && strcmp(strrchr(path, '/'), "/trace") != 0)
        return true;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, by_name);
    bool done = count >= 0 || error_from_errno(error, path, "list");
    for (int i = 0; i < count; i++) {
        char *inner = text_format("%s/%s", path, entries[i]->d_name);
        done = done && add(inner, false, list, error);
        free(inner);
        free(entries[i]);
    }
    free(entries);
    return done;
}

bool file_list_of(const char *path, struct file_list *list, struct error *error) {
    *list = (struct file_list){0};
    return add(path, true, list, error);
}

void file_list_free(struct file_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    *list = (struct file_list){0};
}
