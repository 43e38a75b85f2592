# Each folder of tests/ that holds C becomes one Criterion program, build/tests/FOLDER.
TEST_ROOMS := $(filter-out support fuzz,$(sort $(foreach file,$(call sources,tests),$(word 2,$(subst /, ,$(file))))))
TEST_PROGRAMS := $(addprefix $(BUILD)/tests/,$(TEST_ROOMS))
TEST_SUPPORT := $(call objects,$(call sources,tests/support))
PYTHON ?= /usr/bin/python3

$(BUILD)/obj/tests/%.o: INCLUDES += -Itests

define test_program
$(BUILD)/tests/$(1): $(call objects,$(call sources,tests/$(1))) $(TEST_SUPPORT) $(RECORDER_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $$(@D)
	$$(CC) $$(OPTIONS) $$(LDFLAGS) -o $$@ $$^ $$(LIBRARIES) -lcriterion
endef
$(foreach room,$(TEST_ROOMS),$(eval $(call test_program,$(room))))

.PHONY: test test-programs test-unit test-e2e
test: test-unit test-e2e
test-programs: $(TEST_PROGRAMS)

test-unit: $(TEST_PROGRAMS)
	@status=0; for program in $^; do echo "$$program"; $$program --timeout 600 || status=1; done; exit $$status

# The tests of one file share their fixtures, so each file goes to one worker.
test-e2e: all
	STRATA=$(abspath $(BUILD)/strata) $(PYTHON) -m pytest -q -n auto --dist loadfile $(PYTEST)
