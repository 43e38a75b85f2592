/* Runs probes on this computer. */
#pragma once

#include "calibrate/probes.h"

#if defined(__x86_64__)
#define NATIVE_ISA ISA_X86_64
#elif defined(__aarch64__)
#define NATIVE_ISA ISA_AARCH64
#else
#define NATIVE_ISA ISA_UNKNOWN
#endif

/* Keeps the calling thread on the processor that it is on. */
struct subject *native_subject(struct error *error);
