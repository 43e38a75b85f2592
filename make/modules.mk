$(eval $(call embed,champsim_shim,$(sort $(wildcard src/config/champsim/shim/*)) include/strata/plugin.h))
