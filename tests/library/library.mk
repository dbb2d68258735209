# The tests of the public API. They link the shared library, as a handler does, and nothing of the gate.
LIBRARY_TESTS := $(BUILD)/tests/library
LIBRARY_TEST_SUPPORT := $(patsubst %,tests/support/%.cpp,\
  failure files memcached message network process wait)

TEST_PROGRAMS += $(LIBRARY_TESTS)
test-programs: $(LIBRARY_TESTS)

# lib.a comes last, for the few internals that fixtures use.
$(LIBRARY_TESTS): $(call get_objects,$(call find_sources,tests/library) $(LIBRARY_TEST_SUPPORT)) \
    $(call get_objects,tests/main.cpp) $(LIBRARY) $(BUILD)/obj/lib.a
	$(call link,$(LIB_LIBS) $(call get_libs,fmt) -lboost_unit_test_framework $(BUILD_RPATH))
