# The plugin runs inside QEMU, so it takes no flavour's instrumentation.
QEMU_PLUGIN := $(BUILD)/strata-qemu.so
all: $(QEMU_PLUGIN)

$(QEMU_PLUGIN): $(wildcard tools/qemu/*.[ch]) $(addprefix src/base/,random.h util.h memory.h memory.c error.c) \
		$(wildcard tools/record/elf_file.[ch] tools/record/names/allocators.[ch]) src/trace/record.h \
		$(addprefix tools/record/qemu/,launch.c launch.h calls.h encodings.h host.h protocol.h)
	@mkdir -p $(@D)
	$(CC) $(INCLUDES) $(CPPFLAGS) -std=c11 -Wall -Wextra -Wshadow $(if $(WERROR),-Werror) -O2 -g -pthread $(CFLAGS) \
		-fPIC -fvisibility=hidden -shared $(LDFLAGS) -o $@ $(filter %.c,$^) $(shell pkg-config --libs libelf) -ldl
