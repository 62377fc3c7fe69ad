PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs picture screenshot test-install test-oldest test-shells test-postgres test-harnesses test-newest test-editor editor-lab test-windows test-windows-smoke fuzz benchmark faults release

demo: .venv/ready
	@$(BIN)/agent-id demo

test: .venv/ready
	$(BIN)/pytest -q -n auto

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: .venv/ready
	$(BIN)/python -m scripts.reference

test-install: .venv/ready
	$(BIN)/pytest -q -m install

# The newest Python, with the oldest libraries that pyproject.toml allows.
OLDEST := $(CURDIR)/.cache/oldest
test-oldest: .venv/ready
	test -x "$(OLDEST)/python/bin/python" || micromamba create --quiet --yes --prefix "$(OLDEST)/python" \
	  --override-channels --channel conda-forge python=3.14
	$(BIN)/uv venv --quiet --clear --python "$(OLDEST)/python/bin/python" "$(OLDEST)/venv"
	$(BIN)/uv pip install --quiet --python "$(OLDEST)/venv" --compile-bytecode \
	  --resolution lowest-direct --editable '.[postgres]'
	$(BIN)/uv pip install --quiet --python "$(OLDEST)/venv" --editable '.[dev]'
	"$(OLDEST)/venv/bin/pytest" -q -n auto

test-shells: .venv/ready
	$(BIN)/pytest -q -m shells

test-postgres: .venv/ready
	$(BIN)/pytest -q -n 2 -m postgres

LAB_HARNESSES ?= $(CURDIR)/.cache/lab
IN_LAB = LAB_HARNESSES="$(LAB_HARNESSES)" PATH="$(CURDIR)/$(BIN):$$PATH" tests/lab/isolate.sh

test-harnesses: .venv/ready
	tests/lab/install.sh "$(LAB_HARNESSES)"
	$(IN_LAB) $(BIN)/pytest -q -n 2 -m harness

# Outside the gate, since any harness's release can make it fail.
test-newest: override LAB_HARNESSES = $(CURDIR)/.cache/newest
test-newest: .venv/ready
	$(BIN)/python -m scripts.newest "$(LAB_HARNESSES)"
	$(IN_LAB) $(BIN)/pytest -q -m harness

test-editor: editor-lab
	$(IN_LAB) $(BIN)/pytest -q -m editor

picture: .venv/ready
	tests/lab/install.sh "$(LAB_HARNESSES)" claude codex
	$(IN_LAB) $(BIN)/python -m scripts.picture

screenshot: editor-lab
	$(IN_LAB) $(BIN)/python -m scripts.screenshot

editor-lab: .venv/ready
	tests/lab/install.sh "$(LAB_HARNESSES)" claude
	tests/lab/app_host/install.sh "$(LAB_HARNESSES)"
	tests/lab/vscode/install.sh "$(LAB_HARNESSES)"

# Apart from the other labs, since it is tied to this checkout.
WINDOWS_LAB := $(CURDIR)/.cache/lab
UNDER_WINE = nice -n 3 tests/lab/windows/run.sh "$(WINDOWS_LAB)" python -m pytest -q -p no:cacheprovider
NO_DEFAULT_TESTS := editor real_harnesses
WINDOWS_TESTS ?= tests/test_api.py \
  $(filter-out $(NO_DEFAULT_TESTS:%=tests/%/),$(sort $(dir $(wildcard tests/*/test_*.py))))
POWERSHELL := $(WINDOWS_LAB)/powershell

test-windows-smoke: .venv/ready
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/lab/windows/install.sh "$(WINDOWS_LAB)"
	$(UNDER_WINE) tests/windows/test_smoke.py

test-windows: test-windows-smoke
	test -x "$(POWERSHELL)/bin/pwsh" || micromamba create --quiet --yes --prefix "$(POWERSHELL)" \
	  --override-channels --channel conda-forge powershell=7
	PATH="$(POWERSHELL)/bin:$$PATH" tests/lab/isolate.sh $(BIN)/pytest -q -m powershell
	failed=; for each in $(WINDOWS_TESTS); do $(UNDER_WINE) $$each || failed="$$failed $$each"; done; \
	  test -z "$$failed" || { echo "failed under Wine:$$failed"; exit 1; }

fuzz: .venv/ready
	$(BIN)/pytest -q -n auto -m hypothesis --hypothesis-profile fuzz

benchmark: .venv/ready
	$(BIN)/python -m benchmarks.speed

faults: .venv/ready
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.long_use

release: .venv/ready
	$(BIN)/python -m scripts.release

.venv/ready: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "needs Python 3.11+; set PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
