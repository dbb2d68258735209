# What makes the gate a system service: units, man pages and shell completion. Also `make deb`.

SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

# Writes standard input to the installed file $(1).
install_text = install -D -m 644 /dev/stdin '$(DESTDIR)$(1)'

.PHONY: install-system deb test-tutorials

install: install-system

install-system: all
	$(call install_files,755,systemd/sessiongate-setup,$(SBINDIR))
	$(call install_files,644,systemd/sessiongate-setup.8,$(DATADIR)/man/man8)
	$(call install_files,644,systemd/sessiongate.socket,$(UNITDIR))
	sed 's|@BINDIR@|$(abspath $(BINDIR))|' systemd/sessiongate.service.in \
	  | $(call install_text,$(UNITDIR)/sessiongate.service)
	$(call install_text,$(SYSUSERSDIR)/sessiongate.conf) <systemd/sessiongate.sysusers
	$(PROGRAM) manual | $(call install_text,$(DATADIR)/man/man8/sessiongate.8)
	$(PROGRAM) completion | $(call install_text,$(DATADIR)/bash-completion/completions/sessiongate)
	$(call install_text,$(SYSCONFDIR)/logrotate.d/sessiongate) <systemd/sessiongate.logrotate
ifneq ($(APACHE_INCLUDE),)
	printf '# Depends: macro\nLoadModule sessiongate_module %s/mod_sessiongate.so\n' \
	  '$(abspath $(APACHE_MODULEDIR))' \
	  | $(call install_text,$(APACHE_CONFDIR)/mods-available/sessiongate.load)
endif

deb: check-compiler ## Build the Debian packages
	@scripts/install-packages build apache deb
	@scripts/build-deb $(BUILD)/deb

# Needs root, and downloads a Debian system.
test-tutorials: ## Follow the install tutorials on fresh systems
	@scripts/install-packages tutorials
	+@$(MAKE) --no-print-directory deb
	@tests/tutorials/follow $(BUILD)/deb
