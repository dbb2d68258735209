SERVER := nginx
PORT := 8080
DEMO_APPS := $(BUILD)/demo/cgi $(BUILD)/demo/proxied

.PHONY: demo

demo: check-compiler ## Run a site with two apps on loopback (SERVER=nginx or apache, PORT=N)
	$(if $(filter nginx apache,$(SERVER)),,$(error SERVER is '$(SERVER)'; choose nginx or apache))
	@scripts/install-packages build demo $(SERVER)
	+@$(IN_PARALLEL) --silent $(PROGRAM) $(DEMO_APPS) $(if $(filter apache,$(SERVER)),$(APACHE_MODULE))
	@exec examples/demo/run $(BUILD) $(SERVER) '$(PORT)'

$(BUILD)/demo/%: examples/demo/apps/%.c examples/demo/apps/page.h $(FLAGS_FILE)
	$(call build_c_program,-Xlinker --as-needed $(call get_libs,libevent))

$(BUILD)/tests/e2e: | $(DEMO_APPS)
