# The Python package, for $(PYTHON), in $(BUILD)/python. setup.py builds it through this rule too.

PYTHON_PACKAGE = $(BUILD)/python/counterdb
python_setting = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_config_var("$(1)"))')

# The library finds the simulator beside the module that holds it.
.PHONY: python
python: $(BUILD)/libcounterdb.a $(BUILD)/counterdb-simulate
	@mkdir -p $(PYTHON_PACKAGE)
	cp -p $(wildcard client/python/counterdb/*.py* client/python/counterdb/py.typed) $(word 2,$^) $(PYTHON_PACKAGE)
	$(CC) $(ALL_CFLAGS) -isystem '$(call python_setting,INCLUDEPY)' $(LDFLAGS) $(wildcard client/python/native/*.c) $< \
	    -shared -Wl,--exclude-libs,ALL -o $(PYTHON_PACKAGE)/_native$(call python_setting,EXT_SUFFIX) $(LIBS)
