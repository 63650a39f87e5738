"""The C++ TensorRT adapter on a plugin with several outputs, called as TensorRT would."""

import functools

import numpy as np
import pytest

from safe_plugins import Error
from tests.conftest import ROOT
from tests.kernels import tester
from tests.safe_plugins.tensorrt import compiling, drivers
from tests.support import two_outputs
from tests.two_outputs.test_kernels import case_with

pytestmark = pytest.mark.slow


class Driver(drivers.NativeDriver):
    @staticmethod
    @functools.cache
    def library():
        sources = [path for path in ROOT.glob("native/tensorrt/*.cpp") if path.stem != "platform"]
        sources += [compiling.HERE / "host_platform.cpp", compiling.HERE / "driver.cpp"]
        options = [*compiling.header_options(), "-Wno-subobject-linkage"]
        options.append(f'-DSIMULATED_CUDA="{compiling.simulated_cuda_path()}"')
        with two_outputs.installed():
            path = compiling.compiled("two_outputs_adapter.so", sources, *options)
        return drivers.ffi.dlopen(str(path))


@pytest.mark.parametrize(("elements", "keys"), [(5, [1, -2]), (0, [3]), (5, []), (0, [])])
def test_a_layer_is_built_stored_restored_and_run(elements, keys):
    x = np.arange(elements, dtype=np.float32).reshape(1, 1, -1)
    case = case_with(x, x, x, keys)
    tensors = [*case.inputs, *(output.tensor for output in case.outputs)]
    fields = {"offset": np.int32([case.attributes["offset"]])}
    layer = Driver.create(case.plugin, case.version, fields, is_stored=False)
    layer.configure([tensors] * 3)
    context = Driver.create(case.plugin, case.version, layer.stored(), is_stored=True).attach(case)

    with pytest.raises(Error):
        context.change_shapes([*tensors[:-1], case.inputs[-1]])  # the second output as int32
    context.change_shapes(tensors)
    arrays = [array for array, _ in tester.buffers_of(case)]
    context.enqueue(tensors, [array.ctypes.data if array.size else 0 for array in arrays], 0)
    tester.verify(case, tuple(arrays[-2:]), context.take_faults())
