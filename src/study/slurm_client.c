#include "study/slurm_client.h"

#include "base/memory.h"
#include "base/process.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

/* A user's standing filters for squeue would hide our jobs, and a waiting sbatch would hold back the next array. */
char *slurm_client_run(char *const *arguments, struct error *error) {
    size_t count = 0, capacity = 0;
    char **kept = NULL;
    for (char **entry = environ; *entry; entry++)
        if (fnmatch("@(SQUEUE_*|SBATCH_WAIT=*)", *entry, FNM_EXTMATCH) != 0)
            APPEND(kept, count, capacity) = *entry;
    APPEND(kept, count, capacity) = NULL;
    char *printed = process_output(arguments, kept, error);
    free(kept);
    return printed;
}
