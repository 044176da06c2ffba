$(BUILD)/counters/counters.o $(BUILD)/counters/formulas.o $(BUILD)/counters/topdown_model.o: $(wildcard counters/tables/*.tsv)

# The table is tested against libpfm4.
TEST_LIBS += -lpfm
