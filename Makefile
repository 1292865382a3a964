PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := runs/peers
ECOSYSTEM := runs/ecosystem

.PHONY: demo test test-cuda test-ecosystem stress lint docs benchmark

demo: $(VENV)/installed
	$(BIN)/stun demo

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# First with CUDA's compiler and any real GPU, and then in numba's simulator of one.
test-cuda: $(VENV)/installed
	$(BIN)/pytest tests/cuda
	NUMBA_ENABLE_CUDASIM=1 $(BIN)/pytest tests/cuda

stress: $(VENV)/installed
	$(BIN)/pytest --capture=no tests/stress $(FLAGS)

test-ecosystem: $(ECOSYSTEM)/installed
	$(ECOSYSTEM)/bin/pytest tests/ecosystem

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/installed
	$(BIN)/sphinx-build -W --keep-going -q -b html docs docs/_build

benchmark: $(VENV)/installed $(PEERS)/installed
	$(BIN)/python -m benchmarks.speed $(PEERS)/bin/python $(FLAGS)

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

$(ECOSYSTEM)/installed: tests/ecosystem/requirements.txt pyproject.toml
	$(PYTHON) -m venv $(ECOSYSTEM)
	$(ECOSYSTEM)/bin/pip install --quiet --requirement $< --editable .
	touch $@

$(PEERS)/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
