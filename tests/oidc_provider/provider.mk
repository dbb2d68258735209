# The OpenID Connect provider of the end-to-end tests, installed under $(BUILD).
PROVIDER := $(BUILD)/oidc_provider

$(BUILD)/tests/e2e: | $(PROVIDER)/provider.js

$(PROVIDER)/provider.js: tests/oidc_provider/provider.js $(PROVIDER)/package-lock.json
	@cp $< $@

$(PROVIDER)/package-lock.json: tests/oidc_provider/package-lock.json tests/oidc_provider/package.json
	@command -v npm >/dev/null || { echo 'The tests need Node.js 26 and its npm.' >&2; exit 1; }
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@echo "  NPM $(@D)"
	@cd $(@D) && npm ci --engine-strict --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
