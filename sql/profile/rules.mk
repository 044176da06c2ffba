# Valgrind needs only the exported markers' names. Other debugging information slows its start, or stops it.
HELPERS += $(BUILD)/counterdb-simulate
SIMULATOR_WRAPS := malloc realloc pages_alloc pages_resize mremap pcre2_jit_compile_8
$(BUILD)/counterdb-simulate: $(BUILD)/sql/profile/simulator_main.o $(BUILD)/internal.a
	$(LINK) -rdynamic -Wl,--strip-debug $(SIMULATOR_WRAPS:%=-Wl,--wrap=%) $(LIBS)

# A program that links the static library finds the simulator only by this path, so a new one must cause a rebuild.
$(BUILD)/sql/profile/simulate.o: ALL_CFLAGS += -DCOUNTERDB_LIBEXEC='"$(LIBEXECDIR)"'
$(BUILD)/sql/profile/simulate.o: $(BUILD)/libexec$(subst /,-,$(LIBEXECDIR)).stamp
$(BUILD)/libexec%.stamp:
	@mkdir -p $(@D) && rm -f $(BUILD)/libexec*.stamp && touch $@

$(BUILD)/bench/profile_bench: private LDFLAGS += -Wl,--wrap=profiler_charge
