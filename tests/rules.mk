SQL_RUNNER := $(BUILD)/tests/sql/run
SQL_TESTS := $(sort $(wildcard tests/sql/*.test))
TEST_HELPERS += $(SQL_RUNNER)

$(SQL_RUNNER): $(call objects_of,$(wildcard tests/sql/*.c)) $(BUILD)/internal.a
	$(LINK) $(LIBS)

.PHONY: test-faults
test-sql: $(SQL_RUNNER)
	$< $(SQL_TESTS)
	$< --unoptimized $(SQL_TESTS)
	$< --faults tests/sql/everything.test

# The same over every file but those that look at the history, where the failed attempts would show.
test-faults: $(SQL_RUNNER)
	$< --faults $(filter-out %/profile.test %/session.test,$(SQL_TESTS))
