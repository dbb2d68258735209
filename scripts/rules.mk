# How every object, archive and program is built.

# Other projects' headers count as system headers, so that warnings are about ours.
get_cflags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(1)))
get_libs = $(shell pkg-config --libs $(1))
find_sources = $(sort $(shell find $(1) -name '*.cpp' 2>/dev/null))
get_objects = $(patsubst %.cpp,$(BUILD)/obj/%.o,$(1))
find_objects = $(call get_objects,$(call find_sources,$(1)))
# Evaluates $(2) on the first use of the variable $(1): pkg-config may be missing when make starts.
memoize = $(eval $(1) := $(2))$($(1))

# The goals that install packages build in a second make, which then finds those packages.
IN_PARALLEL = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# Hides the command that follows, unless V=1.
Q := $(if $(filter 1,$(V)),,@)

COMPILE_FLAGS = $(PROJECT_CXXFLAGS) $(CPPFLAGS) $(CXXFLAGS) $(FILE_CXXFLAGS)

# Every object depends on this file, which is rewritten when the compiler or a flag changes. -Werror
# changes no output.
FLAGS_FILE := $(BUILD)/obj/flags
ALL_FLAGS = $(filter-out -Werror,$(shell $(CXX) --version) $(CC) $(VERSION) $(PROJECT_CFLAGS) \
  $(PROJECT_CXXFLAGS) $(TEST_CXXFLAGS) $(APACHE_INCLUDE) $(CPPFLAGS) $(CFLAGS) $(CXXFLAGS) \
  $(PROJECT_LDFLAGS) $(LDFLAGS) $(PROGRAM_RUNTIME_LIBS) $(SHARED_RUNTIME_LIBS))

.PHONY: check-compiler

# The fuzzers' clang passes too, since it is given GCC's standard library.
check-compiler:
	@printf '#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= 16);\n' \
	  | $(CXX) -std=c++23 -fsyntax-only -xc++ - 2>/dev/null || { \
	  echo "sessiongate needs GCC 16 or later, but CXX is: $$($(CXX) --version 2>&1 | head -n 1)"; \
	  echo "Put GCC 16 first on PATH, or set CXX and CC."; exit 1; } >&2

$(FLAGS_FILE): check-compiler
	@mkdir -p $(@D)
	@flags='$(subst ','\'',$(ALL_FLAGS))'; echo "$$flags" | cmp -s - $@ || echo "$$flags" >$@

define compile
@mkdir -p $(@D)
@echo "  CXX $<"
$(Q)$(CXX) $(COMPILE_FLAGS) $(PRECOMPILED) -MMD -MP -c $< -o $@
endef

$(BUILD)/obj/%.o: %.cpp $(FLAGS_FILE)
	$(compile)

$(BUILD)/obj/generated/%.o: $(BUILD)/obj/generated/%.cpp $(FLAGS_FILE)
	$(compile)

$(BUILD)/obj/%.a:
	@rm -f $@
	$(Q)$(AR) rcsT $@ $^

# Links the prerequisites: objects, then shared libraries, then archives, then the libraries in $(1).
define link
@mkdir -p $(@D)
@echo "  LINK $@"
$(Q)$(CXX) $(CXXFLAGS) $(PROJECT_LDFLAGS) $(LDFLAGS) $(LINK_FLAGS) $(filter %.o,$^) \
  $(filter %.so,$^) $(filter %.a,$^) $(1) -o $@
endef

# Builds a program from one C file. $(1) names its libraries.
define build_c_program
@mkdir -p $(@D)
@echo "  CC $<"
$(Q)$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) $< $(1) -o $@
endef

# clang takes the standard library of an installation of GCC only if it is told where that is.
CLANG_STDLIB_FLAGS = $(call memoize,CLANG_STDLIB_FLAGS,-nostdinc++ $(addprefix -isystem ,\
  $(shell $(CXX) -xc++ -E -v - </dev/null 2>&1 | sed -n 's|^ \(/[^ ]*/c++[^ ]*\)$$|\1|p')))
