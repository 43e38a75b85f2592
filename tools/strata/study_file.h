/* A study file says what a sweep's options say: each line is "OPTION = VALUE", or just "OPTION". */
#pragma once

#include "study/study.h"

#include <argp.h>

/* Adds the file's lines as command-line words. A relative path in it starts from the file's folder. */
bool study_file_read(const char *path, const struct argp *argp, struct texts *words, struct error *error);
