/* A record as a line of text: "CLASS [ADDRESS SOURCES] OTHER SOURCES > DESTINATIONS MARKS". A + follows a register
 * that is stepped. */
#pragma once

#include "trace/record.h"

typedef void register_namer(uint8_t number, char *name, size_t size);

void expect_description(const struct instruction *record, register_namer *namer, const char *expected,
                        const char *what);
