# `make run` and `make test` set up all that they need, in .venv and build.
PYTHON ?= python3
BUILD ?= build/native
CUDA ?= OFF
# One architecture keeps rebuilds quick, and its PTX runs on later GPUs. CI builds them all.
CUDA_ARCHITECTURES ?= $(if $(CI),80-real;87-real;89-real;90,80)
SHARED ?= ../shared

BIN := $(CURDIR)/.venv/bin
CXX_FILES = $(shell find native tests -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh' -o -name '*.h')

# $(call build_native,folder,cmake options): the libraries go where the package looks for them.
define build_native
	cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2)
	cmake --build $(1)
	cmake --install $(1) --prefix . > /dev/null
endef

.PHONY: native gpu gpu-wheels
native:
	mkdir -p $(BUILD)
	flock $(BUILD) sh -c 'cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DSP_CUDA=OFF && cmake --build $(BUILD) && cmake --install $(BUILD) --prefix .'

# For a machine with a GPU and no network. It uses that machine's Python, PyTorch and CUDA toolkit,
# and adds any wheels in $(WHEELS).
WHEELS ?= build/wheels
GPU_OUTPUT ?= build/gpu
gpu: export PYTHONPATH := $(CURDIR)/build/gpu-site
gpu: export SAFE_PLUGINS_SHARED := $(abspath $(SHARED))
gpu:
	$(if $(wildcard $(WHEELS)/*.whl),$(PYTHON) -m pip install --quiet --no-index --no-deps --upgrade --target $(PYTHONPATH) $(WHEELS)/*.whl)
	$(call build_native,build/gpu-native,-DSP_CUDA=ON -DSP_CUDA_ARCHITECTURES=native)
	$(PYTHON) -m benchmarks.gpu $(SHARED)/workloads.json --output $(GPU_OUTPUT)
