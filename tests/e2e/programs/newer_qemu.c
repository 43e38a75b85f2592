/* Stands in for QEMU 11.1, whose plugin interface is version 7. Whatever it is asked to run, it reports a load, a
 * system call that returns, and an exit with status 3. Link it with -rdynamic, so that the plugin finds its functions.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { WRONG_INTERFACE = 70, LOADS_8_BYTES = 3, GETPID = 39, EXIT_GROUP = 231, STATUS = 3 };

static uint8_t code[] = {0x48, 0x8b, 0x03, 0x0f, 0x05}; /* mov (%rbx), %rax; syscall */
static struct instruction {
    size_t offset, size;
    void (*on_access)(unsigned vcpu, uint32_t access, uint64_t address, void *data);
    void *data;
} instructions[] = {{.offset = 0, .size = 3}, {.offset = 3, .size = 2}};

static void (*on_thread)(unsigned vcpu, void *data), (*on_step)(unsigned vcpu, void *data);
static void (*on_translation)(void *translation, void *data);
static void (*on_syscall)(unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4,
                          uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8, void *data);
static void (*on_return)(unsigned vcpu, int64_t number, int64_t result, void *data);
static void *step_data;

/* NOLINTBEGIN(misc-unused-parameters) */
#define REGISTER(event, kept)                                                                                          \
    void qemu_plugin_register_vcpu_##event##_cb(uint64_t id, __typeof__(kept) callback, void *data) {                  \
        (kept) = callback;                                                                                             \
    }
REGISTER(init, on_thread)
REGISTER(tb_trans, on_translation)
REGISTER(syscall, on_syscall)
REGISTER(syscall_ret, on_return)

void qemu_plugin_register_vcpu_tb_exec_cb(void *translation, __typeof__(on_step) callback, int flags, void *data) {
    on_step = callback;
    step_data = data;
}

void qemu_plugin_register_vcpu_mem_cb(struct instruction *instruction, __typeof__(instruction->on_access) callback,
                                      int flags, int kinds, void *data) {
    instruction->on_access = callback;
    instruction->data = data;
}

size_t qemu_plugin_tb_n_insns(void *translation) {
    return 2;
}

uint64_t qemu_plugin_tb_vaddr(void *translation) {
    return (uintptr_t)code;
}

struct instruction *qemu_plugin_tb_get_insn(void *translation, size_t index) {
    return &instructions[index];
}

int qemu_plugin_mem_is_store(uint32_t access) {
    return 0;
}
/* NOLINTEND(misc-unused-parameters) */

size_t qemu_plugin_insn_size(const struct instruction *instruction) {
    return instruction->size;
}

void *qemu_plugin_insn_haddr(const struct instruction *instruction) {
    return code + instruction->offset;
}

unsigned qemu_plugin_mem_size_shift(uint32_t access) {
    return access;
}

/* The option is "file=PATH" and then the plugin's arguments. */
static int install(char *option) {
    char *arguments[8];
    int count = 0;
    void *plugin = dlopen(strtok(option, ",") + strlen("file="), RTLD_LAZY);
    while (count < 8 && (arguments[count] = strtok(NULL, ",")))
        count++;
    if (!plugin || *(int *)dlsym(plugin, "qemu_plugin_version") != 7)
        return WRONG_INTERFACE;
    int (*start)(uint64_t id, const char **target, int argc, char **argv) = dlsym(plugin, "qemu_plugin_install");
    return start(UINT64_MAX, &(const char *){"x86_64"}, count, arguments);
}

static void run_once(uint64_t address, int64_t call) {
    on_step(0, step_data);
    instructions->on_access(0, LOADS_8_BYTES, address, instructions->data);
    on_syscall(0, call, STATUS, 0, 0, 0, 0, 0, 0, 0, NULL);
}

int main(int argc, char **argv) {
    int at = 1;
    while (at + 1 < argc && strcmp(argv[at], "-plugin") != 0)
        at++;
    if (at + 1 >= argc)
        return puts("qemu-x86_64 version 11.1.4\n-plugin") < 0;
    if (install(argv[at + 1]))
        return WRONG_INTERFACE;
    on_thread(0, NULL);
    on_translation(instructions, NULL);
    run_once(0x1230, GETPID);
    on_return(0, GETPID, 1, NULL);
    run_once(0x4560, EXIT_GROUP);
    return STATUS;
}
