/* Runs sbatch, squeue and scontrol. */
#pragma once

#include "base/error.h"

/* As process_output. */
char *slurm_client_run(char *const *arguments, struct error *error);
