"""Runs the example's engine on a GPU, and compares it with the rewritten model on the CPU."""

import sys
from pathlib import Path

import numpy as np
from cuda.bindings import driver

from safe_plugins import Fault
from safe_plugins._runtime.devices import open_device
from safe_plugins.evaluator import load_model
from safe_plugins.tensorrt import ContextFaults, register
from safe_plugins.tensorrt.library import open_tensorrt
from tests.safe_plugins.tensorrt.support import UNSUPPORTED_CARD


def infer(context, device, stream, inputs, outputs):
    held = {name: device.upload(array) for name, array in (inputs | outputs).items()}
    for name, array in inputs.items():
        assert context.set_input_shape(name, array.shape)
    for name, memory in held.items():
        assert context.set_tensor_address(name, memory.address)
    assert context.execute_async_v3(stream)
    for name, array in outputs.items():
        assert tuple(context.get_tensor_shape(name)) == array.shape
        device.download(held[name], array, stream)


def main(engine_file, model, library):
    trt, device, rng = open_tensorrt(), open_device("cuda"), np.random.default_rng(0)
    plan, evaluator, logger = Path(engine_file).read_bytes(), load_model(model), trt.Logger()
    if library:
        assert trt.get_plugin_registry().load_library(library)
    else:
        register()
    with device:
        runtime = trt.Runtime(logger)
        # TensorRT-RTX builds without looking at the card.
        validity = getattr(runtime, "get_engine_validity", None)
        if validity and validity(plan)[0] == trt.EngineValidity.INVALID:
            sys.exit(UNSUPPORTED_CARD)
        engine = runtime.deserialize_cuda_engine(plan)
        stream = int(driver.cuStreamCreate(0)[1])
        with ContextFaults() as faults:
            context = engine.create_execution_context()
        with ContextFaults() as other_faults:
            other = engine.create_execution_context()
        for batch, side, regions in ((2, 64, 8), (1, 33, 3)):
            corners = np.sort(rng.uniform(0, side, (regions, 2, 2)), axis=1).reshape(regions, 4)
            boxes = np.column_stack([rng.integers(0, batch, regions), corners])
            images = rng.normal(size=(batch, 3, side, side))
            inputs = {"images": np.float32(images), "boxes": np.float32(boxes)}
            due = dict(zip(evaluator.output_names, evaluator.run(None, inputs), strict=True))
            got = {name: np.full_like(array, np.nan) for name, array in due.items()}
            infer(context, device, stream, inputs, got)
            for name, array in due.items():
                # TensorRT's convolution may use TF32, which keeps 10 bits.
                np.testing.assert_allclose(got[name], array, atol=2e-2 * np.abs(array).max())
        inputs["boxes"][0, 1] = np.nan
        infer(other, device, stream, inputs, got)
        assert (faults.take(stream), other_faults.take(stream)) == (0, Fault.BOX_NOT_FINITE)
        assert other_faults.take(stream) == 0
        del context, other, engine, runtime


if __name__ == "__main__":
    main(*sys.argv[1:])
