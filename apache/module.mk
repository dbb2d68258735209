# mod_sessiongate, built where Apache's headers are present. apache/client/ needs none of them.
APXS ?= apxs
APACHE_INCLUDE := $(shell $(APXS) -q INCLUDEDIR 2>/dev/null)
APACHE_MODULE := $(BUILD)/lib/mod_sessiongate.so
APACHE_CLIENT_OBJECTS := $(call find_objects,apache/client)
APACHE_HOOK_OBJECTS := $(call get_objects,$(wildcard apache/*.cpp))

all: $(if $(APACHE_INCLUDE),$(APACHE_MODULE))

$(BUILD)/obj/apache/%: FILE_CXXFLAGS := $(addprefix -isystem ,$(APACHE_INCLUDE))

$(APACHE_MODULE): private LINK_FLAGS = -shared -Wl,--version-script=apache/exports.map
$(APACHE_MODULE): $(APACHE_HOOK_OBJECTS) $(APACHE_CLIENT_OBJECTS) apache/exports.map
	$(call link,$(SHARED_RUNTIME_LIBS))

$(BUILD)/tests/unit: $(APACHE_CLIENT_OBJECTS)
