# `make library`, `make install`, `make uninstall` and `make deb`.
PREFIX ?= /usr/local
INSTALLED = $(DESTDIR)$(PREFIX)

# Raised when a change breaks programs that were built against include/strata.
SONAME := libstrata.so.0

# The command and the library share these objects. Only what include/strata declares is exported.
$(BUILD)/obj/src/%.o: OPTIONS += -fPIC -fvisibility=hidden
$(BUILD)/obj/$(BUILD)/generated/%.o: OPTIONS += -fPIC -fvisibility=hidden

.PHONY: library install uninstall deb
library: $(BUILD)/$(SONAME)

# Other files of make/ may still add to the objects.
.SECONDEXPANSION:
$(BUILD)/$(SONAME): $$(LIBRARY_OBJECTS)
	$(CC) $(OPTIONS) $(LDFLAGS) -fPIC -shared -Wl,-soname,$(SONAME) -Wl,--exclude-libs,ALL -o $@ $^ $(LIBRARIES)

$(BUILD)/strata.1: $(BUILD)/strata packaging/manual
	packaging/manual $< >$@

install: all library $(BUILD)/strata.1
	install -D -m 755 -t "$(INSTALLED)/bin" $(BUILD)/strata
	install -D -m 644 -t "$(INSTALLED)/lib" $(BUILD)/$(SONAME)
	ln -sf $(SONAME) "$(INSTALLED)/lib/libstrata.so"
	install -D -m 644 -t "$(INSTALLED)/lib/strata" $(QEMU_PLUGIN)
	install -D -m 644 -t "$(INSTALLED)/include/strata" include/strata/*.h
	{ printf 'prefix=%s\nversion=%s\n' "$(PREFIX)" $(VERSION); cat packaging/strata.pc.in; } | \
		install -D -m 644 /dev/stdin "$(INSTALLED)/lib/pkgconfig/strata.pc"
	install -D -m 644 -t "$(INSTALLED)/share/man/man1" $(BUILD)/strata.1
	install -D -m 644 packaging/completion.bash "$(INSTALLED)/share/bash-completion/completions/strata"
	install -D -m 644 -t "$(INSTALLED)/share/doc/strata" $(wildcard README.md docs/*.md)
	install -D -m 644 -t "$(INSTALLED)/share/doc/strata/images" docs/images/*
	install -D -m 644 LICENSE "$(INSTALLED)/share/doc/strata/copyright"
	install -D -m 644 -t "$(INSTALLED)/share/strata/examples" examples/*.c
	install -D -m 644 -t "$(INSTALLED)/share/strata/traces" $(wildcard traces/*.*)

uninstall:
	cd "$(INSTALLED)" && rm -rf bin/strata lib/$(SONAME) lib/libstrata.so lib/strata include/strata \
		lib/pkgconfig/strata.pc share/man/man1/strata.1 share/bash-completion/completions/strata share/doc/strata \
		share/strata

deb:
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/strata
	packaging/deb $(BUILD)/deb $(VERSION) $(BUILD)
