/* A user's result file, for the commands that show all of it and not only its statistics. */
#pragma once

#include "report/result.h"

/* A new reference to a result whose every known member has the documented type, or NULL. */
json_t *report_document_read(const char *path, struct error *error);

/* A result's settings as a user would write them, with the units that its JSON leaves out; a new reference. */
json_t *report_document_settings(const json_t *document);
