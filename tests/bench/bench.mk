# `make bench` and `make bench-report`. docs/performance.md lists their settings.
BENCH_OBJECTS := $(call find_objects,tests/bench)
BENCH = BUILD=$(BUILD) python3 -B -m tests.bench $(call bench_option,RESULTS,--results)
# Passes on a setting of make's command line. Such plain names may mean anything in the environment.
bench_option = $(if $(filter command,$(origin $(1))),$(2) '$($(1))')

.PHONY: bench bench-report lint-python

bench: ## Run the benchmarks
	@scripts/install-packages build nginx apache bench
	+@$(IN_PARALLEL) all $(BUILD)/tests/bench
	@$(BENCH) $(call bench_option,ONLY,--only) $(call bench_option,CONTENDERS,--contenders) \
	  $(call bench_option,CORES,--cores) $(call bench_option,ROUNDS,--rounds) \
	  $(call bench_option,SECONDS,--seconds) $(call bench_option,SESSIONS,--sessions)

bench-report: ## Write the last results into docs/performance.md
	@$(BENCH) --publish docs/performance.md

# Optimised, unlike the other tests.
$(BUILD)/obj/tests/bench/%: FILE_CXXFLAGS :=

# Calls the shared library, as a handler does. From lib.a it takes only the config reader.
$(BUILD)/tests/bench: $(BENCH_OBJECTS) $(LIBRARY) $(BUILD)/obj/lib.a
	$(call link,$(LIB_LIBS) $(call get_libs,fmt) $(BUILD_RPATH))

lint-python:
	@$(if $(filter tests/bench/%.py,$(FILES)),flake8 --max-line-length=100 tests/bench && \
	  mypy --strict --no-error-summary --cache-dir=$(BUILD)/mypy --package tests.bench)
