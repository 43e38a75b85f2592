$(eval $(call embed,machine_presets,$(sort $(wildcard src/machine/presets/*.ini))))
