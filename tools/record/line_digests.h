/* The MD5s of source files that DWARF 5 keeps in a line table's header. libdw passes over them. */
#pragma once

#include "trace/symbols.h"

/* `table` runs from a unit's header to the end of .debug_line. Gives the files by their number in that unit, without
 * names, for the caller to free; NULL if the header has no digests or is damaged. */
struct source_file *line_digests_read(const uint8_t *table, size_t size, size_t *count);
