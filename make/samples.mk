# `make sample-traces` records traces/*.strata again from the example programs.
GUEST_CC ?= riscv64-linux-gnu-gcc

# The prefix map keeps the checkout's place out of the traces' line tables.
$(BUILD)/examples/%: traces/%.c
	@mkdir -p $(@D)
	$(GUEST_CC) -O2 -g -static -fopenmp -Iinclude -ffile-prefix-map=$(CURDIR)=. -o $@ $<

# The recorder takes digests of the sources, so it must find them by those relative names.
$(BUILD)/examples/traces $(BUILD)/examples/include:
	@mkdir -p $(@D)
	ln -sfn $(CURDIR)/$(@F) $@

# Usage: $(call record_sample,PROGRAM,ARGUMENT)
record_sample = cd $(BUILD)/examples && ../strata record -o $(CURDIR)/traces/$(1)$(if $(2),-$(2)).strata ./$(1) $(2)

.PHONY: sample-traces
sample-traces: $(BUILD)/strata $(addprefix $(BUILD)/examples/,demo matrix_walk false_sharing stencil traces include)
	$(call record_sample,demo)
	$(call record_sample,matrix_walk,columns)
	$(call record_sample,matrix_walk,rows)
	$(call record_sample,false_sharing,packed)
	$(call record_sample,false_sharing,padded)
	$(call record_sample,stencil)
