# The Python package and PostgreSQL's Python clients: with Debian's releases, and with conda-forge's.

# Python itself is not sanitized, so the sanitizer must be loaded first, and cannot look for leaks.
PRELOAD = $(if $(findstring address,$(SANITIZE)),LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) \
          $$($(CC) -print-file-name=libstdc++.so)" ASAN_OPTIONS=detect_leaks=0)
PYTEST_WITH = BUILD=$(BUILD) SANITIZE=$(SANITIZE) PYTHONPATH='$(abspath $(BUILD))/python:$(CURDIR)/tests/e2e' \
              $(PRELOAD) $(1) -m pytest -q -p no:cacheprovider

.PHONY: test-package test-python bench-python
test-package: all python
	$(call PYTEST_WITH,$(PYTHON)) tests/python

# No one Python has conda-forge's builds of them all, so ADBC and connectorx get an environment each.
CURRENT := build/conda/current
ARROW_CLIENTS := adbc connectorx
$(CURRENT)/ready: PACKAGES = python=3.11 pip setuptools 'sqlalchemy>=2' greenlet 'pandas>=3' 'psycopg>=3.3' psycopg2 \
                             asyncpg polars 'postgresql>=18' python-duckdb
build/conda/adbc/ready: PACKAGES = adbc-driver-postgresql importlib_resources
build/conda/connectorx/ready: PACKAGES = connectorx
build/conda/%/ready: tests/python/rules.mk
	@echo "Installing from conda-forge into $(@D)..."
	rm -rf $(@D) && micromamba create -q -y --no-pyc -p '$(abspath $(@D))' --override-channels -c conda-forge \
	    pytest pyarrow $(PACKAGES)
	@touch $@

test-python:
	@$(MAKE) -s $(ON_ALL_CORES) all $(CURRENT)/ready $(ARROW_CLIENTS:%=build/conda/%/ready)
	@$(MAKE) -s python PYTHON=$(CURRENT)/bin/python
	PATH='$(abspath $(CURRENT))/bin':"$$PATH" $(call PYTEST_WITH,python) tests/python
	set -e; for client in $(ARROW_CLIENTS); do \
	    $(call PYTEST_WITH,build/conda/$$client/bin/python) --noconftest tests/python/arrow_clients.py -k $$client; done

bench-python: $(CURRENT)/ready
	@$(MAKE) -s python PYTHON=$(CURRENT)/bin/python
	PYTHONPATH=$(BUILD)/python $(CURRENT)/bin/python bench/python_package.py
