# `make` builds build/strata. FLAVOUR picks the compiler options; give each flavour its own BUILD folder.
VERSION := 0.1.0
FLAVOUR ?= release
BUILD ?= build

# GCC's own limits leave calls all along a cache miss's path; these are worth 3% of a replay. Clang has no such options.
GCC_TUNING := --param max-inline-insns-auto=120 --param inline-unit-growth=200 --param large-function-growth=400 \
	-fno-ivopts -fno-tree-vectorize -fno-code-hoisting
FLAGS_release := -O3 -g -flto=auto -DNO_DEBUG_ASSERTS $(if $(findstring clang,$(shell $(CC) --version)),,$(GCC_TUNING))
FLAGS_quick := -O1 -g1
FLAGS_sanitize := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_threads := -O1 -g -fsanitize=thread
FLAGS_coverage := -O1 -g --coverage -fprofile-update=atomic
FLAGS_fuzz := $(FLAGS_sanitize) -fsanitize=fuzzer-no-link

PACKAGES := zlib libelf libdw libarchive libzstd inih jansson nettle
PACKAGE_LIBRARIES := $(shell pkg-config --libs $(PACKAGES))
# As system headers, so that their warnings are not this project's.
PACKAGE_INCLUDES := $(patsubst -I%,-isystem%,$(shell pkg-config --silence-errors --cflags $(PACKAGES)))
INCLUDES := -Iinclude -Isrc -Itools -I$(BUILD)/generated $(PACKAGE_INCLUDES) -D_GNU_SOURCE -DSTRATA_VERSION='"$(VERSION)"'
# Contraction would fuse multiply-adds on some hosts only, and results must be equal on all.
OPTIONS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes $(if $(WERROR),-Werror) -ffp-contract=off -pthread \
	$(FLAGS_$(FLAVOUR)) $(CFLAGS)
LIBRARIES := $(PACKAGE_LIBRARIES) -lm -ldl

sources = $(sort $(shell find $(1) -name '*.c' -not -path '*/programs/*' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

LIBRARY_OBJECTS := $(call objects,$(call sources,src))
RECORDER_OBJECTS := $(call objects,$(call sources,tools/record))
COMMAND_OBJECTS := $(call objects,$(call sources,tools/strata))

# These do little for each record. Left out of the link-time optimiser, they are compiled once for all programs.
RARELY_RUN := src/api src/config src/report src/study tools/strata tests
$(addprefix $(BUILD)/obj/,$(addsuffix /%.o,$(RARELY_RUN))): FLAGS_release := -O2 -g -DNO_DEBUG_ASSERTS

.PHONY: all clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:
all: $(BUILD)/strata

include make/rules/embed.mk
include $(sort $(wildcard make/*.mk))
include make/rules/tests.mk make/rules/tools.mk

$(BUILD)/strata: $(COMMAND_OBJECTS) $(RECORDER_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(OPTIONS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/obj/%.o: %.c
	$(if $(PACKAGE_LIBRARIES),,$(error pkg-config, or the library that it names above, is missing; see docs/installing.md))
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(CPPFLAGS) $(OPTIONS) -MMD -MP -c -o $@ $<

# Each file in tools/strata/commands is a subcommand.
GENERATED_HEADERS += $(BUILD)/generated/commands.def
$(BUILD)/obj/tools/strata/main.o: $(BUILD)/generated/commands.def
$(BUILD)/generated/commands.def: FORCE
	@mkdir -p $(@D)
	@for name in $(sort $(basename $(notdir $(wildcard tools/strata/commands/*.c)))); do \
		echo "COMMAND($$name)"; done >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

.PHONY: generated-headers print-lint-flags
generated-headers: $(GENERATED_HEADERS)
print-lint-flags:
	$(info -std=c11 -Itests -Ibench $(subst ',,$(INCLUDES)))
