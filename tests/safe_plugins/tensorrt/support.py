"""What these tests need of the machine, and sample calls whose dimensions vary."""

import functools
from dataclasses import dataclass

import numpy as np
import onnx
import pytest

from checkers import Call, Weights, builtin_specs, check
from safe_plugins import BackendError
from safe_plugins._runtime import library
from safe_plugins._runtime.native import NAMESPACE
from safe_plugins.onnx.ir.constants import ELEMENT_TYPES
from safe_plugins.tensorrt.library import module_name, open_tensorrt
from tests.kernels import cases

ADAPTERS = ("python", "c++")
HEADERS = "SP_TENSORRT_INCLUDE"
UNSUPPORTED_CARD = 77  # an exit status of run_engine.py


def tensorrt():
    try:
        module_name()
    except BackendError as error:
        pytest.skip(str(error))
    return open_tensorrt()


@functools.cache
def logger():
    """TensorRT sends every message to the first logger that it is given, so all tests share one."""
    trt = tensorrt()
    return trt.Logger(trt.Logger.ERROR)


def require_builder():
    """Building needs TensorRT, and the CUDA kernels for the size of their workspace."""
    if not (library.DIRECTORY / library.CUDA).exists():
        pytest.skip("the CUDA library was not built")
    return tensorrt()


def plugin_library():
    path = library.DIRECTORY / "libsafe_plugins_tensorrt.so"
    if not path.exists():
        pytest.skip(f"the TensorRT library was not built: set {HEADERS} to TensorRT's headers")
    return path


@dataclass(frozen=True)
class Sample:
    plugin: str
    version: str
    dtype: str

    def __str__(self):
        return f"{self.plugin}-{self.version}-{self.dtype}"

    @functools.cache  # noqa: B019
    def case(self, size):
        """Its dynamic dimensions grow with `size`, each at its own rate. Its fields stay."""
        rng, constants = np.random.default_rng(size), np.random.default_rng(0)

        def values(*shape):
            return (rng.uniform(-1, 1, shape) * (100 if self.dtype == "int8" else 2)).astype(
                self.dtype
            )

        features, count = values(size, 5, 4 + 3 * size, 5 + 4 * size), 3 * size + 1
        corners = np.sort(rng.uniform(0, 16, (count, 2, 2)), axis=1).reshape(count, 4)
        boxes = corners.astype(np.float32), rng.integers(0, size, count, np.int32)
        sampling = {"spatial_scale": 0.5, "sampling_ratio": 0}
        match self.plugin:
            case "MaxPoolPlugin":
                window = {"kernel": (3, 2), "stride": (2, 3), "dilation": (1, 2)}
                return cases.max_pool(features, **window, padding=(1, 0, 2, 1), ceil_mode=True)
            case "ROIAlign_TRT":
                return cases.roi_align(
                    features, *boxes, output_size=(3, 2), aligned=False, **sampling
                )
            case "ROI_Pool":
                rois = np.column_stack(boxes[::-1]).astype(np.float32)
                return cases.roi_pool(features, rois, None, output_size=(2, 3), spatial_scale=0.5)
            case "ROIAlignGrad":
                shape = {"input_shape": (8, 5, 9, 11), "roi_end_mode": 2}
                return cases.roi_align_grad(values(count, 5, 3, 2), *boxes, **shape, **sampling)
        shape = (size, count, 24, *((1, 1) if self.version == "5" else ()))
        weight_type = np.float32 if self.dtype == "float32" else np.float16
        gamma, beta, bias = constants.uniform(-1, 1, (3, 24)).astype(weight_type)
        scales = (0.02, 0.01, 0.05) if self.dtype == "int8" else None
        return cases.skip_layer_norm(
            *(values(*shape), values(*shape), gamma, beta),
            bias=bias,
            epsilon=1e-3,
            scales=scales,
            version=self.version,
        )


# test_any_operator.py draws calls from the specs, so a new operator needs no entry here.
_WITH_CASES = (
    "MaxPoolPlugin",
    "ROIAlign_TRT",
    "ROI_Pool",
    "ROIAlignGrad",
    "CustomSkipLayerNormPluginDynamic",
)
SAMPLES = list(
    dict.fromkeys(
        Sample(spec.name, spec.version, dtype.value)
        for spec in builtin_specs()
        if spec.name in _WITH_CASES
        for combination in spec.type_combinations
        for dtype in combination.dtypes[spec.inputs[0].name]
    )
)


def outputs_by_contract(case):
    attributes = {
        name: Weights(value.dtype.name, value.shape) if isinstance(value, np.ndarray) else value
        for name, value in case.attributes.items()
    }
    checked = check(Call(case.plugin, case.version, case.inputs, attributes))
    assert checked.ok
    return checked.outputs


def model_of(*corners, namespace=NAMESPACE, dtypes=None):
    """One plugin node, from x0, x1... to y, y1... What differs between the cases is dynamic.

    `dtypes` are the outputs'. By default there is one, like the first input.
    """
    case, inputs = corners[0], []
    for index, tensors in enumerate(zip(*(one.inputs for one in corners), strict=True)):
        axes = zip(*(tensor.shape for tensor in tensors), strict=True)
        dims = [axis[0] if len(set(axis)) == 1 else "_".join(map(str, axis)) for axis in axes]
        kind = ELEMENT_TYPES[tensors[0].dtype]
        inputs.append(onnx.helper.make_tensor_value_info(f"x{index}", kind, dims))
    attributes = {
        name: onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for name, value in case.attributes.items()
    }
    identity = {"plugin_version": case.version, "plugin_namespace": namespace}
    names = [info.name for info in inputs]
    dtypes = dtypes or [case.inputs[0].dtype]
    outputs = [
        onnx.helper.make_tensor_value_info(f"y{index or ''}", ELEMENT_TYPES[dtype], None)
        for index, dtype in enumerate(dtypes)
    ]
    node = onnx.helper.make_node(
        case.plugin,
        names,
        [info.name for info in outputs],
        "plugin",
        domain="trt.plugins",
        **identity,
        **attributes,
    )
    opsets = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid("trt.plugins", 1)]
    graph = onnx.helper.make_graph([node], "model", inputs, outputs)
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)


def profile_of(*corners):
    return {
        f"x{index}": [tensor.shape for tensor in tensors]
        for index, tensors in enumerate(zip(*(one.inputs for one in corners), strict=True))
    }
