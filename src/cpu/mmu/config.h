/* The settings of translation: the sections [mmu], [itlb], [dtlb], [stlb] and [walker] of a machine file. */
#pragma once

#include "base/param.h"

enum page_placement { PLACEMENT_RANDOM, PLACEMENT_SEQUENTIAL, PLACEMENT_IDENTITY };
enum table_sharing { TABLES_SHARED, TABLES_PRIVATE };

#define PARAM PARAM_FIELD
struct tlb_config {
#include "cpu/mmu/dtlb_params.def"
};

struct stlb_config {
#include "cpu/mmu/stlb_params.def"
};

struct walker_config {
#include "cpu/mmu/walker_params.def"
};

struct mmu_config {
#include "cpu/mmu/params.def"
    struct tlb_config itlb, dtlb;
    struct stlb_config stlb;
    struct walker_config walker;
};
#undef PARAM

/* Each table's offsets are within its own struct. */
extern const struct param mmu_params[], itlb_params[], dtlb_params[], stlb_params[], walker_params[];

/* Checks what the rows' limits cannot, in all five sections. */
bool mmu_config_check(const struct mmu_config *config, struct error *error);
