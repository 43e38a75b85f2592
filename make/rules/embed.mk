# $(eval $(call embed,NAME,FILES)) puts FILES in the library as `const struct embedded_file NAME[]`.
define embed
LIBRARY_OBJECTS += $(BUILD)/obj/$(BUILD)/generated/$(1).o
$(BUILD)/generated/$(1).c: scripts/embed $(2) $(sort $(dir $(2)))
	@mkdir -p $$(@D)
	scripts/embed $(1) $(2) >$$@
endef
