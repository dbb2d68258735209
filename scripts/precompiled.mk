# Nearly every source includes these headers. Parsing them once saves a third of a build's time and
# half of clang-tidy's. Sources still include what they use.
COMMON_HEADERS := algorithm array atomic chrono filesystem functional map memory mutex optional \
  set span string string_view thread unordered_map variant vector fmt/format.h
COMMON_HEADER := $(BUILD)/obj/common.h
TEST_HEADER := $(BUILD)/obj/tests/common.h

$(COMMON_HEADER) $(TEST_HEADER): scripts/precompiled.mk
	@mkdir -p $(@D)
	@printf '#include <%s>\n' $(COMMON_HEADERS) $(MORE_HEADERS) >$@

$(TEST_HEADER): MORE_HEADERS := boost/test/unit_test.hpp
$(COMMON_HEADER).gch $(COMMON_HEADER).pch: FILE_CXXFLAGS :=

$(COMMON_HEADER).gch $(TEST_HEADER).gch: %.gch: % $(FLAGS_FILE)
	$(Q)$(CXX) $(COMPILE_FLAGS) -x c++-header -MD -MP -MF $@.d $< -o $@

$(COMMON_HEADER).pch $(TEST_HEADER).pch: %.pch: % $(FLAGS_FILE)
	$(Q)clang++-22 $(CLANG_SOURCE_FLAGS) -fpch-instantiate-templates -x c++-header -MD -MP \
	  -MF $@.d $< -o $@

# $(1) is a header, and $(2) the sources that start from it. ccache stores nothing that was compiled
# with a precompiled header.
define precompile
ifeq ($(findstring ccache,$(CXX)),)
$(call get_objects,$(2)): PRECOMPILED := -include $(1)
$(call get_objects,$(2)): | $(1).gch
endif
$(2:%=$(BUILD)/obj/%.tidy): PRECOMPILED := -include-pch $(1).pch
$(2:%=$(BUILD)/obj/%.tidy): | $(1).pch
endef

# The simulation and the fuzzers' targets are optimized, so TEST_HEADER's flags do not suit them.
# The fuzzers are built by clang, which would mistake GCC's precompiled header for its own.
ifeq ($(findstring clang,$(CXX)),)
$(eval $(call precompile,$(COMMON_HEADER),$(call find_sources,lib module)))
$(eval $(call precompile,$(TEST_HEADER),$(call find_sources,\
  $(addprefix tests/,support library $(filter-out simulation,$(TEST_DIRECTORIES))))))
endif
