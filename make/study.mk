$(BUILD)/fuzz/study: $(BUILD)/obj/tools/strata/study_file.o
