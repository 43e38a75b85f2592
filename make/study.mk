# A sweep's keys cover the model's sources, so a changed model never reuses the results of the old one.
MODEL_SOURCES := $(sort $(shell find src include -type f -not -path 'src/study/*' -not -path 'src/report/*' \
	\( -name '*.[ch]' -o -name '*.def' \)))

GENERATED_HEADERS += $(BUILD)/generated/model_digest.h
$(BUILD)/obj/src/run/saved_run.o: $(BUILD)/generated/model_digest.h
$(BUILD)/generated/model_digest.h: $(MODEL_SOURCES)
	@mkdir -p $(@D)
	@echo "#define MODEL_DIGEST \"$$(cat $^ | sha256sum | cut -c1-12)\"" >$@

$(BUILD)/fuzz/study: $(BUILD)/obj/tools/strata/study_file.o
