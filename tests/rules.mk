SQL_RUNNER := $(BUILD)/tests/sql/run
SQL_TESTS := $(sort $(wildcard tests/sql/*.test))
TEST_HELPERS += $(SQL_RUNNER)

$(SQL_RUNNER): $(call objects_of,$(wildcard tests/sql/*.c)) $(BUILD)/internal.a
	$(LINK) $(LIBS)

# The three passes run side by side, which saves minutes under the sanitizers.
SQL_PASSES := test-sql-optimized test-sql-unoptimized test-sql-faults
.PHONY: test-faults $(SQL_PASSES)
test-sql: $(SQL_RUNNER)
	@$(MAKE) -s --no-print-directory -j3 $(SQL_PASSES)
test-sql-optimized: $(SQL_RUNNER)
	$< $(SQL_TESTS)
test-sql-unoptimized: $(SQL_RUNNER)
	$< --unoptimized $(SQL_TESTS)
test-sql-faults: $(SQL_RUNNER)
	$< --faults tests/sql/everything.test

# The same over every file but those that look at the history, where the failed attempts would show.
test-faults: $(SQL_RUNNER)
	$< --faults $(filter-out %/profile.test %/session.test,$(SQL_TESTS))
