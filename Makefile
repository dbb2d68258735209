# `make` builds into build/ and installs nothing. `make help` lists the targets. Sources are found by
# directory.

VERSION := 0.1.0
SOVERSION := 0
BUILD ?= build
CXXFLAGS ?= -O2
CFLAGS ?= -O2
JOBS ?= $(shell nproc)

LIB_PACKAGES := libmemcached libsodium libutf8proc tomlplusplus
MODULE_PACKAGES := fcgi libpsl cjose fmt spdlog apr-util-1 apr-1 ldap libcrypto libmariadb \
  liboath liburiparser libsystemd prometheus-cpp-core
TEST_PACKAGES := libcurl libevent

.PHONY: all clean help
.DELETE_ON_ERROR:

include scripts/rules.mk

WARNINGS := -Wall -Wextra -Wshadow $(if $(CI),-Werror)
PACKAGE_CFLAGS = $(call memoize,PACKAGE_CFLAGS,$(call get_cflags,$(LIB_PACKAGES) $(MODULE_PACKAGES)))
PROJECT_CFLAGS := -std=c23 $(WARNINGS)
PROJECT_CXXFLAGS = -std=c++23 $(WARNINGS) -I. -Ilib/include -pthread -fPIC -fvisibility=hidden \
  -fvisibility-inlines-hidden -fstack-protector-strong -ffunction-sections -fdata-sections \
  $(PACKAGE_CFLAGS)
PROJECT_LDFLAGS := -pthread -Wl,--as-needed,--gc-sections,-z,relro,-z,now
LIB_LIBS = $(call get_libs,$(LIB_PACKAGES))
MODULE_LIBS = $(LIB_LIBS) $(call get_libs,$(MODULE_PACKAGES)) -lsoci_core -lsoci_sqlite3 -lcurl \
  -lqrcodegencpp -lsoci_postgresql -lzxcvbn

LIB_OBJECTS := $(call find_objects,lib)
MAIN_OBJECT := $(call get_objects,module/main.cpp)
MODULE_OBJECTS := $(filter-out $(MAIN_OBJECT),$(call find_objects,module))

PROGRAM := $(BUILD)/bin/sessiongate
LIBRARY := $(BUILD)/lib/libsessiongate.so

.DEFAULT_GOAL := all
all: $(PROGRAM) $(LIBRARY) ## Build the gate, the library and, with its headers, Apache's module

include module/authn/password/common_passwords.mk
include module/portal/templates/templates.mk

$(BUILD)/obj/module/main.%: FILE_CXXFLAGS := -DSESSIONGATE_VERSION='"$(VERSION)"'

# The config and the key file are parsed once, so their code is optimized for the library's size.
$(BUILD)/obj/lib/config/%.o: FILE_CXXFLAGS := -Os
$(BUILD)/obj/lib/crypto/key_file.o: FILE_CXXFLAGS := -Os

$(BUILD)/obj/lib.a: $(LIB_OBJECTS)
$(BUILD)/obj/module.a: $(MODULE_OBJECTS)

# debian/rules sets both *_RUNTIME_LIBS, so that the packages need only Debian's own C++ runtime.
$(PROGRAM): $(MAIN_OBJECT) $(BUILD)/obj/module.a $(BUILD)/obj/lib.a
	$(call link,$(MODULE_LIBS) $(PROGRAM_RUNTIME_LIBS))

$(LIBRARY).$(SOVERSION): private LINK_FLAGS = -shared -Wl,--no-undefined,-soname,$(@F) \
  -Wl,--version-script=lib/exports.map
$(LIBRARY).$(SOVERSION): $(LIB_OBJECTS) lib/exports.map
	$(call link,$(LIB_LIBS) $(SHARED_RUNTIME_LIBS))

$(LIBRARY): $(LIBRARY).$(SOVERSION)
	$(Q)ln -sf $(<F) $@

clean: ## Remove the build directory
	rm -rf $(BUILD)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z -]+:.*## / { printf "  %-22s %s\n", $$1, $$2 }' \
	  $(filter-out %.d,$(MAKEFILE_LIST))
	@printf '\nV=1 prints each command, JOBS=N limits parallelism, BUILD=DIR moves the output.\n'

include apache/module.mk
include tests/tests.mk
include tests/bench/bench.mk
include tests/fuzz/fuzz.mk
include tests/library/library.mk
include tests/oidc_provider/provider.mk
include tests/sanitizers/sanitizers.mk
include tests/soak/soak.mk
include scripts/install.mk
include systemd/system.mk
include examples/demo/demo.mk
include scripts/precompiled.mk
include scripts/lint.mk

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
