COMMAND_OBJECTS += $(call objects,$(call sources,tools/calibrate))
