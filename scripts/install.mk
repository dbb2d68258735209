# `make install`. With PREFIX /usr or /usr/local, the web servers' files go where those servers
# look for them. With any other, nothing is written outside it.

PREFIX ?= /usr/local
IN_SYSTEM = $(filter /usr /usr/local,$(abspath $(PREFIX)))
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
SYSCONFDIR ?= $(if $(IN_SYSTEM),,$(PREFIX))/etc
NGINX_CONFDIR ?= $(SYSCONFDIR)/nginx
APACHE_CONFDIR ?= $(SYSCONFDIR)/apache2
APACHE_MODULEDIR ?= $(if $(IN_SYSTEM),$(shell $(APXS) -q LIBEXECDIR),$(LIBDIR)/apache2/modules)

# The loader searches no other prefix, so programs linked against one must remember it.
RPATH_FLAG = -Wl,-rpath,$${libdir}

# $(1) is the mode, $(2) the files and $(3) their directory.
install_files = install -D -m $(1) $(2) -t '$(DESTDIR)$(3)'

# $(1) names a template in lib/package, and $(2) its directory under LIBDIR.
install_template = sed -e 's|@VERSION@|$(VERSION)|; s|@SOVERSION@|$(SOVERSION)|' \
  -e 's|@RPATH@|$(if $(IN_SYSTEM),,$(RPATH_FLAG) )|' \
  $(foreach name,PREFIX LIBDIR INCLUDEDIR,-e 's|@$(name)@|$(abspath $($(name)))|') \
  lib/package/$(1).in | install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/$(2)/$(1)'

.PHONY: install

install: all ## Install under PREFIX
	$(call install_files,755,$(PROGRAM),$(BINDIR))
	install -D -m 644 $(LIBRARY) '$(DESTDIR)$(LIBDIR)/libsessiongate.so.$(VERSION)'
	ln -sf libsessiongate.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/libsessiongate.so.$(SOVERSION)'
	ln -sf libsessiongate.so.$(SOVERSION) '$(DESTDIR)$(LIBDIR)/libsessiongate.so'
	$(call install_files,644,lib/include/sessiongate/*.h,$(INCLUDEDIR)/sessiongate)
	@$(call install_template,sessiongate.pc,pkgconfig)
	@$(call install_template,sessiongate-config.cmake,cmake/sessiongate)
	@$(call install_template,sessiongate-config-version.cmake,cmake/sessiongate)
	$(call install_files,644,nginx/*.conf,$(NGINX_CONFDIR)/sessiongate)
	$(call install_files,644,nginx/parts/*.conf,$(NGINX_CONFDIR)/sessiongate/parts)
	$(call install_files,644,nginx/http/*.conf,$(NGINX_CONFDIR)/sessiongate/http)
	$(call install_files,644,apache/sessiongate.conf,$(APACHE_CONFDIR)/sessiongate)
	$(if $(APACHE_INCLUDE),$(call install_files,644,$(APACHE_MODULE),$(APACHE_MODULEDIR)))
	-$(if $(DESTDIR),,$(if $(IN_SYSTEM),ldconfig))
