# `make fuzz` runs libFuzzer on each file of tests/fuzz/targets, JOBS at a time.
FUZZ_SECONDS ?= 600
FUZZ_TARGET_SOURCES := $(call find_sources,tests/fuzz/targets)
FUZZ_TARGETS ?= $(basename $(notdir $(FUZZ_TARGET_SOURCES)))

# Only what the targets reach is built.
FUZZED_SOURCES := $(call find_sources,lib/encoding) $(addsuffix .cpp,\
  apache/client/fastcgi \
  $(addprefix lib/,base/text base/text_file base/user_name crypto/key_file crypto/key_rotation \
    crypto/keyring http/cookie http/message http/redirect_target http/url memcached/address) \
  $(addprefix module/,authn/api_token/token_text base/sealed_form registry/instance_info \
    server/fastcgi/connection server/fastcgi/event_loop server/fastcgi/framing))

FUZZ_CXX ?= clang++-22
# clang finds GCC's libstdc++.so through a directory that holds nothing else of GCC's.
FUZZ_STDLIB_DIRECTORY := $(BUILD)/fuzz/stdlib
# clang warns of a deprecated call inside libstdc++'s own stable sort.
FUZZ_CXXFLAGS := -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -Wno-deprecated-declarations \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZER := $(BUILD)/tests/fuzz

.PHONY: fuzz

fuzz: ## Run the fuzzers (FUZZ_SECONDS=N, FUZZ_TARGETS=NAMES)
	@scripts/install-packages build fuzz
	@mkdir -p $(FUZZ_STDLIB_DIRECTORY)
	@ln -sf "$$($(CXX) -print-file-name=libstdc++.so)" $(FUZZ_STDLIB_DIRECTORY)
	+@$(IN_PARALLEL) --keep-going BUILD=$(BUILD)/fuzz CXX='$(FUZZ_CXX) $(CLANG_STDLIB_FLAGS)' \
	  CXXFLAGS='$(FUZZ_CXXFLAGS)' LDFLAGS='-L$(FUZZ_STDLIB_DIRECTORY) -Qunused-arguments' \
	  $(addprefix run-fuzzer-,$(FUZZ_TARGETS))

run-fuzzer-%: $(FUZZER)
	@tests/fuzz/run $< $* $(FUZZ_SECONDS) $(BUILD)/$*

$(FUZZER): $(call get_objects,tests/fuzz/main.cpp $(FUZZ_TARGET_SOURCES) $(FUZZED_SOURCES))
	$(call link,$(call get_libs,fcgi fmt libsodium libutf8proc))

# Unlike other test code, these run millions of times.
$(BUILD)/obj/tests/fuzz/%: FILE_CXXFLAGS :=

$(BUILD)/tests/unit: $(call get_objects,$(FUZZ_TARGET_SOURCES))
