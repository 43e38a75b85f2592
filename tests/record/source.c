#include "record/record.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BASE = 0x10000, BSS_END = 0x12000, ENTRY = BASE + sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr) };

static const uint32_t code[] = {
    0x00014537, /* lui a0, 0x14 */
    0x0d600893, /* li a7, 214 (brk) */
    0x00000073, /* ecall */
    0x00200293, /* li t0, 2 */
    0xfe553c23, /* 1: sd t0, -8(a0) */
    0xff850513, /* addi a0, a0, -8 */
    0xfff28293, /* addi t0, t0, -1 */
    0xfe029ae3, /* bnez t0, 1b */
    0x00853503, /* ld a0, 8(a0) */
    0x05d00893, /* li a7, 93 (exit) */
    0x00000073, /* ecall */
};

static char path[32];
static struct record_outcome outcome;
static struct trace_source *source;
static struct error error;

static void open_program(void) {
    static char *argv[] = {path, NULL};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_RISCV,
        .e_version = EV_CURRENT,
        .e_entry = ENTRY,
        .e_phoff = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
    };
    Elf64_Phdr segment = {PT_LOAD, PF_R | PF_X, .p_vaddr = BASE, .p_filesz = ENTRY - BASE + sizeof code,
                          .p_memsz = BSS_END - BASE};
    int file = memfd_create("program", MFD_CLOEXEC);
    cr_assert(write(file, &header, sizeof header) > 0 && write(file, &segment, sizeof segment) > 0 &&
              write(file, code, sizeof code) > 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    source = recorder_open(&(struct record_options){.argv = argv, .outcome = &outcome}, &error);
    cr_assert(source, "%s", error.message);
}

static void close_program(void) {
    trace_close(source);
}

TestSuite(recorder, .init = open_program, .fini = close_program);

Test(recorder, gives_the_records_of_a_known_program) {
    static const uint64_t executed[] = {0, 1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7, 8, 9, 10};
    static const uint64_t addresses[] = {0x13ff8, 0x13ff0, 0x13ff8};
    size_t instruction_count = 0, address_count = 0;
    struct batch batch;
    do {
        cr_assert(trace_next(source, &batch, &error), "%s", error.message);
        for (const struct block *block = batch.blocks; block < batch.blocks + batch.block_count; block++) {
            cr_assert_leq(instruction_count + block->length, COUNT_OF(executed));
            for (size_t i = 0; i < block->length; i++)
                cr_expect_eq(block->code[i].pc, ENTRY + 4 * executed[instruction_count++]);
            cr_expect_eq(block->taken, instruction_count == 8);
            cr_expect_eq(block->target, block->taken ? ENTRY + 16 : 0);
        }
        cr_assert_leq(address_count + batch.address_count, COUNT_OF(addresses));
        for (size_t i = 0; i < batch.address_count; i++)
            cr_expect_eq(batch.addresses[i], addresses[address_count++]);
    } while (batch.marker.kind != MARKER_END);
    cr_expect(instruction_count == COUNT_OF(executed) && address_count == COUNT_OF(addresses));
    cr_expect(outcome.ended && outcome.status == 2);
    cr_expect(source->info.image_start == BASE && source->info.image_end == BSS_END);
}

static const char *object_at(const struct symbols *symbols, uint64_t address) {
    const struct symbol *object = symbols_find(&symbols->objects, address);
    return object ? symbols_name(symbols, object->name) : "";
}

Test(recorder, names_the_heap_and_the_stack) {
    struct batch batch;
    const struct symbols *symbols;
    while (!outcome.ended)
        cr_assert(trace_next(source, &batch, &error));
    cr_assert(source->ops->symbols(source, &symbols, &error));
    cr_expect_str_eq(object_at(symbols, BSS_END - 1), "");
    cr_expect_str_eq(object_at(symbols, BSS_END), "[heap]");
    cr_expect_str_eq(object_at(symbols, 0x13fff), "[heap]");
    cr_expect_str_eq(object_at(symbols, 0x14000), "");
    cr_expect_str_eq(object_at(symbols, (UINT64_C(1) << 38) - 8), "[stack]");
}
