/* The little that the plugin, which has no disassembler, must know of an instruction. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* It stops at a lock prefix. */
static inline size_t x86_64_prefix_length(const uint8_t *bytes, size_t length) {
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3";
    size_t i = 0;
    while (i < length && (memchr(prefixes, bytes[i], sizeof prefixes - 1) || bytes[i] >> 4 == 4))
        i++;
    return i;
}

/* 0 unless it is a string instruction with a repeat prefix. */
static inline unsigned x86_64_accesses_per_round(const uint8_t *bytes, size_t length) {
    enum { MOVS = 0xa4, CMPS = 0xa6, STOS = 0xaa, LODS = 0xac, SCAS = 0xae };
    size_t i = x86_64_prefix_length(bytes, length);
    if (i == length || !(memchr(bytes, 0xf2, i) || memchr(bytes, 0xf3, i)))
        return 0;
    unsigned opcode = bytes[i] & ~1U;
    return opcode == MOVS || opcode == CMPS ? 2 : opcode == STOS || opcode == LODS || opcode == SCAS;
}

/* Whether an instruction is locked, exclusive, atomic, or an acquiring load or releasing store. */
static inline bool x86_64_synchronises(const uint8_t *bytes, size_t length) {
    size_t i = x86_64_prefix_length(bytes, length);
    if (i + 1 >= length)
        return false;
    bool exchanges_with_memory = (bytes[i] | 1) == 0x87 && bytes[i + 1] < 0xc0;
    return bytes[i] == 0xf0 || exchanges_with_memory;
}

static inline uint32_t aarch64_word(const uint8_t *bytes, size_t length) {
    uint32_t word = 0;
    memcpy(&word, bytes, length < sizeof word ? length : sizeof word);
    return word;
}

static inline bool aarch64_synchronises(const uint8_t *bytes, size_t length) {
    uint32_t word = aarch64_word(bytes, length);
    return (word & 0x3f000000) == 0x08000000 || (word & 0x3f200c00) == 0x38200000;
}

/* Whether an instruction may use a floating-point or vector register. */
static inline bool x86_64_uses_vectors(const uint8_t *bytes, size_t length) {
    size_t i = x86_64_prefix_length(bytes, length);
    if (i + 1 >= length)
        return false;
    if (bytes[i] != 0x0f)
        return (bytes[i] | 1) == 0xc5 || (bytes[i] | 7) == 0xdf;
    unsigned opcode = bytes[i + 1];
    return (opcode | 7) == 0x17 || (opcode | 7) == 0x2f || (opcode | 2) == 0x3a || (opcode >= 0x50 && opcode < 0x80) ||
           (opcode >= 0xc2 && opcode < 0xc7) || opcode >= 0xd0;
}

static inline bool aarch64_uses_vectors(const uint8_t *bytes, size_t length) {
    return (aarch64_word(bytes, length) >> 26 & 3) == 3;
}

/* The instructions that name an address for which QEMU reports no access. A flush cleans the line and then drops it. */
enum hint_kind { HINT_NONE, HINT_PREFETCH, HINT_CLEAN, HINT_FLUSH, HINT_ZERO };

enum { AARCH64_ZEROED_BYTES = 512 }; /* by DC ZVA, on QEMU's `max` processor */

static inline enum hint_kind x86_64_hint(const uint8_t *bytes, size_t length) {
    size_t i = x86_64_prefix_length(bytes, length);
    if (i + 2 >= length || bytes[i] != 0x0f || bytes[i + 2] >= 0xc0)
        return HINT_NONE;
    unsigned opcode = bytes[i + 1], group = bytes[i + 2] >> 3 & 7;
    if ((opcode == 0x18 && group < 4) || (opcode == 0x0d && group < 3))
        return HINT_PREFETCH;
    if (opcode == 0xae && group == 6 && memchr(bytes, 0x66, i))
        return HINT_CLEAN;
    return opcode == 0xae && group == 7 ? HINT_FLUSH : HINT_NONE;
}

static inline enum hint_kind aarch64_hint(uint32_t word) {
    bool prefetches = (word & 0xffc00000) == 0xf9800000 || (word & 0xffe00c00) == 0xf8a00800 ||
                      (word & 0xffe00c00) == 0xf8800000 || (word & 0xff000000) == 0xd8000000;
    if (prefetches)
        return (word >> 3 & 1) == 0 ? HINT_PREFETCH : HINT_NONE; /* the others are for code */
    switch (word & ~UINT32_C(31)) {
    case 0xd50b7420: return HINT_ZERO;  /* dc zva */
    case 0xd50b7a20: return HINT_CLEAN; /* dc cvac */
    case 0xd50b7e20: return HINT_FLUSH; /* dc civac */
    default: return HINT_NONE;
    }
}

/* fxsave, xsave and their kin. */
static inline bool x86_64_saves_state(const uint8_t *bytes, size_t length) {
    size_t at = x86_64_prefix_length(bytes, length);
    if (at + 3 > length || bytes[at] != 0x0f || bytes[at + 2] >> 6 == 3)
        return false;
    unsigned operation = bytes[at + 2] >> 3 & 7;
    return (bytes[at + 1] == 0xae && (operation == 0 || operation == 4 || operation == 6)) ||
           (bytes[at + 1] == 0xc7 && (operation == 4 || operation == 5));
}
