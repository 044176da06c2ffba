# Installing, and the Debian package.

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
STRIP ?= strip

# What `make install` copies as it is, each as SOURCE:FOLDER. Other folders' rules may add to it.
INSTALLED_DATA += client/counterdb.h:$(INCLUDEDIR) $(BUILD)/counterdb.pc:$(LIBDIR)/pkgconfig \
                  client/packaging/counterdb.1:$(DATADIR)/man/man1 client/packaging/libcounterdb.3:$(DATADIR)/man/man3 \
                  client/packaging/bash/counterdb:$(DATADIR)/bash-completion/completions \
                  $(addsuffix :$(DATADIR)/doc/counterdb,LICENSE $(wildcard README.md CHANGELOG.md)) \
                  $(addsuffix :$(DATADIR)/doc/counterdb/docs,$(wildcard docs/*)) \
                  $(addsuffix :$(DATADIR)/doc/counterdb/examples,$(wildcard client/examples/*))
INSTALLED_BINARIES = $(addsuffix :$(BINDIR),$(PROGRAMS)) $(addsuffix :$(LIBEXECDIR),$(HELPERS)) \
                     $(BUILD)/libcounterdb.so.$(VERSION):$(LIBDIR)
INSTALLED_ARCHIVE = $(BUILD)/libcounterdb.a:$(LIBDIR)
LIBRARY_LINKS = libcounterdb.so libcounterdb.so.$(SOVERSION)

source_of = $(firstword $(subst :, ,$(1)))
destination_of = $(DESTDIR)$(lastword $(subst :, ,$(1)))/$(notdir $(call source_of,$(1)))
# Each installation writes these anew. Left behind by `sudo make install`, they would stop the user's next one.
GENERATED_DATA = $(filter $(BUILD)/%,$(foreach file,$(INSTALLED_DATA),$(call source_of,$(file))))
define install_file
install -D -m $(2) $(call source_of,$(1)) '$(call destination_of,$(1))'
$(if $(3),$(STRIP) $(3) '$(call destination_of,$(1))')

endef

# Where the loader does not look by itself, programs are told the way.
comma := ,
RUN_PATH = $(if $(filter /usr/lib% /lib%,$(LIBDIR)),, -Wl$(comma)-rpath$(comma)$${libdir})

.PHONY: install install-files uninstall deb $(BUILD)/counterdb.pc
$(BUILD)/counterdb.pc: client/packaging/counterdb.pc.in
	@mkdir -p $(@D)
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' \
	    -e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|; s|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|' \
	    -e 's|@RUN_PATH@|$(RUN_PATH)|; s|@LIBS@|$(LIBS)|' $< >$@

install:
	$(if $(filter /%,$(PREFIX)),,$(error PREFIX must be an absolute path))
	@.ci/install-packages build
	@$(MAKE) -s $(ON_ALL_CORES) install-files
	@echo "Installed counterdb in $(DESTDIR)$(PREFIX)."

install-files: all $(BUILD)/counterdb.pc
	$(foreach file,$(INSTALLED_DATA),$(call install_file,$(file),644))
	$(foreach file,$(INSTALLED_BINARIES),$(call install_file,$(file),755,--strip-unneeded))
	$(call install_file,$(INSTALLED_ARCHIVE),644,--strip-debug)
	$(foreach link,$(LIBRARY_LINKS),ln -sf libcounterdb.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/$(link)' &&) true
	rm -f $(GENERATED_DATA)

uninstall:
	rm -f $(foreach file,$(INSTALLED_DATA) $(INSTALLED_BINARIES) $(INSTALLED_ARCHIVE),'$(call destination_of,$(file))') \
	      $(foreach link,$(LIBRARY_LINKS),'$(DESTDIR)$(LIBDIR)/$(link)')
	for folder in '$(DESTDIR)$(DATADIR)/doc/counterdb/examples' '$(DESTDIR)$(DATADIR)/doc/counterdb/docs' \
	    '$(DESTDIR)$(DATADIR)/doc/counterdb' \
	    '$(DESTDIR)$(LIBEXECDIR)'; do test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder"; done

deb:
	@.ci/install-packages build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s $(ON_ALL_CORES) install-files PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb/debian/counterdb
	@client/packaging/build-deb $(BUILD) $(VERSION)
