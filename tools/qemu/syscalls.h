/* What the plugin does around each of the program's system calls. */
#pragma once

#include "record/qemu/protocol.h"

/* How many processors the program is told that there are. */
void syscalls_set_cpus(unsigned cpus);

void syscalls_before(unsigned vcpu, const struct syscall_message *call);
void syscalls_after(unsigned vcpu, int64_t result);
