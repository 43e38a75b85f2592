/* The part of QEMU's TCG plugin interface that strata uses, declared here because distributions do not ship the header.
 * QEMU itself defines these functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLUGIN_EXPORT __attribute__((visibility("default")))

struct qemu_plugin_tb;
struct qemu_plugin_insn;

/* Only its first member is needed. */
struct qemu_info {
    const char *target_name;
};

enum { QEMU_CALLBACK_READS_NO_REGISTERS = 0, QEMU_CALLBACK_READS_REGISTERS = 1, QEMU_LOADS_AND_STORES = 3 };

typedef void qemu_callback(void); /* one whose arguments differ between versions; see interface.c */
typedef void qemu_execution_callback(unsigned vcpu, void *data);
typedef void qemu_memory_callback(unsigned vcpu, uint32_t access, uint64_t address, void *data);

/* A number as a callback's data. */
static inline void *as_data(uint64_t number) {
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr): QEMU only hands it back */
}

/* Before version 7 these take no data, and ignore it. */
void qemu_plugin_register_vcpu_init_cb(uint64_t plugin, qemu_callback *callback, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_callback *callback, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, qemu_callback *callback, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, qemu_callback *callback, void *data);

void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block, qemu_execution_callback *callback, int flags,
                                          void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *instruction, qemu_execution_callback *callback,
                                            int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *instruction, qemu_memory_callback *callback, int flags,
                                      int kinds, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *instruction);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
bool qemu_plugin_mem_is_store(uint32_t access);
/* Null in QEMU 10.0, whose build leaves it out. */
__attribute__((weak)) uint64_t qemu_plugin_start_code(void);
/* Came with version 2 of the interface, in QEMU 9.0; null before. */
__attribute__((weak)) int qemu_plugin_num_vcpus(void);

/* QEMU looks these two up. */
extern PLUGIN_EXPORT int qemu_plugin_version;
PLUGIN_EXPORT int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv);
