PYTHON ?= python3
STUDY ?= study
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
# Bytecode is compiled now, since otherwise the first commands would do it.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
PYTEST := $(BIN)/python -m pytest

.PHONY: run test validate local-model typical lint bench

run: .venv/run.stamp
	$(BIN)/exchangelab serve $(STUDY) $(ARGS)

test: .venv/dev.stamp
	.ci/system-packages
	$(PYTEST) -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

validate: .venv/dev.stamp .venv/nuts.stamp
	.ci/system-packages
	DATA="$(DATA)" NUTS_PYTHON=.venv/nuts/bin/python $(PYTEST) validation -rP $(ARGS)

# Needs llama.cpp's llama-server on PATH.
local-model: .venv/dev.stamp .venv/SmolLM2.gguf
	$(BIN)/python -m validation.local_model .venv/SmolLM2.gguf "$(DATA)"

typical: .venv/run.stamp
	$(BIN)/python -m analysis.typical "$(DATA)" $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.stamp .venv/peers.stamp .venv/nuts.stamp
	$(BIN)/python -m benchmarks --peers .venv/peers/bin/python --nuts .venv/nuts/bin/python $(if $(DATA),--data "$(DATA)") $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/run.stamp: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --editable .
	touch $@

.venv/dev.stamp: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --editable ".[dev]"
	touch $@ .venv/run.stamp

.venv/SmolLM2.gguf: validation/local_model/requirements.txt | $(BIN)/uv
	$(BIN)/uv run --quiet --no-project --isolated --with-requirements $< validation/local_model/to_gguf.py $@

# JAX is large and only checks the sampler, so it gets an environment of its own.
.venv/nuts.stamp: validation/nuts/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/nuts
	$(BIN)/uv pip install --quiet --python .venv/nuts/bin/python -r $<
	touch $@

# Axelrod's dependencies conflict with oTree's, so the peers get an environment of their own.
.venv/peers.stamp: benchmarks/requirements.txt | $(BIN)/uv
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet -r $<
	touch $@
