# `make test-asan` and `make test-tsan` build everything again under sanitizers, each in a directory of
# its own, and run the tests there. scripts/run-tests fails a suite for a report from any process.

# The check of vptr opens a pipe, and so reports falsely when a test has used up the descriptors.
SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all \
  -D_GLIBCXX_ASSERTIONS
SANITIZE_tsan := -fsanitize=thread

# faketime is loaded ahead of the runtime.
test-asan: export ASAN_OPTIONS := verify_asan_link_order=0
# The plain build runs the simulation's 1,000 seeds, which would take three minutes here.
test-asan: export SEEDS ?= 200
test-tsan: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/sanitizers/tsan.supp

# These are about the plain build: its size, and what users link with it or start it by.
LEFT_OUT := e2e/demo|e2e/library_examples|e2e/library_package
# A sanitizer's own malloc can stay locked in a child that was forked while other threads ran.
LEFT_OUT := $(LEFT_OUT)|library/forks_amid_threads
# The simulation has one thread, so it has no data race, and it would take most of ten minutes.
test-tsan: LEFT_OUT := $(LEFT_OUT)|simulation/

.PHONY: test-asan test-tsan

# What our apache2 loads after the runtime.
test-tsan: export APACHE_PRELOAD := $(abspath $(BUILD))/tsan/visible_atomics.so
test-tsan: $(BUILD)/tsan/visible_atomics.so

$(BUILD)/tsan/visible_atomics.so: tests/sanitizers/visible_atomics.c
	@scripts/install-packages build
	$(call build_c_program,-shared -fPIC $(SANITIZE_tsan))

# The PATH leads to our apache2. CI is unset because sanitizers make g++ warn falsely.
test-asan test-tsan: test-%: ## Run the tests under sanitizers
	@scripts/install-packages build
	+@PATH="$(CURDIR)/tests/sanitizers:$$PATH" SANITIZER=$$($(CXX) -print-file-name=lib$*.so) \
	  EXCEPT='$(LEFT_OUT)' $(MAKE) --no-print-directory test CI= BUILD=$(BUILD)/$* \
	  CXXFLAGS='-O1 -g1 -Wno-maybe-uninitialized $(SANITIZE_$*)'
