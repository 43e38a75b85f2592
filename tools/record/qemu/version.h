/* Asks a QEMU what it is. */
#pragma once

#include "base/error.h"

/* 100 * major + minor, or 0 if it does not say. */
unsigned emulator_version(const char *command);

/* For one that ended before the plugin's first message: sets the error to the cause and its remedy. Returns false. */
bool unfit_emulator_error(const char *command, struct error *error);
