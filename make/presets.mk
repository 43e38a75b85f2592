$(eval $(call embed,machine_presets,$(sort $(wildcard src/config/presets/*.ini))))
