# Each target installs what it needs into .venv first. Only Python 3.11 or later is required.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --constraint constraints.txt
INSTALL_HERE := $(INSTALL) --python .venv --compile-bytecode --editable
DELTA ?= io.delta:delta-spark_4.2_2.13:4.4.1
JARS ?= jars
AT_A_TIME ?= 2
AZURITE := azurite@3.37.0
ON_TWO_CORES := --numprocesses 2 --dist loadfile
EXTRAS := spark,azure,graphs,timegpt,mcp,sharepoint,sktime,prophet,xgboost,dev

.PHONY: demo test test-all test-platforms lint constraints jars weights

demo: .venv/.installed
	$(BIN)/combocast demo

test: .venv/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -m "not slow" $(ON_TWO_CORES) -ra

test-all: test .venv-torch/.installed .azurite/.installed
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -m slow --ignore tests/pretrained --ignore tests/platforms \
		$(ON_TWO_CORES) -ra --durations 10
	PYTHONDONTWRITEBYTECODE= .venv-torch/bin/pytest tests/pretrained -ra --durations 5

# Every job under each platform's own packages, through Spark Connect and on a standalone cluster.
# To choose some: PLATFORMS="fabric or connect"
test-platforms: .venv/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest tests/platforms -k "$(PLATFORMS)" \
		--numprocesses $(AT_A_TIME) --dist loadgroup -raP

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the present pins, and adds or drops what pyproject.toml now asks for.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" --output-file constraints.txt

# Retrains combonet. Run it again to resume.
weights: .venv-torch/.installed
	.venv-torch/bin/python -m training

# Delta's jars and all that they need, for the delta_jars setting.
jars:
	mvn --quiet dependency:copy -Dartifact=$(DELTA) -DoutputDirectory="$(JARS)"
	mvn --quiet dependency:copy -Dartifact=$(DELTA):pom -DoutputDirectory="$(JARS)"
	mvn --quiet --file "$(JARS)"/*.pom dependency:copy-dependencies -DincludeScope=runtime \
		-DoutputDirectory=.

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"combocast needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL_HERE) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL_HERE) ".[$(EXTRAS)]"
	@touch $@ .venv/.installed

# For the tests of real weights and a real LLM server. PyTorch is gigabytes, so it lives apart, and
# only the little of it that is imported gets compiled.
.venv-torch/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python .venv .venv-torch
	$(INSTALL) --python .venv-torch --editable ".[$(EXTRAS),foundation]" "transformers[serving]"
	@touch $@

.azurite/.installed:
	npm install --silent --no-audit --no-fund --prefix .azurite $(AZURITE)
	@touch $@
