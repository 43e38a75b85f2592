/* The versions of QEMU's plugin interface, behind one set of callbacks. */
#pragma once

#include "qemu/api.h"
#include "record/qemu/protocol.h"

struct callbacks {
    void (*on_thread)(unsigned vcpu);
    void (*on_translation)(struct qemu_plugin_tb *translation);
    void (*on_syscall)(unsigned vcpu, const struct syscall_message *call);
    void (*on_syscall_return)(unsigned vcpu, int64_t result);
};

/* As the recorder found it; see `struct launch`. */
unsigned interface_qemu_version(void);

void interface_register(uint64_t plugin, struct callbacks callbacks);
