# The shell and the libraries.

SOVERSION := 0
VERSION := $(shell sed -n 's/.*COUNTERDB_VERSION "\(.*\)"/\1/p' client/counterdb.h)
LIBRARIES := $(BUILD)/libcounterdb.a $(BUILD)/libcounterdb.so
PROGRAMS += $(BUILD)/counterdb
all: $(LIBRARIES)

$(BUILD)/counterdb: $(call objects_of,$(call sources_in,client/shell)) $(BUILD)/libcounterdb.a
	$(LINK) -lreadline $(LIBS)

$(BUILD)/client/shell/report/page.o: client/shell/report/report.css

# One object in which all but the public names are local, so that none can clash with a program's own.
$(BUILD)/libcounterdb.a: $(LIBRARY_OBJECTS)
	$(LD) -r $^ -o $(BUILD)/libcounterdb.o
	$(OBJCOPY) --wildcard --keep-global-symbol='counterdb_*' --localize-hidden $(BUILD)/libcounterdb.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/libcounterdb.o

$(BUILD)/libcounterdb.so.$(VERSION): $(LIBRARY_OBJECTS)
	$(LINK) -shared -Wl,-soname,libcounterdb.so.$(SOVERSION) -Wl,--version-script=client/exports.map $(LIBS)

$(BUILD)/libcounterdb.so: $(BUILD)/libcounterdb.so.$(VERSION)
	ln -sf $(<F) $@.$(SOVERSION)
	ln -sf $(<F) $@
