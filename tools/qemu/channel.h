/* The plugin's end of the ring. Any thread may call; messages leave in the order of the calls. */
#pragma once

#include "record/qemu/protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* NULL if the ring is gone, or is another version's. */
struct ring *channel_open(int id, uint32_t process);
/* False once the recorder has left this process to go on by itself. */
bool channel_is_open(void);
/* Whether some thread is waiting for the recorder. */
bool channel_is_full(void);

uint32_t channel_process(void);
void channel_become(uint32_t process);

/* Ends the process if the recorder has gone, or wants that. */
void channel_send(enum message_kind kind, unsigned vcpu, const void *payload, size_t size);
void channel_send_word(enum message_kind kind, unsigned vcpu, uint64_t word);
/* Sends `size` bytes and then a path, unless that is too long to be one. */
void channel_send_path(enum message_kind kind, unsigned vcpu, const void *fixed, size_t size, const char *path);
/* The recorder otherwise sleeps a little, until there is much to read. */
void channel_wake_recorder(void);
