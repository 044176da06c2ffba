# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target. `make fuzz-NAME` runs one under the sanitizers, and `make fuzz` all.
# A target may have first inputs in tests/fuzz/NAME_seeds/ and a dictionary in tests/fuzz/NAME.dict. What it learns and
# what it finds stay in $(FUZZ_BUILD)/NAME/.

FUZZ_SECONDS ?= 600
FUZZ_BUILD ?= build/fuzz
FUZZ_OPTIONS ?= -max_len=4096 -timeout=20 -rss_limit_mb=3000
FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzz.c,fuzz-%,$(wildcard tests/fuzz/*_fuzz.c))

.PHONY: fuzz $(FUZZ_TARGETS)
fuzz: $(FUZZ_TARGETS)

$(FUZZ_TARGETS): fuzz-%: $(FUZZ_BUILD)/%/corpus
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g1' SANITIZE=fuzzer-no-link,address,undefined \
	    $(FUZZ_BUILD)/tests/fuzz/$*_fuzz
	$(FUZZ_BUILD)/tests/fuzz/$*_fuzz -max_total_time=$(FUZZ_SECONDS) $(FUZZ_OPTIONS) -artifact_prefix=$(FUZZ_BUILD)/$*/ \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $< $(wildcard tests/fuzz/$*_seeds)

$(FUZZ_BUILD)/%/corpus:
	mkdir -p $@

# The SQL target starts from the cases of the SQL tests.
$(FUZZ_BUILD)/sql/corpus: $(wildcard tests/sql/*.test)
	mkdir -p $@
	awk -v RS= -v out=$@/case '{ sub(/\n----.*/, ""); gsub(/(^|\n)[#@][^\n]*/, ""); print > (out NR); close(out NR) }' $^

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/internal.a
	$(LINK) -fsanitize=fuzzer $(LIBS)

# The readers' targets start from the files in the SQL tests.
$(foreach reader,csv perf prometheus tool,$(FUZZ_BUILD)/$(reader)/corpus): $(FUZZ_BUILD)/%/corpus: tests/sql/read_%.test
	mkdir -p $@
	awk -v RS= -v out=$@/file '/(^|\n)@/ { sub(/^[^@]*@[^\n]*\n/, ""); print > (out NR); close(out NR) }' $<
