# Each target sets up all that it needs, in .venv and build.
PYTHON ?= python3
SHARED ?= ../shared
BUILD ?= build/native
CUDA ?= AUTO
# One architecture keeps rebuilds quick, and its PTX runs on later GPUs. CI builds for Orin and Hopper.
CUDA_ARCHITECTURES ?= $(if $(CI),87-real;90,80)

VENV := $(CURDIR)/.venv
WITH_VENV := PATH="$(VENV)/bin:$$PATH"
CXX_FILES = $(shell find safe_plugins/_host native harness tests examples evidence -name '*.[ch]pp' -o -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')

export SAFE_PLUGINS_SHARED := $(abspath $(SHARED))

.PHONY: run test test-torch lint format docs evidence native benchmark gpu gpu-wheels

run: CUDA = OFF
run: native
	$(WITH_VENV) safe-plugins verify examples/detector.onnxtxt --shapes=images:2x3x224x224,boxes:16x5

test: lint native
	$(WITH_VENV) pytest -n auto --dist worksteal

test-torch: $(VENV)/with-benchmark $(VENV)/with-exports $(VENV)/with-dev native
	$(WITH_VENV) pytest -m torch

lint: $(VENV)/with-dev
	$(WITH_VENV) ruff check
	$(WITH_VENV) ruff format --check
	$(WITH_VENV) mypy
	$(WITH_VENV) lint-imports
	@$(WITH_VENV) clang-format --dry-run --Werror $(CXX_FILES)

format: $(VENV)/with-dev
	$(WITH_VENV) ruff format
	@$(WITH_VENV) clang-format -i $(CXX_FILES)

docs: $(VENV)/with-dev
	$(WITH_VENV) python -m tests.docs.contracts

# Status 3 means that nothing failed, and that the report lists what did not run.
evidence: $(VENV)/with-dev native
	$(WITH_VENV) python -m evidence $(OPTIONS) || test $$? = 3

benchmark: CUDA = OFF
benchmark: $(VENV)/with-benchmark native
	$(WITH_VENV) python -m benchmarks $(SHARED)/workloads.json --built-in $(OPTIONS)

# $(call build,environment,folder,options) puts the libraries where the package looks for them.
define build
	$(1) cmake -S . -B $(2) -G Ninja --log-level=WARNING -DSP_PYTHON_PACKAGE=ON $(3)
	$(1) cmake --build $(2)
	$(1) cmake --install $(2) --prefix . > /dev/null
endef

native: $(VENV)/with-build
	$(call build,$(WITH_VENV),$(BUILD),-DSP_CUDA=$(CUDA) -DSP_CUDA_ARCHITECTURES='$(CUDA_ARCHITECTURES)' -DPython_ROOT_DIR='$(VENV)')

# The package is installed in place with one extra, and without compiling: `native` does that.
$(VENV)/with-%: pyproject.toml
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[$*]' --config-settings=wheel.cmake=false --config-settings=editable.mode=inplace
	touch $@

# Two pips must not run at once.
$(VENV)/with-dev: | $(VENV)/with-build

# `gpu` needs no network. It uses the machine's own Python, PyTorch and CUDA toolkit, and any wheels
# that `gpu-wheels` left in $(WHEELS) on another machine.
WHEELS ?= build/wheels
GPU_PYTHON_VERSION ?= 3.12
GPU_OUTPUT ?= build/gpu
# The build counts too.
GPU_SECONDS ?= 480

gpu-wheels:
	$(PYTHON) -m pip download --quiet --only-binary=:all: --python-version $(GPU_PYTHON_VERSION) --dest $(WHEELS) --no-deps cffi pycparser z3-solver 'ml-dtypes!=0.7.0' \
	  click pydemumble pyelftools pytest-xdist execnet

gpu: export PYTHONPATH := $(CURDIR)/build/gpu-site
gpu: STARTED := $(shell date +%s)
gpu:
	$(if $(wildcard $(WHEELS)/*.whl),$(PYTHON) -m pip install --quiet --no-index --no-deps --upgrade --target $(PYTHONPATH) $(WHEELS)/*.whl)
	$(call build,,build/gpu-native,-DSP_CUDA=ON -DSP_CUDA_ARCHITECTURES=native -DPython_EXECUTABLE=$(shell command -v $(PYTHON)))
	$(PYTHON) -m benchmarks.gpu $(SHARED)/workloads.json --built-in --output $(GPU_OUTPUT) \
	  --seconds $(GPU_SECONDS) --since $(STARTED) $(OPTIONS)
