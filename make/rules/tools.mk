# Programs that link the library: benchmarks (bench/NAME.c) and fuzzers (tests/fuzz/NAME.c, with FLAVOUR=fuzz CC=clang).
$(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(RECORDER_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(OPTIONS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(RECORDER_OBJECTS) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(OPTIONS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES)
