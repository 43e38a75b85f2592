/* The files that make up an input. */
#pragma once

#include "base/error.h"

/* A zeroed list is empty. */
struct file_list {
    char **paths;
    size_t count, capacity;
    uint64_t bytes; /* of them all */
};

/* A regular file is itself. A folder is its visible files, with those of its "trace" subfolder, where DynamoRIO puts
 * them, in the order of their names. Anything else is an error. Free the list either way. */
bool file_list_of(const char *path, struct file_list *list, struct error *error);
void file_list_free(struct file_list *list);
