/* Each QEMU loads only some versions of plugin, so this one takes its number as it is loaded. Versions 1 and 2 agree on
 * all that is used here. Version 7 gives a callback its own data in place of the plugin's id. It exports the same names
 * as the version before, so only QEMU's own version number tells them apart. */
#include "qemu/interface.h"

#include "record/qemu/launch.h"

#include <stdlib.h>

enum { FIRST_QEMU_OF_VERSION_7 = 1101 };

int qemu_plugin_version;
static struct callbacks wanted;

unsigned interface_qemu_version(void) {
    const char *text = getenv(QEMU_VERSION_VARIABLE);
    return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void choose_version(void) {
    qemu_plugin_version = interface_qemu_version() >= FIRST_QEMU_OF_VERSION_7 ? 7 : qemu_plugin_num_vcpus ? 2 : 1;
}

/* Version 7's callbacks. Here and below, each leaves out the last arguments, which it does not need. */

static void on_syscall(unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5,
                       uint64_t a6) {
    wanted.on_syscall(vcpu, &(struct syscall_message){.number = number, .arguments = {a1, a2, a3, a4, a5, a6}});
}

static void on_syscall_return(unsigned vcpu, int64_t number, int64_t result) {
    (void)number;
    wanted.on_syscall_return(vcpu, result);
}

/* The earlier versions' callbacks. */

static void on_thread_with_id(uint64_t plugin, unsigned vcpu) {
    (void)plugin;
    wanted.on_thread(vcpu);
}

static void on_translation_with_id(uint64_t plugin, struct qemu_plugin_tb *translation) {
    (void)plugin;
    wanted.on_translation(translation);
}

static void on_syscall_with_id(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3,
                               uint64_t a4, uint64_t a5, uint64_t a6) {
    (void)plugin;
    on_syscall(vcpu, number, a1, a2, a3, a4, a5, a6);
}

static void on_syscall_return_with_id(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result) {
    (void)plugin;
    on_syscall_return(vcpu, number, result);
}

void interface_register(uint64_t plugin, struct callbacks callbacks) {
    wanted = callbacks;
#define CHOOSE(with_data, with_id)                                                                                     \
    (qemu_plugin_version >= 7 ? (qemu_callback *)(with_data) : (qemu_callback *)(with_id))
    qemu_plugin_register_vcpu_init_cb(plugin, CHOOSE(wanted.on_thread, on_thread_with_id), NULL);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, CHOOSE(wanted.on_translation, on_translation_with_id), NULL);
    qemu_plugin_register_vcpu_syscall_cb(plugin, CHOOSE(on_syscall, on_syscall_with_id), NULL);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, CHOOSE(on_syscall_return, on_syscall_return_with_id), NULL);
#undef CHOOSE
}
