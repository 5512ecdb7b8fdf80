PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# pip compiles what it copies, and an editable install copies nothing. Python may not be allowed to do it later.
COMPILE := $(BIN)/python -m compileall -q qdq qdq_dialect passes

# Arm's tools and LiteRT's converter want other versions of NumPy and xDSL.
ARM := build/arm
WITH_ARM := QDQ_ARM_TOOLS=$(abspath $(ARM))/bin

.PHONY: demo test test-torch test-chips lint bench

demo: $(INSTALLED)
	@mkdir -p build
	$(BIN)/qdq lower examples/tiny_cnn.mlir -o build/tiny_cnn.lowered.mlir
	$(BIN)/qdq check examples/tiny_cnn.mlir build/tiny_cnn.lowered.mlir
	$(BIN)/qdq run build/tiny_cnn.lowered.mlir --input examples/tiny_cnn.npz

test: $(INSTALLED)-dev
	$(BIN)/pytest -n auto --maxprocesses 8

test-torch: $(INSTALLED)-test-torch
	$(BIN)/pytest -n auto --maxprocesses 2 tests/pytorch

test-chips: $(INSTALLED)-dev $(ARM)/installed
	$(WITH_ARM) $(BIN)/pytest -n auto --maxprocesses 8 tests/differential/chips -k 'not test_layers'

lint: $(INSTALLED)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)-bench $(ARM)/installed
	$(WITH_ARM) $(BIN)/python benchmarks/run.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qdq needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

$(ARM)/installed: | $(BIN)/python
	$(BIN)/python -m venv $(ARM)
	$(ARM)/bin/pip install --quiet --disable-pip-version-check \
		tosa-tools==2026.11.0 ethos-u-vela==5.2.0 ai-edge-litert==2.4.1 litert-converter==0.5.0
	@touch $@

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@$(COMPILE)
	@touch $@

$(INSTALLED)-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@$(COMPILE)
	@touch $@ $(INSTALLED)
