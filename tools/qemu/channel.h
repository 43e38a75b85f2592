/* The plugin's end of the socket. Any thread may call; messages leave in the order of the calls. A process that the
 * program forks is not recorded, and sends nothing. */
#pragma once

#include "qemu/protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* Moves the descriptor out of the program's way. */
bool channel_open(int descriptor);
bool channel_is_open(void);
void channel_send(enum message_kind kind, unsigned vcpu, const void *payload, size_t size);
/* Ends the process if the recorder has gone. */
void channel_flush(void);
