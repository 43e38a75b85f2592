# Programs that link the library: benchmarks (bench/NAME.c) and fuzzers (tests/fuzz/NAME.c, with FLAVOUR=fuzz CC=clang).
$(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(RECORDER_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(OPTIONS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# These parse nothing, and counting their edges would slow every test that shares the fuzzers' build.
UNFUZZED := $(addsuffix /%,src/cpu/backend src/cpu/frontend src/cpu/functional src/cache src/noc tools/record/hart \
	tools/record/vector) src/base/map $(addprefix src/kernel/,heap queue) $(addprefix src/dram/,channel dram scheduler) \
	$(basename $(filter-out tests/fuzz/%,$(call sources,tests)))
$(addprefix $(BUILD)/obj/,$(addsuffix .o,$(UNFUZZED))): FLAGS_fuzz := $(FLAGS_sanitize)

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(RECORDER_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(OPTIONS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# Programs and a shared object that are small enough to be a fuzzer's inputs, with their symbols and lines.
SEED_FLAGS_dwarf4 := -static -gdwarf-4
SEED_FLAGS_dwarf5 := -static -gdwarf-5
SEED_FLAGS_shared := -shared -fPIC -g
.PHONY: fuzz-seeds
fuzz-seeds: $(addprefix $(BUILD)/corpus/elf/seed-,dwarf4 dwarf5 shared)
$(BUILD)/corpus/elf/seed-%: tests/fuzz/programs/seed.c
	@mkdir -p $(@D)
	$(GUEST_CC) -O2 -nostdlib -Wl,--entry=main $(SEED_FLAGS_$*) -o $@ $<

ifeq ($(FLAVOUR),fuzz)
$(BUILD)/strata: $(BUILD)/obj/tests/support/fork_locks.o
endif
