$(BUILD)/fuzz/checkpoint: $(BUILD)/obj/tests/kernel/timer.o

# Runs a mix and a threaded program on several host threads under ThreadSanitizer, which fails a run that has a race.
THREADS_BUILD := build/threads
.PHONY: test-threads
test-threads:
	$(MAKE) FLAVOUR=threads BUILD=$(THREADS_BUILD) $(THREADS_BUILD)/strata
	scripts/test-threads $(THREADS_BUILD)/strata
