# `make soak`, or with a length of its own `make soak MINUTES=5`.
MINUTES := 20

.PHONY: soak

soak: ## Use two gates while nodes fail (MINUTES=N)
	@scripts/install-packages $(TEST_LISTS)
	+@$(IN_PARALLEL) all $(BUILD)/tests/echo.cgi $(BUILD)/tests/soak
	@MINUTES='$(MINUTES)' $(BUILD)/tests/soak

$(BUILD)/tests/soak: $(call get_objects,$(call find_sources,tests/soak) tests/main.cpp) \
    $(BUILD)/obj/support.a $(BUILD)/obj/lib.a
	$(call link,$(TEST_LIBS))
