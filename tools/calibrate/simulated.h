/* Runs probes in the model. */
#pragma once

#include "calibrate/probes.h"
#include "config/config.h"

/* `config` is checked, and must outlive the subject. The probes are in AArch64 code unless `isa` is ISA_X86_64. */
struct subject *simulated_subject(const struct machine_config *config, enum trace_isa isa);
