# `make lint` checks everything, or with FILES="a.cpp b.h" only those. clang-tidy reaches a header
# through the sources that include it, and leaves a stamp so that it need not read a source again.

SOURCE_DIRECTORIES := $(wildcard .ci apache examples lib module scripts systemd tests)
FILES = $(shell find $(SOURCE_DIRECTORIES) -type f)
C_FILES = $(filter %.c %.cpp %.h,$(FILES))
C_SOURCES = $(filter %.c %.cpp,$(FILES))
SHELL_FILES = $(shell grep -lE '^.!/(usr/)?bin/(env )?(ba)?sh\b' $(FILES) </dev/null)

# The flags with which clang's tools read the source $<.
CLANG_FLAGS = $(CPPFLAGS) $(if $(filter %.c,$<),$(PROJECT_CFLAGS),$(PROJECT_CXXFLAGS) $(FILE_CXXFLAGS))
CLANG_SOURCE_FLAGS = $(CLANG_FLAGS) $(if $(filter %.c,$<),,$(CLANG_STDLIB_FLAGS))

.PHONY: lint lint-format lint-layers lint-shell lint-tidy compile-commands

lint: check-compiler ## Check formatting, layers, scripts and clang-tidy's rules (FILES=NAMES)
	@scripts/install-packages $(TEST_LISTS) lint
	+@$(IN_PARALLEL) --keep-going lint-format lint-layers lint-python lint-shell lint-tidy

lint-format:
	@$(if $(C_FILES),clang-format-22 --dry-run --Werror $(C_FILES))

lint-layers:
	@scripts/check-layers

lint-shell:
	@$(if $(SHELL_FILES),shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES))

lint-tidy: $(C_SOURCES:%=$(BUILD)/obj/%.tidy)

$(BUILD)/obj/%.tidy: % .clang-tidy $(FLAGS_FILE)
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	$(Q)$(if $(filter %.c,$<),$(CC),$(CXX)) $(CLANG_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	$(Q)clang-tidy-22 --quiet $< -- $(CLANG_SOURCE_FLAGS) $(PRECOMPILED) -fno-caret-diagnostics -Wno-error
	@touch $@

compile-commands: $(BUILD)/compile_commands.json ## Write a compile database for clangd and editors

$(BUILD)/compile_commands.json: $(C_SOURCES:%=$(BUILD)/obj/%.json)
	@{ echo '['; cat $^ | sed '$$!s/$$/,/'; echo ']'; } >$@

$(BUILD)/obj/%.json: % $(FLAGS_FILE)
	@mkdir -p $(@D)
	@printf '{"directory": "%s", "file": "%s", "command": "%s"}\n' '$(CURDIR)' '$<' \
	  '$(subst ','\'',$(subst ",\",clang $(CLANG_SOURCE_FLAGS) -c $<))' >$@
