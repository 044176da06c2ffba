GENERATOR := $(BUILD)/bench/generate
$(GENERATOR): $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/race/*.c)) $(BUILD)/internal.a
	$(LINK) $(LIBS)
bench: $(GENERATOR)

# The three workloads. `make race RACE='--shape short --only percent'` passes options on; --help lists them.
.PHONY: race
race: all $(GENERATOR)
	BUILD=$(BUILD) $(PYTHON) bench/race_bench.py $(RACE)
