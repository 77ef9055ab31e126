PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo quick test lint docs train lock

install: $(INSTALLED)

# torch goes in first and alone, so that PIP_TORCH can steer it to a CPU build (see docs/install.md).
$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PIP_TORCH) --constraint requirements.lock torch
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: install
	rm -rf demo
	cp -R fixtures/wren demo
	$(BIN)/neon-soul synthesize --workspace demo --cache-dir cache --quote-private
	@cat demo/SOUL.md

quick: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow"

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m tests.support.reference > docs/reference.md
	$(BIN)/python -m tests.support.surface

# Without these, glibc hands each large tensor back to the kernel and training spends its time on page faults.
train: install
	MALLOC_MMAP_THRESHOLD_=1000000000 MALLOC_TRIM_THRESHOLD_=4000000000 $(BIN)/python -m training

lock: install
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
