/* Tells the recorder which file each piece of code comes from, so that it can find the symbols. */
#pragma once

#include <stdint.h>

/* The code at `address` in the program lies at `host_address` in QEMU. Cheap unless its mapping is new. */
void mappings_note(uint64_t address, uintptr_t host_address);
void mappings_forget(uintptr_t host_address, uint64_t size);
