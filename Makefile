# `make help` lists the targets. Each installs what it needs into .venv/ and .tools/.

PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools/node_modules/.bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
NPM := npm --no-audit --no-fund --no-update-notifier --loglevel error
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

# A pinned CLI is used only where PATH has none. The pinned Node comes with Qwen Code, which needs it.
MISSING := $(shell for cli in codex qwen; do command -v $$cli >/dev/null || echo $$cli; done)
RUN_PATH := $(if $(filter qwen,$(MISSING)),$(CURDIR)/.tools/node:)$$PATH:$(CURDIR)/$(TOOLS)

PYTEST := $(BIN)/python -m pytest --numprocesses 3 --dist loadfile
# Qwen Code takes ten times as long as Codex to start.
CODEX_ONLY := -k 'not qwen'
# What `make test` runs a second time, on PostgreSQL. `tests/cluster` is always on PostgreSQL.
STORE_TESTS := $(addprefix tests/,store sessions automations memory webhooks \
	responses/test_chains.py responses/test_conversations.py responses/test_removal.py \
	outcomes/test_interruptions.py vaults/test_vaults.py vaults/test_refresh.py \
	workspaces/test_environments.py workspaces/test_uploads.py server/test_draining.py \
	contract/test_ownership.py contract/test_cursors.py)
QUICK_TESTS := $(addprefix tests/,sessions responses/test_create.py responses/test_streams.py \
	contract/test_document.py contract/test_ownership.py contract/test_cursors.py \
	server/test_requests.py server/test_schemas.py server/test_settings.py \
	server/test_access.py server/test_json_text.py responses/test_chains.py \
	adapters/test_parsing.py gateway/test_grants.py vaults/test_redaction.py \
	webhooks/test_endpoints.py workspaces/test_files.py)

.PHONY: help run cluster up deploy-check doctor test quick lint demo docs spec spec-diff viewer console-libraries clients fuzz contract chaos bench real lock dev tools system

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: COMMAND := serve ## Serve on 127.0.0.1:9000; ARGS='--port 9001' passes options
doctor: COMMAND := doctor ## Check the CLIs, the model endpoint, isolation and the settings
run doctor: .venv/.run $(if $(MISSING),tools)
	@PATH="$(RUN_PATH)" ABX_SERVER_ENABLED_GROUPS="$${ABX_SERVER_ENABLED_GROUPS-agents}" \
		exec $(BIN)/python -m agent_sandbox.server $(COMMAND) $(ARGS)

cluster: dev tools system ## Serve on 127.0.0.1:9000 from two servers and a throw-away PostgreSQL
	@exec $(BIN)/python -m tests.cluster $(ARGS)

up: ## Serve there from containers, with Compose; ISOLATION=bubblewrap, and ARGS names a service
	@umask 077; for name in ABX_SERVER_TOKEN POSTGRES_PASSWORD; do grep -qs "^[^#=]*$$name *[=:]" deploy/.env || \
		printf '\n%s=%s\n' $$name "$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >> deploy/.env; done
	docker compose --file deploy/compose.yaml $(if $(filter-out landlock,$(ISOLATION)),--file deploy/compose.$(ISOLATION).yaml) \
		up --build --wait $(ARGS)
	@echo "The API's token is ABX_SERVER_TOKEN in deploy/.env."

test: ## Run every check, as CI does; ARGS goes to pytest
	@$(MAKE) --no-print-directory --jobs 4 lint tools clients system
	$(PYTEST) $(ARGS)
	$(PYTEST) --database=postgresql $(CODEX_ONLY) $(STORE_TESTS) $(ARGS)

quick: ## Run lint and a broad, fast part of the tests, for the edit loop
	@$(MAKE) --no-print-directory --jobs 3 lint tools system
	$(PYTEST) $(CODEX_ONLY) $(QUICK_TESTS) $(ARGS)

lint: dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: dev tools ## Watch real Codex do a small task against a scripted model; needs no key
	@$(BIN)/python -m examples.demo

docs: dev ## Fill the generated parts of docs/reference/ from the code and the spec
	$(BIN)/python -m tests.docs.reference
	$(BIN)/python -m tests.contract.sdk --write >/dev/null

spec: .venv/.run ## Write the document and a one-file reference to build/spec/
	@$(BIN)/python -m clients.publish build/spec

spec-diff: tools clients ## List the spec's breaking changes since REF=..., a git ref
	$(if $(REF),,$(error Name a git ref, as in: make spec-diff REF=main))
	@$(TOOLS)/node clients/spec-diff.js '$(REF)'

fuzz: dev tools ## Run schemathesis at length on a throw-away server
	$(BIN)/python -m tests.contract.fuzz $(ARGS)

contract: dev ## Check the server at URL=..., with reads and requests that it must refuse
	$(if $(URL),,$(error Name the server, as in: make contract URL=http://127.0.0.1:9000))
	$(BIN)/python -m tests.contract.deployed $(URL)

chaos: dev tools system ## Inject faults under mixed traffic, and check that nothing is lost
	$(BIN)/python -m tests.chaos $(ARGS)

bench: dev tools system ## Measure the server against the bare CLIs
	$(BIN)/python -m benchmarks $(ARGS)

real: dev tools system ## Have a small real model call tools; needs micromamba, and downloads 4 GB
	$(BIN)/python -m tests.real $(ARGS)

deploy-check: dev tools system .tools/deploy ## Build and run the image, and validate the chart and the unit
	PATH="$(CURDIR)/.tools/deploy/bin:$$PATH" $(BIN)/python -m pytest tests/deploy/check_*.py $(ARGS)

lock: dev ## Write the lock files again; ARGS=--upgrade takes newer versions
	$(LOCK) $(ARGS) pyproject.toml --extra postgres --output-file requirements/run.txt
	$(LOCK) $(ARGS) --group dev --constraints requirements/run.txt --output-file requirements/dev.txt
	$(NPM) install --package-lock-only --omit-lockfile-registry-resolved
	cd clients && $(NPM) install --package-lock-only --omit-lockfile-registry-resolved

viewer: ## Fetch the Swagger UI that /docs uses again; the script pins its version
	@clients/fetch-viewer

console-libraries: ## Fetch the libraries that /console uses again; the script pins their versions
	@clients/fetch-console-libraries

dev: .venv/.dev

tools: .tools/.installed

clients: clients/node_modules/.installed

system:
	@.ci/system-packages

.venv/.run: requirements/run.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Installing the server into .venv/"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) --requirement requirements/run.txt --editable .
	@touch $@

.venv/.dev: .venv/.run requirements/dev.txt
	@echo "Installing the test tools into .venv/"
	@$(PIP) --requirement requirements/run.txt --requirement requirements/dev.txt
	@touch $@

.tools/.installed: package.json package-lock.json
	@command -v npm >/dev/null || { echo "npm is needed to install the CLIs." >&2; exit 1; }
	@echo "Installing the pinned Codex, Qwen Code and Node into .tools/"
	@mkdir -p .tools/node && cp $^ .tools/
	@cd .tools && $(NPM) ci --ignore-scripts
	@# npm 9 removes the link to Node along with the other architecture's package.
	@cd .tools && $(NPM) rebuild --ignore-scripts >/dev/null
	@ln -sf ../node_modules/.bin/node .tools/node/node
	@touch $@

.tools/deploy:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge buildah caddy \
		docker-compose etcd kubernetes-client kubernetes-helm kubernetes-server

clients/node_modules/.installed: clients/package.json clients/package-lock.json
	@echo "Installing the Node SDK and the spec's tools into clients/"
	@cd clients && $(NPM) ci --ignore-scripts
	@touch $@
