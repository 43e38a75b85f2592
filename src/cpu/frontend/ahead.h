/* The front end on a host thread of its own.
 *
 * A chunk depends on the trace and the settings alone, so a helper thread can make chunks long before they are wanted.
 * It goes on with the real front end. The back end keeps a mirror, which takes over each chunk's effects just when it
 * would have read that chunk itself. So no result changes. */
#pragma once

#include "cpu/frontend/frontend.h"

/* Turns the front end into such a mirror, unless it has a plugin. From then on only frontend_read may be called, and
 * nothing else may use the source. Both this and frontend_stop_ahead move the ring of micro-ops. */
void frontend_run_ahead(struct frontend *frontend);
/* What frontend_read does for a mirror. */
bool ahead_take_chunk(struct frontend *mirror, struct error *error);
/* Stops any helper. The front end cannot be read again. */
void frontend_stop_ahead(struct frontend *frontend);
