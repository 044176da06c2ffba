# The server, and what is installed with it.

SERVER_OBJECTS := $(call objects_of,$(filter-out %_main.c,$(call sources_in,server)))
SERVER_LIBS := -lssl -lcrypto -lmicrohttpd -lsnappy
PROGRAMS += $(BUILD)/counterdb-server

$(BUILD)/server/server_main.o: ALL_CFLAGS += -DSERVER_VERSION='"$(VERSION)"'
$(BUILD)/counterdb-server: $(BUILD)/server/server_main.o $(SERVER_OBJECTS) $(BUILD)/internal.a
	$(LINK) $(SERVER_LIBS) $(LIBS)

SYSTEMD_UNIT := $(BUILD)/counterdb-server.service
.PHONY: $(SYSTEMD_UNIT)
$(SYSTEMD_UNIT): server/counterdb-server.service.in
	@mkdir -p $(@D)
	sed 's|@BINDIR@|$(BINDIR)|' $< >$@
install-files: $(SYSTEMD_UNIT)
INSTALLED_DATA += $(SYSTEMD_UNIT):$(PREFIX)/lib/systemd/system server/counterdb-server.1:$(DATADIR)/man/man1 \
                  client/spark/counterdb_spark.py:$(DATADIR)/doc/counterdb/examples

$(BUILD)/tests/unit/support.a: $(BUILD)/server/remote_write/series_cache.o
$(BUILD)/tests/fuzz/remote_write_fuzz: $(BUILD)/tests/fuzz/remote_write_fuzz.o $(BUILD)/server/remote_write/request.o \
                                       $(BUILD)/server/remote_write/ingest.o \
                                       $(BUILD)/server/remote_write/series_cache.o $(BUILD)/internal.a
	$(LINK) -fsanitize=fuzzer $(LIBS)
$(BUILD)/tests/fuzz/protocol_fuzz: $(BUILD)/tests/fuzz/protocol_fuzz.o $(SERVER_OBJECTS) $(BUILD)/internal.a
	$(LINK) -fsanitize=fuzzer $(SERVER_LIBS) $(LIBS)
FUZZ_BUILD ?= build/fuzz
$(FUZZ_BUILD)/protocol/corpus: tests/fuzz/protocol_seeds.py
	mkdir -p $@
	$(PYTHON) $< $@

# Outside CI. SPARK_PYTHON is a Python that has pyspark, as conda-forge's package gives.
SPARK_PYTHON ?= python3
.PHONY: test-scale-out test-soak
test-scale-out: all
	@.ci/install-packages test
	BUILD=$(BUILD) SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=$(SPARK_PYTHON) PYTHONPATH=client/spark:tests/e2e \
	    $(SPARK_PYTHON) tests/scale_out/check.py

# The test of many clients, for a minute in place of its usual seconds.
test-soak: all
	BUILD=$(BUILD) SOAK_SECONDS=60 $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/e2e/test_server_soak.py

$(BUILD)/bench/fetch: $(BUILD)/bench/server/fetch_main.o $(BUILD)/libcounterdb.a
	$(LINK) $(LIBS)
.PHONY: bench-packages
bench-packages:
	@.ci/install-packages bench
bench: bench-packages $(BUILD)/bench/fetch

# Debian's packages are only unpacked: installing them would start services that listen on every address.
build/programs/usr/bin/prometheus:
	@mkdir -p build/programs
	cd build/programs && apt-get download -qq prometheus prometheus-node-exporter
	cd build/programs && for package in *.deb; do dpkg-deb --fsys-tarfile $$package | tar -x ./usr/bin; done
.PHONY: test-prometheus
test-prometheus: all build/programs/usr/bin/prometheus
	BUILD=$(BUILD) $(PYTHON) -m pytest -q -p no:cacheprovider tests/e2e/test_real_prometheus.py
