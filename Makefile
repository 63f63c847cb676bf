PYTHON ?= python3
BIN := .venv/bin
# `run` needs only the core. The other targets add the extras and the development tools to the same .venv.
CORE_INSTALLED := .venv/.core-installed
INSTALLED := .venv/.installed

export SECONDEAR_PEERS ?= $(HOME)/.cache/secondear-peers

.PHONY: run test test-quick lint bench lock

# CALLS reaches the shell through the environment, so that any folder name is safe.
export CALLS
run: $(CORE_INSTALLED)
	@if [ -n "$$CALLS" ]; then $(BIN)/secondear run "$$CALLS"; else $(BIN)/secondear demo; fi

# Many tests start processes, which would each compile every module again, or spin idle threads.
TEST_ENV := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1
# With these, glibc keeps freed memory and takes it in large pages, which saves most page faults.
TEST_ENV += MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=134217728 GLIBC_TUNABLES=glibc.malloc.hugetlb=1
PYTEST := $(TEST_ENV) $(BIN)/pytest -n auto --dist loadgroup

test: $(INSTALLED)
	$(PYTEST)

test-quick: $(INSTALLED)
	$(PYTEST) -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some peers' pins differ from ours, so they get an environment of their own.
bench: $(INSTALLED)
	$(PYTHON) -m venv $(SECONDEAR_PEERS)
	$(SECONDEAR_PEERS)/bin/pip install --quiet -r benchmarks/peers/requirements.txt
	scripts/prepare_test_models.sh
	$(BIN)/python -m benchmarks $(ONLY)

lock:
	uv pip compile pyproject.toml $(foreach extra,cluster dev postgres s3 sip voice,--extra $(extra)) --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.lock

define MAKE_VENV
@$(PYTHON) -c 'import sys; sys.exit("secondear needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
$(PYTHON) -m venv .venv
endef

$(CORE_INSTALLED): requirements.lock pyproject.toml
	$(MAKE_VENV)
	$(BIN)/pip install --quiet --constraint requirements.lock -e .
	$(BIN)/python -m compileall -q src
	touch $@

$(INSTALLED): requirements.lock pyproject.toml
	$(MAKE_VENV)
	$(BIN)/pip install --quiet --no-deps -r requirements.lock
	$(BIN)/pip install --quiet --no-deps -e .
	$(BIN)/python -m compileall -q src
	touch $@ $(CORE_INSTALLED)
