# `make` builds the programs and libraries into build/. The other targets are listed in docs/architecture.md.

BUILD ?= build
CFLAGS ?= -O2 -gdwarf-4
# A list for -fsanitize=, such as address,undefined. Give such a build its own BUILD folder.
SANITIZE ?=
PREFIX ?= /usr/local
LIBEXECDIR ?= $(PREFIX)/libexec/counterdb
PYTHON ?= /usr/bin/python3
OBJCOPY ?= objcopy

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-unused-parameter \
            -Wno-missing-field-initializers
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.
# Fused multiply-adds would make results depend on the instruction set.
ALL_CFLAGS = $(LANGUAGE) $(WARNINGS) -pthread -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno $(CFLAGS)
ifneq ($(SANITIZE),)
ALL_CFLAGS += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer -DCOUNTERDB_SANITIZED
endif
ALL_CFLAGS += $(if $(WERROR),-Werror)
LIBS := -llz4 -lpcre2-8 -lz -lm

ISAS := baseline $(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512)
ISA_FLAGS_avx2 := -march=x86-64-v3 -DKERNELS_AVX2
ISA_FLAGS_avx512 := -march=x86-64-v4 -mprefer-vector-width=512 -DKERNELS_AVX512

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_kernels.c,$(1))) \
             $(foreach isa,$(ISAS),$(patsubst %.c,$(BUILD)/%.$(isa).o,$(filter %_kernels.c,$(1))))

LIBRARY_SOURCES := $(filter-out %_main.c,$(call sources_in,storage counters sql client/library client/embedded client/remote))
LIBRARY_OBJECTS := $(call objects_of,$(LIBRARY_SOURCES))

LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ -o $@

# Each folder's rules.mk may add to these lists.
PROGRAMS :=     # Built by `make`, and installed in bin/.
HELPERS :=      # Built by `make`, and installed in LIBEXECDIR.
TEST_HELPERS := # Built before any test runs.
TEST_LIBS := -lcriterion

.PHONY: all objects clean
all:
objects: $(LIBRARY_OBJECTS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

define kernel_rule
$$(BUILD)/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(CC) $$(ALL_CFLAGS) -O3 $$(ISA_FLAGS_$(1)) -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call kernel_rule,$(isa))))

# Everything, with its internal names visible: what the tests and the server link against.
$(BUILD)/internal.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) rcsT $@ $^

include $(filter-out tests/% bench/%,$(sort $(wildcard */rules.mk */*/rules.mk)))
include $(wildcard tests/*/rules.mk tests/rules.mk bench/rules.mk)

all: $(PROGRAMS) $(HELPERS)

# Each tests/unit/NAME_test.c is a Criterion suite. `make build/tests/unit/NAME_test` builds one alone.
UNIT_SUITES := $(wildcard tests/unit/*_test.c)
UNIT_SUPPORT := $(call objects_of,$(filter-out %_test.c %_main.c,$(wildcard tests/unit/*.c)))
$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/tests/unit/support.a $(BUILD)/internal.a
	$(LINK) $(TEST_LIBS) $(LIBS)
$(BUILD)/tests/unit/all: $(call objects_of,$(UNIT_SUITES)) $(BUILD)/tests/unit/support.a $(BUILD)/internal.a
	$(LINK) $(TEST_LIBS) $(LIBS)
$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcsT $@ $^

# The targets that a new machine starts with install what is missing, then build on every core.
ON_ALL_CORES = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: demo test test-programs test-unit test-sql test-e2e test-threads lint bench
demo:
	@.ci/install-packages build demo
	@echo "Building counterdb..."
	@$(MAKE) -s $(ON_ALL_CORES) all
	@if test -t 0 && test -t 1; then then_prompt="-f -"; fi; \
	exec $(BUILD)/counterdb --echo -f client/examples/demo.sql $$then_prompt

test:
	@.ci/install-packages build test
	@echo "Building counterdb and its tests..."
	@$(MAKE) -s $(ON_ALL_CORES) test-programs
	@$(MAKE) -s -j1 test-unit test-sql test-e2e test-package
test-programs: all $(BUILD)/tests/unit/all $(TEST_HELPERS)
test-unit: $(BUILD)/tests/unit/all $(HELPERS) $(TEST_HELPERS)
	BUILD=$(BUILD) $< --timeout 300
test-e2e: all $(TEST_HELPERS)
	BUILD=$(BUILD) SANITIZE=$(SANITIZE) $(PYTHON) -m pytest -q -p no:cacheprovider tests/e2e

# For a build with SANITIZE=thread, which on some kernels starts only without address randomisation.
# It leaves out the SQL tests' pass with every fast path off, which would take it seven minutes.
CONCURRENT_SUITES = $(shell grep -l '^Test.*concurren' $(UNIT_SUITES))
$(BUILD)/tests/unit/threads: $(call objects_of,tests/unit/threads_main.c $(CONCURRENT_SUITES)) \
                             $(BUILD)/tests/unit/support.a $(BUILD)/internal.a
	$(LINK) $(TEST_LIBS) $(LIBS)
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
test-threads:
	@$(MAKE) -s $(ON_ALL_CORES) $(BUILD)/tests/unit/threads $(BUILD)/tests/sql/run
	BUILD=$(BUILD) $(FIXED_ADDRESSES) $(BUILD)/tests/unit/threads
	$(FIXED_ADDRESSES) $(MAKE) -s test-sql SQL_PASSES='test-sql-optimized test-sql-faults'

# `make lint FILES='sql/exec tests/e2e/test_shell.py'` checks only those.
lint:
	@.ci/install-packages build test lint
	@BUILD=$(BUILD) LINT_CFLAGS='$(LANGUAGE) $(WARNINGS) -Iclient -isystem $(call python_setting,INCLUDEPY)' .ci/lint $(FILES)

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*_bench.c))
$(BUILD)/bench/%_bench: $(BUILD)/bench/%_bench.o $(BUILD)/internal.a
	$(LINK) $(LIBS)
bench: all $(BENCH_PROGRAMS)
	@set -e; export BUILD=$(BUILD); \
	for program in $(BENCH_PROGRAMS); do echo "== $$program"; $$program; done; \
	for script in $(wildcard bench/*_bench.py); do echo "== $$script"; $(PYTHON) $$script; done
	@if command -v micromamba >/dev/null; then echo '== bench/python_package.py'; $(MAKE) -s bench-python; fi

clean:
	rm -rf $(BUILD)

.SECONDARY:
-include $(shell find $(BUILD) -name conda -prune -o -name '*.d' -print 2>/dev/null)
