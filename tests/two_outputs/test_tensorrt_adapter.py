"""The C++ TensorRT adapters on a plugin with several outputs, any of which may be empty."""

import numpy as np
import pytest

from safe_plugins import Error
from safe_plugins._host import Host, build
from safe_plugins._runtime import library
from tests.kernels import tester
from tests.safe_plugins.tensorrt import compiling, hosts
from tests.support import two_outputs
from tests.two_outputs.test_kernels import case_with

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=[hosts.STANDARD, hosts.SAFE])
def creator(request):
    """The installed adapter, with this operator's life cycle preloaded over the package's."""
    path = hosts.path_of(request.param)
    with two_outputs.installed():
        kernels = compiling.compiled("two_outputs.so", [compiling.HERE / "cpu_kernels.cpp"])
        preloaded = f"{library.DIRECTORY / library.CORE} {kernels}"
    with Host(path, environment={"LD_PRELOAD": preloaded}) as host:
        yield host.creator("AddAndShift", "1", "safe_plugins")


@pytest.mark.parametrize(("elements", "keys"), [(5, [1, -2]), (0, [3]), (5, []), (0, [])])
def test_a_layer_is_built_stored_restored_and_run(creator, elements, keys):
    x = np.arange(elements, dtype=np.float32).reshape(1, 1, -1)
    case = case_with(x, x, x, keys)
    engine = build(creator, hosts.to_fields(case.attributes), case.inputs)
    with creator.restore(engine.state) as plugin, plugin.attach() as context:
        context.change_shapes(engine.inputs, engine.outputs)
        with pytest.raises(Error):  # the second output as int32
            context.enqueue(engine.inputs, [engine.outputs[0], case.inputs[-1]], engine.workspace)
        tester.verify(case, hosts.enqueue(context, case, engine.workspace)[1], case.faults)
