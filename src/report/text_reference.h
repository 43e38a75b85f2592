/* The references of settings and of statistics, as Markdown made from the models' own tables. */
#pragma once

#include "base/error.h"

#include <stdio.h>

void report_settings_reference(FILE *stream);
bool report_statistics_reference(FILE *stream, struct error *error);
