# Each of these directories of tests/ is one Boost.Test program, $(BUILD)/tests/DIRECTORY.
TEST_DIRECTORIES := e2e store simulation unit
TEST_PROGRAMS := $(foreach directory,$(TEST_DIRECTORIES),\
  $(if $(call find_sources,tests/$(directory)),$(BUILD)/tests/$(directory)))
TEST_LIBS = $(MODULE_LIBS) $(call get_libs,$(TEST_PACKAGES)) -lboost_unit_test_framework

TEST_CXXFLAGS := -O0 -DBOOST_TEST_DYN_LINK
# For the programs that load the shared library from the build directory.
BUILD_RPATH = -Wl,-rpath,'$$ORIGIN/../lib'

# The lists of scripts/packages that the tests need.
TEST_LISTS := build demo nginx apache test

.PHONY: test test-programs

test: check-compiler ## Install missing packages, then build and run the tests (SUITES=REGEX)
	@scripts/install-packages $(TEST_LISTS)
	+@$(IN_PARALLEL) test-programs
	@scripts/run-tests $(TEST_PROGRAMS)

test-programs: all $(TEST_PROGRAMS)

# What the end-to-end tests run.
$(BUILD)/tests/e2e: | all $(BUILD)/tests/echo.cgi

$(BUILD)/tests/echo.cgi: tests/support/echo_cgi.c $(FLAGS_FILE)
	$(call build_c_program)

# Optimising test code costs more time than it saves, except in the simulation.
$(BUILD)/obj/tests/%: FILE_CXXFLAGS := $(TEST_CXXFLAGS)
$(BUILD)/obj/tests/simulation/%: FILE_CXXFLAGS := -DBOOST_TEST_DYN_LINK

$(BUILD)/obj/support.a: $(call find_objects,tests/support)

.SECONDEXPANSION:
$(TEST_PROGRAMS): $(BUILD)/tests/%: $$(call get_objects,$$(call find_sources,tests/$$*) tests/main.cpp) \
    $(BUILD)/obj/support.a $(BUILD)/obj/module.a $(BUILD)/obj/lib.a
	$(call link,$(TEST_LIBS))
