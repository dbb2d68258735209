# Compiles the pages' templates, wording and style into the program.
VIEW_FILES := $(sort $(wildcard module/portal/templates/files/*))
MODULE_OBJECTS += $(BUILD)/obj/generated/built_in_files.o

$(BUILD)/obj/generated/built_in_files.cpp: $(VIEW_FILES) module/portal/templates/files module/portal/templates/templates.mk
	@mkdir -p $(@D)
	@{ echo '#include "module/portal/templates/built_in.h"'; \
	  echo 'const std::map<std::string, std::string_view>& sessiongate::get_built_in_files() {'; \
	  echo 'static const std::map<std::string, std::string_view> files = {'; \
	  for file in $(VIEW_FILES); do \
	    printf '{"%s", R"built-in(' "$${file##*/}"; cat "$$file"; echo ')built-in"},'; \
	  done; \
	  echo '}; return files; }'; } >$@
