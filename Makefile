BUILD ?= build/native
CUDA_ARCHITECTURES ?= OFF

.PHONY: native
native:
	mkdir -p $(BUILD)
	flock $(BUILD) sh -c 'cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DSP_CUDA=OFF && cmake --build $(BUILD) && cmake --install $(BUILD) --prefix .'
