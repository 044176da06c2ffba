# The hardware path. `make test` runs it natively where there is a PMU, and `make test-pmu` on an emulated one.
TEST_HELPERS += $(BUILD)/tests/pmu/pmu
$(BUILD)/tests/pmu/pmu: $(BUILD)/tests/pmu/pmu_main.o $(BUILD)/internal.a
	$(LINK) $(LIBS)

.PHONY: test-pmu
test-pmu:
	+tests/pmu/emulate $(BUILD)/arm64

# Without sanitizers, whose own page faults would drown those that the tests count.
TEST_HELPERS += $(BUILD)/tests/pmu/workload
$(BUILD)/tests/pmu/workload: tests/pmu/workload_main.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O1 -pthread $< -o $@

# The shell, and a program with regions, on a stand-in for the kernel's PMU: see stand_in/stand_in.h.
STAND_IN := $(call objects_of,$(call sources_in,tests/pmu/stand_in)) $(BUILD)/internal.a
STAND_IN_CALLS := syscall ioctl read mmap munmap close wait4 open glob sysconf cpu_identify
TEST_HELPERS += $(BUILD)/tests/pmu/counterdb $(BUILD)/tests/pmu/regions
$(BUILD)/tests/pmu/counterdb: $(call objects_of,$(call sources_in,client/shell)) $(STAND_IN)
	$(LINK) $(STAND_IN_CALLS:%=-Wl,--wrap=%) -lreadline $(LIBS)
$(BUILD)/tests/pmu/regions: $(BUILD)/tests/pmu/regions_main.o $(STAND_IN)
	$(LINK) $(STAND_IN_CALLS:%=-Wl,--wrap=%) $(LIBS)
